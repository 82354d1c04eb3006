"""Values in words. A function's own words are in the table of functions; here they are joined and made to read well."""

from ..plan import Call, Constant, Factor, Index, Matches, Reduce, Type, Value, spell
from .speaker import English, phrase
from .streams import clause, one_of, records
from .templates import fill
from .times import offset_of, relation
from .wording import calendar_length, calendar_time, listing, quoted, seconds_as_length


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
    return f"{english.refer(matches.value)} is in {english.refer(matches.codes)}"


@phrase.register
def _factor(factor: Factor, english: English) -> str:
    notes = [
        f"in the order {listing(map(quoted, factor.levels))}" if factor.levels else "",
        f"with {quoted(factor.reference)} as the reference" if factor.reference is not None else "",
        f"pooling those with fewer than {factor.min_count:,} training patients as “Other”" if factor.min_count else "",
    ]
    return ", ".join(filter(None, [f"{english.refer(factor.value)} as categories", *notes]))


@phrase.register
def _reduce(reduce: Reduce, english: English) -> str:
    ties = " (averaging records at the same time)" if reduce.average_ties else ""
    return fill(reduce, english) + ties


@phrase.register
def _call(call: Call, english: English) -> str:
    if offset := offset_of(call):
        return f"{offset.length} {'after' if offset.later else 'before'} {english.refer(offset.base)}"
    match call:
        case Call(function="lt" | "le"):
            return _ordering(call, english)
        case Call(function="and" | "or"):
            return _joined(call, english)
        case Call(function="not", arguments=(flag,)):
            return _denial(flag, english) or fill(call, english)
        case Call(function="case" | "if_else"):
            return _cases(call, english)
        case Call(function="divide", arguments=(duration, Constant(type=Type.DURATION) as unit)):
            amount, _, noun = english.describe(unit).partition(" ")
            if amount == "1":
                return f"{english.refer(duration)}, in {noun}s"
    return fill(call, english)


def _ordering(call: Call, english: English) -> str:
    """The plan has only "less than"; a reader wants the patient's value first, as in "`age` is at least 18"."""
    low, high = call.arguments
    inclusive = call.function == "le"
    turned = _prominence(high) > _prominence(low)
    subject, limit = (high, low) if turned else (low, high)
    if subject.type.is_calendar or _prominence(limit) == 1:
        words = relation(turned, inclusive, subject.type)
    elif turned:
        words = "at least" if inclusive else "more than"
    else:
        return fill(call, english)
    return f"{english.refer(subject)} is {words} {english.refer(limit)}"


def _prominence(value: Value) -> int:
    offset = offset_of(value)
    base = offset.base if offset else value
    return 0 if isinstance(base, Constant) else 1 if isinstance(base, Index) else 3 if value.per_event else 2


def _joined(call: Call, english: English) -> str:
    if call.function == "or" and (choices := one_of(call)):
        return f"{english.refer(choices[0])} is {listing(sorted(map(english.refer, choices[1])), 'or')}"
    return f" {call.function} ".join(sorted(clause(flag, english) for flag in call.arguments))


def _denial(flag: Value, english: English) -> str | None:
    if name := english.name(flag):
        return f"{name} is false"
    match flag:
        case Call(function="missing", arguments=(value,)):
            return f"{english.refer(value)} is recorded"
        case Reduce(function="any"):
            return f"there is no {records(flag.stream, english, 'record')}"
    return None


def _cases(call: Call, english: English) -> str:
    def result(value: Value) -> str:
        nested = isinstance(value, Call) and value.function in ("case", "if_else") and not english.is_named(value)
        return f"({english.refer(value)})" if nested else english.refer(value)

    arguments = call.arguments
    pairs = zip(arguments[:-1:2], arguments[1::2], strict=True)
    branches = [f"{result(value)} if {english.state(condition)}" for condition, value in pairs]
    default = result(arguments[-1]) if len(arguments) % 2 else "missing"
    return "; otherwise ".join([*branches, default])
