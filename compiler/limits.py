"""How large and how deep a study may be. docs/limits.md lists these."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..dsl.diagnostics import Span, StudyError, refusal
from .plan import CodeList, Node, Stream, Value
from .plan.node import MOST_DEPTH

MOST_NESTING = 300
MOST_READ = 100_000  # expressions, for one definition
MOST_PARTS = 100_000
MOST_USE_DEPTH = 50
MOST_YEARS = 100_000  # that a time is moved by; a datetime in a file ends at about three times this
_SIMPLER = "write it in fewer steps, or work it out beforehand as a column of the data"


class Effort:
    """Bounds the reading of expressions. A named window, list or set of terms is read again at each use."""

    def __init__(self) -> None:
        self._nesting = 0
        self._read = 0
        self._spent: StudyError | None = None

    @contextmanager
    def reading(self, span: Span) -> Iterator[None]:
        self._read = self._read + 1 if self._nesting else 1
        # Once past a limit nothing more is read, since the search for further faults could take as long again.
        self._spent = self._spent or self._excess(span)
        if self._spent:
            raise self._spent.with_traceback(None)
        self._nesting += 1
        try:
            yield
        finally:
            self._nesting -= 1

    @contextmanager
    def apart(self) -> Iterator[None]:
        """For a definition, which is read only once, and so does not count against whatever needs it first."""
        before, self._read = self._read, 0
        try:
            yield
        finally:
            self._read = before

    def _excess(self, span: Span) -> StudyError | None:
        if self._nesting >= MOST_NESTING:
            message = f"this is nested more than {MOST_NESTING} deep, counting the names that lead to it"
            return refusal(message, _SIMPLER, "if a name leads back to itself, break the circle", span=span)
        return _too_large(MOST_READ, span) if self._read > MOST_READ else None


def check_size(node: Node, span: Span) -> None:
    if node.depth > MOST_DEPTH:
        message = f"this takes more than {MOST_DEPTH:,} steps, one after another"
        raise refusal(message, "split a long sum into named parts, and add those", _SIMPLER, span=span)
    if isinstance(node, Value | Stream | CodeList) and node.spelt_size > MOST_PARTS:
        raise _too_large(MOST_PARTS, span)


def _too_large(most: int, span: Span) -> StudyError:
    message = f"with every name written out, this has more than {most:,} parts"
    return refusal(message, "use each name fewer times: 2 * a in place of a + a", _SIMPLER, span=span)
