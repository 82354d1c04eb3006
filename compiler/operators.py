"""What the operators mean for each type."""

import math
import operator as python
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..dsl.diagnostics import Span, StudyError, refusal
from ..dsl.literals import seconds_of
from .limits import MOST_YEARS
from .meanings import Meaning, Streamed, described, mismatch, node_of, shortened
from .merging import merged
from .nodes import amount, as_date, call, compared, constant, joined
from .plan import DAY, YEAR, CodeList, Codes, Combined, Constant, Type, Value, in_hash_order

# The English of each `Call` that no function of the language is named after.
OPERATORS = {
    "add": "{0} plus {1}",
    "subtract": "{0} minus {1}",
    "multiply": "{0} times {1}",
    "divide": "{0} divided by {1}",
    "power": "{0} to the power of {1}",
    "negate": "minus {0}",
    "date": "the day of {0}",
    "lt": "{0} is less than {1}",
    "le": "{0} is at most {1}",
    "eq": "{0} is {1}",
    "ne": "{0} is not {1}",
    "not": "it is not so that {0}",
}
UNITS = {"min": 60.0, "h": 3600.0, "d": DAY, "w": 7 * DAY, "mo": YEAR / 12, "y": YEAR}
_FIRST_TIME, _LAST_TIME = seconds_of("0001-01-01"), seconds_of("9999-12-31T23:59:59")
_ARITHMETIC = {
    "+": ("add", python.add),
    "-": ("subtract", python.sub),
    "*": ("multiply", python.mul),
    "/": ("divide", python.truediv),
    "^": ("power", math.pow),
}
_NUMBER, _DURATION = Type.NUMBER, Type.DURATION
_WITH_DURATIONS = {
    ("+", _DURATION, _DURATION): _DURATION,
    ("-", _DURATION, _DURATION): _DURATION,
    ("*", _DURATION, _NUMBER): _DURATION,
    ("*", _NUMBER, _DURATION): _DURATION,
    ("/", _DURATION, _NUMBER): _DURATION,
    ("/", _DURATION, _DURATION): _NUMBER,
}


@dataclass(frozen=True)
class Operand:
    meaning: Meaning
    span: Span

    def value(self) -> Value:
        if not isinstance(self.meaning, Value):
            raise mismatch("a value", self.meaning, self.span)
        return self.meaning

    def single(self) -> Value:
        if self.value().families:
            raise mismatch("one value", self.meaning, self.span)
        return self.meaning

    def condition(self) -> Value:
        self.flag()
        return self.single()

    def flag(self) -> Value:
        if isinstance(node_of(self.meaning), CodeList):
            raise mismatch("a flag", self.meaning, self.span, "to test against two lists, write x in (a | b)")
        if self.value().type is not Type.FLAG:
            text = shortened(self.span)
            if isinstance(self.meaning, Constant):
                hint = f'say what is compared with {text}; for one of several values, write x in ["a", "b"]'
                raise mismatch("a flag", self.meaning, self.span, hint)
            example = f"{text} == {1 if self.value().type is _NUMBER else '...'}"
            hint = f"compare it with something, as in {example}, or test it with !missing({text})"
            raise mismatch("a flag", self.meaning, self.span, hint)
        return self.meaning


@lru_cache(maxsize=1024)
def duration(size: float, unit: str) -> Constant:
    months = int(size) * {"mo": 1, "y": 12}[unit] if unit in ("mo", "y") and size and size.is_integer() else None
    return Constant(type=_DURATION, value=size * UNITS[unit], months=months)


def binary(operator: str, left: Operand, right: Operand) -> Meaning:
    span = left.span.through(right.span)
    if operator == ":":
        hint = "write a list as [1, 2, 3], a range as 1 <= x <= 3, and a named item as name = value"
        raise refusal("`:` is an interaction, and belongs in a formula", hint, span=span)
    if isinstance(left.meaning, Streamed) and isinstance(right.meaning, Streamed):
        if operator != "|":
            raise refusal(f"`{operator}` does not combine streams", "`|` merges them; else summarise each", span=span)
        return merged(left.meaning, right.meaning, span)
    if isinstance(first := node_of(left.meaning), CodeList) and isinstance(second := node_of(right.meaning), CodeList):
        if operator not in "|&-":
            raise refusal(f"`{operator}` does not combine code lists", "use `|`, `&` or `-`", span=span)
        return combined(operator, first, second)
    if operator in "&|":
        return joined("and" if operator == "&" else "or", (left.flag(), right.flag()))
    return arithmetic(operator, left.value(), right.value(), span)


def negative(operand: Operand) -> Value:
    value = operand.value()
    if _counted(value.type) not in (_NUMBER, _DURATION):
        raise mismatch("a number or a duration", value, operand.span)
    if amount(value) is None:
        return call("negate", _counted(value.type), value)
    return arithmetic("*", value, constant(-1.0), operand.span)


