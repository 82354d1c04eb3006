"""What a value comes to if one of the patient's times has not come by the index.

Such a time is either later or missing, and nothing known at the index tells which. So a value that uses the time is
known only if it comes to the same in both cases.
"""

from collections.abc import Callable
from dataclasses import dataclass

from .nodes import amount, arguments_of, call, constant, joined, negated, nothing
from .plan import DAY, Bound, Call, Constant, Filter, Matches, Node, Shorthand, Type, Value, rewritten, walk
from .timing import Clock, is_never_missing, offset_of

_FALSE = constant(False)
_SKIP_MISSING = ("coalesce", "earliest", "latest")


def if_later(value: Value, time: Value, clock: Clock) -> Value:
    return _where_used(value, time, _Later(time, clock).simplified)


def if_missing(value: Value, time: Value) -> Value:
    return _where_used(value, time, lambda node: nothing(time.type) if node == time else _simplified(node))


def _where_used(value: Value, time: Value, change: Callable[[Node], Node]) -> Value:
    """The parts that do not use the time keep their spelling, by which they may be known."""
    others = {part for part in walk([value]) if time not in walk([part])}
    return rewritten(value, lambda node: node if node in others else change(node), stop=time)


def is_true(flag: Value) -> Value:
    """A flag that is false where this one is false or missing, which is all that a rule or a filter can tell."""
    match flag:
        case Constant():
            return constant(flag.value is True)
        case Call(function="and" | "or"):
            return _logic(flag.function, [is_true(part) for part in flag.arguments])
        case Call(function="not", arguments=(Call(function="and" | "or") as inner,)):
            opposite = "or" if inner.function == "and" else "and"
            return _logic(opposite, [is_true(negated(part)) for part in inner.arguments])
        case Call(function="lt", arguments=(left, right)) if left == right:
            return _FALSE
        case Call(function="missing") | Call(function="not", arguments=(Call(function="missing"),)):
            return flag
        case Call(function="coalesce", arguments=(_, Constant(value=False))):
            return flag
    return call("coalesce", Type.FLAG, flag, _FALSE)


@dataclass(frozen=True)
class _Later:
    time: Value
    clock: Clock

    def simplified(self, node: Node) -> Node:
        match node:
            case Call(function="missing", arguments=(time,)) if self._is_ahead(time):
                return _FALSE
            case Call(function="lt" | "le" | "eq" | "ne", arguments=(left, right)):
                return self._elapsed(node) or self._compared(node.function, left, right) or _simplified(node)
            case Call(function="earliest", arguments=times) if any(map(self._has_surely_come, times)):
                return _simplified(node.replace(arguments=tuple(t for t in times if not self._is_ahead(t))))
            case Filter() if self.clock.is_dated_by_index(node) and any(map(self._starts_ahead, node.starts)):
                return _emptied(node)
        return _simplified(node)

    def _is_ahead(self, time: Value) -> bool:
        offset = offset_of((arguments_of(time, "date") or (time,))[0])
        return time == self.time or (offset.anchor == self.time and offset.least >= 0)

    def _has_surely_come(self, time: Value) -> bool:
        return is_never_missing(time) and self.clock.has_come(time)

    def _starts_ahead(self, start: Bound) -> bool:
        may_be_today = self.clock.type is Type.DATETIME and start.by_day and start.time.type is Type.DATE
        return self._is_ahead(start.time) and not may_be_today

    def _elapsed(self, comparison: Call) -> Value | None:
        """Of `index - accepted >= 1y`: no time has passed since one that lies ahead."""
        for elapsed, length in (comparison.arguments, comparison.arguments[::-1]):
            if (amount(length) or 0) > 0 and self._is_not_positive(elapsed):
                is_less = comparison.function != "eq" and elapsed == comparison.arguments[0]
                return constant(is_less or comparison.function == "ne")
        return None

    def _is_not_positive(self, value: Value) -> bool:
        match value:
            case Call(function="divide", arguments=(length, unit)):
                return (amount(unit) or 0) > 0 and self._is_not_positive(length)
            case Call(function="subtract", arguments=(now, time)):
                return self._is_ahead(time) and is_never_missing(now) and self.clock.lead(now) <= 0
        return False

    def _compared(self, function: str, left: Value, right: Value) -> Value | None:
        ahead, other = (left, right) if self._is_ahead(left) else (right, left)
        if not self._is_ahead(ahead):
            return None
        # A date that has not come by a 14:00 index may still be that day's.
        may_be_equal = self.clock.type is Type.DATETIME and ahead.type is Type.DATE and self.clock.lead(other) > -DAY
        equality_decides = function in ("eq", "ne") or (function == "le") == (ahead == left)
        if self.clock.lead(other) > 0 or (may_be_equal and equality_decides):
            return None
        false = _FALSE if is_never_missing(other) else call("lt", Type.FLAG, other, other)  # or missing
        holds = function == "ne" or (function != "eq" and ahead == right)
        return _as_value(_simplified(negated(false))) if holds else false


def _simplified(node: Node) -> Node:
    """A node whose parts are simplified already."""
    match node:
        case Shorthand():
            return node.value
        case Matches(value=Constant(value=None)):
            return nothing(Type.FLAG)
        case Filter():
            conditions = _logic("and", [is_true(condition) for condition in node.conditions])
            if conditions == _FALSE or any(_is_nothing(bound.time) for bound in node.starts + node.ends):
                return _emptied(node)
            return node.replace(conditions=arguments_of(conditions, "and") or (conditions,))
        case Call():
            return _called(node)
    return node


def _called(node: Call) -> Value:
    function, arguments = node.function, node.arguments
    first = arguments[0]
    if function in ("and", "or"):
        return _logic(function, list(arguments))
    if function == "missing":
        return constant(first.value is None) if isinstance(first, Constant) else node
    if function in ("if_else", "case"):
        return _chosen(node)
    if function in _SKIP_MISSING:
        present = tuple(argument for argument in arguments if not _is_nothing(argument))
        if len(present) < 2 or (function == "coalesce" and isinstance(present[0], Constant)):
            return present[0] if present else nothing(node.type)
        is_truth = function == "coalesce" and present[1:] == (_FALSE,) and present[0].type is Type.FLAG
        return is_true(present[0]) if is_truth else node.replace(arguments=present)
    if any(map(_is_nothing, arguments)):
        return nothing(node.type)
    return constant(not first.value) if function == "not" and isinstance(first, Constant) else node


def _logic(function: str, flags: list[Value]) -> Value:
    decisive = constant(function == "or")
    return decisive if decisive in flags else joined(function, (f for f in flags if f != constant(function == "and")))


def _chosen(node: Call) -> Value:
    """`if_else` and `case`, which lay out their arguments alike."""
    arguments = node.arguments
    while len(arguments) > 1 and isinstance(condition := arguments[0], Constant):
        if condition.value is None:
            return nothing(node.type)
        arguments = arguments[1:2] if condition.value else arguments[2:]
    return arguments[0] if len(arguments) == 1 else node.replace(arguments=arguments)


def _emptied(stream: Filter) -> Filter:
    return Filter(stream=stream.stream, conditions=(_FALSE,))


def _is_nothing(value: Value) -> bool:
    return isinstance(value, Constant) and value.value is None


def _as_value(node: Node) -> Value:
    assert isinstance(node, Value)
    return node
