"""Streams that are made of other streams. Each works alike on final events and on versions of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...compiler.plan import (
    Bound,
    Distinct,
    Episodes,
    EventValue,
    Filter,
    Merge,
    Merged,
    Preceding,
    Role,
    Stream,
    Summary,
    Type,
    Value,
)
from ..dataset import Floats, Integers, Texts
from . import kernels, sweeps
from .listing import Chosen, Listing
from .needs import Versionless, tie_breakers
from .scope import Scope
from .summaries import Windows, summarise
from .timeline import in_order
from .times import comparable, day_of, edge_at, shifted
from .vectors import Vector, joined, ordinal, run_starts, significant, take


def derived(stream: Stream, parts: Sequence[Listing]) -> Listing:
    """The stream's events, from those of the streams that it is made of."""
    match stream:
        case Filter():
            return _filtered(stream, parts[0])
        case Merge():
            return with_ties_in_order(_Merge(stream, parts))
        case Distinct():
            return _distinct(stream, parts[0])
        case Episodes():
            return _Episodes(stream, parts[0].where(np.isfinite(parts[0].times)))
        case Preceding():
            return _Preceding(stream, parts[0])
    raise TypeError(f"{type(stream).__name__} is not made of streams")


def limit(scope: Scope, bounds: Sequence[Bound], kind: Type, is_start: bool) -> Floats:
    """The tightest of the bounds, as an edge of a window that is closed on the left only."""
    tightest = np.full(scope.size, -np.inf if is_start else np.inf)
    for bound in bounds:
        edge = edge_at(scope.numbers(bound.time), kind, bound.by_day, after=bound.inclusive != is_start)
        tightest = np.maximum(tightest, edge) if is_start else np.minimum(tightest, edge)
    return tightest


def reach_back(stream: Preceding, times: Floats) -> Floats:
    """The earliest time that an event at each of these looks back on."""
    within, kind = stream.within, stream.roles["time"]
    if within is None or within.value is None:
        return np.full(len(times), -np.inf)
    with np.errstate(invalid="ignore"):
        if within.months and kind.is_calendar:
            earliest = shifted(times, np.full(len(times), -float(within.months)))
        else:
            earliest = comparable(times - float(within.value), kind, kind)
    return np.where(np.isinf(times), times, earliest)


def with_ties_in_order(events: Listing) -> Listing:
    keys = [events.vector(role) for role in tie_breakers(events.roles)]
    return Chosen(events, in_order(events.owner, [events.times, *keys, np.arange(float(events.size))])[0])


def _filtered(stream: Filter, events: Listing) -> Listing:
    opens = limit(events, stream.starts, stream.roles["time"], is_start=True)
    closes = limit(events, stream.ends, stream.roles["time"], is_start=False)
    return events.where((opens <= events.times) & (events.times < closes) & events.all_true(stream.conditions))


class _Merge(Listing):
    """The parts end to end, not yet in order."""

    def __init__(self, stream: Merge, parts: Sequence[Listing]) -> None:
        kind = stream.roles["time"]
        times = np.concatenate([day_of(part.times) if part.roles["time"] is not kind else part.times for part in parts])
        versions = [part.valid for part in parts if part.valid is not None]
        owner = np.concatenate([part.owner for part in parts])
        super().__init__(stream.roles, parts[0].owners, owner, times, np.hstack(versions) if versions else None)
        self.parts = parts

    def read(self, column: EventValue, places: Integers) -> Vector:
        if column not in self.computed:
            self.computed[column] = joined([self._of_part(column, number) for number in range(len(self.parts))])
        return take(self.computed[column], places)

    def _of_part(self, column: EventValue, number: int) -> Vector:
        part = self.parts[number]
        if isinstance(column, Merged):
            return part.vector(column.branches[number])
        if not isinstance(column, Role):
            return part.vector(column)
        if column.name not in part.roles:
            is_text = column.type is Type.TEXT
            return Texts(np.full(part.size, -1, np.int32), ()) if is_text else np.full(part.size, np.nan)
        vector = part.role(column.name)
        return vector if part.roles[column.name] is column.type else day_of(ordinal(vector))


