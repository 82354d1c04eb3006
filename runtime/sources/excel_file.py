"""One sheet of an Excel workbook, whose path is that of the workbook, or `book.xlsx/Sheet`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl
import pyarrow as pa

from ...compiler import did_you_mean, refusal
from ...compiler.delimited import HEADER_WITHIN, folded, likeness, position_of
from .stored import Batch, damaged

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

WORKBOOKS = (".xlsx", ".xls")
_EXACT_BELOW = 1e15  # Excel keeps 15 digits
_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$"
_NO_DAY = r"^1899-12-31 "  # what the library puts before a time of day
_ERRORS = {"NA": "#N/A", "Div0": "#DIV/0!", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOKS and path.is_file()


def file_holding(path: Path) -> Path:
    """The workbook of a sheet. Any other path is its own file."""
    return path.parent if is_workbook(path.parent) else path


class ExcelFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = file_holding(path)

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return self._header(wanted)[1]

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        top, names = self._header(headers)
        positions = {header: position_of(header, names, str(self.path)) for header in headers}
        filled = self._text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series().arg_true()
        rows = filled.filter(filled > top)
        arrays = {header: self._cells(position, rows, header in repetitive) for header, position in positions.items()}
        if len(rows):
            yield partial(Batch, len(rows), arrays, lambda position: f"{self.path}, row {rows[position] + 1}")

    def _header(self, wanted: Collection[str]) -> tuple[int, list[str]]:
        rows = [list(row) for row in self._text.head(HEADER_WITHIN).fill_null("").iter_rows()]
        if not any(cell.strip() for row in rows for cell in row):
            raise refusal(f"{self.path} is empty", "it needs at least a row of column names")
        return max(enumerate(rows), key=lambda row: likeness(row[1], wanted))

    def _cells(self, position: int, rows: pl.Series, as_text: bool) -> pa.Array:
        """Numbers or times if every cell is one, else text."""
        text, numbers = (frame.to_series(position).gather(rows) for frame in (self._text, self._numbers))
        if numbers.null_count() == text.null_count() and not (numbers.abs() >= _EXACT_BELOW).any():
            return numbers.to_arrow()
        if not as_text and text.str.contains(_MOMENT).all():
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
        with self._refusing_damage():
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
        with self._refusing_damage():
            floats, booleans = (self._load(kind).to_polars() for kind in ("float", "boolean"))
        return pl.DataFrame(
            number.set(boolean.is_null() | text.is_in(["true", "false"]).fill_null(False), None)
            for number, boolean, text in zip(floats, booleans, self._text, strict=True)
        )

    def _load(self, kind: Literal["string", "float", "boolean"]) -> "ExcelSheet":
        from fastexcel import read_excel

        book = read_excel(self._file)
        return book.load_sheet(self._sheet(book), header_row=None, skip_rows=0, dtypes=kind)

    def _sheet(self, book: "ExcelReader") -> str:
        sheets, named = book.sheet_names, self.path != self._file
        found = [sheet for sheet in sheets if not named or folded(sheet) == folded(self.path.name)]
        if len(found) == 1:
            return found[0]
        listed = f"its sheets are: {', '.join(sheets)}"
        if named and not found:
            raise refusal(f"{self._file} has no sheet `{self.path.name}`", did_you_mean(self.path.name, sheets), listed)
        raise refusal(f"{self.path} has {len(found)} sheets", f'name one, as in "{self._file.name}/Sheet"', listed)

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        from fastexcel import FastExcelError

        try:
            yield
        except FastExcelError as error:
            raise damaged(self._file, "an Excel workbook", error) from None


def _written(number: float) -> str:
    """A number too long for Excel is in scientific notation, so that it is refused as an id or a code."""
    return f"{number:.16E}" if abs(number) >= _EXACT_BELOW else repr(number).removesuffix(".0")
