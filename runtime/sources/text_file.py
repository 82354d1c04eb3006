"""Delimited text files, cut between rows into blocks that any thread can parse."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from ...compiler import refusal
from ...compiler.delimited import HEADER_WITHIN, Layout, Row, data_rows, find_layout, position_of
from ...dsl.text import decode, unreadable
from .cells import is_solid
from .stored import Batch, whole

BLOCK_BYTES = 2**24
HEAD_BYTES = 2**20
LONGEST_ROW_BYTES = 2**27
_LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class _Block:
    """Whole rows, in an encoding of which ASCII is a part."""

    content: bytes
    regular: bool  # every quotation mark opens a cell, closes one or is doubled within one


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._cuts: dict[tuple[int, str], list[Callable[[], _Block]]] = {}  # by the start and the delimiter

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return self._layout(wanted)[0].names

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        layout, start = self._layout(headers)
        positions = {header: position_of(header, layout.names, str(self.path)) for header in headers}

        def locate(number: int, line: int) -> str:
            """Lines are counted only when a message needs one."""
            earlier = (block.content for block in islice(self._blocks(layout, start), number))
            line += sum(text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n") for text in earlier)
            return f"{self.path}, line {layout.lines + line}"

        def read(number: int, fetch: Callable[[], _Block]) -> Batch:
            block = fetch()

            def rows() -> Iterator[Row]:
                return data_rows(decode(block.content, self.path), layout, partial(locate, number))

            needed = sorted(set(positions.values())) or [0]
            columns = _parse_regular(self._utf8(block), layout, needed) if block.regular else None
            columns = columns or _columns_of(rows(), needed)
            return Batch(
                len(columns[needed[0]]),
                {header: columns[position] for header, position in positions.items()},
                lambda position: locate(number, next(islice(rows(), position, None)).line),
                semicolons=layout.delimiter == ";",
            )

        return (partial(read, number, fetch) for number, fetch in enumerate(self._fetchers(layout, start)))

    def _fetchers(self, layout: Layout, start: int) -> Iterator[Callable[[], _Block]]:
        """A block that lies in the file as it is waits there, and not in memory, until its turn, on every pass."""
        if (key := (start, layout.delimiter)) in self._cuts:
            yield from self._cuts[key]
            return
        with self._open() as file:
            is_plain = isinstance(getattr(file, "raw", None), io.FileIO)
        if not is_plain:
            yield from (partial(replace, block) for block in self._blocks(layout, start))
            return
        cuts = []
        for block in self._blocks(layout, start):
            cuts.append(partial(self._block_at, start, len(block.content), block.regular))
            yield cuts[-1]
            start += len(block.content)
        self._cuts[key] = cuts

    def _block_at(self, start: int, size: int, regular: bool) -> _Block:
        with self._open() as file:
            file.seek(start)
            return _Block(file.read(size), regular)

    def _layout(self, wanted: Collection[str]) -> tuple[Layout, int]:
        """The header, and the number of bytes up to its end."""
        with self._open() as file:
            head = file.read(HEAD_BYTES)
        ends = [match.end() for match in islice(_LINE_END.finditer(head), HEADER_WITHIN)]
        if len(ends) < HEADER_WITHIN and (len(head) < HEAD_BYTES or not ends):
            ends.append(len(head))
        layout = find_layout(decode(head[: ends[-1]], self.path), wanted, str(self.path))
        return layout, ends[layout.lines - 1]

    def _blocks(self, layout: Layout, start: int) -> Iterator[_Block]:
        with self._open() as file:
            file.read(start)
            waiting = b""
            while more := file.read(BLOCK_BYTES) + file.readline(HEAD_BYTES):
                waiting += more
                block = _whole_rows(waiting, layout.delimiter)
                if block.content:
                    yield block
                elif len(waiting) > LONGEST_ROW_BYTES:
                    raise refusal(f"{self.path} has a row that never ends", "look for a quotation mark left open")
                waiting = waiting[len(block.content) :]
            if waiting:
                yield _Block(waiting, _is_regular(waiting, layout.delimiter))

    def _utf8(self, block: _Block) -> bytes:
        plain = block.content.isascii() and b"\0" not in block.content
        return block.content if plain else decode(block.content, self.path).encode()

    @contextmanager
    def _open(self) -> Iterator[gzip.GzipFile | io.BufferedReader]:
        """UTF-16 is recoded, so that a line end is always the same byte."""
        try:
            with gzip.GzipFile(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb") as file:
                if file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    yield io.BufferedReader(pa.transcoding_input_stream(pa.PythonFile(file, "r"), "utf-16", "utf-8"))
                else:
                    yield file
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            raise unreadable(self.path, error) from None


def _whole_rows(content: bytes, delimiter: str) -> _Block:
    """The content up to its last line end outside quotes."""
    lines = content[: _after_last_line(content)]
    if _is_regular(lines, delimiter):
        return _Block(lines, True)
    quoted = rf'(?<![^{delimiter}\r\n]) *"[^"]*(?:""[^"]*)*"?'.encode()
    rows = content[: _after_last_line(re.sub(quoted, lambda cell: b"x" * len(cell[0]), content))]
    return _Block(rows, _is_regular(rows, delimiter))


def _after_last_line(content: bytes) -> int:
    return content.rfind(b"\n") + 1 or content.rfind(b"\r", 0, -1) + 1


def _is_regular(content: bytes, delimiter: str) -> bool:
    if b'"' not in content:
        return True
    text = np.frombuffer(content, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    is_edge = np.zeros(256, bool)
    is_edge[list(f'{delimiter}\r\n"'.encode())] = True
    before, after = text.take(quotes[::2] - 1, mode="clip"), text.take(quotes[1::2] + 1, mode="clip")
    return len(quotes) % 2 == 0 and bool(is_edge[before].all() and is_edge[after].all())


def _parse_regular(content: bytes, layout: Layout, needed: list[int]) -> dict[int, pa.Array] | None:
    """The columns at Arrow's speed, or nothing if some row is ragged or empty and needs a closer look."""
    names = [str(position) for position in range(len(layout.names))]
    types = {names[position]: pa.large_string() for position in needed}
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**20),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=b'"' in content),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = {position: whole(table[names[position]]) for position in needed}
    if not any(map(is_solid, columns.values())) and _has_empty_row(content, layout.delimiter):
        return None
    return columns


def _has_empty_row(content: bytes, delimiter: str) -> bool:
    return re.search(rf'[\r\n](?:[{delimiter}"]|[^\S\r\n])+[\r\n]', f"\n{content.decode()}\n") is not None


def _columns_of(rows: Iterator[Row], needed: list[int]) -> dict[int, pa.Array]:
    columns: dict[int, list[str]] = {position: [] for position in needed}
    for row in rows:
        for position, cells in columns.items():
            cells.append(row.cells[position])
    return {position: pl.Series(cells, dtype=pl.String).to_arrow() for position, cells in columns.items()}
