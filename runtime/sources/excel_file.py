"""A table in a workbook. Its path is that of the workbook, `book.xlsx/Sheet`, or a pattern: `book.xlsx/20??`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path

from ...compiler import did_you_mean, refusal
from ...compiler.delimited import folded, likeness, position_of
from .sheet import Sheet, Workbook
from .stored import Batch, repeated

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SHEET = "(sheet)"
# Asking for this column multiplies the rows, so it suits only a table that is read in one pass. A study's own headers
# are in lower case, and cannot ask for it.
HEADING = "(Heading)"


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOKS and path.is_file()


def file_holding(path: Path) -> Path:
    """The workbook of a sheet. Any other path is its own file."""
    return path.parent if is_workbook(path.parent) else path


class ExcelFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = file_holding(path)
        self._chosen: list[Sheet] = []  # once, so that every pass reads the same rows

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """Another process opens the workbook for itself."""
        return ExcelFile, (self.path,)

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return [*self._sheets(wanted)[0].header(wanted)[1], *[SHEET] * (SHEET in wanted)]

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        stored = [header for header in headers if header not in (SHEET, HEADING)]
        for sheet in self._sheets(stored):
            yield from _batches(sheet, headers, stored, repetitive)

    def _sheets(self, wanted: Collection[str]) -> list[Sheet]:
        if not self._chosen:
            self._chosen = [self._only(wanted)] if self.path == self._file else self._named()
        return self._chosen

    def _named(self) -> list[Sheet]:
        """No sheet's name may hold `*`, `?` or `[`."""
        if found := [sheet for sheet in self._all if fnmatchcase(folded(sheet.name), folded(self.path.name))]:
            return found
        nearest = did_you_mean(self.path.name, [sheet.name for sheet in self._all])
        raise refusal(f"{self._file} has no sheet `{self.path.name}`", nearest, self._listing())

    def _only(self, wanted: Collection[str]) -> Sheet:
        """The one with the table's columns, unless another is as wide, and so may hold more of its rows."""
        filled = [sheet for sheet in self._all if sheet.head] or self._all[:1]
        if len(filled) == 1:
            return filled[0]
        found = [sheet for sheet in filled if likeness(sheet.header(wanted)[1], wanted)[0] >= min(2, len(wanted))]
        if len(found) == 1 and [len(sheet.head[0]) for sheet in filled].count(len(found[0].head[0])) == 1:
            return found[0]
        repair = f'name one, as in "{self._file.name}/Sheet", or several by a pattern, as in "{self._file.name}/20*"'
        raise refusal(f"{self.path} has {len(self._all)} sheets", repair, self._listing())

    def _listing(self) -> str:
        return f"its sheets are: {', '.join(sheet.name for sheet in self._all)}"

    @cached_property
    def _all(self) -> list[Sheet]:
        return Workbook(self._file).sheets()


def _batches(
    sheet: Sheet, headers: Sequence[str], stored: Sequence[str], repetitive: Collection[str]
) -> Iterator[Callable[[], Batch]]:
    top, names = sheet.header(stored)
    rows, place = sheet.rows_below(top), sheet.place
    blocks = _side_by_side(sheet, top, stored) if HEADING in headers else {"": names}
    for heading, own in blocks.items():
        arrays = {name: sheet.cells(position_of(name, own, sheet.place), rows, name in repetitive) for name in stored}
        labels = {SHEET: sheet.name, HEADING: heading}
        arrays |= {name: repeated(label, len(rows)) for name, label in labels.items() if name in headers}
        if len(rows):
            yield partial(Batch, len(rows), arrays, lambda position: f"{place}, row {rows[position] + 1}")


def _side_by_side(sheet: Sheet, top: int, wanted: Collection[str]) -> dict[str, list[str]]:
    """The header as each block sees it, by the heading over the block. A column that is not repeated serves all."""
    names = [folded(name) for name in sheet.head[top]]
    recurring = {name for name in map(folded, wanted) if names.count(name) > 1}
    above = [cell.strip() for cell in sheet.head[top - 1]] if top else [""] * len(names)
    over = list(accumulate(above, lambda left, cell: cell or left))
    first = next((position for position, name in enumerate(names) if name in recurring), len(names))
    blocks = {
        heading: [name * (name not in recurring or own == heading) for name, own in zip(names, over, strict=True)]
        for heading in over[first:]
    }
    if not blocks or "" in blocks or any(own.count(name) != 1 for own in blocks.values() for name in recurring):
        raise refusal(
            f"{sheet.place}, row {top + 1}: the columns do not repeat once under each heading of the row above",
            "for `(heading)`, write each heading, such as Males, over the first column of its block",
        )
    return blocks
