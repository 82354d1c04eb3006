"""Files that the driver and the executors both see."""

import os
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from pyspark import SparkContext

from ...compiler import StudyError, refusal
from ..sources.excel_file import file_holding


@dataclass(frozen=True)
class Seen:
    """A file as one machine sees it."""

    path: Path
    size: int
    modified: int  # in seconds, on which all the clients of a file system agree

    @classmethod
    def at(cls, path: Path) -> "Seen":
        try:
            status = file_holding(path).stat()
        except OSError:
            return cls(path, 0, -1)
        return cls(path, status.st_size, int(status.st_mtime))

    def require_here(self) -> None:
        if Seen.at(self.path) != self:
            raise refusal(
                f"an executor does not see {self.path} as the driver does",
                "keep tables of events on a file system that every machine mounts at the same path, and give that path",
                "or read them from Spark's catalog: --data catalog://DATABASE",
            )


class Hasher(Executor):
    """Hashes files on the executors, all at once when one is asked for. The driver does those that it alone sees."""

    def __init__(self, spark: SparkContext) -> None:
        self._spark, self._lock = spark, Lock()
        self._waiting: list[tuple[Future[str], Callable[[Path], str], Path]] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self._waiting.append((future := _Asked(self._hash_all), fn, args[0]))
        return future

    def _hash_all(self) -> None:
        with self._lock:
            if not (waiting := self._waiting[:]):
                return
            tasks = [(hash_, Seen.at(Path(os.getcwd(), path))) for _, hash_, path in waiting]
            digests = self._spark.parallelize(tasks, min(len(tasks), 4 * self._spark.defaultParallelism)).map(_if_seen)
            for (future, hash_, path), digest in zip(waiting, digests.collect(), strict=True):
                try:
                    future.set_result(digest or hash_(path))
                except StudyError as error:
                    future.set_exception(error)
            del self._waiting[: len(waiting)]


class _Asked(Future[Any]):
    def __init__(self, settle: Callable[[], None]) -> None:
        super().__init__()
        self._settle = settle

    def result(self, timeout: float | None = None) -> Any:
        self._settle()
        return super().result(timeout)


def _if_seen(task: tuple[Callable[[Path], str], Seen]) -> str | None:
    hash_, file = task
    try:
        file.require_here()
        return hash_(file.path)
    except StudyError:
        return None
