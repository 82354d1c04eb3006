"""Runs of one patient's rows that share a copy of the events, although each row sees others of them.

Along a stretch no edge of a window goes back, and no condition changes more than once. So an event is seen from one
row up to another, and is listed as a version that is valid between their numbers. Where a single value of
the rows decides, such as a threshold, they are numbered in its order.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ...compiler.plan import Bound, Call, Filter, Type, Value
from ..dataset import Floats, Integers
from .functions import apply
from .kernels import windows
from .listing import Chosen, Listing
from .queries import Query
from .timeline import in_order
from .trends import conditions_of, must_rise, trend
from .vectors import Vector, ordinal, run_starts, spans, take


class OrderedRows(Protocol):
    """In order of their patient, and then of their index."""

    size: int
    patient: Integers

    def numbers(self, value: Value) -> Floats: ...

    def limit(self, bounds: tuple[Bound, ...], kind: Type, is_start: bool) -> Floats: ...


@dataclass(frozen=True)
class Stretches:
    rows: OrderedRows
    order: Integers  # the rows as they are numbered here, each among its patient's
    offsets: Integers  # the first number of each stretch, and the end of the last

    @staticmethod
    def of(query: Query, rows: OrderedRows, may_reorder: bool) -> "Stretches | None":
        """None if each row would stand alone."""
        if (starts := run_starts(rows.patient)).all():
            return None
        needed = set(must_rise(query.unwindowed, query.wanted, query.filter.seen_at))
        values = [value for value in needed if value]
        if None in needed:
            return None
        if may_reorder and len(values) == 1:
            order = in_order(rows.patient, [rows.numbers(values[0])])[0]
        elif all(value.type.is_calendar or value.type is Type.DURATION for value in values):
            order = np.arange(rows.size)
        else:  # only times rise for long of their own accord
            return None
        for value in values:
            numbers = rows.numbers(value)[order]
            rises = (numbers[1:] > numbers[:-1]) & np.isfinite(numbers[1:]) & np.isfinite(numbers[:-1])
            starts[1:] |= run_starts(numbers)[1:] & ~rises
        return Stretches(rows, order, np.append(np.flatnonzero(starts), rows.size))

    def some(self, part: slice) -> "Stretches":
        return replace(self, offsets=self.offsets[part.start : part.stop + 1])

    def pooled(self, sizes: Integers) -> Integers:
        """The sizes, with those of stretches whose rows are interleaved all given to the first of them."""
        firsts = np.flatnonzero(np.append(-1, np.maximum.accumulate(self.order))[self.offsets[:-1]] < self.offsets[:-1])
        pooled = np.zeros_like(sizes)
        pooled[firsts] = np.add.reduceat(sizes, firsts)
        return pooled

    def places(self) -> tuple[slice, Integers, Integers]:
        """The rows, and for each of them its stretch and its number."""
        stretch, number = spans(self.offsets[:-1], self.offsets[1:])
        back = np.empty_like(number)
        back[self.order[number] - number[0]] = np.arange(len(number))
        return slice(self.offsets[0], self.offsets[-1]), stretch[back], number[back]

    def spanning(self, found: Integers) -> Integers:
        """The window that holds those of all the rows of each."""
        starts, stops = found.take(self.order, axis=1)
        last = np.maximum.reduceat(stops * (starts < stops), self.offsets[:-1])
        first = np.minimum.reduceat(np.where(starts < stops, starts, last.max()), self.offsets[:-1])
        return np.stack([np.minimum(first, last), last])

    def versions(self, copies: Chosen, moments: Floats | None) -> Listing:
        """With the rows whose moment falls in the time for which each copy's source is valid."""
        if moments is None or copies.source.valid is None:
            return _between(copies, self.offsets[copies.owner], self.offsets[copies.owner + 1])
        since, until = copies.source.valid.take(copies.places, axis=1)
        return _between(copies, *self._within(np.fmin(moments, np.inf), copies, since, until))

    def filtered(self, stream: Filter, events: Listing) -> Listing:
        trends = {condition: trend(condition) for condition in conditions_of(stream)}
        events = events.where(events.all_true(condition for condition, own in trends.items() if not own))
        assert events.valid is not None
        since, until = np.minimum(events.valid, self.offsets[events.owner + 1]).astype(np.int64)
        if stream.starts:
            opens = self.rows.limit(stream.starts, stream.roles["time"], is_start=True)
            until = np.minimum(until, self._first_beyond(np.fmin(opens, np.inf), events))
        if stream.ends:
            closes = self.rows.limit(stream.ends, stream.roles["time"], is_start=False)
            since = np.maximum(since, self._first_beyond(np.fmax(closes, -np.inf), events))
        for condition, own in trends.items():
            if own:
                turn = self._turn(condition, own > 0, events, since, until)
                since, until = (turn, until) if own > 0 else (since, turn)
        return _between(events, since, until)

    def _first_beyond(self, edges: Floats, events: Listing) -> Integers:
        """For each event, the first row whose edge is later."""
        return self._within(edges, events, np.full(events.size, -np.inf), np.nextafter(events.times, np.inf))[1]

    def _within(self, times: Floats, events: Listing, opens: Floats, closes: Floats) -> Integers:
        """For each event, the rows whose time is in [opens, closes)."""
        return windows(times[self.order], self.offsets, events.owner, opens, closes)

    def _turn(self, condition: Value, to_true: bool, events: Listing, since: Integers, until: Integers) -> Integers:
        """The row at which a condition turns for each event, by bisection."""
        low, high = since.copy(), until.copy()
        places = np.flatnonzero(low < high)
        while len(places):
            middle = (low[places] + high[places]) >> 1
            turned = (ordinal(self._of_pairs(condition, events, places, middle)) == 1) == to_true
            high[places[turned]], low[places[~turned]] = middle[turned], middle[~turned] + 1
            places = places[low[places] < high[places]]
        return np.minimum(low, until)

    def _of_pairs(self, value: Value, events: Listing, places: Integers, rows: Integers) -> Vector:
        if not trend(value):
            return take(events.vector(value), places)
        if not (value.per_event and isinstance(value, Call)):
            return self.rows.numbers(value)[self.order[rows]]
        return apply(value, [self._of_pairs(argument, events, places, rows) for argument in value.arguments])


def _between(events: Listing, since: Integers, until: Integers) -> Listing:
    kept = Chosen(events, np.flatnonzero(since < until))
    kept.valid = np.array([since[kept.places], until[kept.places]], np.float64)
    return kept
