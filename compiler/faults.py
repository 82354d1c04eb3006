"""Reporting every fault at once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ..dsl.diagnostics import Diagnostic, Span, StudyError

Item = TypeVar("Item")
Result = TypeVar("Result")


class UnboundName(StudyError):
    """A name that the study does not bind. It may yet be a column, if the expression is used inside `[...]`."""


def each(items: Iterable[Item], work: Callable[[Item], Result]) -> list[Result]:
    """The result for every item, or the faults of all that have none."""
    results: list[Result] = []
    errors: list[StudyError] = []
    for item in items:
        try:
            results.append(work(item))
        except StudyError as error:
            errors.append(error)
    if errors:
        kind = UnboundName if any(isinstance(error, UnboundName) for error in errors) else StudyError
        raise kind(*dict.fromkeys(diagnostic for error in errors for diagnostic in error.diagnostics))
    return results


class Faults:
    def __init__(self) -> None:
        self._found: dict[Diagnostic, None] = {}

    def error(self, message: str, *hints: str, span: Span | None = None, cause: str = "") -> None:
        self._found[Diagnostic(message, tuple(filter(None, hints)), span, cause)] = None

    def warn(self, message: str, *hints: str, span: Span | None = None) -> None:
        self._found[Diagnostic(message, hints, span, severity="warning")] = None

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Notes a fault in the block and goes on after it."""
        try:
            yield
        except StudyError as error:
            self._found |= dict.fromkeys(error.diagnostics)

    def stop_if_any(self) -> None:
        if errors := self.of("error"):
            raise StudyError(*errors)

    def of(self, severity: str) -> list[Diagnostic]:
        found = (diagnostic for diagnostic in self._found if diagnostic.severity == severity)
        return sorted(found, key=lambda d: (d.span.document.path, d.span.start) if d.span else ("", 0))
