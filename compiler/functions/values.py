"""Functions on values."""

from collections.abc import Sequence
from typing import Annotated

from ...dsl import syntax
from ...dsl.diagnostics import did_you_mean, refusal
from ..faults import each
from ..meanings import mismatch
from ..nodes import as_date, call, constant, is_missing, nothing
from ..operators import alike, shared_type
from ..plan import Constant, Factor, Type, Value, in_hash_order, spell, written_levels
from .kinds import (
    FLAG,
    AnyValue,
    CalendarTime,
    Count,
    Flag,
    Number,
    Numbers,
    Syntax,
    Text,
    Time,
    Words,
    fixed,
    number,
    several,
    value_of,
)
from .table import Site, function

Ordered = Annotated[Value, value_of("a number or a time", *(kind for kind in Type if kind is not Type.TEXT))]
_LEVEL = fixed("a level", Type.TEXT, Type.NUMBER, Type.FLAG)


@function("{x} is missing")
def missing(site: Site, x: AnyValue) -> Value:
    """Whether a value is missing."""
    return is_missing(x)


@function("the first non-missing value among {values}")
def coalesce(site: Site, *values: AnyValue) -> Value:
    """The first value that is not missing."""
    choices = alike(values, site.span)
    return call("coalesce", shared_type(choices), *choices)


@function("{yes} if {condition}, and otherwise {no}")
def if_else(site: Site, condition: Flag, yes: AnyValue, no: AnyValue | None = None) -> Value:
    """`yes` where the condition is true and `no` where it is false. Missing where the condition is, or with no `no`."""
    choices = alike([yes, no or nothing(yes.type)], site.span)
    return call("if_else", shared_type(choices), condition, *choices)


@function()
def case(site: Site, *branches: Syntax, default: AnyValue | None = None) -> Value:
    """Each branch is `condition ~ value`. The first true condition wins; a missing one before it gives missing."""

    def read(branch: syntax.Expression) -> tuple[Value, Value]:
        if not (isinstance(branch, syntax.Formula) and branch.left):
            raise refusal("expected `condition ~ value`", "for all other rows, write default = value", span=branch.span)
        return FLAG.read(site.scope, branch.left), site.scope.operand(branch.right).value()

    conditions, results = zip(*each(branches, read), strict=True)
    *chosen, otherwise = choices = alike([*results, default or nothing(results[0].type)], site.span)
    pairs = [part for pair in zip(conditions, chosen, strict=True) for part in pair]
    return call("case", shared_type(choices), *pairs, otherwise)


def _extreme(site: Site, values: Sequence[Value]) -> Value:
    choices = alike(values, site.span)
    return call(site.call.function.name, shared_type(choices), *in_hash_order(choices))


@function("the least of {values}")
def pmin(site: Site, *values: Ordered) -> Value:
    """The least of the values; missing if any is."""
    return _extreme(site, values)


@function("the greatest of {values}")
def pmax(site: Site, *values: Ordered) -> Value:
    """The greatest of the values; missing if any is."""
    return _extreme(site, values)


@function("the earliest of {times}, ignoring any that is missing")
def earliest(site: Site, *times: Time) -> Value:
    """The earliest of the times that are not missing."""
    return _extreme(site, times)


@function("the latest of {times}, ignoring any that is missing")
def latest(site: Site, *times: Time) -> Value:
    """The latest of the times that are not missing."""
    return _extreme(site, times)


@function("the absolute value of {x}")
def abs_(site: Site, x: Annotated[Value, value_of("a number or a duration", Type.NUMBER, Type.DURATION)]) -> Value:
    """The absolute value."""
    return call("abs", x.type, x)


def _on_a_number(name: str, english: str, manual: str) -> None:
    def build(site: Site, x: Number) -> Value:
        return call(name, Type.NUMBER, x)

    function(english, name=name, manual=manual)(build)


_on_a_number("log", "the natural logarithm of {x}", "The natural logarithm; missing below 0.")
_on_a_number("exp", "the exponential of {x}", "e to the power of a number.")
_on_a_number("sqrt", "the square root of {x}", "The square root; missing below 0.")
_on_a_number("sin", "the sine of {x}", "The sine of an angle in radians.")
_on_a_number("cos", "the cosine of {x}", "The cosine of an angle in radians.")
_on_a_number("floor", "{x}, rounded down", "The greatest whole number that is not above it.")