def arithmetic(operator: str, left: Value, right: Value, span: Span) -> Value:
    if operator == "+" and (right.type.is_calendar or (amount(left) is not None and amount(right) is None)):
        left, right = right, left
    if operator in "+-" and right.type is _DURATION and left.type.is_time and amount(right) is not None:
        right, operator = (negative(Operand(right, span)) if operator == "-" else right), "+"
    if operator in "+-" and left.type.is_calendar and right.type is _DURATION:
        return _moved(operator, left, right, span)
    if operator == "-" and left.type.is_calendar and right.type.is_calendar:
        return call("subtract", _DURATION, *alike([left, right], span))
    kinds = _counted(left.type), _counted(right.type)
    kind = _NUMBER if kinds == (_NUMBER, _NUMBER) else _WITH_DURATIONS.get((operator, *kinds))
    if kind is None:
        raise _cannot_meet(f"`{operator}` does not apply to", left, right, span)
    if amount(left) is not None and amount(right) is not None:
        return _folded(operator, left, right, kind, span)
    if operator == "+" and kind is _DURATION and amount(right) == 0:
        return left
    return call(_ARITHMETIC[operator][0], kind, left, right)


def comparison(operator: str, left: Operand, right: Operand) -> Value:
    first, second = left.value(), right.value()
    if not _can_meet(first.type, second.type):
        raise _cannot_meet("cannot compare", first, second, left.span.through(right.span))
    return compared(operator, first, second)


def alike(values: Sequence[Value], span: Span) -> list[Value]:
    """Values that one function chooses among or combines. Where dates meet datetimes, all become dates."""
    for value in values:
        if not _can_meet(values[0].type, value.type):
            raise _cannot_meet("cannot mix", values[0], value, span)
    return [as_date(value) for value in values] if any(value.type is Type.DATE for value in values) else list(values)


def shared_type(values: Sequence[Value]) -> Type:
    return values[0].type if len({value.type for value in values}) == 1 else _NUMBER


def combined(operator: str, left: CodeList, right: CodeList) -> CodeList:
    if operator == "-":
        return Combined(operator="-", parts=(left, right))
    parts = [p for c in (left, right) for p in (c.parts if isinstance(c, Combined) and c.operator == operator else [c])]
    if operator == "|":
        plain = [part for part in parts if isinstance(part, Codes)]
        parts = [part for part in parts if not isinstance(part, Codes)]
        for system in {part.system for part in plain}:
            patterns = {pattern for part in plain if part.system == system for pattern in part.patterns}
            parts.append(Codes.model_validate({"system": system, "patterns": sorted(patterns)}))
    distinct = in_hash_order(parts)
    return distinct[0] if len(distinct) == 1 else Combined(operator="|" if operator == "|" else "&", parts=distinct)


def _moved(operator: str, time: Value, by: Value, span: Span) -> Value:
    if abs(amount(by) or 0) > MOST_YEARS * YEAR:
        raise refusal(f"this moves a time by more than {MOST_YEARS:,} years", "check the duration", span=span)
    if isinstance(by, Constant) and by.months is not None:
        return call("shift", time.type, time, constant(float(by.months)))
    seconds = amount(by)
    if seconds is None:
        moved = call(_ARITHMETIC[operator][0], Type.DATETIME, time, by)
        return as_date(moved) if time.type is Type.DATE else moved
    if time.type is Type.DATE and seconds % DAY:
        hints = "write whole units, as in 18mo, or add one after the other", "for hours, declare the column a datetime"
        cause = f"this moves it by {seconds / DAY:g} days"
        raise refusal("a date moves only by whole days, months or years", *hints, span=span, cause=cause)
    if (start := amount(time)) is not None:
        if not _FIRST_TIME <= start + seconds <= _LAST_TIME:
            raise refusal("this is outside the years 1 to 9999", "check the date and the duration", span=span)
        return constant(start + seconds, time.type)
    return call("add", time.type, time, by) if seconds else time


def _folded(operator: str, left: Value, right: Value, kind: Type, span: Span) -> Constant:
    try:
        result = _ARITHMETIC[operator][1](amount(left), amount(right))
    except (ArithmeticError, ValueError):
        result = math.nan
    if not math.isfinite(result):
        raise refusal("this is not a finite number", "check the arithmetic", span=span)
    lengths = [side for side in (left, right) if isinstance(side, Constant) and side.type is _DURATION and side.value]
    months = result / UNITS["mo"]
    by_calendar = kind is _DURATION and months and months.is_integer() and all(side.months for side in lengths)
    return Constant(type=kind, value=result + 0.0, months=int(months) if by_calendar else None)


def _counted(kind: Type) -> Type:
    return _NUMBER if kind is Type.FLAG else kind


def _can_meet(first: Type, second: Type) -> bool:
    return _counted(first) is _counted(second) or (first.is_calendar and second.is_calendar)


def _cannot_meet(fault: str, left: Value, right: Value, span: Span) -> StudyError:
    kinds = {_counted(left.type), _counted(right.type)}
    calendar = any(kind.is_calendar for kind in kinds)
    if Type.TEXT in kinds and calendar:
        hint = "write a date without quotes, as in 2020-01-31, and declare its column as `date`"
    elif Type.TEXT in kinds and Type.FLAG in (left.type, right.type):
        hint = "a flag is `true` or `false`, without quotes"
    elif Type.TEXT in kinds:
        hint = (
            'text goes in quotes, as in "1", and a number does not; to calculate with a column, declare it as `number`'
        )
    elif calendar and _DURATION in kinds:
        hint = "subtract two times to get a duration, or add a duration to a time"
    elif calendar:
        hint = "give the number a unit, as in 30d or 5y, or write a whole date, as in 2020-01-01"
    else:
        hint = "give the number a unit, as in 30d or 5y, or divide the duration by one, as in x / 1d"
    return refusal(f"{fault} {described(left)} and {described(right)}", hint, span=span)
