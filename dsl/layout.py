"""Sets the tokens of one statement in lines. The author's line breaks stay, and a line that is too long gains more."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, takewhile
from typing import NamedTuple

from .tokens import Token

WIDTH = 120
STEP = 2
FURTHEST = 64  # nothing is lined up beyond this column, since it would leave no room

_OPENERS, _CLOSERS = ("(", "["), (")", "]")
# How ill a break after each reads. Each bracket around it adds `_NESTED`.
_RELUCTANCE = {",": 0, "|": 1, "&": 2, "+": 3, "-": 3, "*": 4, "/": 4, "~": 5, "COMPARE": 25, "in": 25}
_NESTED, _AFTER_OPENER = 10, 40


@dataclass(slots=True)
class Line:
    code: str = ""
    comment: str = ""  # after the code
    tab: int = 0  # where spaces may be added, to line it up with its neighbours; 0 if nowhere
    label: int = 0  # the same, before a binding's label

    @property
    def indent(self) -> int:
        return len(self.code) - len(self.code.lstrip())


class Gap(NamedTuple):
    """What lies between two tokens on different lines."""

    comment: str = ""  # that ends the first line
    between: tuple[str, ...] = ()  # whole lines: a comment, or "" for a paragraph break

    @staticmethod
    def of(text: str) -> "Gap":
        first, *lines = (line.lstrip("\ufeff").strip() for line in text.split("\n"))
        return Gap(first, tuple(line for n, line in enumerate(lines[:-1]) if line or n == 0 or lines[n - 1]))

    def write(self, lines: list[Line], indent: int) -> None:
        if self.comment:
            lines[-1].comment = self.comment
        lines += [Line(" " * indent + text if text else "") for text in self.between]


class _Bracket(NamedTuple):
    outer: "_Bracket | None"
    depth: int
    indent: int  # of a line that starts inside it
    margin: int  # of the line that opened it


class _Break(NamedTuple):
    reluctance: int
    position: int  # of the token that would start the next line
    bracket: _Bracket


class Statement:
    """A binding, a rule, a `use`, a waiver or a block's opening. Its head is its first tokens, as in `age "Age" =`."""

    def __init__(self, tokens: Sequence[Token], head: int) -> None:
        self.tokens, self.head = tokens, head
        self.texts = [token.text for token in tokens]
        self.spaces = ["", *(" " * _is_spaced(tokens, n, head) for n in range(1, len(tokens)))]
        self.gaps: dict[int, Gap] = {}  # by the token that follows
        text = tokens[0].span.document.text
        for n in range(1, len(tokens)):
            between = text[tokens[n - 1].span.end : tokens[n].span.start]
            if "\n" in between and (n >= head or "#" in between):
                self.gaps[n] = Gap.of(between)

    def on_one_line(self) -> str:
        return self._words(0, len(self.tokens))

    def lines(self, margin: int) -> list[Line]:
        lines: list[Line] = []
        start, bracket = 0, _Bracket(None, 0, margin + STEP, margin)
        while True:
            stop, bracket = self._fill(start, margin, bracket)
            tab = self._tab(start, stop)
            words = self._words(start, stop)
            lines.append(Line(" " * margin + words, tab=margin + len(self._words(start, tab)) if tab else 0))
            if start == 0 and self.head > 2:
                lines[0].label = margin + len(self.texts[0])
            if stop == len(self.tokens):
                break
            if self.tokens[stop - 1].kind in _OPENERS:
                bracket = bracket._replace(indent=bracket.margin + STEP)
            self.gaps.get(stop, Gap()).write(lines, bracket.indent)
            start, margin = stop, bracket.margin if self.tokens[stop].kind in _CLOSERS else bracket.indent
        for _, alike in groupby(lines[1:], lambda line: (line.indent, line.code.startswith(" =", line.tab))):
            align([[line] for line in alike])
        return lines

    def _words(self, start: int, stop: int) -> str:
        return self.texts[start] + "".join(self.spaces[n] + self.texts[n] for n in range(start + 1, stop))

    def _tab(self, start: int, stop: int) -> int:
        """The token of a line that is lined up: a rule's condition, a case's `~`, or a binding's or option's `=`."""
        if start == 0:
            return self.head - (self.texts[self.head - 1] == "=") if stop > self.head else 0
        if self._is_lone_option(start, stop):
            return start + 1
        tildes = (n for n in range(start + 1, stop) if self.texts[n] == "~" and self.tokens[n - 1].ends_value)
        return next(tildes, 0)

    def _is_lone_option(self, start: int, stop: int) -> bool:
        kinds = [token.kind for token in self.tokens[start:stop]]
        depths = accumulate((kind in _OPENERS) - (kind in _CLOSERS) for kind in kinds)
        return [n for n, depth in enumerate(depths) if kinds[n] == "=" and depth <= 0] == [1]

    def _fill(self, start: int, margin: int, bracket: _Bracket) -> tuple[int, _Bracket]:
        """Where the line that begins at `start` ends, and the bracket that is open there."""
        column, best = margin, None
        for n in range(start, len(self.tokens)):
            kind, text = self.tokens[n].kind, self.texts[n]
            if n > start:
                if n in self.gaps:
                    return n, bracket
                reluctance = self._reluctance(n, column)
                if reluctance is not None:
                    reluctance += _NESTED * bracket.depth
                    if best is None or reluctance <= best.reluctance:
                        best = _Break(reluctance, n, bracket)
                column += len(self.spaces[n])
                if n == self.head and self.texts[n - 1] in ("=", ":") and column <= FURTHEST:
                    bracket = bracket._replace(indent=column)
            column = len(text.rpartition("\n")[2]) + (0 if "\n" in text else column)
            if column > WIDTH and best:
                return best.position, best.bracket
            if kind in _OPENERS:
                bracket = _Bracket(bracket, bracket.depth + 1, column if column <= FURTHEST else margin + STEP, margin)
            elif kind in _CLOSERS and bracket.outer:
                bracket = bracket.outer
        return len(self.tokens), bracket

    def _reluctance(self, n: int, column: int) -> int | None:
        """To break the line before a token. None where it may not be broken."""
        previous, kind = self.tokens[n - 1].kind, self.tokens[n].kind
        if kind == "because":
            return 0
        if n <= self.head or kind in _CLOSERS:
            return None
        if previous in _OPENERS:
            return _AFTER_OPENER if column <= WIDTH else None
        return _RELUCTANCE.get(previous) if self.tokens[n - 2].ends_value else None


