"""Whether a value is known at the index. What cannot be proved known is not."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum

from .nodes import arguments_of
from .plan import EventColumn, Events, Filter, Index, Node, PatientColumn, Reduce, Role, Stream, Type, Value, walk
from .timing import Clock, is_never_missing, offset_of


class Cause(Enum):
    NO_WINDOW = "no window"
    LATE_WINDOW = "a window past the index"
    SAME_DAY = "a window that holds the day of the index"
    DATE_AHEAD = "a date that may lie ahead"
    OF_THE_OUTCOME = "what an outcome is made of"
    LATE_COLUMN = "a column that may be filled in later"
    LATER_EVENTS = "a time that later events decide"


@dataclass(frozen=True)
class Leak:
    cause: Cause
    node: Node
    within: tuple[Node, ...] = ()  # the values that it was found in, innermost first


class Knowledge:
    """What is known at the index of one study."""

    def __init__(self, clock: Clock | None, given: Iterable[Node], barred: Iterable[Node]) -> None:
        """`given` values are known whatever they are made of, and `barred` ones never are."""
        self.clock = clock
        self.given = frozenset(given)
        self.barred = frozenset(barred)
        self._leaks: dict[Value, Leak | None] = {}

    def granting(self, nodes: Iterable[Node]) -> "Knowledge":
        return Knowledge(self.clock, self.given | set(nodes), self.barred)

    def leak(self, value: Value) -> Leak | None:
        """Why a value is not known at the index, if it is not."""
        if value not in self._leaks:
            leak = None if value in self.given else self._leak(value)
            self._leaks[value] = leak and replace(leak, within=(*leak.within, value))
        return self._leaks[value]

    def leak_in_index(self) -> Leak | None:
        """The index need not be known beforehand, but it must be known to have come when it does."""
        return self._leak_by_then(self.clock.definition) if self.clock else None

    def _leak(self, value: Value) -> Leak | None:
        if self.clock is None:
            return Leak(Cause.OF_THE_OUTCOME, value) if value in self.barred else self._first_leak(_values_in(value))
        if isinstance(value, PatientColumn) and self._is_date(value):
            return None if self.clock.has_come(value) else Leak(Cause.DATE_AHEAD, value)
        if value in self.barred:
            return Leak(Cause.OF_THE_OUTCOME, value)
        if isinstance(value, Reduce):
            return self._leak_in_events(value, self.clock)
        return self._first_leak(value.operands)

    def _first_leak(self, values: Iterable[Value]) -> Leak | None:
        return next(filter(None, map(self.leak, values)), None)

    def _is_date(self, column: PatientColumn) -> bool:
        """Where time is counted from an origin, nothing tells a time from a length."""
        return column.type.is_calendar or (self.clock is not None and column.type is self.clock.type)

    def _leak_in_events(self, reduce: Reduce, clock: Clock) -> Leak | None:
        stream = reduce.stream
        if stream in self.given:
            return None
        if clock.ends_by_index(stream):
            return self._leak_in_records(reduce)
        if reduce.function in ("first", "any") and clock.has_come(first_time(stream)):
            return self._leak_in_records(reduce) or _revised_later(reduce)
        if not any(isinstance(node, Filter) and node.ends for node in _streams_in(stream)):
            return Leak(Cause.NO_WINDOW, reduce)
        same_day = clock.type is Type.DATETIME and clock.lead_of_events(stream) == 0
        return Leak(Cause.SAME_DAY if same_day else Cause.LATE_WINDOW, reduce)

    def _leak_in_records(self, reduce: Reduce) -> Leak | None:
        """In what is read from events that have happened, and in the row's values that they are compared with."""
        if any(isinstance(stream, Events) and stream.end for stream in _streams_in(reduce.stream)):
            for column in _event_values_in(reduce):
                if isinstance(column, EventColumn) and column.column.known is None:
                    return Leak(Cause.LATE_COLUMN, column)
        return self._first_leak(_values_in(reduce))

    def _leak_by_then(self, time: Value) -> Leak | None:
        """Why a time may not be known when it comes. If it is, then until it comes it is known not to have."""
        if time in self.given:
            return None
        offset = offset_of(time)
        if offset.anchor is not None and offset.anchor != time and offset.least >= 0:
            return self._leak_by_then(offset.anchor)
        if times := arguments_of(time, "earliest", "pmax"):
            return next(filter(None, map(self._leak_by_then, times)), None)
        if isinstance(time, PatientColumn):
            return None
        if (
            isinstance(time, Reduce)
            and time.function in ("first", "min")
            and time.value == first_time(time.stream).value
        ):
            return self._leak_in_first(time)
        leak = self._beforehand().leak(time)
        return leak and replace(leak, cause=Cause.LATER_EVENTS)

    def _leak_in_first(self, first: Reduce) -> Leak | None:
        """An event is known to be the first when it happens, if its window opens at a time that is known by then."""
        windows = [stream for stream in _streams_in(first.stream) if isinstance(stream, Filter)]
        starts = [bound.time for window in windows for bound in window.starts]
        ends = [bound.time for window in windows for bound in window.ends]
        leaks = [*map(self._leak_by_then, starts), *map(self._leak_in_deadline, ends)]
        earlier = self._beforehand().granting([*starts, *ends, *(a for s in starts if (a := offset_of(s).anchor))])
        return next(filter(None, leaks), None) or earlier._leak_in_records(first) or _revised_later(first)

    def _leak_in_deadline(self, time: Value) -> Leak | None:
        """Why it may not be known, at any moment, whether a time has passed."""
        if arguments_of(time, "earliest") and is_never_missing(time):
            return self._leak_by_then(time)
        return self._beforehand().leak(time)

    def _beforehand(self) -> "Knowledge":
        """What is known before the index is."""
        assert self.clock is not None
        return Knowledge(Clock(Index(type=self.clock.type)), self.given, self.barred)


def first_time(stream: Stream) -> Reduce:
    kind = stream.roles["time"]
    return Reduce(type=kind, function="first", stream=stream, value=Role(type=kind, name="time"))


def made_of(roots: Iterable[Node], index: Value | None) -> set[Node]:
    """The patient columns under some nodes, short of the index."""
    return {n for n in walk(roots, lambda node: node != index) if isinstance(n, PatientColumn) and n != index}


def _revised_later(reduce: Reduce) -> Leak | None:
    """With no window that ends by the index, an event is seen as it was in the end."""
    for value in _event_values_in(reduce):
        late = isinstance(value, EventColumn) and value.column.known == "end"
        if late or (isinstance(value, Role) and value.name == "end"):
            return Leak(Cause.LATE_COLUMN, value)
    return None


def _streams_in(stream: Stream) -> Iterable[Node]:
    return (node for node in walk([stream], lambda node: isinstance(node, Stream)) if isinstance(node, Stream))


def _values_in(node: Node) -> list[Value]:
    """The nearest values of the row under a node."""
    below = walk(node.children, lambda part: not isinstance(part, Value) or part.per_event)
    return [part for part in below if isinstance(part, Value) and not part.per_event]


def _event_values_in(reduce: Reduce) -> list[Value]:
    below = walk(reduce.children, lambda part: not isinstance(part, Value) or part.per_event)
    return [part for part in below if isinstance(part, Value) and part.per_event]
