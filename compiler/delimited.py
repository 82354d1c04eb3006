"""Delimited text as people save it: what code lists and data tables have in common."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..dsl.diagnostics import StudyError, did_you_mean, refusal
from ..dsl.text import read_text

DELIMITERS = "\t;|,"  # the least likely to stand inside a column's name comes first
HEADER_WITHIN = 200  # lines

# Scientific notation. Without its sign it must be longer than a Read code such as 14E12.
_SCIENTIFIC = r"-?[0-9](?:(?:[.,][0-9]+)?[Ee]\+[0-9]+|[.,][0-9]{2,}[Ee][0-9]{2})"
RUINED = rf"^(?:{_SCIENTIFIC}|#(?:N/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV/0)!|#{{2,}}))$"
SHIELDED = r'^="(.*)"$'  # how an export keeps a spreadsheet from dropping zeros
RUINED_CAUSE = "is an id or code that a spreadsheet or other program rewrote as a rounded number or an error"
RUINED_REPAIR = "export the file again from its source, with this column as text"

csv.field_size_limit(2**31 - 1)  # a clinical note can pass the default of 128 kB


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: tuple[str, ...]
    lines: int  # up to the end of the header


def read_columns(path: str | Path, headers: Sequence[str]) -> list[Row]:
    """The trimmed cells of these columns, in each row that is not empty."""
    text = read_text(path)
    layout = find_layout(text, headers, str(path))
    positions = [position_of(header, layout.names, str(path)) for header in headers]
    body = "".join(islice(io.StringIO(text), layout.lines, None))
    return [
        Row(
            layout.lines + row.line,
            tuple(re.sub(SHIELDED, r"\1", row.cells[position].strip()) for position in positions),
        )
        for row in data_rows(body, layout, lambda line: f"{path}, line {layout.lines + line}")
    ]


def is_ruined(code: str) -> bool:
    return re.match(RUINED, code) is not None


def folded(name: str) -> str:
    """A name without the differences of case and spacing that do not count."""
    return " ".join(unicodedata.normalize("NFC", name).lower().casefold().split())


def position_of(header: str, names: Sequence[str], place: str) -> int:
    found = [position for position, name in enumerate(names) if folded(name) == folded(header)]
    if not found:
        raise absent_column(header, names, place)
    if len(found) > 1:
        raise refusal(f"{place} has {len(found)} columns named `{header}`", "rename or remove all but one of them")
    return found[0]


def absent_column(header: str, names: Sequence[str], place: str) -> StudyError:
    names = [name.strip() for name in names if name.strip()]
    if any(re.fullmatch(r"[0-9][-0-9/.,: T]*", name) for name in names):  # it may be a patient's row, so is not shown
        hint = "check that it has a row of column names: the row that was taken for it holds a number or a date"
        return refusal(f"{place} has no column `{header}`", did_you_mean(header, names), hint)
    listed = ", ".join(name[:40] for name in names[:30]) + (", ..." if len(names) > 30 else "")
    return refusal(f"{place} has no column `{header}`", did_you_mean(header, names), f"its columns are: {listed}")


def find_layout(text: str, wanted: Collection[str], place: str) -> Layout:
    """The header is the first row with the most wanted names. Whatever stands above it is a title."""
    lines = list(islice(io.StringIO(text), HEADER_WITHIN))
    delimiter = _delimiter(max(lines, key=lambda line: likeness(_split(line), wanted), default=""))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    layouts = [Layout(delimiter, tuple(cells), reader.line_num) for cells in reader if "".join(cells).strip()]
    if not layouts:
        raise refusal(f"{place} is empty", "it needs at least a row of column names")
    return max(layouts, key=lambda layout: likeness(layout.names, wanted))


def data_rows(body: str, layout: Layout, locate: Callable[[int], str]) -> Iterator[Row]:
    """The rows of text below the header, less the empty ones. `locate` words a line of `body` for a message."""
    # The added line end keeps a quote that the last line leaves open from passing as a closed one.
    lines = [*io.StringIO(body), "\n"]
    reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True)
    end = 0
    for cells in reader:
        start, end = end, reader.line_num
        record = "".join(lines[start:end])
        if '\\"' in record and not (_quotes_close(record, layout.delimiter) and len(cells) == len(layout.names)):
            raise refusal(
                f'{locate(start + 1)}: a quotation mark is escaped with a backslash (\\"), as Spark and MySQL write it',
                'export it with such marks doubled, as in "a ""b"" c", or as Parquet',
                """from Spark, write it with .option("escape", '"')""",
            )
        if end - start > 1 and not _quotes_close(record, layout.delimiter):
            raise refusal(
                f"{locate(start + 1)}: a quotation mark opens a cell and does not close it",
                'close the quotes, and write a quotation mark inside them twice: "a ""b"" c"',
            )
        if not "".join(cells).strip():
            continue
        if len(cells) != len(layout.names):
            raise refusal(
                f"{locate(start + 1)}: the header has {len(layout.names)} cells, but this row has {len(cells)}",
                f"give every row a cell for each column, and quote any cell that holds {layout.delimiter!r}",
                "remove any note or total below the table; from R, write it with row.names = FALSE",
                cause=lines[start].strip()[:200],
            )
        yield Row(start + 1, cells)


def _quotes_close(record: str, delimiter: str) -> bool:
    cell = rf'(?: *"[^"]*(?:""[^"]*)*" *|(?! *")[^{delimiter}\n]*)'
    return re.fullmatch(rf"{cell}(?:[{delimiter}]{cell})*\n?", record) is not None


def _delimiter(header: str) -> str:
    if not any(delimiter in header for delimiter in DELIMITERS):
        return ","  # one column
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    return sniffer.sniff(header, DELIMITERS).delimiter


def _split(line: str) -> list[str]:
    return re.split(f"[{DELIMITERS}]", line.replace('"', ""))


def likeness(cells: Sequence[str], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: the wanted names in it, then whether it has more cells than a title."""
    row = ",".join(["", *(folded(part) for cell in cells for part in _split(cell)), ""])
    found = sum(",".join(["", *map(folded, _split(name)), ""]) in row for name in wanted)
    return found, min(2, sum(bool(cell.strip()) for cell in cells))
