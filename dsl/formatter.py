"""A study in the standard layout. Only white space changes."""

from bisect import bisect_left
from itertools import groupby

from . import syntax
from .diagnostics import Document, Span
from .layout import STEP, WIDTH, Gap, Line, Statement, align
from .parser import parse_with_tokens
from .tokens import Token, spellings

_BEFORE_COMMENT = 3


def formatted(document: Document) -> str:
    """Raises `StudyError` if the study has a syntax error."""
    file, tokens = parse_with_tokens(document)
    text = _Page(document.text, tokens).set(file)
    if text != document.text and spellings(text) != spellings(document.text):
        raise AssertionError(f"formatting would change more than the layout of {document.path}")
    return text


class _Page:
    def __init__(self, text: str, tokens: list[Token]) -> None:
        self.text, self.tokens = text, tokens
        self.starts = [token.span.start for token in tokens]
        self.lines: list[Line] = []

    def set(self, file: syntax.File) -> str:
        for statement in file.statements:
            first, stop = self._extent(statement.span)
            _trimmed(self._gap(first), start=first == 0).write(self.lines, 0)
            if isinstance(statement, syntax.Block):
                self._block(statement, first, stop - 1)
            else:
                self.lines += Statement(self.tokens[first:stop], head=2).lines(0)
        _trimmed(self._gap(len(self.tokens)), start=not self.tokens, end=True).write(self.lines, 0)
        return _joined(self.lines)

    def _block(self, block: syntax.Block, first: int, last: int) -> None:
        head = 2 + (block.title is not None)
        opening = Statement(self.tokens[first : first + head], head)
        extents = [self._extent(entry.span) for entry in block.entries]
        entries = [
            Statement(self.tokens[start:stop], 2 + (entry.label is not None))
            for entry, (start, stop) in zip(block.entries, extents, strict=True)
        ]
        if "\n" not in block.span.text:
            inside = "  ".join(entry.on_one_line() for entry in entries)
            line = opening.on_one_line() + (f" {inside} }}" if inside else "}")
            if len(line) <= WIDTH:
                return self.lines.append(Line(line))
        self.lines += opening.lines(0)
        # What is lined up is the bindings, or the rules, that follow each other in one paragraph.
        runs: list[list[list[Line]]] = []
        for n, (entry, (start, _)) in enumerate(zip(entries, extents, strict=True)):
            gap = _trimmed(self._gap(start), start=n == 0)
            if n == 0 or "" in gap.between or type(block.entries[n]) is not type(block.entries[n - 1]):
                runs.append([])
            gap.write(self.lines, STEP)
            runs[-1].append(entry.lines(STEP))
            self.lines += runs[-1][-1]
        for run in runs:
            align(run)
        _trimmed(self._gap(last), start=not entries, end=True).write(self.lines, STEP)
        self.lines.append(Line("}"))

    def _extent(self, span: Span) -> tuple[int, int]:
        return bisect_left(self.starts, span.start), bisect_left(self.starts, span.end)

    def _gap(self, n: int) -> Gap:
        """Before a token, or before the end of the file."""
        start = self.tokens[n - 1].span.end if n else 0
        text = self.text[start : self.starts[n]] if n < len(self.tokens) else self.text[start:] + "\n"
        return Gap.of(text if n else "\n" + text)


def _trimmed(gap: Gap, start: bool = False, end: bool = False) -> Gap:
    """No paragraph break opens or closes a block or a file."""
    lines = gap.between[1:] if start and gap.between[:1] == ("",) else gap.between
    return Gap(gap.comment, lines[:-1] if end and lines[-1:] == ("",) else lines)


def _joined(lines: list[Line]) -> str:
    """Comments that end neighbouring lines start in one column."""
    texts: list[str] = []
    for commented, group in groupby(lines, lambda line: bool(line.comment)):
        run = [(line, len(line.code.rpartition("\n")[2])) for line in group]
        column = max(width for _, width in run) + _BEFORE_COMMENT
        texts += [line.code + " " * (column - width) * commented + line.comment + "\n" for line, width in run]
    return "".join(texts)
