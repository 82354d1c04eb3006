"""A file's hash is taken while the file is being read, so it is good only if the file stands still."""

import time
from concurrent.futures import Executor
from pathlib import Path

from ...compiler import refusal
from ...dsl.text import unreadable
from .excel_file import file_holding
from .files import digest_of_file

_TICK = 2 * 10**9  # nanoseconds: the coarsest clock of a file system


class Watched:
    def __init__(self, path: Path, hasher: Executor) -> None:
        self._path, self._stamp = path, _stamp(path)
        self._is_recent = time.time_ns() - max(self._stamp[-2:]) < _TICK  # then a change might leave no mark
        self._digest = hasher.submit(digest_of_file, path)
        self.was_read = True  # since it was last found unchanged

    def digest(self) -> str:
        digest = self._digest.result()
        if self.was_read:
            if _stamp(self._path) != self._stamp or (self._is_recent and digest_of_file(self._path) != digest):
                raise refusal(f"{self._path} changed while it was being read", "run again once nothing is writing it")
            self.was_read = False
        return digest


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = file_holding(path).stat()
    except OSError as error:
        raise unreadable(path, error) from None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
