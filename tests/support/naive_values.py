"""What each function of values means, for one value at a time. None is missing; times are seconds since 1970."""

import calendar
import math
import operator
import re
from datetime import date, datetime, timedelta

from prespec.compiler.plan import DAY, Combined, Concepts, Type

EPOCH = datetime(1970, 1, 1)


def as_datetime(seconds):
    return EPOCH + timedelta(seconds=seconds)


def as_seconds(time):
    time = time if isinstance(time, datetime) else datetime(time.year, time.month, time.day)
    return (time - EPOCH).total_seconds()


def day_of(seconds):
    return seconds // DAY * DAY


def shift(seconds, months):
    time = as_datetime(seconds)
    year, month = divmod(12 * time.year + time.month - 1 + int(months), 12)
    last_day = calendar.monthrange(year, month + 1)[1]
    return as_seconds(time.replace(year=year, month=month + 1, day=min(time.day, last_day)))


def moved(time, type_, length, steps):
    """A time after so many steps of a constant length."""
    if length.months and type_.is_calendar:
        return shift(time, steps * length.months)
    return time + steps * length.value


def age(birth, at):
    years = as_datetime(at).year - as_datetime(birth).year
    return years if shift(birth, 12 * years) <= at else years - 1


def make_date(year, month, day):
    return as_seconds(date(int(year), int(month), int(day)))


def comparable(value, type_):
    return float(f"{value:.12g}") if type_ in (Type.NUMBER, Type.DURATION) else value


def cut(value, *breaks):
    edges = ["-Inf", *map(spelt, breaks), "Inf"]
    passed = sum(comparable(value, Type.NUMBER) >= comparable(edge, Type.NUMBER) for edge in breaks)
    return f"[{edges[passed]},{edges[passed + 1]})"


def spelt(value):
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"{value + 0.0:.15g}"


def case(*arguments):
    for condition, result in zip(arguments[:-1:2], arguments[1::2], strict=True):
        if condition is None:
            return None
        if condition:
            return result
    return arguments[-1]


def present(values):
    return [value for value in values if value is not None]


def all_of(*flags):
    return False if False in flags else None if None in flags else True


def any_of(*flags):
    return True if True in flags else None if None in flags else False


COMPARISONS = {
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
    "in": lambda value, *choices: value in choices,
}

# Missing if any argument is. As in R, 1 / 0 and log(0) are infinite.
STRICT = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": lambda top, bottom: top / bottom if bottom else top * math.copysign(math.inf, bottom),
    "power": math.pow,
    "negate": operator.neg,
    "not": operator.not_,
    "date": day_of,
    "shift": shift,
    "pmin": lambda *values: min(values),
    "pmax": lambda *values: max(values),
    "abs": abs,
    "log": lambda value: math.log(value) if value > 0 else -math.inf if value == 0 else None,
    "exp": math.exp,
    "sqrt": math.sqrt,
    "sin": math.sin,
    "cos": math.cos,
    "floor": math.floor,
    "round": lambda value, digits=0: round(value, int(digits)),
    "age": age,
    "year": lambda time: as_datetime(time).year,
    "month": lambda time: as_datetime(time).month,
    "week": lambda time: as_datetime(time).isocalendar().week,
    "make_date": make_date,
    "prefix": lambda code, length: code.upper().replace(".", "")[: int(length)],
    "strip": lambda text, start: text.removeprefix(start) if text.startswith(start) else None,
    "cut": cut,
}

LENIENT = {
    "and": all_of,
    "or": any_of,
    "missing": lambda value: value is None,
    "coalesce": lambda *values: next(iter(present(values)), None),
    "if_else": lambda condition, then, otherwise=None: case(condition, then, otherwise),
    "case": case,
    "earliest": lambda *times: min(present(times), default=None),
    "latest": lambda *times: max(present(times), default=None),
}


def apply(call, arguments):
    if call.function in LENIENT:
        return LENIENT[call.function](*arguments)
    if None in arguments:
        return None
    if call.function in COMPARISONS:
        return COMPARISONS[call.function](*map(comparable, arguments, [a.type for a in call.arguments]))
    result = STRICT[call.function](*arguments)
    return None if isinstance(result, float) and math.isnan(result) else result


def in_list(code, codes, system, ancestors):
    """`system` is "9", "10" or, for a table that does not say, None. `ancestors` are the code's, with itself."""
    if isinstance(codes, Concepts):
        return not ancestors.isdisjoint(codes.ancestors)
    if isinstance(codes, Combined):
        found = [in_list(code, part, system, ancestors) for part in codes.parts]
        return {"|": any(found), "&": all(found), "-": found[0] and not any(found[1:])}[codes.operator]
    if codes.system == "exact":
        return code in codes.patterns
    if codes.system == "starts":
        return code.startswith(codes.patterns)
    if codes.system == "words":
        return any(_has_phrase(code.casefold(), phrase) for phrase in codes.patterns)
    if system is not None and codes.system != f"icd{system}":
        return False
    code = code.upper().replace(".", "").replace(" ", "").rstrip("*")
    return any(_fits(code, pattern) for pattern in codes.patterns)


def _has_phrase(text, phrase):
    text = f" {' '.join(text.split())} "
    places = (at for at in range(len(text)) if text.startswith(phrase, at))
    return any(not text[at - 1].isalnum() and not text[at + len(phrase)].isalnum() for at in places)


def _fits(code, pattern):
    if "-" in pattern:
        low, high = pattern.split("-")
        return low <= code and code[: len(high)] <= high
    return re.match(pattern.replace("?", "."), code) is not None
