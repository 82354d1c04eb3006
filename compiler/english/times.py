"""Moments and windows in words. Every bound says whether it is included."""

from typing import NamedTuple

from ..nodes import move_of
from ..plan import Bound, Constant, Index, Reduce, Type, Value
from .speaker import English, phrase
from .wording import calendar_length, seconds_as_length


class Distance(NamedTuple):
    base: Value
    length: str
    later: bool


def distance_of(time: Value) -> Distance | None:
    """A value that is a fixed length from another, as in "1 year before the index date"."""
    if move := move_of(time):
        base, size = move.start, abs(move.size)
        if move.by_calendar:
            return Distance(base, calendar_length(int(size)), move.size > 0)
        if base.type.is_calendar or isinstance(base, Index) or distance_of(base):
            return Distance(base, seconds_as_length(size), move.size > 0)
    return None


def moment(time: Value, english: English) -> str:
    """A value that stands for a point in time, which a duration does where data count from each patient's origin."""
    if isinstance(time, Constant) and time.type is Type.DURATION and isinstance(time.value, float | int):
        distance = f"{seconds_as_length(abs(time.value))} {'after' if time.value > 0 else 'before'} "
        return f"{distance if time.value else ''}the patient's time zero"
    if distance_of(time) and not english.is_named(time):
        return f"the {'day' if time.type is Type.DATE else 'time'} {english.describe(time)}"
    return english.refer(time)


@phrase.register
def _index(index: Index, english: English) -> str:
    return {Type.DATE: "the index date", Type.DATETIME: "the index time"}.get(index.type, "the index")


def relation(later: bool, inclusive: bool, time: Type) -> str:
    side = "after" if later else "before"
    return f"{'on' if time is Type.DATE else 'at'} or {side}" if inclusive else side


def window(starts: tuple[Bound, ...], ends: tuple[Bound, ...], english: English) -> str:
    edges = [_edge(bound, english, True) for bound in starts] + [_edge(bound, english, False) for bound in ends]
    if len(starts) == 1 and starts == ends and starts[0].inclusive:
        edges = [edges[0].replace(" or after", "", 1)]
    words = _look_back(starts, ends, english) or (f"dated {' and '.join(edges)}" if edges else "")
    return f"{words} (comparing whole days)" if any(bound.by_day for bound in starts + ends) else words


@phrase.register
def _bound(bound: Bound, english: English) -> str:
    return f"{moment(bound.time, english)}, {'included' if bound.inclusive else 'not included'}"


def _edge(bound: Bound, english: English, is_start: bool) -> str:
    type_ = Type.DATE if bound.by_day else bound.time.type
    time = moment(bound.time, english)
    has_own_window = isinstance(bound.time, Reduce) and not english.is_named(bound.time)
    return f"{relation(is_start, bound.inclusive, type_)} {f'({time})' if has_own_window else time}"


def _look_back(starts: tuple[Bound, ...], ends: tuple[Bound, ...], english: English) -> str | None:
    """The usual window has the usual words, whose meaning `LOOK_BACK` gives."""
    if len(starts) != 1 or len(ends) != 1 or starts[0].inclusive:
        return None
    distance, end = distance_of(starts[0].time), ends[0]
    if not distance or distance.later or distance.base != end.time:
        return None
    side = "up to and including" if end.inclusive else "before"
    return f"in the {distance.length.removeprefix('1 ')} {side} {moment(end.time, english)}"


LOOK_BACK = (
    "A period such as “the year up to and including” a date, or “the year before” it, leaves out a record from exactly "
    "one year earlier; the second also leaves out the date itself."
)
