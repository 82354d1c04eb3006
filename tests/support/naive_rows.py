"""Values and streams for one patient at one index, by reading every event every time."""

import math
import statistics
from dataclasses import dataclass, replace

from naive_values import apply, as_seconds, day_of, in_list, present, spelt
from prespec.compiler.plan import (
    Call,
    Constant,
    EventColumn,
    Events,
    Factor,
    Filter,
    Index,
    Matches,
    PatientColumn,
    Reduce,
    Role,
    Type,
)

SUMMARIES = {
    "sum": math.fsum,
    "n_distinct": lambda values: len(set(values)),
    "mean": lambda values: statistics.fmean(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
    "median": lambda values: statistics.median(values) if values else None,
    "sd": lambda values: statistics.stdev(values) if len(values) > 1 else None,
}


def cell(record, column):
    value = record[column.header]
    if value is None or column.type in (Type.TEXT, Type.FLAG):
        return value
    if column.type.is_calendar:
        return day_of(as_seconds(value)) if column.type is Type.DATE else as_seconds(value)
    return value * (column.unit or 1.0)


@dataclass(frozen=True)
class Event:
    roles: dict  # by name; an undated event's `time` is None
    record: dict
    ended: bool = True  # False where it is seen before its end

    @property
    def position(self):
        return -math.inf if self.roles["time"] is None else self.roles["time"]


@dataclass(frozen=True)
class Row:
    records: dict  # this patient's rows of each table, as dicts
    index: float | None = None

    def value(self, node, event=None):
        match node:
            case Constant():
                return node.value
            case Index():
                return self.index
            case PatientColumn():
                records = self.records[node.table.source.name]
                return cell(records[0], node.column) if records else None
            case Role():
                return event.roles.get(node.name)
            case EventColumn():
                return None if node.column.known == "end" and not event.ended else cell(event.record, node.column)
            case Call():
                return apply(node, [self.value(argument, event) for argument in node.arguments])
            case Matches():
                code = self.value(node.value, event)
                system = node.system and self.value(node.system, event)
                return None if code is None else in_list(code, node.codes, system)
            case Factor():
                value = self.value(node.value, event)
                return None if value is None else spelt(value)
            case Reduce():
                return self._reduce(node, self.events(node.stream))
        raise NotImplementedError(type(node))

    def events(self, stream, seen_at=None):
        """`seen_at` is the node of the time at which the tables are read, if not as they finally stand."""
        match stream:
            case Events():
                events = [
                    Event({name: cell(record, getattr(stream, name)) for name in stream.roles}, record)
                    for record in self.records[stream.source.name]
                ]
                events = [event for event in events if event.roles["time"] is not None or stream.undated_are_static]
                return events if seen_at is None else self._as_they_stood(stream, events, seen_at)
            case Filter():
                return [e for e in self.events(stream.stream, stream.seen_at or seen_at) if self._passes(stream, e)]
        raise NotImplementedError(type(stream))

    def _as_they_stood(self, stream, events, seen_at):
        now = self.value(seen_at)
        if now is None:
            return []

        def has_come(time, role):
            if (stream.roles[role], seen_at.type) == (Type.DATE, Type.DATETIME):
                return time < day_of(now)  # it may have been later on the same day
            return (day_of(time) if seen_at.type is Type.DATE else time) <= now

        def as_it_stood(event):
            if "end" not in event.roles or (event.roles["end"] is not None and has_come(event.roles["end"], "end")):
                return event
            return replace(event, roles=event.roles | {"end": None}, ended=False)

        return [as_it_stood(e) for e in events if e.roles["time"] is None or has_come(e.roles["time"], "time")]

    def _passes(self, stream, event):
        return (
            all(self._within(bound, event, side=+1) for bound in stream.starts)
            and all(self._within(bound, event, side=-1) for bound in stream.ends)
            and all(self.value(condition, event) for condition in stream.conditions)
        )

    def _within(self, bound, event, side):
        edge, time = self.value(bound.time), event.position
        if edge is None:
            return False
        if bound.by_day and math.isfinite(time):
            edge, time = day_of(edge), day_of(time)
        return bound.inclusive if time == edge else side * (time - edge) > 0

    def _reduce(self, node, events):
        if node.function == "any":
            return len(events) > 0
        if node.function == "count":
            return len(events)
        if node.function in SUMMARIES:
            return SUMMARIES[node.function](present(self.value(node.value, event) for event in events))
        if not events:
            return None

        def order(event):
            keys = event.position, event.roles.get("code"), event.roles.get("value"), self.value(node.value, event)
            return [(key is not None, key) for key in keys]

        chosen = {"first": min, "last": max}[node.function](events, key=order)
        if node.average_ties:
            tied = [event for event in events if event.position == chosen.position]
            return SUMMARIES["mean"](present(self.value(node.value, event) for event in tied))
        return self.value(node.value, chosen)