@function("{x}, rounded to {digits} decimal place(s)")
def round_(site: Site, x: Number, digits: Annotated[int, number(-15, 15, whole=True)] = 0) -> Value:
    """Rounds as R does: a half goes to the even digit."""
    return call("round", Type.NUMBER, x, constant(digits))


@function("the age in completed years at {at} (born on {birth})")
def age(site: Site, birth: Time, at: Time | None = None) -> Value:
    """Completed years at the index, or `at` another time. Someone born on 29 February ages on 28 February."""
    times = alike([birth, at or site.scope.names.meaning("index", site.span)], site.span)
    return call("age", Type.NUMBER, *map(as_date, times))


def _on_a_date(name: str, english: str, manual: str) -> None:
    def build(site: Site, time: CalendarTime) -> Value:
        return call(name, Type.NUMBER, time)

    function(english, name=name, manual=manual)(build)


_on_a_date("year", "the year of {time}", "The calendar year.")
_on_a_date("month", "the month of {time}", "The month, from 1 to 12.")
_on_a_date("week", "the ISO week of {time}", "The ISO week, from 1 to 53.")


@function("the date with year {year}, month {month} and day {day}")
def make_date(site: Site, year: Number, month: Number, day: Number) -> Value:
    """A date from its parts; missing if there is no such day."""
    return call("make_date", Type.DATE, year, month, day)


@function("the first {n} character(s) of {code}")
def prefix(site: Site, code: Text, n: Count) -> Value:
    """The first `n` characters of a code, in upper case and without dots."""
    return call("prefix", Type.TEXT, code, constant(n))


@function("{text} after its prefix {prefix}")
def strip(site: Site, text: Text, prefix: Words) -> Value:
    """What follows a prefix; missing where the text does not start with it."""
    return call("strip", Type.TEXT, text, constant(prefix))


@function("{x} in bands divided at {breaks}, each band including its lower limit")
def cut(site: Site, x: Number, breaks: Numbers) -> Value:
    """Bands that are closed on the left. The first and the last are unbounded."""
    if not breaks or list(breaks) != sorted(set(breaks)):
        raise site.refusal("the breaks must rise", "list them from lowest to highest, as in [18, 45, 65]")
    written = [argument.value for argument in site.call.arguments]
    if any(isinstance(value, syntax.Number) for value in written) and breaks[0] in range(2, 11):
        hint = f"list the breaks, as in [18, 45, 65]; if you mean this one, write [{breaks[0]:g}]"
        site.warn(f"this is one break at {breaks[0]:g}, and not {breaks[0]:g} bands as in R", hint)
    return call("cut", Type.TEXT, x, *map(constant, breaks))


@function("{x}, as categories")
def factor(
    site: Site,
    x: AnyValue,
    *,
    ref: Annotated[Constant, _LEVEL] | None = None,
    levels: Annotated[tuple[Constant, ...], several(_LEVEL)] = (),
    min_count: Count | None = None,
) -> Value:
    """A value as categories. The reference is `ref`, else the first of `levels`. A model pools the levels that fewer
    than `min_count` of its training patients have into "Other"."""
    if x.type.is_time:
        raise mismatch("text, a number or a flag", x, site.span, "take a part of it first, as in factor(year(x))")
    spelt = tuple(level_of(level, x) for level in levels)
    if len(set(spelt)) < len(spelt):
        raise site.refusal("a level is listed twice", "list each level once")
    reference = level_of(ref, x) if ref else None
    if reference is not None and (listed := spelt or _all_levels(x)) and reference not in listed:
        raise site.refusal(f'"{reference}" is not among the levels', did_you_mean(reference, listed))
    if x.type is Type.TEXT and not (spelt or ref or min_count):
        return x
    return Factor(type=Type.TEXT, value=x, levels=spelt, reference=reference, min_count=min_count)


def level_of(level: Constant, of: Value) -> str:
    if of.type is Type.FLAG and not isinstance(level.value, str):
        return "true" if level.value else "false"
    return spell(level.value) if isinstance(level.value, float) else str(level.value)


def _all_levels(value: Value) -> tuple[str, ...]:
    """The levels of a value that can have no others."""
    texts = (operand for operand in value.operands if operand.type is Type.TEXT)
    return written_levels(value) if all(isinstance(text, Constant) for text in texts) else ()
