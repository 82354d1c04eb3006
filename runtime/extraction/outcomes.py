"""What happens after each row's index."""

from dataclasses import dataclass

import numpy as np

from ...compiler.plan import DAY, Given, Occurs, Outcome, Stream, Surv, TimeTo, Type, Value
from ..dataset import Flags, Floats, Mask, Times
from .rows import Rows
from .times import comparable, day_of, edge_at, meet_as_dates, not_later
from .vectors import significant


def observe(outcome: Outcome, rows: Rows, index_type: Type | None) -> Flags | Times:
    match outcome:
        case Given():
            return Flags(rows.numbers(outcome.flag))
        case Surv():
            return _from_columns(outcome, rows)
    assert isinstance(outcome, Occurs | TimeTo) and index_type and rows.index is not None
    clock = _Clock(rows, _Moments(rows.index, index_type), outcome.same_day == "after")
    return _occurs(outcome, clock) if isinstance(outcome, Occurs) else _time_to(outcome, clock)


@dataclass(frozen=True)
class _Moments:
    """A time, or none, for each row."""

    times: Floats
    type: Type

    def by(self, other: "_Moments") -> Mask:
        return not_later(self.times, self.type, other.times, other.type)


@dataclass(frozen=True)
class _Clock:
    rows: Rows
    index: _Moments
    same_day_is_after: bool

    def moments(self, value: Value) -> _Moments:
        return _Moments(self.rows.numbers(value), value.type)

    def next(self, events: Stream | Value, opens: _Moments | None = None, closes: _Moments | None = None) -> _Moments:
        """The first event after the index, and after `opens`. One long after `closes` may be passed over."""
        kind = events.roles["time"] if isinstance(events, Stream) else events.type
        edge = self._edge(self.index, kind, after=not self._counts_same_day(kind))
        if opens:
            edge = np.where(opens.times <= self.index.times, edge, self._edge(opens, kind, after=True))
        if isinstance(events, Stream):
            beyond = closes.times + 2 * DAY if closes else np.full(self.rows.size, np.inf)
            return _Moments(self.rows.first_time(events, edge, beyond), kind)
        times = self.rows.numbers(events)
        return _Moments(np.where(comparable(times, kind, kind) >= edge, times, np.nan), kind)

    def days_to(self, moments: _Moments) -> Floats:
        if not meet_as_dates(moments.type, self.index.type):
            days = (moments.times - self.index.times) / DAY
            return significant(days) if moments.type is Type.DURATION else days
        days = (day_of(moments.times) - day_of(self.index.times)) / DAY
        return np.where(days == 0, 0.5, days) if self._counts_same_day(moments.type) else days

    def _counts_same_day(self, kind: Type) -> bool:
        return self.same_day_is_after and kind is Type.DATE and self.index.type is Type.DATETIME

    @staticmethod
    def _edge(moments: _Moments, kind: Type, after: bool) -> Floats:
        return edge_at(moments.times, kind, meet_as_dates(kind, moments.type), after)


def _time_to(outcome: TimeTo, clock: _Clock) -> Times:
    follow_up = clock.moments(outcome.follow_up)
    endings = [(1, clock.next(outcome.events)), *((2, clock.next(events)) for events in outcome.competing)]
    if outcome.censoring:
        endings.append((0, clock.next(outcome.censoring)))
    days, status = clock.days_to(follow_up), np.zeros(clock.rows.size, np.int8)
    for place, (code, ending) in reversed(list(enumerate(endings))):
        wins = ending.by(follow_up)
        for _, rival in endings[place + 1 :]:
            wins &= ending.by(rival) | np.isnan(rival.times)
        days, status[wins] = np.where(wins, clock.days_to(ending), days), code
    return Times(days, status, outcome.until, outcome.at, in_days=True)


def _occurs(outcome: Occurs, clock: _Clock) -> Flags:
    opens, closes, follow_up = map(clock.moments, (outcome.opens, outcome.closes, outcome.follow_up))
    event = clock.next(outcome.events, opens, closes)
    happened, complete = event.by(closes) & event.by(follow_up), closes.by(follow_up)
    settled = np.minimum(clock.days_to(closes), clock.days_to(follow_up))
    settled = np.where(happened, clock.days_to(event), settled)
    if outcome.death:
        death = clock.moments(outcome.death)
        died = death.by(closes) & death.by(follow_up)
        complete |= died
        settled = np.where(died, np.minimum(settled, clock.days_to(death)), settled)
    flags = np.where(happened, 1.0, np.where(complete & ~np.isnan(opens.times), 0.0, np.nan))
    return Flags(flags, outcome.incomplete, np.maximum(settled, 0), closes.times)


def _from_columns(outcome: Surv, rows: Rows) -> Times:
    in_days = outcome.time.type is Type.DURATION
    event = rows.numbers(outcome.event)
    status = np.where(event == 0, 2 * rows.numbers(outcome.competing), event) if outcome.competing else event
    time = np.where(np.isnan(status), np.nan, rows.numbers(outcome.time) / (DAY if in_days else 1))
    return Times(time, np.where(np.isnan(time), 0, status).astype(np.int8), outcome.until, outcome.at, in_days)
