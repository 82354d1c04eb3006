"""Runs of one patient's rows that share a copy of the events, although each row sees others of them.

Along a stretch no edge of a window goes back, and no condition changes more than once. So an event is seen from one
row up to another, and is listed as a version that is valid between their numbers.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...compiler.plan import Bound, Call, Filter, Type, Value
from ..dataset import Floats, Integers
from .functions import apply
from .kernels import windows
from .listing import Chosen, Listing
from .queries import Query
from .trends import conditions_of, must_rise, trend
from .vectors import Vector, ordinal, run_starts, take


class OrderedRows(Protocol):
    """In order of their patient, and then of their index."""

    size: int
    patient: Integers

    def numbers(self, value: Value) -> Floats: ...

    def limit(self, bounds: tuple[Bound, ...], kind: Type, is_start: bool) -> Floats: ...


@dataclass(frozen=True)
class Stretches:
    rows: OrderedRows
    offsets: Integers  # the first row of each, and the end of the last

    @staticmethod
    def of(query: Query, rows: OrderedRows) -> "Stretches | None":
        """None if each row would stand alone."""
        starts = run_starts(rows.patient)
        if starts.all():
            return None
        for value in set(must_rise(query.unwindowed, query.wanted, query.filter.seen_at)):
            if value is None:
                return None
            numbers = rows.numbers(value)
            rises = (numbers[1:] > numbers[:-1]) & np.isfinite(numbers[1:]) & np.isfinite(numbers[:-1])
            starts[1:] |= run_starts(numbers)[1:] & ~rises
        return None if starts.all() else Stretches(rows, np.append(np.flatnonzero(starts), rows.size))

    def some(self, part: slice) -> "Stretches":
        return Stretches(self.rows, self.offsets[part.start : part.stop + 1])

    def spanning(self, found: Integers) -> Integers:
        """The window that holds those of all the rows of each."""
        has_any = found[0] < found[1]
        stops = np.maximum.reduceat(found[1] * has_any, self.offsets[:-1])
        starts = np.minimum.reduceat(np.where(has_any, found[0], stops.max()), self.offsets[:-1])
        return np.stack([np.minimum(starts, stops), stops])

    def versions(self, copies: Chosen, moments: Floats | None) -> Listing:
        """With the rows whose moment falls in the time for which each copy's source is valid."""
        if moments is None or copies.source.valid is None:
            return _between(copies, self.offsets[copies.owner], self.offsets[copies.owner + 1])
        since, until = copies.source.valid.take(copies.places, axis=1)
        return _between(copies, *windows(np.fmin(moments, np.inf), self.offsets, copies.owner, since, until))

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
        after = np.nextafter(events.times, np.inf)
        return windows(edges, self.offsets, events.owner, np.full(events.size, -np.inf), after)[1]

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
            return self.rows.numbers(value)[rows]
        return apply(value, [self._of_pairs(argument, events, places, rows) for argument in value.arguments])


def _between(events: Listing, since: Integers, until: Integers) -> Listing:
    kept = Chosen(events, np.flatnonzero(since < until))
    kept.valid = np.array([since[kept.places], until[kept.places]], np.float64)
    return kept