def align(statements: Sequence[list[Line]]) -> None:
    """Lines up the first lines' tabs. Where that would push a line past the width, another run starts."""
    run: list[list[Line]] = []
    widest, furthest = 0, FURTHEST
    for lines in statements:
        if not 0 < (tab := lines[0].tab) <= FURTHEST:
            continue
        longest = max(len(line.code) for line in _moving(lines) if not line.code.lstrip().startswith("#"))
        reach = tab + WIDTH - longest if longest <= WIDTH else FURTHEST
        if max(widest, tab) > min(furthest, reach):
            _line_up(run, furthest)
            run, widest, furthest = [], 0, FURTHEST
        run.append(lines)
        widest, furthest = max(widest, tab), min(furthest, reach)
    _line_up(run, furthest)


def _line_up(run: list[list[Line]], furthest: int) -> None:
    """Labels too, if that leaves every tab within `furthest`."""
    firsts = [lines[0] for lines in run]
    labels = max((line.label for line in firsts), default=0)
    pads = [line.label and labels - line.label for line in firsts]
    if any(line.tab + pad > furthest for line, pad in zip(firsts, pads, strict=True)):
        pads = [0] * len(run)
    column = max((line.tab + pad for line, pad in zip(firsts, pads, strict=True)), default=0)
    for lines, pad in zip(run, pads, strict=True):
        first, *others = _moving(lines)
        head = first.code[: first.label] + " " * pad + first.code[first.label : first.tab]
        first.code = head.ljust(column) + first.code[first.tab :]
        for line in others:
            line.code = line.code and " " * (column - first.tab) + line.code


def _moving(lines: list[Line]) -> list[Line]:
    """A statement's first line, and those that stand under what follows its tab."""
    edge = max(lines[0].tab, lines[0].indent + STEP)
    return [lines[0], *takewhile(lambda line: not line.code or line.indent > edge, lines[1:])]


def _is_spaced(tokens: Sequence[Token], n: int, head: int) -> bool:
    previous, kind = tokens[n - 1], tokens[n].kind
    if n < head or (n == head and previous.kind in ("=", ":")):
        return kind != ":"
    if kind == ":" and previous.kind == "DATE":  # else it would read as a time of day
        return True
    if kind in (",", ")", "]", "$", "^", ":") or previous.kind in ("(", "[", "$", "^", ":", "!"):
        return False
    if previous.kind == "-":
        return tokens[n - 2].ends_value
    return not (kind in _OPENERS and previous.ends_value)
