"""From patients to their moments of prediction."""

import numpy as np

from ...compiler import refusal
from ...compiler.plan import DAY, Constant, Each, Every, Type, Value
from ..dataset import Floats, Integers
from .rows import Rows
from .timeline import in_order
from .times import comparable, day_of, months_of, not_later, shifted
from .vectors import run_starts, spans

MOST_ROWS, MOST_ROWS_EACH = 200_000_000, 2_000_000


class UpTo(Value):
    """An index: the moments of another that come before `last`, and then `last` for everyone."""

    earlier: Each | Every
    last: Constant


def indexed(index: Value, patients: Rows) -> Rows:
    match index:
        case Each():
            owners, times = _each(index, patients)
        case Every():
            counts = _steps(index, patients).astype(np.int64)
            owners, steps = spans(np.zeros_like(counts), counts)
            times = _stepped(index, patients.numbers(index.start)[owners], steps)
        case UpTo():
            owners, times = _up_to(index, patients)
        case _:
            owners = np.flatnonzero(np.isfinite(patients.numbers(index)))
            times = patients.numbers(index)[owners]
    rows = patients.at(owners)
    rows.index = rows.computed[index] = times
    return rows


def row_counts(index: Each | Every | UpTo, patients: Rows) -> Floats:
    """How many rows each patient has, in memory that the data bound."""
    if isinstance(index, UpTo):
        return row_counts(index.earlier, patients) + 1
    if isinstance(index, Every):
        return _steps(index, patients)
    return np.bincount(_each(index, patients)[0], minlength=patients.size).astype(np.float64)


def require_few_rows(counts: Floats) -> None:
    for rows, most, whose in ((counts.sum(), MOST_ROWS, "in all"), (counts.max(), MOST_ROWS_EACH, "for one patient")):
        if rows > most:
            raise refusal(
                f"the index makes {rows:,.0f} rows {whose}, and the limit is {most:,}",
                "take a longer step or a shorter period",
                "look for a time that stands for no end, such as 9999-12-31, and cap it with earliest()",
            )


def _steps(index: Every, patients: Rows) -> Floats:
    start, stop = patients.numbers(index.start), patients.numbers(index.stop)
    with np.errstate(invalid="ignore"):
        if months := _months(index):
            last = np.floor((months_of(stop) - months_of(start)) / months)
        else:
            by_day = index.start.type is Type.DATETIME and index.stop.type is Type.DATE
            reach = stop + DAY if by_day else day_of(stop) if index.start.type is Type.DATE else stop
            last = np.rint((reach - start) / _seconds(index))
        last -= ~not_later(_stepped(index, start, last), index.type, stop, index.stop.type)
    return np.where(np.isfinite(last) & (last >= 0), last + 1, 0)


def _stepped(index: Every, start: Floats, steps: Floats | Integers) -> Floats:
    if months := _months(index):
        return shifted(start, steps.astype(np.float64) * months)
    return start + steps * _seconds(index)


def _months(index: Every) -> int | None:
    return index.step.months if index.type.is_calendar else None


def _seconds(index: Every) -> float:
    assert index.step.value is not None
    return float(index.step.value)


def _up_to(index: UpTo, patients: Rows) -> tuple[Integers, Floats]:
    earlier, last = indexed(index.earlier, patients), patients.numbers(index.last)
    times = earlier.numbers(index.earlier)
    before = times < last[earlier.patient]
    owners = np.append(earlier.patient[before], np.arange(patients.size))
    order = np.argsort(owners, kind="stable")
    return owners[order], np.append(times[before], last)[order]


def _each(index: Each, patients: Rows) -> tuple[Integers, Floats]:
    owners, times = patients.series(index.stream, index.value)
    known = np.flatnonzero(np.isfinite(times))
    order = known[in_order(owners[known], [times[known]])[0]]
    order = order[run_starts(owners[order], comparable(times[order], index.type, index.type))]
    return owners[order], times[order]
