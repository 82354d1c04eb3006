"""Errors and warnings as values: where, why, and how to repair."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


@dataclass(frozen=True, slots=True)
class Document:
    path: str
    text: str = field(repr=False)


class Span(NamedTuple):
    """Characters `start` to `end` of a document."""

    document: Document
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.document.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.document.text.rfind("\n", 0, self.start)

    def through(self, other: "Span") -> "Span":
        return Span(self.document, self.start, other.end)

    def __str__(self) -> str:
        return f"{self.document.path}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    message: str
    hints: tuple[str, ...] = ()
    span: Span | None = None
    cause: str = ""
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        lines = [f"{self.severity}: {self.message}"]
        if span := self.span:
            indent = span.column - 1
            line = span.document.text[span.start - indent :].partition("\n")[0].replace("\t", " ")
            width = max(1, min(span.end - span.start, len(line) - indent))
            lines += [f"  ┌─ {span}", f"  │  {line}", f"  │  {' ' * indent}{'^' * width} {self.cause}".rstrip()]
        elif self.cause:
            lines.append(f"  │  {self.cause}")
        lines += [f"  = {hint}" for hint in self.hints]
        return "\n".join(map(printable, lines))


class StudyError(Exception):
    """The study or its data are at fault. Any other exception is a bug in prespec."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback."""
        return str(self).splitlines()


def refusal(message: str, *hints: str, span: Span | None = None, cause: str = "") -> StudyError:
    """One fault, to be raised: what is wrong, then each way to repair it."""
    return StudyError(Diagnostic(message, tuple(hint for hint in hints if hint), span, cause))


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A hint naming the nearest candidate, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(candidates)}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.65)
    return f"did you mean `{by_folded[nearest[0]]}`?" if nearest else ""


def printable(line: str) -> str:
    """A study or a data file must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in line).rstrip()
