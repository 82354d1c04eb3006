"""A stream's events for one row, by reading every record every time."""

import math
from dataclasses import dataclass, field, replace

from naive_values import as_seconds, day_of, moved, present
from prespec.compiler.plan import Distinct, Episodes, Events, Filter, Merge, Preceding, Type


def cell(record, column):
    value = record[column.header]
    if value is None or column.type in (Type.TEXT, Type.FLAG):
        return value
    if column.type.is_calendar:
        return day_of(as_seconds(value)) if column.type is Type.DATE else as_seconds(value)
    return value * (column.unit or 1.0)


def has_come(time, type_, now, now_type):
    if time is None:
        return False
    if (type_, now_type) == (Type.DATE, Type.DATETIME):
        return time < day_of(now)  # it may have been later on the same day
    return (day_of(time) if now_type is Type.DATE else time) <= now


@dataclass(frozen=True)
class Event:
    roles: dict  # by name; an undated event's `time` is None
    record: dict | None = None
    ended: bool = True  # False where it is seen before its end
    branch: tuple | None = None  # in a merge: the number of its stream, and the event there
    summarises: dict = field(default_factory=dict)  # for an `Episodes` or a `Preceding`, a list of events

    @property
    def position(self):
        return -math.inf if self.roles["time"] is None else self.roles["time"]


def events_of(row, stream, seen_at=None):
    """`seen_at` is the node of the time at which the tables are read, if not as they finally stand."""
    match stream:
        case Events():
            return _recorded(row, stream, seen_at)
        case Filter():
            return [e for e in events_of(row, stream.stream, stream.seen_at or seen_at) if _passes(row, stream, e)]
        case Merge():
            parts = ((n, event) for n, part in enumerate(stream.streams) for event in events_of(row, part, seen_at))
            return [Event(_as_roles_of(stream, event.roles), branch=(n, event)) for n, event in parts]
    events = events_of(row, stream.stream, seen_at)
    match stream:
        case Distinct():
            different = {tuple(row.value(key, event) for key in stream.keys): event for event in events}
            return [replace(event, roles=_as_roles_of(stream, event.roles)) for event in different.values()]
        case Episodes():
            return _episodes(stream, events)
        case Preceding():
            return [replace(e, summarises=e.summarises | {stream: _earlier(row, stream, e, events)}) for e in events]
    raise NotImplementedError(type(stream))


def _as_type(value, type_):
    return day_of(value) if type_ is Type.DATE and value is not None else value


def _as_roles_of(stream, roles):
    return {name: _as_type(roles.get(name), type_) for name, type_ in stream.roles.items()}


def _recorded(row, stream, seen_at):
    events = [
        Event({name: cell(record, getattr(stream, name)) for name in stream.roles}, record)
        for record in row.records[stream.source.name]
    ]
    events = [event for event in events if event.roles["time"] is not None or stream.undated_are_static]
    if seen_at is None:
        return events
    now = row.value(seen_at)
    if now is None:
        return []

    def is_past(event, role):
        return role not in event.roles or has_come(event.roles[role], stream.roles[role], now, seen_at.type)

    there = [e for e in events if (e.roles["time"] is None or is_past(e, "time")) and is_past(e, "known")]
    return [e if is_past(e, "end") else replace(e, roles=e.roles | {"end": None}, ended=False) for e in there]


def _passes(row, stream, event):
    return (
        all(_within(row, bound, event, side=+1) for bound in stream.starts)
        and all(_within(row, bound, event, side=-1) for bound in stream.ends)
        and all(row.value(condition, event) for condition in stream.conditions)
    )


def _within(row, bound, event, side):
    edge, time = row.value(bound.time), event.position
    if edge is None:
        return False
    if bound.by_day and math.isfinite(time):
        edge, time = day_of(edge), day_of(time)
    return bound.inclusive if time == edge else side * (time - edge) > 0


def _episodes(stream, events):
    type_ = stream.roles["end"]

    def end_of(group):
        return _as_type(max(present(e.roles.get(role) for e in group for role in ("time", "end"))), type_)

    groups = []
    for event in sorted((e for e in events if e.roles["time"] is not None), key=lambda e: e.position):
        if groups and _as_type(event.position, type_) - end_of(groups[-1]) <= stream.gap:
            groups[-1].append(event)
        else:
            groups.append([event])
    return [Event({"time": group[0].position, "end": end_of(group)}, summarises={stream: group}) for group in groups]


def _earlier(row, stream, event, events):
    earlier = [other for other in events if other.position < event.position]
    if stream.within and earlier:
        start = moved(event.position, stream.roles["time"], stream.within, -1)
        earlier = [other for other in earlier if other.position >= start]
    resets = [other.position for other in earlier if stream.reset and row.value(stream.reset, other)]
    return [other for other in earlier if all(other.position > reset for reset in resets)]
