"""The events that each row of a shard sees.

A patient's rows share one listing. Where events change with time, it holds their versions. Only when events depend on
the row are they copied, a bounded number at a time: for each stretch of rows if that can be, and else for each row.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from ...compiler.plan import DAY, Episodes, Events, Filter, Preceding, Stream, Type, Value
from ..dataset import Floats, Integers, Mask
from .codes import Descendants
from .kernels import windows
from .listing import Chosen, Listing, Owners
from .needs import Conditions, Leaves, beneath, on_code
from .queries import Query, is_revised
from .streams import derived, reach_back
from .stretches import OrderedRows, Stretches
from .summaries import Windows
from .timeline import Timeline
from .times import comparable
from .trends import is_still
from .vectors import Vector, spans, take
from .versions import Selected, as_they_stood, versions_of

PAIRS_AT_ONCE = 1 << 20


class Viewer(OrderedRows, Protocol):
    def vector(self, value: Value) -> Vector: ...

    def all_true(self, conditions: Iterable[Value]) -> Mask: ...

    def of_everyone(self, value: Value) -> Vector: ...


@dataclass(frozen=True)
class _Copies:
    """How many events each row or stretch needs, and how to list them for some of those."""

    sizes: Integers
    listed: Callable[[slice, Owners], Listing]

    def then(self, change: Callable[[Listing, slice], Listing]) -> "_Copies":
        return _Copies(self.sizes, lambda some, owners: change(self.listed(some, owners), some))


class Streams:
    """One shard's listings, each made once."""

    def __init__(self, timelines: dict[Events, Timeline], patients: int, descendants: Descendants) -> None:
        self.timelines, self.patients = timelines, Owners(patients, {}, descendants)
        self._selected: dict[tuple[Events, Conditions], Listing] = {}
        self._shared: dict[tuple[Stream, Type | None, Leaves], Listing] = {}

    def windows(
        self,
        query: Query,
        rows: Viewer,
        within: tuple[Floats, Floats] | None = None,
        whole_runs: bool = False,
        by_member: bool = False,
    ) -> Iterator[Windows]:
        """The windows of all rows, in one part unless they must be spelt out event by event.

        With `whole_runs`, a row sees every event between the edges of its window. Windows that will be split
        `by_member` are followed from row to row, so they must not jump about.
        """
        whole, kind = query.filter, query.filter.roles["time"]
        starts, ends = rows.limit(whole.starts, kind, is_start=True), rows.limit(whole.ends, kind, is_start=False)
        if within:
            starts, ends = np.maximum(starts, within[0]), np.minimum(ends, within[1])
        if query.on_row:
            starts = np.where(rows.all_true(query.on_row), starts, np.nan)
        if query.is_shared and not (query.is_paired or (whole_runs and query.has_versions)):
            yield self._shared_windows(query, rows, starts, ends)
        elif not whole_runs and (stretches := Stretches.of(query, rows, may_reorder=not by_member)):
            yield from self._by_stretch(query, rows, stretches, starts, ends)
        else:
            yield from self._by_row(query, rows, starts, ends)

    def _shared_windows(self, query: Query, rows: Viewer, starts: Floats, ends: Floats) -> Windows:
        """Among every patient's events that meet the conditions on events alone."""
        self._learn_of_patients(query, rows)
        seen_at = query.filter.seen_at if query.has_versions else None
        events = self._listing(query.events, seen_at and seen_at.type, query.read)
        found = windows(events.times, events.offsets, rows.patient, starts, ends)
        return Windows(events, rows.patient, found, _moments(rows, seen_at) if seen_at else None)

    def _learn_of_patients(self, query: Query, rows: Viewer) -> None:
        for value in query.row_values - self.patients.values.keys():
            if not value.uses_index:
                self.patients.values[value] = rows.of_everyone(value)

    def _by_row(self, query: Query, rows: Viewer, starts: Floats, ends: Floats) -> Iterator[Windows]:
        if query.is_shared:
            shared = self._shared_windows(query, rows, starts, ends)
            copies = _copied(shared.events, shared.found, shared.seen)
        else:
            seen = [query.filter.seen_at] if query.filter.seen_at else []
            copies = self._copies(query.events, rows, (starts, ends), seen)
        for some in _parts(copies.sizes):
            owner = np.arange(some.stop - some.start, dtype=rows.patient.dtype)
            pairs = copies.listed(some, self._owners(query, rows, owner + some.start))
            pairs = pairs.where(pairs.all_true(query.on_pair))
            yield Windows(pairs, owner, windows(pairs.times, pairs.offsets, owner, starts[some], ends[some]))

    def _by_stretch(
        self, query: Query, rows: Viewer, stretches: Stretches, starts: Floats, ends: Floats
    ) -> Iterator[Windows]:
        self._learn_of_patients(query, rows)
        copies = self._stretched(query.unwindowed, query.wanted, rows, stretches, (starts, ends), query.filter.seen_at)
        for some in _parts(stretches.pooled(copies.sizes)):
            row, owner, number = stretches.some(some).places()
            events = copies.listed(some, self._owners(query, rows, stretches.offsets[some]))
            found = windows(events.times, events.offsets, owner, starts[row], ends[row])
            yield Windows(events, owner, found, number.astype(np.float64))

    def _owners(self, query: Query, rows: Viewer, firsts: Integers) -> Owners:
        values = {value: take(rows.vector(value), firsts) for value in query.row_values}
        return Owners(len(firsts), values, self.patients.descendants)

    def _table(self, table: Events, codes: Conditions) -> Listing:
        if (table, codes) not in self._selected:
            self._selected[table, codes] = Selected(self.timelines[table], codes, self.patients)
        return self._selected[table, codes]

    def _listing(self, stream: Stream, seen: Type | None, read: Leaves, codes: Conditions = ()) -> Listing:
        """With `seen`, the versions that rows with that type of time can see."""
        if isinstance(stream, Events):
            events = self._table(stream, codes)
            return versions_of(stream, events, seen, is_revised(stream, read)) if seen else events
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
            return copies.then(lambda listed, some: as_they_stood(stream, listed, moments, some))
        if isinstance(stream, Filter) and stream.seen_at:
            seen = [*seen, stream.seen_at]
        span = _span_beneath(stream, rows, span)
        return _derived(stream, [self._copies(part, rows, span, seen, on_code(stream)) for part, _ in beneath(stream)])

    def _stretched(
        self,
        stream: Stream,
        read: Leaves,
        rows: Viewer,
        stretches: Stretches,
        span: tuple[Floats, Floats],
        seen: Value | None,
        codes: Conditions = (),
    ) -> _Copies:
        """As `_copies`, but for each stretch, as versions that are valid from one row to another."""
        if is_still(stream):
            events = self._listing(stream, seen and seen.type, read, codes)
            found = stretches.spanning(windows(events.times, events.offsets, rows.patient, *span))
            moments = _moments(rows, seen) if seen else None

            def listed(some: slice, owners: Owners) -> Listing:
                return stretches.some(some).versions(_copy(events, owners, *spans(*found[:, some])), moments)

            return _Copies(found[1] - found[0], listed)
        span, codes = _span_beneath(stream, rows, span), on_code(stream)
        seen = stream.seen_at or seen if isinstance(stream, Filter) else seen
        parts = [self._stretched(*part, rows, stretches, span, seen, codes) for part in beneath(stream, read)]
        if isinstance(stream, Filter):
            return parts[0].then(lambda events, some: stretches.some(some).filtered(stream, events))
        return _derived(stream, parts)


def _parts(sizes: Integers) -> list[slice]:
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // PAIRS_AT_ONCE)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(sizes)])]


def _derived(stream: Stream, parts: Sequence[_Copies]) -> _Copies:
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
        return _copy(events, owners, owner, places)

    return _Copies(found[1] - found[0], listed)


def _copy(events: Listing, owners: Owners, owner: Integers, places: Integers) -> Chosen:
    return Chosen(events, places, copies=(owners, owner.astype(events.owner.dtype)))


def _moments(rows: Viewer, time: Value) -> Floats:
    return comparable(rows.numbers(time), time.type, time.type)
