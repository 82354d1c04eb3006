"""What can be proved about the order of times, with no data."""

import math
from dataclasses import dataclass
from functools import cached_property

from .nodes import amount, arguments_of, move_of
from .plan import DAY, Bound, Call, Constant, Each, Every, Filter, Index, Reduce, Role, Shorthand, Stream, Type, Value


@dataclass(frozen=True)
class Offset:
    """A time is its anchor plus between `least` and `most` seconds. A constant has no anchor."""

    anchor: Value | None
    least: float = 0
    most: float = 0


def offset_of(time: Value) -> Offset:
    if (seconds := amount(time)) is not None:
        return Offset(None, seconds, seconds)
    if move := move_of(time):
        start = move.start
        least, most = _length_of_months(int(move.size)) if move.by_calendar else (move.size, move.size)
        if move.by_calendar and (earlier := move_of(start)) and earlier.by_calendar:
            # Two shifts are one, except that stopping at a month's last day can lose three days.
            start, (least, most) = earlier.start, _length_of_months(int(move.size + earlier.size))
            least -= 3 * DAY
        inner = offset_of(start)
        return Offset(inner.anchor, inner.least + least, inner.most + most)
    return Offset(time)


def _length_of_months(months: int) -> tuple[float, float]:
    years, rest = divmod(abs(months), 12)
    least, most = (365 * years + 28 * rest) * DAY, (366 * years + 31 * rest) * DAY
    return (least, most) if months > 0 else (-most, -least)


def holds_nothing(start: Bound, end: Bound, events: Type) -> bool:
    """Whether no time can lie between two bounds."""
    first, last = offset_of(start.time), offset_of(end.time)
    if first.anchor != last.anchor:
        return False
    width = 0 if start.time == end.time else last.most - first.least
    open_edges = (not start.inclusive) + (not end.inclusive)
    if start.time.type is end.time.type is Type.DATE:
        return width < open_edges * DAY
    if events is Type.DATE or start.by_day or end.by_day:
        return width <= (open_edges - 1) * DAY
    return width < 0 or (width == 0 and open_edges > 0)


