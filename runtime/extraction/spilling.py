"""Events on this machine: in memory up to a budget, and the rest in a file."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import IO

import numpy as np
import pyarrow as pa

from ...compiler import refusal
from ...compiler.plan import Events
from ..context import Context, Done
from ..dataset import Integers
from ..sources.interface import Root
from .reading import Arrays, read_pieces
from .scan import Batch, Held, Scanned, Scanner
from .store import Pass, Span, Work

BUDGET = 128 << 20  # bytes, for all tables together
# What is over the budget is written in runs. Long ones save a shard reads, but take memory, so they grow with the file.
_LONGEST_RUN, _RUNS_IN_FILE = 64 << 20, 32


class LocalStore:
    def __init__(self, context: Context) -> None:
        self._context, self._room, self._lock = context, BUDGET, Lock()
        self._held: dict[Events, list[Held]] = {}
        self._waiting: list[Batch] = []
        self._waiting_bytes = self._spilt_bytes = 0
        self._file = _Spill(context.scratch)

    def fill(self, root: Root, scanner: Scanner) -> Scanned:
        table = scanner.table
        held = self._held[table] = []

        def spill(batches: list[Batch]) -> None:
            if batches:
                held.append(self._file.write(scanner.blocks.merged(batches)))

        def hold(arrays: Arrays) -> None:
            spill(self._overflow(scanner.keep(arrays), held.append))

        deque(read_pieces(self._context, root, table.source, scanner.columns, table.id, hold), maxlen=0)
        spill(self._run())
        pa.default_memory_pool().release_unused()  # the pieces' memory, which sweeping a shard cannot reuse
        return scanner.scanned(scanner.tally())

    def _overflow(self, batch: Batch, keep: Callable[[Batch], None]) -> list[Batch]:
        """Keeps the batch if there is room. Gives the batches that wait, once they make a run."""
        with self._lock:
            if batch.bytes <= self._room:
                self._room -= batch.bytes
                keep(batch)
                return []
            self._waiting.append(batch)
            self._waiting_bytes += batch.bytes
            self._spilt_bytes += batch.bytes
            return self._run() if self._waiting_bytes >= min(self._spilt_bytes // _RUNS_IN_FILE, _LONGEST_RUN) else []

    def _run(self) -> list[Batch]:
        run, self._waiting, self._waiting_bytes = self._waiting, [], 0
        return run

    def map(self, over: Pass, spans: Sequence[Span], work: Work[Done], folder: Path | None) -> Iterator[Done]:
        return self._context.map(over.step, lambda span: work(span, over.shard(span, self._held), folder), spans)

    def close(self) -> None:
        self._held.clear()
        self._file.close()


class _Spill:
    """A file with no name, so that it goes with the process however that ends. Mapping it would count as memory."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._lock = folder, Lock()
        self._file: IO[bytes] | None = None

    def write(self, batch: Batch) -> "_Run":
        try:
            with self._lock:
                self._file = self._file or tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
                return _Run(self, batch.offsets, [(self._append(self._file, own), own.dtype) for own in batch.arrays])
        except OSError as error:
            raise refusal(
                f"the events do not fit in memory, and {self._folder or tempfile.gettempdir()} "
                f"cannot take the rest: {error.strerror}",
                "free some space there, or choose another disk with --out or, for a command without it, with TMPDIR",
            ) from None

    @staticmethod
    def _append(file: IO[bytes], array: np.ndarray) -> int:
        start, rest = file.seek(0, 2), array.data.cast("B")
        while rest:
            rest = rest[file.write(rest) :]
        return start

    def read(self, start: int, kind: np.dtype, size: int) -> np.ndarray:
        parts, rest = [], size * kind.itemsize
        with self._lock:
            assert self._file
            self._file.seek(start)
            while rest and (part := self._file.read(rest)):
                parts.append(part)
                rest -= len(part)
        return np.frombuffer(b"".join(parts), kind, size)

    def close(self) -> None:
        if self._file:
            self._file.close()


@dataclass(frozen=True)
class _Run:
    """A batch whose arrays lie in the file."""

    file: _Spill
    offsets: Integers
    places: list[tuple[int, np.dtype]]

    def between(self, first_block: int, stop_block: int) -> list[np.ndarray]:
        first, stop = self.offsets[[first_block, stop_block]].tolist()
        return [self.file.read(start + first * kind.itemsize, kind, stop - first) for start, kind in self.places]
