"""The events that each row of a shard sees.

A patient's rows share one listing. Where events change with time, it holds their versions. Only when events depend on
the row does each row get its own copy, a bounded number at a time.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from ...compiler.plan import DAY, Bound, Episodes, Events, EventValue, Filter, Preceding, Stream, Type, Value
from ..dataset import Floats, Integers, Mask
from .codes import Descendants
from .kernels import windows
from .listing import Chosen, Listing, Owners
from .needs import Conditions, Leaves, beneath, known_only_at_end, on_code, tie_breakers
from .queries import Query, is_revised
from .streams import derived, reach_back, with_ties_in_order
from .summaries import Windows
from .timeline import Timeline
from .times import comparable
from .vectors import Vector, like, ordinal, spans, take

PAIRS_AT_ONCE = 1 << 20


class Viewer(Protocol):
    """Rows, in order of their patient."""

    size: int
    patient: Integers

    def vector(self, value: Value) -> Vector: ...

    def numbers(self, value: Value) -> Floats: ...

    def all_true(self, conditions: Iterable[Value]) -> Mask: ...

    def limit(self, bounds: tuple[Bound, ...], kind: Type, is_start: bool) -> Floats: ...

    def of_everyone(self, value: Value) -> Vector: ...


@dataclass(frozen=True)
class _Copies:
    """How many events each row needs, and how to list them for some rows."""

    sizes: Integers
    listed: Callable[[slice, Owners], Listing]


class Streams:
    """One shard's listings, each made once."""

    def __init__(self, timelines: dict[Events, Timeline], patients: int, descendants: Descendants) -> None:
        self.timelines, self.patients = timelines, Owners(patients, {}, descendants)
        self._selected: dict[tuple[Events, Conditions], Listing] = {}
        self._shared: dict[tuple[Stream, Type | None, Leaves], Listing] = {}

    def _shared_by_rows(self, query: Query, rows: Viewer) -> Listing:
        """Every patient's events that meet the conditions on events alone."""
        for value in query.row_values - self.patients.values.keys():
            if not value.uses_index:
                self.patients.values[value] = rows.of_everyone(value)
        seen_at = query.filter.seen_at if query.has_versions else None
        return self._listing(query.events, seen_at and seen_at.type, query.read)

    def windows(
        self, query: Query, rows: Viewer, opens: Floats | None = None, whole_runs: bool = False
    ) -> Iterator[Windows]:
        """The windows of all rows, in one part unless they must be spelt out event by event.

        With `whole_runs`, a row sees every event between the edges of its window.
        """
        whole, kind = query.filter, query.filter.roles["time"]
        starts, ends = rows.limit(whole.starts, kind, is_start=True), rows.limit(whole.ends, kind, is_start=False)
        if opens is not None:
            starts = np.maximum(starts, opens)
        if query.on_row:
            starts = np.where(rows.all_true(query.on_row), starts, np.nan)
        if query.is_shared:
            events = self._shared_by_rows(query, rows)
            found = windows(events.times, events.offsets, rows.patient, starts, ends)
            seen = _moments(rows, whole.seen_at) if whole.seen_at and query.has_versions else None
            if not (query.is_paired or (whole_runs and query.has_versions)):
                yield Windows(events, rows.patient, found, seen)
                return
            copies = _copied(events, found, seen)
        else:
            copies = self._copies(query.events, rows, (starts, ends), [whole.seen_at] if whole.seen_at else [])
        parts = np.cumsum(copies.sizes) // PAIRS_AT_ONCE
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), rows.size]):
            some, owner = slice(start, stop), np.arange(stop - start, dtype=rows.patient.dtype)
            values = {value: take(rows.vector(value), some) for value in query.row_values}
            pairs = copies.listed(some, Owners(stop - start, values, self.patients.descendants))
            pairs = pairs.where(pairs.all_true(query.on_pair))
            yield Windows(pairs, owner, windows(pairs.times, pairs.offsets, owner, starts[some], ends[some]))

    def _table(self, table: Events, codes: Conditions) -> Listing:
        if (table, codes) not in self._selected:
            self._selected[table, codes] = _Selected(self.timelines[table], codes, self.patients)
        return self._selected[table, codes]

    def _listing(self, stream: Stream, seen: Type | None, read: Leaves, codes: Conditions = ()) -> Listing:
        """With `seen`, the versions that rows with that type of time can see."""
        if isinstance(stream, Events):
            events = self._table(stream, codes)
            return _versions(stream, events, seen, is_revised(stream, read)) if seen else events
        key = stream, seen, read if seen else frozenset()
        if key not in self._shared:
            codes = on_code(stream)
            parts = [self._listing(part, seen, columns, codes) for part, columns in beneath(stream, read)]
            if isinstance(stream, Filter):
                stream = stream.replace(conditions=tuple(c for c in stream.conditions if c not in codes))
            self._shared[key] = derived(stream, parts)
        return self._shared[key]

    def _copies(
        self, stream: Stream, rows: Viewer, span: tuple[Floats, Floats], seen: Sequence[Value], codes: Conditions = ()
    ) -> _Copies:
        """For each row, at least the stream's events in the span, from the tables as they stood at each time."""
        if isinstance(stream, Events):
            events = self._table(stream, codes)
            copies = _copied(events, windows(events.times, events.offsets, rows.patient, *span), None)
            moments = [(time.type, _moments(rows, time)) for time in seen]
            return _Copies(
                copies.sizes, lambda some, owners: _stood(stream, copies.listed(some, owners), moments, some)
            )
        if isinstance(stream, Filter) and stream.seen_at:
            seen = [*seen, stream.seen_at]
        span = _span_beneath(stream, rows, span)
        parts = [self._copies(part, rows, span, seen, on_code(stream)) for part, _ in beneath(stream)]
        sizes = np.sum([part.sizes for part in parts], axis=0)
        return _Copies(sizes, lambda some, owners: derived(stream, [part.listed(some, owners) for part in parts]))


