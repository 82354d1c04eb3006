"""The events behind a value, as one row saw them, and their neighbours that it did not count."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...compiler.plan import (
    DAY,
    Bound,
    Each,
    Filter,
    Index,
    Node,
    Occurs,
    Plan,
    Reduce,
    Role,
    Stream,
    TimeTo,
    Type,
    Value,
    walk,
)
from ..extraction.needs import arranged, leaves, read_by
from ..extraction.queries import query_of
from ..extraction.rows import Rows
from ..extraction.vectors import spans
from .patient import cell, written

NEIGHBOURS = 2  # on each side of a window
_ROLES = ("time", "end", "code", "value", "system", "known")


@dataclass(frozen=True)
class Event:
    time: float
    cells: dict[Value, str]
    remark: str = ""  # why it was not counted


@dataclass(frozen=True)
class Evidence:
    stream: Stream  # as the study has it
    window: Filter
    columns: tuple[Value, ...]
    until: float | None = None  # seconds after the index at which an outcome is censored

    @property
    def needs(self) -> list[Value]:
        """Values for whose sake the engine keeps all that is listed."""
        return [Reduce(type=c.type, function="first", stream=self.window, value=c) for c in self.columns]

    def events(self, row: Rows) -> tuple[list[Event], list[Event], list[Event]]:
        """Those just before the window, in it, and just after it."""
        window, kind = self.window, self.window.roles["time"]
        opens, closes = row.limit(window.starts, kind, True)[0], row.limit(window.ends, kind, False)[0]
        if self.until is not None and row.index is not None:
            closes = min(closes, np.nextafter(row.index[0] + self.until, np.inf))
        unbounded = window.replace(starts=(), ends=())
        final = self._listed(unbounded.replace(seen_at=None), row)
        if np.isnan([opens, closes]).any():
            return _marked(final[-NEIGHBOURS:], "an edge of the window is missing"), [], []
        counted = [event for event in self._listed(window, row) if event.time < closes]
        unseen = _without([event for event in final if opens <= event.time < closes], counted)
        return (
            _marked([e for e in self._listed(unbounded, row) if e.time < opens][-NEIGHBOURS:], "before the window"),
            sorted(counted + _marked(unseen, "not known at the time"), key=lambda event: event.time),
            _marked([event for event in final if event.time >= max(opens, closes)][:NEIGHBOURS], "after the window"),
        )

    def _listed(self, stream: Filter, row: Rows) -> list[Event]:
        return [
            Event(
                float(part.events.times[n]), {c: written(cell(part.events.vector(c), n), c.type) for c in self.columns}
            )
            for part in row.data.streams.windows(query_of(stream, self.columns), row, whole_runs=True)
            for n in spans(*part.found)[1].tolist()
        ]


def evidence_for(plan: Plan, node: Node) -> list[Evidence]:
    """Each stream that a node reads, once."""
    reads: dict[tuple[Stream, Filter, float | None], list[Value]] = {}
    if isinstance(node, Stream):
        whole = arranged(node)
        uses = (n for n in walk(plan.everything) if isinstance(n, Reduce) and _base(n.stream) == _base(node))
        reads[node, whole, None] = [
            value for use in uses for value in (*read_by(use), *arranged(use.stream).conditions)
        ]
    for part in walk([node]):
        if isinstance(part, Reduce | Each):
            reads.setdefault((part.stream, arranged(part.stream), None), []).extend(read_by(part))
        elif isinstance(part, Occurs | TimeTo) and plan.cohort.index:
            until = part.until * DAY if isinstance(part, TimeTo) and part.until else None
            for stream in (child for child in part.children if isinstance(child, Stream)):
                reads[stream, _followed(part, arranged(stream), Index(type=plan.cohort.index.type)), until] = []
    return [
        Evidence(stream, window, tuple(dict.fromkeys(_columns(window, read))), until)
        for (stream, window, until), read in reads.items()
    ]


def _base(stream: Stream) -> Stream:
    return stream.stream if isinstance(stream, Filter) else stream


def _columns(window: Filter, read: list[Value]) -> Iterator[Value]:
    yield from (Role(type=window.roles[name], name=name) for name in _ROLES if name in window.roles)
    yield from sorted((v for v in leaves([*read, *window.conditions]) if v.per_event), key=lambda v: v.digest)


def _followed(outcome: Occurs | TimeTo, events: Filter, index: Index) -> Filter:
    """The events in the time in which they can be the outcome."""
    kind = events.roles["time"]

    def bound(time: Value, inclusive: bool) -> Bound:
        return Bound(time=time, inclusive=inclusive, by_day=time.type is not kind)

    on_the_day = outcome.same_day == "after" and kind is Type.DATE and index.type is Type.DATETIME
    starts, ends = [bound(index, on_the_day)], [bound(outcome.follow_up, True)]
    if isinstance(outcome, Occurs):
        starts.append(bound(outcome.opens, on_the_day and outcome.opens == index))
        ends.append(bound(outcome.closes, True))
    return events.replace(starts=(*events.starts, *starts), ends=(*events.ends, *ends))


def _without(events: list[Event], counted: list[Event]) -> list[Event]:
    """An event may have changed since it was counted, so those that are not found as they were are matched by time."""
    spare = Counter(event.time for event in events) - Counter(event.time for event in counted)
    left = []
    for event in sorted(events, key=lambda event: bool(spare[event.time]) and event in counted):
        if spare[event.time]:
            spare[event.time] -= 1
            left.append(event)
    return left


def _marked(events: list[Event], reason: str) -> list[Event]:
    return [replace(event, remark=f"not counted: {reason}") for event in events]
