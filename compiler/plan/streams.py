"""Streams that are made of other streams, their columns, and indexes that repeat."""

from .data import Type
from .lazy import lazy
from .values import Constant, EventValue, RoleName, Stream, Value


class Merge(Stream):
    """All the events of its streams, which are in hash order. A role that one of them lacks is missing there.

    Where one has a role as a date and another as a datetime it is a date; any other clash of types drops the role.
    """

    streams: tuple[Stream, ...]

    @lazy
    def roles(self) -> dict[RoleName, Type]:
        names: dict[RoleName, None] = {name: None for stream in self.streams for name in stream.roles}
        types: dict[RoleName, Type | None] = {
            name: common_type({s.roles[name] for s in self.streams if name in s.roles}) for name in names
        }
        return {name: kind for name, kind in types.items() if kind}


class Merged(EventValue):
    """A column of the nearest `Merge` beneath: for each of its streams, the value on that stream's events."""

    branches: tuple[Value, ...]


class Distinct(Stream):
    """One event for each different combination of `keys`, which hold its time. Missing equals missing."""

    stream: Stream
    keys: tuple[Value, ...]

    @lazy
    def roles(self) -> dict[RoleName, Type]:
        return {name: kind for name, kind in self.stream.roles.items() if name not in ("end", "known")}


class Episodes(Stream):
    """An event joins the current episode if it starts no more than `gap` after the latest time or end in it so far.

    An episode's `time` is its first event's, and its `end` the latest time or end of its events. Events with no time
    belong to none.
    """

    stream: Stream
    gap: float  # seconds

    @lazy
    def roles(self) -> dict[RoleName, Type]:
        time = self.stream.roles["time"]
        return {"time": time, "end": common_type({time, self.stream.roles.get("end", time)}) or time}


class Preceding(Stream):
    """The same events, each of which can look back on the strictly earlier ones in [time - `within`, time).

    Of those, the latest for which `reset` is true is forgotten, with all that are not later than it.
    """

    stream: Stream
    within: Constant | None = None
    reset: Value | None = None

    @lazy
    def roles(self) -> dict[RoleName, Type]:
        return self.stream.roles


class Summary(EventValue):
    """A column of `over`: as `Reduce`, of an episode's events or of the events that precede one.

    `value` is of the events of `over.stream`.
    """

    over: Episodes | Preceding
    function: str
    value: Value | None = None


class Each(Value):
    """An index: one row for each different time in a series."""

    stream: Stream
    value: Value


class Every(Value):
    """An index: `start` + k `step` for k = 0, 1, ... up to and including `stop`. No row if either is missing."""

    step: Constant
    start: Value
    stop: Value  # if it is a date and `start` a datetime, or the reverse, their days are compared


def common_type(types: set[Type]) -> Type | None:
    if len(types) == 1:
        return next(iter(types))
    return Type.DATE if types == {Type.DATE, Type.DATETIME} else None