def _distinct(stream: Distinct, events: Listing) -> Listing:
    keys = [events.times, *(_as_compared(events, key) for key in stream.keys)]
    order = in_order(events.owner, [*keys, np.arange(float(events.size)) if events.valid is None else events.valid[0]])[
        0
    ]
    starts = run_starts(events.owner[order], *(key[order] for key in keys))
    if events.valid is None:
        kept = Chosen(events, np.sort(order[starts]))
    else:
        # A repeat stands in only once the copies that came before it have gone.
        since, until = events.valid[:, order]
        moments, ranks = np.unique(until, return_inverse=True)
        lift = np.cumsum(starts) * len(moments)
        covered = np.roll(moments[np.maximum.accumulate(ranks + lift) - lift], 1)
        valid = np.empty_like(events.valid)
        valid[:, order] = np.where(starts, since, np.maximum(since, covered)), until
        kept = Chosen(events, np.flatnonzero(valid[0] < valid[1]))
        kept.valid = valid[:, kept.places]
    kept.roles = stream.roles
    return kept


def _as_compared(events: Listing, key: Value) -> Floats:
    values = ordinal(events.vector(key))
    return significant(values) if key.type in (Type.NUMBER, Type.DURATION) else values


class _Episodes(Listing):
    """As events begin, end and are entered, episodes only grow and join: each such change makes one version."""

    can_tie = False

    def __init__(self, stream: Episodes, events: Listing) -> None:
        self.stream, self.events = stream, events
        found, valid = self._final() if events.valid is None else self._versions(events.valid[0])
        super().__init__(stream.roles, events.owners, events.owner[found[0]], events.times[found[0]], valid)
        self.members = Windows(events, self.owner, found, None if valid is None else valid[0])

    @cached_property
    def _ends(self) -> Floats:
        """The later of each event's time and end."""
        events, kind = self.events, self.stream.roles["end"]
        own = [Role(type=of, name=name) for name, of in events.roles.items() if name == "time" or name == "end"]
        return np.fmax.reduce(
            [events.numbers(role) if role.type is kind else day_of(events.numbers(role)) for role in own]
        )

    def _reaches(self) -> Integers:
        """For each event, the first that starts more than the gap after it."""
        events, (own, kind) = self.events, (self.stream.roles["time"], self.stream.roles["end"])
        closes = edge_at(self._ends + self.stream.gap, own, by_day=own is not kind, after=True)
        return kernels.windows(events.times, events.offsets, events.owner, np.full(events.size, -np.inf), closes)[1]

    def _final(self) -> tuple[Integers, None]:
        stops = np.flatnonzero(np.maximum.accumulate(self._reaches()) == np.arange(1, self.events.size + 1)) + 1
        return np.stack([np.append(0, stops)[:-1], stops]), None

    def _versions(self, since: Floats) -> tuple[Integers, Floats]:
        arrivals, size = in_order(self.events.owner, [since])[0], self.events.size
        steps = np.full((3, size), size)
        sweeps.grow_episodes(arrivals, self._reaches(), np.zeros(1 << size.bit_length(), np.int64), steps)
        moments = np.append(since[arrivals], np.inf)
        valid = np.stack([moments[:-1], moments[steps[2]]])
        lasting = np.flatnonzero(valid[0] < valid[1])
        lasting = lasting[np.argsort(steps[0, lasting], kind="stable")]
        return steps[:2, lasting], valid[:, lasting]

    def read(self, column: EventValue, places: Integers) -> Vector:
        if column not in self.computed:
            self.computed[column] = self._column(column)
        return take(self.computed[column], places)

    def _column(self, column: EventValue) -> Vector:
        if isinstance(column, Summary):
            return summarise(column, self.members)[0]
        if isinstance(column, Versionless):
            return np.ones(self.size)
        if isinstance(column, Role) and column.name == "time":
            return take(self.events.role("time"), self.members.found[0])
        return self.members.summary("max", self._ends)


class _Preceding(Chosen):
    """An event's versions share its summaries, which may therefore read nothing that is known late."""

    def __init__(self, stream: Preceding, events: Listing) -> None:
        super().__init__(events, np.arange(events.size))
        self.stream = stream

    def read(self, column: EventValue, places: Integers) -> Vector:
        if not (isinstance(column, Summary) and column.over == self.stream):
            return self.source.read(column, places)
        if column not in self.computed:
            self.computed[column] = summarise(column, self._earlier)[0]
        return take(self.computed[column], places)

    @cached_property
    def _earlier(self) -> Windows:
        events, opens = self.source, reach_back(self.stream, self.times)
        seen = None if self.valid is None else self.valid[0]
        if self.stream.reset:
            resets = events.where(events.all_true([self.stream.reset]))
            found = kernels.windows(resets.times, resets.offsets, self.owner, opens, self.times)
            latest = Windows(resets, self.owner, found, seen).at_edge(resets.times, last=True)
            opens = np.fmax(opens, np.nextafter(latest, np.inf))
        found = kernels.windows(events.times, events.offsets, self.owner, opens, self.times)
        return Windows(events, self.owner, found, seen)