class Clock:
    """How far times can lie ahead of the index: a *lead*, in seconds, which is infinite if nothing can be proved.

    A date leads by its midnight. Where the index is a date, a datetime leads by its day.
    """

    def __init__(self, index: Value, come: tuple[Value, ...] = ()) -> None:
        self.definition = index
        self.type = index.type
        self.come = come
        self._leads: dict[Value, float] = {}

    def after(self, time: Value) -> "Clock":
        """This clock, for the rows at which a time has come."""
        return Clock(self.definition, (*self.come, time))

    def end_of_today(self, stream: Stream) -> float:
        """The lead of a stream's events if they run to the end of the index's day."""
        return 0 if stream.roles["time"] is Type.DATE else DAY

    def has_come(self, time: Value) -> bool:
        """Whether a time, unless it is missing, has surely come by the index."""
        return self.lead(time) <= self._allowed(time.type)

    def ends_by_index(self, stream: Stream) -> bool:
        """Whether its events have all begun, even if a merge has taken this morning's as dated today."""
        beneath = _beneath(stream)
        return self.is_dated_by_index(stream) or (bool(beneath) and all(map(self.ends_by_index, beneath)))

    def is_dated_by_index(self, stream: Stream) -> bool:
        return self.lead_of_events(stream) <= self._allowed(stream.roles["time"])

    def lead(self, time: Value) -> float:
        if time not in self._leads:
            offset = offset_of(time)
            leads = [self._lead_of_anchor(offset.anchor) + offset.most]
            if time in self._behind_index:
                leads.append(self._behind_index[time])
            self._leads[time] = min(leads)
        return self._leads[time]

    def lead_of_events(self, stream: Stream) -> float:
        own = math.inf
        if isinstance(stream, Filter):
            own = min((self._lead_of_bound(end, stream.roles["time"]) for end in stream.ends), default=math.inf)
        beneath = [self.lead_of_events(child) for child in _beneath(stream)]
        if stream.roles["time"] is Type.DATE:
            beneath = [self._lead_of_day(lead) for lead in beneath]
        return min(own, max(beneath, default=math.inf))

    def _allowed(self, kind: Type) -> float:
        # What is dated on the day of a 14:00 index may have happened at 15:00.
        return -DAY if kind is Type.DATE and self.type is Type.DATETIME else 0

    def _lead_of_day(self, lead: float) -> float:
        """Twelve hours before a time on the day of the index may still be on that day."""
        return math.ceil(lead / DAY) * DAY if self.type is Type.DATE and math.isfinite(lead) else lead

    def _lead_of_bound(self, end: Bound, events: Type) -> float:
        lead = self._lead_of_day(self.lead(end.time)) if end.by_day else self.lead(end.time)
        if not end.inclusive and (end.by_day or events is Type.DATE):
            lead -= DAY
        if end.by_day and events is self.type is Type.DATETIME:
            lead += DAY
        return lead

    def _lead_of_anchor(self, anchor: Value | None) -> float:
        if anchor in self._behind_index:
            return self._behind_index[anchor]
        match anchor:
            case Index():
                return 0
            case Shorthand():
                return self.lead(anchor.value)
            case Constant(value=None):
                return -math.inf
            case Call(function="date", arguments=(time,)):
                return self._lead_of_day(self.lead(time))
            case Call(function="pmin", arguments=times):
                return min(map(self.lead, times))
            case Call(function="earliest", arguments=times):
                sure = [time for time in times if is_never_missing(time)]
                return min(map(self.lead, sure)) if sure else max(map(self.lead, times))
            case Call(function="pmax" | "latest" | "coalesce", arguments=times):
                return max(map(self.lead, times))
            case Call(function="if_else" | "case", arguments=arguments):
                return max(map(self.lead, (*arguments[1::2], arguments[-1])))
            case Reduce(function="first" | "last" | "min" | "max", value=Role(name="time")):
                return self.lead_of_events(anchor.stream)
            case Reduce(function="first" | "last" | "min" | "max", value=Role(name="end" | "known"), stream=stream):
                if isinstance(stream, Filter) and stream.seen_at and self.has_come(stream.seen_at):
                    # A date that was made from a datetime may be today's.
                    return 0 if _has_datetimes(stream) else self._allowed(anchor.type)
        return math.inf

    @cached_property
    def _behind_index(self) -> dict[Value | None, float]:
        """The leads that follow from the index's own definition."""
        leads: dict[Value | None, float] = {}
        waiting: list[tuple[Value, float]] = [(self.definition, 0), *((t, self._allowed(t.type)) for t in self.come)]
        while waiting:
            time, lead = waiting.pop()
            offset = offset_of(time)
            for known, bound in ((time, lead), (offset.anchor, lead - offset.least)):
                leads[known] = min(bound, leads.get(known, math.inf))
            waiting += [(part, lead - offset.least) for part in self._no_later_than(offset.anchor)]
        return leads

    def _no_later_than(self, time: Value | None) -> list[Value]:
        match time:
            case Call(function="pmax" | "latest"):
                return list(time.arguments)
            case Call(function="date") if self.type is Type.DATE:
                return list(time.arguments)
            case Every():
                return [time.start]
            case (
                Each(value=Role(name="time"), stream=Filter() as window)
                | Reduce(function="first" | "last" | "min" | "max", value=Role(name="time"), stream=Filter() as window)
            ):
                return [start.time for start in window.starts if not start.by_day]
        return []


def _beneath(stream: Stream) -> list[Stream]:
    return [child for child in stream.children if isinstance(child, Stream)]


def _has_datetimes(stream: Stream) -> bool:
    return Type.DATETIME in stream.roles.values() or any(map(_has_datetimes, _beneath(stream)))


def is_never_missing(time: Value) -> bool:
    anchor = offset_of(time).anchor
    if anchor is None or isinstance(anchor, Index):
        return True
    return any(map(is_never_missing, arguments_of(anchor, "date", "earliest", "latest", "coalesce")))