def _span_beneath(stream: Stream, rows: Viewer, span: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """A span of the streams beneath that holds all that decides the events in this one."""
    opens, closes = span
    if isinstance(stream, Filter):
        kind = stream.roles["time"]
        opens = np.maximum(opens, rows.limit(stream.starts, kind, is_start=True))
        return opens, np.minimum(closes, rows.limit(stream.ends, kind, is_start=False))
    if isinstance(stream, Episodes):
        return np.where(opens < closes, -np.inf, np.nan), np.full(rows.size, np.inf)
    # A day's margin, since a merge takes datetimes as dates, and the ends of months run together.
    opens = np.where(np.isnan(opens), np.nan, reach_back(stream, opens)) if isinstance(stream, Preceding) else opens
    return opens - DAY, closes + DAY


def _copied(events: Listing, found: Integers, seen: Floats | None) -> _Copies:
    def listed(some: slice, owners: Owners) -> Listing:
        owner, places = spans(found[0, some], found[1, some])
        if events.valid is not None and seen is not None:
            (since, until), at = events.valid[:, places], seen[some][owner]
            kept = (since <= at) & (at < until)
            owner, places = owner[kept], places[kept]
        return Chosen(events, places, copies=(owners, owner.astype(events.owner.dtype)))

    return _Copies(found[1] - found[0], listed)


class _Selected(Listing):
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


def _versions(table: Events, events: Listing, seen: Type, is_split: bool) -> Listing:
    """Each event from when it is there or, if split, once until it ends and once from then on."""
    there, never = _there(table, events, seen), np.full(events.size, np.inf)
    ends = np.maximum(there, _ended(table, events, seen)) if is_split else never
    places, ended = np.nonzero(np.stack([there < ends, ends < never], axis=1))
    versions = _Unfinished(table, events, places, ended == 1)
    versions.valid = np.where(ended, [ends[places], never[places]], [there[places], ends[places]])
    return versions.in_order()


def _stood(table: Events, events: Listing, moments: Sequence[tuple[Type, Floats]], some: slice) -> Listing:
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


def _moments(rows: Viewer, time: Value) -> Floats:
    return comparable(rows.numbers(time), time.type, time.type)
