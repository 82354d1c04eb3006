"""Values in words. A function's own words are in the table of functions; here they are joined and made to read well."""

from functools import reduce

from ..nodes import negated
from ..operators import OPERATORS
from ..plan import (
    Call,
    Constant,
    EventColumn,
    Factor,
    Index,
    Matches,
    PatientColumn,
    Reduce,
    Role,
    Shorthand,
    Type,
    Value,
    spell,
)
from .codes import ICD, text_test
from .speaker import English, phrase
from .streams import alternatives, clause, key_noun, records
from .templates import fill, fill_shorthand, fill_summary, operand
from .times import distance_of, moment, relation
from .wording import calendar_length, calendar_time, counted, listing, quoted, seconds_as_length


@phrase.register
def _constant(constant: Constant, english: English) -> str:
    value = constant.value
    if value is None:
        return "missing"
    if isinstance(value, str):
        return quoted(value)
    if constant.type is Type.FLAG:
        return "true" if value else "false"
    if constant.type.is_calendar:
        return calendar_time(value, constant.type is Type.DATETIME)
    if constant.type is Type.DURATION:
        return calendar_length(constant.months) if constant.months else seconds_as_length(value)
    return spell(value)


@phrase.register
def _matches(matches: Matches, english: English) -> str:
    test = text_test(matches.codes, english) or f"is in {english.refer(matches.codes)}"
    return f"{english.refer(matches.value)} {test}"


@phrase.register
def _factor(factor: Factor, english: English) -> str:
    notes = [
        f"in the order {listing(map(quoted, factor.levels))}" if factor.levels else "",
        f"with {quoted(factor.reference)} as the reference" if factor.reference is not None else "",
        f"pooling those with fewer than {factor.min_count:,} training patients as “Other”" if factor.min_count else "",
    ]
    value = (english.describe if isinstance(factor.value, PatientColumn) else english.refer)(factor.value)
    return ", ".join(filter(None, [f"{value} as categories", *notes]))


@phrase.register
def _summary(summary: Reduce, english: English) -> str:
    ties = " (averaging records at the same time)" if summary.average_ties else ""
    return f"{fill_summary(summary, records(summary.stream, english, ''), english)}{ties}{_members(summary, english)}"


def _members(summary: Reduce, english: English) -> str:
    if not summary.by:
        return ""
    keys = listing(key_noun(key, english) for key in summary.by)
    least = f" found in at least {counted(summary.min_patients, 'training patient')}" if summary.min_patients else ""
    return f" (separately for each {'combination of ' if len(summary.by) > 1 else ''}{keys}{least})"


@phrase.register
def _shorthand(shorthand: Shorthand, english: English) -> str:
    version = ICD.get(shorthand.arguments.get("system", ""))
    return fill_shorthand(shorthand, english) + (f", reading every code as {version}" if version else "")


@phrase.register
def _call(call: Call, english: English) -> str:
    if distance := distance_of(call):
        return f"{distance.length} {'after' if distance.later else 'before'} {english.refer(distance.base)}"
    match call:
        case Call(function="lt" | "le"):
            return _ordering(call, english)
        case Call(function="subtract", arguments=(later, earlier)) if later.type.is_calendar or isinstance(
            later, Index
        ):
            return f"the time from {english.refer(earlier)} to {english.refer(later)}"
        case Call(function="add"):
            return reduce(OPERATORS["add"].format, (operand(term, english) for term in _terms(call, english)))
        case Call(function="coalesce" | "pmin" | "pmax", type=Type.FLAG):
            return f"{fill(call, english)} is true"
        case Call(function="pmin" | "pmax" | "earliest" | "latest", arguments=arguments):
            constants_last = sorted(arguments, key=lambda argument: isinstance(argument, Constant))
            return fill(call.replace(arguments=tuple(constants_last)), english)
        case Call(function="and" | "or"):
            return f" {call.function} ".join(sorted(clause(flag, english) for flag in call.arguments))
        case Call(function="in", arguments=(value, *choices)):
            return f"{english.refer(value)} is {alternatives(choices, english)}"
        case Call(function="not", arguments=(flag,)):
            return _denial(flag, english) or fill(call, english)
        case Call(function="prefix", arguments=(code, Constant(value=float() | int() as size))):
            return f"the first {counted(size, 'character').removeprefix('1 ')} of {operand(code, english)}"
        case (
            Call(function="eq", arguments=(Factor() as key, Constant(value=str() as level)))
            | Call(function="eq", arguments=(Constant(value=str() as level), Factor() as key))
        ) if key.value.per_event and key.min_count is None:
            if key.value.type is not Type.FLAG:
                return f"{english.refer(key.value)} is {level}"
            return english.state(key.value if level == "true" else negated(key.value))
        case Call(function="case" | "if_else"):
            return _cases(call, english)
        case Call(function="divide", arguments=(duration, Constant(type=Type.DURATION) as unit)):
            amount, _, noun = english.describe(unit).partition(" ")
            if amount == "1":
                return f"{english.refer(duration)}, in {noun}s"
    return fill(call, english)


def _terms(total: Call, english: English) -> list[Value]:
    """Of a sum, which then needs no brackets."""
    terms, waiting = [], list(total.arguments[::-1])
    while waiting:
        term = waiting.pop()
        if isinstance(term, Call) and term.function == "add" and not english.is_named(term) and not distance_of(term):
            waiting += term.arguments[::-1]
        else:
            terms.append(term)
    return terms


def _ordering(call: Call, english: English) -> str:
    """The plan has only "less than"; a reader wants the patient's value first, as in "`age` is at least 18"."""
    low, high = call.arguments
    inclusive = call.function == "le"
    turned = _prominence(high) > _prominence(low)
    subject, limit = (high, low) if turned else (low, high)
    if subject.type.is_calendar or _prominence(limit) == 1:
        return f"{english.refer(subject)} is {relation(turned, inclusive, subject.type)} {moment(limit, english)}"
    if turned:
        return f"{english.refer(subject)} is {'at least' if inclusive else 'more than'} {english.refer(limit)}"
    return fill(call, english)


def _prominence(value: Value) -> int:
    distance = distance_of(value)
    base = distance.base if distance else value
    if isinstance(base, Role | EventColumn):
        return 4
    return 0 if isinstance(base, Constant) else 1 if isinstance(base, Index) else 3 if value.per_event else 2


def _denial(flag: Value, english: English) -> str | None:
    if name := english.name(flag):
        return f"{name} is false"
    match flag:
        case Call(function="missing", arguments=(value,)):
            return f"{english.refer(value)} is recorded"
        case Matches():
            return f"{english.refer(flag.value)} is not in {english.refer(flag.codes)}"
        case Reduce(function="any"):
            return f"there is no {records(flag.stream, english, 'record')}{_members(flag, english)}"
    return None


def _cases(call: Call, english: English) -> str:
    def result(value: Value) -> str:
        if call.type is Type.FLAG and not isinstance(value, Constant):
            return f"({english.state(value)})"
        nested = isinstance(value, Call) and value.function in ("case", "if_else") and not english.is_named(value)
        return f"({english.refer(value)})" if nested else english.refer(value)

    arguments = call.arguments
    pairs = zip(arguments[:-1:2], arguments[1::2], strict=True)
    branches = [f"{result(value)} if {english.state(condition)}" for condition, value in pairs]
    default = result(arguments[-1]) if len(arguments) % 2 else "missing"
    return "; otherwise ".join([*branches, default])
