"""Between the compiler's offsets in plain text and an editor's lines and columns."""

import re
from bisect import bisect_right
from collections.abc import Callable

from lsprotocol.types import Position, Range
from pygls.workspace import PositionCodec

from ...dsl import Span
from ...dsl.text import plain


class Positions:
    """Of one text as the editor has it. The compiler's has the same lines, but may spell an accent more briefly."""

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self.lines, self.codec = re.split(r"\r\n?|\n", text), codec
        self.starts = [0, *(line_end.end() for line_end in re.finditer("\n", plain(text)))]

    def offset(self, position: Position) -> int:
        row = min(position.line, len(self.lines) - 1)
        line = self.lines[row]
        return self.starts[row] + len(plain(_longest_start(line, position.character, self.codec.client_num_units)))

    def position(self, offset: int) -> Position:
        row = bisect_right(self.starts, offset) - 1
        start = _longest_start(self.lines[row], offset - self.starts[row], lambda text: len(plain(text)))
        return Position(row, self.codec.client_num_units(start))

    def range(self, span: Span) -> Range:
        return Range(self.position(span.start), self.position(span.end))

    def whole(self) -> Range:
        return Range(Position(0, 0), Position(len(self.lines) - 1, self.codec.client_num_units(self.lines[-1])))


def _longest_start(line: str, limit: int, length: Callable[[str], int]) -> str:
    return line[: bisect_right(range(len(line) + 1), limit, key=lambda n: length(line[:n])) - 1]
