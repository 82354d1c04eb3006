"""Rules that keep everyone, keep no one, or contradict each other, found by trying every case that matters."""

import operator
from collections.abc import Iterable
from itertools import pairwise, product
from math import prod

from .functions import REDUCERS
from .plan import Call, Constant, Reduce, Rule, Type, Value

MOST_CASES = 5_000
_COMPARE = {"lt": operator.lt, "le": operator.le, "eq": operator.eq, "ne": operator.ne}
_Plain = bool | float | str | None
_Case = dict[Value, _Plain]


def verdicts(rules: Iterable[Rule], *, missing: bool) -> set[bool]:
    """Whether some row could pass all the rules, and whether some could fail. Both, if there are too many cases.

    With `missing`, rows whose values are missing count too.
    """
    rules = list(rules)
    tested = subjects_of(rules)
    choices = [
        [*_cases(subject, levels), *[None] * (missing and not _is_count(subject))] for subject, levels in tested.items()
    ]
    if prod(map(len, choices)) > MOST_CASES:
        return {True, False}
    cases = (dict(zip(tested, values, strict=True)) for values in product(*choices))
    return {all((_value(rule.condition, case) is True) == rule.include for rule in rules) for case in cases}


def subjects_of(rules: Iterable[Rule]) -> dict[Value, set[_Plain]]:
    """What the rules test, each with the constants that it is compared with."""
    subjects: dict[Value, set[_Plain]] = {}
    waiting = [rule.condition for rule in rules]
    while waiting:
        flag = _as_count(waiting.pop())
        if isinstance(flag, Call) and flag.function in ("and", "or", "not"):
            waiting += flag.arguments
        elif subject := _subject(flag):
            subjects.setdefault(subject, set()).update(a.value for a in flag.operands if isinstance(a, Constant))
        elif not isinstance(flag, Constant):
            subjects.setdefault(flag, set())
    return subjects


def _subject(flag: Value) -> Value | None:
    """The one value that a test compares with constants, or finds missing."""
    if isinstance(flag, Call) and flag.function in (*_COMPARE, "in", "missing"):
        varying = [argument for argument in flag.arguments if not isinstance(argument, Constant)]
        return varying[0] if len(varying) == 1 else None
    return None


def _as_count(flag: Value) -> Value:
    if isinstance(flag, Reduce) and flag.function == "any":
        count = flag.replace(type=Type.NUMBER, function="count")
        return Call(type=Type.FLAG, function="lt", arguments=(Constant(type=Type.NUMBER, value=0.0), count))
    return flag


def _is_count(value: Value) -> bool:
    return isinstance(value, Reduce) and REDUCERS[value.function].counts


def _cases(subject: Value, constants: set[_Plain]) -> list[_Plain]:
    """Each constant, and a value between each two and beyond them all."""
    if subject.type is Type.FLAG:
        return [True, False]
    if subject.type is Type.TEXT:
        return ["", *(text + tail for text in map(str, constants) for tail in ("", "\0"))]
    edges = sorted({float(edge) for edge in constants if edge is not None} | {0.0})
    between = [(low + high) / 2 for low, high in pairwise(edges)]
    values: list[float] = [edges[0] - 1, *edges, *between, edges[-1] + 1]
    return [value for value in values if value >= 0 or not _is_count(subject)]


def _value(value: Value, case: _Case) -> _Plain:
    value = value if value in case else _as_count(value)
    if isinstance(value, Constant):
        return value.value
    if value in case:
        return case[value]
    assert isinstance(value, Call)
    parts = [_value(argument, case) for argument in value.arguments]
    if value.function == "missing":
        return parts[0] is None
    if value.function in ("and", "or") and (decisive := value.function == "or") in parts:
        return decisive
    if None in parts:
        return None
    if value.function in _COMPARE:
        return _COMPARE[value.function](*parts)
    return {"and": True, "or": False, "not": not parts[0], "in": parts[0] in parts[1:]}[value.function]
