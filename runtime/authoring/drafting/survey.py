"""The type of each column of a table, as far as its first rows show."""

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import pyarrow as pa

from ....compiler import StudyError
from ....compiler.delimited import folded
from ....compiler.plan import Column, Source, Type
from ...sources import open_root
from ...sources.files import stem
from .headers import CODED, KEY, TIMED, words_of
from .tables import Parts

SAMPLE_ROWS = 200_000
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y", "%d.%m.%y", "%d-%m-%y", "%d%m%Y")
_FORMATS = (*_DATES, "%d/%m/%y %H:%M", "%m/%d/%y %H:%M")
_LIKE_A_VALUE = re.compile(r"[-+]?\d+\.\d+|\d{5,}|\d+[-/.]\d+[-/.]\d+.*")


@dataclass(frozen=True, eq=False)
class Sampled:
    header: str
    cells: pl.Series

    @cached_property
    def words(self) -> str:
        return words_of(self.header)

    @cached_property
    def texts(self) -> pl.Series:
        """Its distinct values."""
        cells = self.cells.to_physical() if self.cells.dtype.is_temporal() else self.cells  # a date may be infinite
        texts = cells.cast(pl.String).str.strip_chars().unique(maintain_order=True)
        return texts.filter(~texts.is_in(["", "NA", "NULL", "NaN"])).drop_nulls()

    @cached_property
    def is_unique(self) -> bool:
        return len(self.texts) == len(self.cells) > 0

    @cached_property
    def formats(self) -> list[str | None]:
        """Each way in which it reads as dates; None needs no `format`."""
        if not self.cells.dtype.is_temporal() and not TIMED.search(self.words) and self._read(Type.NUMBER) is not None:
            return []
        if self._read(Type.DATE) is not None:
            return [None]
        return [format for format in _FORMATS if self._read(Type.DATE, format) is not None]

    @cached_property
    def type(self) -> Type:
        if self.cells.dtype == pl.Duration:
            return Type.DURATION
        if not len(self.texts):
            return Type.DATE if TIMED.search(self.words) else Type.TEXT
        if self.formats:
            times = self._read(Type.DATETIME, self.formats[0])
            return Type.DATE if times is None or (times == times.dt.truncate("1d")).all() else Type.DATETIME
        if KEY.search(self.words) or CODED.search(self.words) or self.texts.str.contains(r"^0\d").any():
            return Type.TEXT
        # A column of nothing but F is more likely a sex than a flag.
        if set(self.texts.head(2)) != {"F"} and self._read(Type.FLAG) is not None:
            return Type.FLAG
        return Type.TEXT if self._read(Type.NUMBER) is None else Type.NUMBER

    def _read(self, kind: Type, format: str | None = None) -> pl.Series | None:
        """As a run would read it, if it could. A few values are tried first, since most tries fail."""
        column, read = Column(header="cells", type=kind, format=format), None
        distinct = self.texts if self.cells.dtype == pl.String else self.cells.drop_nulls().unique()
        try:
            if self.cells.dtype == pl.String and kind.is_calendar and not distinct.str.contains(r"\d").all():
                return None
            for cells in (distinct.head(5), distinct) if format or not kind.is_calendar else (distinct,):
                root = open_root({"sample": pl.DataFrame({"cells": cells})})
                for piece in root.pieces(Source(name="sample"), [column], None):
                    read = pl.Series(piece()[column])
        except StudyError:
            return None
        return read


@dataclass(frozen=True, eq=False)
class Surveyed:
    source: str
    columns: list[Sampled]
    problem: str = ""  # why it has none

    @property
    def name(self) -> str:
        return stem(self.source.rstrip("/").rpartition("/")[2])

    def column(self, header: str) -> Sampled | None:
        return next((column for column in self.columns if folded(column.header) == folded(header)), None)


def survey(source: str, parts: Parts) -> Surveyed:
    try:
        file = next(parts())
        names = [name.strip() for name in file.names(())]
        if any(map(_LIKE_A_VALUE.fullmatch, names)):
            return Surveyed(source, [], "its first row looks like data, not column names")
        spelt = [folded(name) for name in names]
        headers = [name for name in names if name and spelt.count(folded(name)) == 1]
        empty: dict[str, pa.Array] = dict.fromkeys(headers, pa.nulls(0))
        arrays = next((read().arrays for read in file.batches(headers, ())), empty)
    except StudyError:  # whose message may quote a cell
        return Surveyed(source, [], "it could not be read; declare it, and `prespec check --data` will say why")
    flat = {header: cells for header, cells in arrays.items() if _is_plain(cells)}
    return Surveyed(source, [Sampled(header, pl.Series(cells[:SAMPLE_ROWS])) for header, cells in flat.items()])


def _is_plain(cells: pa.Array) -> bool:
    """Whether a study could declare it: no list or record, and no bytes but those of text."""
    try:
        if cells.type in (pa.binary(), pa.large_binary(), pa.binary_view()):
            cells.cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return not pa.types.is_nested(cells.type)
