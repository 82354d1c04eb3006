"""Arrow (Feather) files, one stored batch at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import ipc

from ...compiler.delimited import position_of
from .stored import PIECE_ROWS, Batch, damaged, row_locator


class ArrowFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        with self._open([]) as file:
            return file.schema.names

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        names, place = self.names(headers), str(self.path)
        positions = {header: position_of(header, names, place) for header in headers}
        start = 0
        with self._open(sorted(set(positions.values())) or [0]) as file:
            for index in range(file.num_record_batches):
                stored = file.get_batch(index)
                stored.validate(full=True)  # the format has no checksum, and Arrow trusts its offsets
                for offset in range(0, stored.num_rows, PIECE_ROWS):
                    part = stored.slice(offset, PIECE_ROWS)
                    arrays = {header: part[names[position]] for header, position in positions.items()}
                    yield partial(Batch, part.num_rows, arrays, row_locator(place, start))
                    start += part.num_rows

    @contextmanager
    def _open(self, positions: list[int]) -> Iterator[ipc.RecordBatchFileReader]:
        """With no positions, every column."""
        try:
            with pa.OSFile(str(self.path)) as file:
                yield ipc.open_file(file, options=ipc.IpcReadOptions(included_fields=positions))
        except (OSError, pa.ArrowException) as error:
            raise damaged(self.path, "an Arrow file", error) from None
