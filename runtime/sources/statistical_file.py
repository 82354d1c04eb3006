"""The files of Stata, SAS and SPSS. Value labels are not applied, and special missing values are missing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import count
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...compiler import refusal
from ...compiler.delimited import position_of
from .stored import PIECE_ROWS, Batch, damaged, row_locator

PROGRAMS = {
    ".dta": ("a Stata file", "read_dta"),
    ".sas7bdat": ("a SAS file", "read_sas7bdat"),
    ".xpt": ("a SAS transport file", "read_xport"),
    ".sav": ("an SPSS file", "read_sav"),
    ".zsav": ("an SPSS file", "read_sav"),
}
_TRANSPORT_RECORD = 80  # bytes
_DATA_SET = b"HEADER RECORD*******MEMB"


class StatisticalFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._kind, self._reader = PROGRAMS[path.suffix.lower()]

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return self._metadata.column_names

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        names, place = self.names(headers), str(self.path)
        stored = {header: names[position_of(header, names, place)] for header in headers}
        used = sorted(set(stored.values())) or [names[0]]
        for start in count(0, PIECE_ROWS):  # not every format states its number of rows
            columns, _ = self._read(usecols=used, row_offset=start, row_limit=PIECE_ROWS)
            if length := len(columns[used[0]]):
                arrays = {header: self._cells(columns[name], name) for header, name in stored.items()}
                yield partial(Batch, length, arrays, row_locator(place, start))
            if length < PIECE_ROWS:
                return

    def _cells(self, values: list[object], name: str) -> pa.Array:
        cells = pa.array(values)
        single = self._metadata.readstat_variable_types[name] == "float" and pa.types.is_floating(cells.type)
        return cells.cast(pa.float32()) if single else cells

    @cached_property
    def _metadata(self) -> Any:
        _, metadata = self._read(metadataonly=True)
        if self._reader == "read_xport":
            self._check_transport()
        if not metadata.column_names:
            raise damaged(self.path, self._kind, "it has no columns")
        return metadata

    def _check_transport(self) -> None:
        """The library would read what is left of a cut file, and take a second data set for more rows of the first."""
        with self.path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
            if len(content) % _TRANSPORT_RECORD:
                raise damaged(self.path, self._kind, "it ends within a record")
            if content.find(_DATA_SET, content.find(_DATA_SET) + 1) >= 0:
                raise refusal(f"{self.path} holds several data sets", "export each to a file of its own")

    def _read(self, **options: object) -> tuple[dict[str, list[object]], Any]:
        import pyreadstat

        try:
            return getattr(pyreadstat, self._reader)(str(self.path), output_format="dict", **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OSError, ValueError, OverflowError) as error:
            raise damaged(self.path, self._kind, error) from None
