"""What each function of values computes."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from ...compiler.plan import DAY, YEAR, Call, Constant, Type, spell, written_levels
from ..dataset import Floats, Mask, Texts
from . import times
from .vectors import Vector, flag, like, on_shared_levels, ordinal, respelt, significant, texts_of

Function = Callable[[Call, Sequence[Vector]], Vector]


def apply(call: Call, arguments: Sequence[Vector]) -> Vector:
    with np.errstate(all="ignore"):  # as in R, 1 / 0 is infinite and 0 / 0 is missing
        return FUNCTIONS[call.function](call, arguments)


def spelt(vector: Vector, kind: Type) -> Texts:
    """A value as the levels of a factor."""
    if isinstance(vector, Texts):
        return vector
    distinct, codes = np.unique(vector, return_inverse=True)
    return texts_of(codes, [None if np.isnan(number) else _spelling(number, kind) for number in distinct.tolist()])


def _spelling(number: float, kind: Type) -> str:
    if kind is Type.FLAG:
        return "true" if number else "false"
    if kind.is_calendar:
        return np.datetime_as_string(np.datetime64(int(number), "s"), "D" if kind is Type.DATE else "s").item()
    return spell(number / DAY if kind is Type.DURATION else number)


def _on_floats(compute: Callable[..., Floats]) -> Function:
    """Text takes part by its order, and a text result is one of the texts given."""

    def function(call: Call, arguments: Sequence[Vector]) -> Vector:
        shared = on_shared_levels(arguments)
        result = compute(*map(ordinal, shared))
        if call.type is Type.TEXT:
            return like(next(vector for vector in shared if isinstance(vector, Texts)), result)
        return result

    return function


def _folding(pair: np.ufunc) -> Function:
    return _on_floats(lambda *arguments: reduce(pair, arguments))


def _holds(relation: np.ufunc, left: Floats, right: Floats, kind: Type) -> Mask:
    holds = relation(left, right)
    if kind in (Type.NUMBER, Type.DURATION):
        close = np.flatnonzero((np.abs(left - right) <= 2e-11 * np.abs(left)) & (left != right))
        holds[close] = relation(significant(left[close]), significant(right[close]))
    return holds


def _comparison(relation: np.ufunc) -> Function:
    """Whether the first argument stands in the relation to any of the others."""

    def function(call: Call, arguments: Sequence[Vector]) -> Vector:
        left, *others = map(ordinal, on_shared_levels(arguments))
        true, missing = np.zeros(len(left), np.bool_), np.isnan(left)
        for right, node in zip(others, call.arguments[1:], strict=True):
            kind = call.arguments[0].type if node.type is Type.FLAG else node.type
            true |= _holds(relation, left, right, kind) & ~np.isnan(left) & ~np.isnan(right)
            missing |= np.isnan(right)
        return flag(true, missing & ~true)

    return function


def _connective(decisive: float) -> Function:
    def compute(*flags: Floats) -> Floats:
        decided = reduce(np.logical_or, (part == decisive for part in flags))
        return np.where(decided, decisive, flag(np.full(len(decided), not decisive), np.isnan(reduce(np.add, flags))))

    return _on_floats(compute)


def _coalesce(*choices: Floats) -> Floats:
    return reduce(lambda found, choice: np.where(np.isnan(found), choice, found), choices)


def _case(*arguments: Floats) -> Floats:
    result = arguments[-1]
    for condition, choice in zip(arguments[-3::-2], arguments[-2::-2], strict=True):
        result = np.where(condition == 0, result, np.where(np.isnan(condition), np.nan, choice))
    return result


def _round(numbers: Floats, digits: Floats) -> Floats:
    """The nearer of the two candidates as doubles hold them, and the even one of equals: what R 4 gives."""
    digits = np.floor(digits + 0.5)
    size, scale = np.abs(numbers), 10.0**digits
    steps = np.floor(size * scale)
    down, up = steps / scale, np.ceil(size * scale) / scale
    goes_down = (size - down < up - size) | ((size - down == up - size) & (steps % 2 == 0))
    beyond_precision = digits + (np.floor(np.log2(size)) + 0.5) * np.log10(2) > 15
    return np.where(beyond_precision, numbers, np.copysign(np.where(goes_down, down, up), numbers))


def _age(call: Call, arguments: Sequence[Vector]) -> Vector:
    birth, at = map(ordinal, arguments)
    if call.arguments[0].type is Type.DURATION:
        return np.floor(significant((at - birth) / YEAR))
    return times.completed_years(birth, at)


def _respelling(respell: Callable[[str, str | float], str | None]) -> Function:
    def function(call: Call, arguments: Sequence[Vector]) -> Vector:
        texts, argument = arguments[0], call.arguments[1]
        assert isinstance(texts, Texts) and isinstance(argument, Constant) and argument.value is not None
        setting = argument.value
        return respelt(texts, lambda level: respell(level, setting))

    return function


def _prefix(text: str, length: str | float) -> str:
    return text.replace(".", "").upper()[: int(length)]


def _strip(text: str, prefix: str | float) -> str | None:
    return text.removeprefix(str(prefix)) if text.startswith(str(prefix)) else None


def _cut(call: Call, arguments: Sequence[Vector]) -> Vector:
    numbers, *breaks = map(ordinal, arguments)
    band = sum(_holds(np.greater_equal, numbers, edge, call.arguments[0].type).astype(np.int32) for edge in breaks)
    return texts_of(np.where(np.isnan(numbers), -1, band), written_levels(call))


FUNCTIONS: dict[str, Function] = {
    "add": _on_floats(np.add),
    "subtract": _on_floats(np.subtract),
    "multiply": _on_floats(np.multiply),
    "divide": _on_floats(np.divide),
    "power": _on_floats(np.power),
    "negate": _on_floats(np.negative),
    "lt": _comparison(np.less),
    "le": _comparison(np.less_equal),
    "eq": _comparison(np.equal),
    "ne": _comparison(np.not_equal),
    "in": _comparison(np.equal),
    "and": _connective(decisive=0.0),
    "or": _connective(decisive=1.0),
    "not": _on_floats(lambda flags: 1 - flags),
    "missing": _on_floats(lambda values: np.isnan(values).astype(np.float64)),
    "coalesce": _on_floats(_coalesce),
    "if_else": _on_floats(_case),
    "case": _on_floats(_case),
    "pmin": _folding(np.minimum),
    "pmax": _folding(np.maximum),
    "earliest": _folding(np.fmin),
    "latest": _folding(np.fmax),
    "abs": _on_floats(np.abs),
    "log": _on_floats(np.log),
    "exp": _on_floats(np.exp),
    "sqrt": _on_floats(np.sqrt),
    "sin": _on_floats(np.sin),
    "cos": _on_floats(np.cos),
    "floor": _on_floats(np.floor),
    "round": _on_floats(_round),
    "date": _on_floats(times.day_of),
    "shift": _on_floats(times.shifted),
    "age": _age,
    "year": _on_floats(times.year),
    "month": _on_floats(times.month),
    "week": _on_floats(times.iso_week),
    "make_date": _on_floats(times.make_date),
    "prefix": _respelling(_prefix),
    "strip": _respelling(_strip),
    "cut": _cut,
}
