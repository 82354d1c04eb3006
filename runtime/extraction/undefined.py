"""Arithmetic that has no result, such as the logarithm of a negative number. It gives a missing value."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from ...compiler.plan import Call, Factor, Shorthand, Value
from ..dataset import Mask
from .scope import Scope
from .vectors import ordinal

_ARITHMETIC = {"add", "subtract", "multiply", "divide", "power", "log", "sqrt", "sin", "cos"}


def count_undefined(rows: Scope, value: Value, sound: Iterable[Value] = ()) -> int:
    """The rows in which the value is missing for that reason. The `sound` values are known to have none."""
    return int(np.count_nonzero(_undefined(rows, value, dict.fromkeys(sound, np.zeros(rows.size, np.bool_)))))


def _undefined(rows: Scope, value: Value, done: dict[Value, Mask]) -> Mask:
    if value not in done:
        done[value] = np.zeros(rows.size, np.bool_)
        if isinstance(value, Call | Factor | Shorthand) and (missing := _missing(rows, value)).any():
            done[value] = missing & _caused(rows, value, [_undefined(rows, part, done) for part in value.operands])
    return done[value]


def _caused(rows: Scope, value: Value, inherited: list[Mask]) -> Mask:
    if isinstance(value, Call) and value.function in ("if_else", "case"):  # only the branch that is taken counts
        caused = inherited[-1]
        for place in range(len(inherited) - 3, -1, -2):
            condition = rows.numbers(value.arguments[place])
            caused = np.where(condition == 0, caused, np.where(condition == 1, inherited[place + 1], inherited[place]))
        return caused
    if isinstance(value, Call) and value.function in _ARITHMETIC:
        inherited = [*inherited, ~reduce(np.logical_or, (_missing(rows, part) for part in value.arguments))]
    return reduce(np.logical_or, inherited)


def _missing(rows: Scope, value: Value) -> Mask:
    return np.isnan(ordinal(rows.vector(value)))
