"""The cells of a workbook's sheets."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl
import pyarrow as pa

from ...compiler import refusal
from ...compiler.delimited import HEADER_WITHIN, likeness
from .stored import damaged

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

_EXACT_BELOW = 1e15  # Excel keeps 15 digits
_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$"
_NO_DAY = r"^1899-12-31 "  # what the library puts before a time of day
_ERRORS = {"NA": "#N/A", "Div0": "#DIV/0!", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}


class Workbook:
    def __init__(self, path: Path) -> None:
        from fastexcel import read_excel

        self.path = path
        with _refusing_damage(path):
            self.reader = read_excel(path)

    def sheets(self) -> list["Sheet"]:
        return [Sheet(self, name) for name in self.reader.sheet_names]


class Sheet:
    def __init__(self, book: Workbook, name: str) -> None:
        self.book, self.name = book, name
        self.place = str(book.path / name)

    @cached_property
    def head(self) -> list[list[str]]:
        """The rows that may hold the header. An empty sheet has none."""
        rows = [list(row) for row in self._text.head(HEADER_WITHIN).fill_null("").iter_rows()]
        return rows if any(cell.strip() for row in rows for cell in row) else []

    def header(self, wanted: Collection[str]) -> tuple[int, list[str]]:
        """Its row's number, from 0, and its names."""
        if not self.head:
            raise refusal(f"{self.place} is empty", "it needs at least a row of column names")
        return max(enumerate(self.head), key=lambda row: likeness(row[1], wanted))

    def rows_below(self, top: int) -> pl.Series:
        """The numbers of those that are not empty."""
        filled = self._text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series().arg_true()
        return filled.filter(filled > top)

    def cells(self, position: int, rows: pl.Series, as_text: bool) -> pa.Array:
        """Numbers or times if every cell is one, else text."""
        text, numbers = (frame.to_series(position).gather(rows) for frame in (self._text, self._numbers))
        if numbers.null_count() == text.null_count() and not (numbers.abs() >= _EXACT_BELOW).any():
            return numbers.to_arrow()
        if not as_text and text.str.contains(_MOMENT).all() and not text.str.contains(_NO_DAY).any():
            moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
            if moments.null_count() == text.null_count():
                return moments.to_arrow()
        written = pl.Series([None if number is None else _written(number) for number in numbers], dtype=pl.String)
        if not as_text:  # 1.2340 cannot be taken for a thousand and more
            written = written.str.replace(r"\.[0-9]{3}$", "${0}0")
        return written.zip_with(numbers.is_not_null(), text.str.replace(_NO_DAY, "")).to_arrow()

    @cached_property
    def _text(self) -> pl.DataFrame:
        """Every cell, from the sheet's first row. The library rounds numbers here to nine decimals."""
        with _refusing_damage(self.book.path):
            cells, errors = self._load("string").to_arrow_with_errors()
        columns = [pl.Series(column) for column in cells.columns]
        for error in errors.errors if errors else ():
            row, column = error.offset_position
            spelling = next((shown for name, shown in _ERRORS.items() if f"({name})" in error.detail), "#VALUE!")
            columns[column].scatter(row, spelling)
        return pl.DataFrame(columns)

    @cached_property
    def _numbers(self) -> pl.DataFrame:
        """The cells that are stored as numbers. The text `007` also reads as a float, but never as a boolean."""
        with _refusing_damage(self.book.path):
            floats, booleans = (self._load(kind).to_polars() for kind in ("float", "boolean"))
        return pl.DataFrame(
            number.set(boolean.is_null() | text.is_in(["true", "false"]).fill_null(False), None)
            for number, boolean, text in zip(floats, booleans, self._text, strict=True)
        )

    def _load(self, kind: Literal["string", "float", "boolean"]) -> "ExcelSheet":
        return self.book.reader.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=kind)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    from fastexcel import FastExcelError

    try:
        yield
    except FastExcelError as error:
        raise damaged(path, "a workbook", error) from None


def _written(number: float) -> str:
    """A number too long for Excel is in scientific notation, so that it is refused as an id or a code."""
    return f"{number:.16E}" if abs(number) >= _EXACT_BELOW else repr(number).removesuffix(".0")
