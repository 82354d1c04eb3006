"""A table's events, as they are in the end and as they stood at earlier times."""

from collections.abc import Sequence

import numpy as np

from ...compiler.plan import DAY, Events, EventValue, Type
from ..dataset import Floats, Integers, Mask
from .listing import Chosen, Listing, Owners
from .needs import Conditions, known_only_at_end, tie_breakers
from .queries import is_revised
from .streams import with_ties_in_order
from .timeline import Timeline
from .times import comparable
from .vectors import Vector, like, ordinal


class Selected(Listing):
    """A table's events with some codes."""

    def __init__(self, timeline: Timeline, codes: Conditions, patients: Owners) -> None:
        self.timeline, self.places = timeline, timeline.places(codes)
        owner, times = timeline.patient.take(self.places), timeline.times.take(self.places)
        super().__init__(timeline.table.roles, patients, owner, times)

    def read(self, column: EventValue, places: Integers) -> Vector:
        return self.timeline.read(column, self.places.take(places))


class _Unfinished(Chosen):
    """A table's events, of which some have not yet ended."""

    def __init__(self, table: Events, events: Listing, places: Integers, ended: Mask) -> None:
        super().__init__(events, places)
        self.table, self.ended = table, ended

    def read(self, column: EventValue, places: Integers) -> Vector:
        vector = super().read(column, places)
        if known_only_at_end(column, self.table):
            return like(vector, np.where(self.ended[places], ordinal(vector), np.nan))
        return vector

    def in_order(self) -> Listing:
        return with_ties_in_order(self) if is_revised(self.table, frozenset(tie_breakers(self.roles))) else self


def versions_of(table: Events, events: Listing, seen: Type, is_split: bool) -> Listing:
    """Each event from when it is there or, if split, once until it ends and once from then on."""
    there, never = _there(table, events, seen), np.full(events.size, np.inf)
    ends = np.maximum(there, _ended(table, events, seen)) if is_split else never
    kept = np.flatnonzero(np.stack([there < ends, ends < never], axis=1))
    places, moments = kept >> 1, np.stack([there, ends, never], axis=1).ravel()
    versions = _Unfinished(table, events, places, kept & 1 == 1)
    versions.valid = np.stack([moments[kept + places], moments[kept + places + 1]])
    return versions.in_order()


def as_they_stood(table: Events, events: Listing, moments: Sequence[tuple[Type, Floats]], some: slice) -> Listing:
    there, ended = np.ones(events.size, np.bool_), np.ones(events.size, np.bool_)
    for kind, times in moments:
        there &= _there(table, events, kind) <= times[some][events.owner]
        ended &= _ended(table, events, kind) <= times[some][events.owner]
    return _Unfinished(table, events, np.flatnonzero(there), ended[there]).in_order()


def _there(table: Events, events: Listing, seen: Type) -> Floats:
    begun = _come(events.times, table.time.type, seen)
    return np.maximum(begun, _come(ordinal(events.role("known")), table.known.type, seen)) if table.known else begun


def _ended(table: Events, events: Listing, seen: Type) -> Floats:
    return _come(ordinal(events.role("end")), table.end.type, seen) if table.end else np.full(events.size, np.inf)


def _come(times: Floats, kind: Type, seen: Type) -> Floats:
    """The first time of a row at which each has come. What is dated on the day of a datetime may come later."""
    come = times + DAY if kind is Type.DATE and seen is Type.DATETIME else comparable(times, kind, seen)
    return np.where(np.isnan(come), np.inf, come)
