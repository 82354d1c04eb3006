"""The calendar, on seconds since 1970."""

from collections.abc import Callable

import numpy as np

from ...compiler.plan import DAY, Type
from ..dataset import Floats, Mask
from .vectors import significant

_FARTHEST = 1e9  # days or months; beyond it there is no calendar


def day_of(times: Floats) -> Floats:
    return np.floor(times / DAY) * DAY


def meet_as_dates(one: Type, other: Type) -> bool:
    return {one, other} == {Type.DATE, Type.DATETIME}


def comparable(times: Floats, own: Type, other: Type) -> Floats:
    """Times as they compare with those of the other type."""
    if meet_as_dates(own, other):
        return day_of(times)
    return significant(times) if own is Type.DURATION else times


def not_later(times: Floats, own: Type, limits: Floats, other: Type) -> Mask:
    """False where either is missing."""
    return comparable(times, own, other) <= comparable(limits, other, own)


def edge_at(times: Floats, kind: Type, by_day: bool, after: bool) -> Floats:
    """The earliest time of an event of that kind that is not before the times or, if `after`, is later."""
    if by_day or (after and kind is Type.DATE):
        return day_of(times) + DAY * after
    times = significant(times) if kind is Type.DURATION else times
    return np.nextafter(times, np.inf) if after else times


def months_of(times: Floats) -> Floats:
    """Whole months since January 1970."""
    return _converted(np.floor(times / DAY), "datetime64[D]", "datetime64[M]")


def month_start(months: Floats) -> Floats:
    return _converted(months, "datetime64[M]", "datetime64[D]") * DAY


def _converted(counts: Floats, unit: str, to_unit: str) -> Floats:
    def convert(counts: Floats) -> Floats:
        known = np.abs(counts) < _FARTHEST
        whole = np.where(known, counts, 0).astype(np.int64)
        return np.where(known, whole.view(unit).astype(to_unit).view(np.int64), np.nan)

    return _tabled(convert, counts)


def _tabled(convert: Callable[[Floats], Floats], counts: Floats) -> Floats:
    """Converts each whole number once, if they are few: the calendar is slow, and most days come many times."""
    low, high = np.floor(np.fmin.reduce(counts, initial=_FARTHEST)), np.fmax.reduce(counts, initial=-_FARTHEST)
    if not 0 <= high - low < len(counts) / 2:
        return convert(counts)
    table = convert(np.append(np.arange(low, high + 1), np.nan))
    return table.take(np.fmin(counts - low, len(table) - 1).astype(np.int64))


def year(times: Floats) -> Floats:
    return np.floor(months_of(times) / 12) + 1970


def month(times: Floats) -> Floats:
    return months_of(times) % 12 + 1


def iso_week(times: Floats) -> Floats:
    days = np.floor(times / DAY)
    thursday = (days - (days + 3) % 7 + 3) * DAY  # a week belongs to the year of its Thursday
    return np.floor((thursday - month_start((year(thursday) - 1970) * 12)) / (7 * DAY)) + 1


def shifted(times: Floats, months: Floats) -> Floats:
    """Moved by the calendar, stopping at the month's last day."""
    days = np.floor(times / DAY)
    if len(months) and months.min() == months.max():
        moved = _tabled(lambda days: _day_shifted(days * DAY, months[:1]), days)
    else:
        moved = _day_shifted(days * DAY, months)
    return moved + (times - days * DAY)


def _day_shifted(day: Floats, months: Floats) -> Floats:
    own = months_of(day)
    return np.minimum(month_start(own + months) + (day - month_start(own)), month_start(own + months + 1) - DAY)


def completed_years(birth: Floats, at: Floats) -> Floats:
    years = year(at) - year(birth)
    return years - (shifted(birth, 12 * years) > at)


def make_date(years: Floats, months: Floats, days: Floats) -> Floats:
    number = (years - 1970) * 12 + months - 1
    date = month_start(number) + (days - 1) * DAY
    whole = (years % 1 == 0) & (months % 1 == 0) & (days % 1 == 0)
    return np.where(
        whole & (months >= 1) & (months <= 12) & (days >= 1) & (date < month_start(number + 1)), date, np.nan
    )
