"""Lengths, dates and lists as a sentence has them."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from ..plan import DAY, spell

_MONTHS = "January February March April May June July August September October November December"


def counted(amount: float, unit: str) -> str:
    return f"{amount:,.10g} {unit}{'' if amount == 1 else 's'}"


def length(days: float) -> str:
    """In the unit that gives the plainest number: 365.25 days are "1 year", and 365 stay "365 days"."""
    whole = (("year", 365.25), ("day", 1), ("month", 365.25 / 12))
    fractions = (("year", 365.25),) if abs(days) > 365.25 else ()
    short = (("hour", 1 / 24), ("minute", 1 / 1440)) if abs(days) < 7 else ()
    for units, decimals in ((whole + short, 0), (fractions, 3)):
        for unit, size in units:
            amount = round(days / size, decimals)
            if amount and abs(amount * size - days) < 1e-9:
                return counted(amount, unit)
    return counted(days, "day")


def calendar_length(months: int) -> str:
    return counted(months, "month") if months % 12 else counted(months // 12, "year")


def calendar_time(seconds: float, with_time_of_day: bool) -> str:
    time = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    day = f"{time.day} {_MONTHS.split()[time.month - 1]} {time.year}"  # the same in every locale
    return f"{time.time().isoformat('seconds' if time.second else 'minutes')} on {day}" if with_time_of_day else day


def seconds_as_length(seconds: float) -> str:
    return length(seconds / DAY)


def percent(share: float) -> str:
    return f"{spell(100 * share)}%"


def quoted(text: str) -> str:
    return f"“{text}”"


def listing(parts: Iterable[str], joint: str = "and") -> str:
    *others, last = [*parts] or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


def sentence(text: str) -> str:
    words = text.lstrip("(")
    opened = text.removesuffix(words)
    return f"{opened}{words[:1].upper()}{words[1:]}{'' if text.rstrip('”').endswith(('.', '?', '!')) else '.'}"


def paragraph(*sentences: str) -> str:
    """Those that are not empty."""
    return " ".join(filter(None, sentences))
