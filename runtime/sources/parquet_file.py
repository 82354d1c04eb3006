"""Parquet files, a few row groups at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...compiler.delimited import position_of
from ...dsl.text import unreadable
from .stored import PIECE_ROWS, Batch, row_locator, whole


class ParquetFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return self._metadata.schema.to_arrow_schema().names

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        names = self.names(headers)
        stored = {header: names[position_of(header, names, str(self.path))] for header in headers}
        columns = sorted(set(stored.values()))
        flat = {self._metadata.schema.column(i).path for i in range(self._metadata.num_columns)}
        encoded = [stored[header] for header in repetitive if stored[header] in flat]

        def batch(table: pa.Table, start: int) -> Batch:
            arrays = {header: whole(table[name]) for header, name in stored.items()}
            return Batch(table.num_rows, arrays, row_locator(str(self.path), start))

        def read(groups: list[int], start: int) -> Batch:
            with self._open(encoded) as file:
                return batch(file.read_row_groups(groups, columns, use_threads=False), start)

        start = 0
        for groups, rows in self._runs():
            if rows <= 4 * PIECE_ROWS:
                yield partial(read, groups, start)
                start += rows
                continue
            with self._open(encoded, buffer_size=2**20) as file:  # too large to hold, and readable only in order
                for part in file.iter_batches(PIECE_ROWS, groups, columns):
                    yield partial(batch, pa.Table.from_batches([part]), start)
                    start += part.num_rows

    def _runs(self) -> Iterator[tuple[list[int], int]]:
        """Neighbouring row groups that make a piece, with their number of rows."""
        groups, rows = [], 0
        for group in range(self._metadata.num_row_groups):
            size = self._metadata.row_group(group).num_rows
            if rows and rows + size > PIECE_ROWS:
                yield groups, rows
                groups, rows = [], 0
            groups.append(group)
            rows += size
        if rows:
            yield groups, rows

    @cached_property
    def _metadata(self) -> pq.FileMetaData:
        with self._refusing_damage():
            return pq.read_metadata(self.path)

    @contextmanager
    def _open(self, encoded: list[str], buffer_size: int = 0) -> Iterator[pq.ParquetFile]:
        """A reader for one thread."""
        with (
            self._refusing_damage(),
            pq.ParquetFile(
                self.path,
                metadata=self._metadata,
                read_dictionary=encoded,
                buffer_size=buffer_size,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # in nanoseconds, Spark's 9999-12-31 would wrap round
                page_checksum_verification=True,
            ) as file,
        ):
            yield file

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise unreadable(self.path, error) from None
