"""Building values in one spelling for each meaning."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from .plan import Call, Constant, Index, Type, Value, in_hash_order
from .plan.lazy import shared


@lru_cache(maxsize=4096, typed=True)
def constant(value: bool | float | str, kind: Type | None = None) -> Constant:
    if isinstance(value, bool | str):
        return Constant(type=Type.FLAG if isinstance(value, bool) else Type.TEXT, value=value)
    return Constant(type=kind or Type.NUMBER, value=value + 0.0)


def nothing(kind: Type) -> Constant:
    return Constant(type=kind, value=None)


@shared
def index_of(kind: Type) -> Index:
    return Index(type=kind)


def amount(value: Value) -> float | None:
    """The number, or the seconds, of a constant."""
    return value.value if isinstance(value, Constant) and isinstance(value.value, float) else None


@shared
def call(function: str, kind: Type, *arguments: Value) -> Value:
    """Only `shift` moves by the calendar: to any other function `1y` is 365.25 days."""
    lengths = (a.replace(months=None) if isinstance(a, Constant) and a.months is not None else a for a in arguments)
    return Call(type=kind, function=function, arguments=tuple(lengths))


def arguments_of(value: Value, *functions: str) -> tuple[Value, ...]:
    """The arguments of a call to one of the functions; none for any other value."""
    return value.arguments if isinstance(value, Call) and value.function in functions else ()


class Move(NamedTuple):
    start: Value
    size: float  # in seconds, or months if `by_calendar`; negative if backwards
    by_calendar: bool


def move_of(time: Value) -> Move | None:
    """A value as another plus a constant. The compiler writes each such sum or difference with the constant last."""
    if isinstance(time, Call) and time.function in ("add", "shift") and (size := amount(time.arguments[1])) is not None:
        return Move(time.arguments[0], size, time.function == "shift")
    return None


def joined(function: str, flags: Iterable[Value]) -> Value:
    """`and` or `or`, flat and in hash order."""
    parts = in_hash_order(part for flag in flags for part in arguments_of(flag, function) or (flag,))
    if not parts:
        return constant(function == "and")
    return parts[0] if len(parts) == 1 else call(function, Type.FLAG, *parts)


def negated(flag: Value) -> Value:
    return inner[0] if (inner := arguments_of(flag, "not")) else call("not", Type.FLAG, flag)


def is_missing(value: Value) -> Value:
    return call("missing", Type.FLAG, value)


def as_date(time: Value) -> Value:
    return call("date", Type.DATE, time) if time.type is Type.DATETIME else time


def compared(operator: str, left: Value, right: Value) -> Value:
    """A comparison of two values of types that may meet."""
    if left.type is not right.type:
        left, right = as_date(left), as_date(right)
    if operator in ("==", "!="):
        left, right = sorted((left, right), key=lambda side: (isinstance(side, Constant), side.digest))
    elif operator.startswith(">"):
        left, right = right, left
    function = {"<": "lt", ">": "lt", "<=": "le", ">=": "le", "==": "eq", "!=": "ne"}[operator]
    return call(function, Type.FLAG, left, right)
