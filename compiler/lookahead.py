"""Whether a value is known at the index. What cannot be proved known is not."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

from .cases import if_later, if_missing, is_true
from .nodes import arguments_of, constant
from .plan import (
    DAY,
    Each,
    Episodes,
    EventColumn,
    Events,
    Every,
    Filter,
    Index,
    Node,
    PatientColumn,
    Reduce,
    Role,
    Stream,
    Summary,
    Type,
    Value,
    walk,
)
from .plan.lazy import remembered
from .timing import Clock, is_never_missing, offset_of


class Cause(Enum):
    NO_WINDOW = auto()
    LATE_WINDOW = auto()
    SAME_DAY = auto()
    DATE_AHEAD = auto()
    OF_THE_OUTCOME = auto()
    UNDECLARED_COLUMN = auto()
    LENT_COLUMN = auto()
    LATE_COLUMN = auto()
    LATE_RECORD = auto()
    LATER_EVENTS = auto()
    FIRST_TO_END = auto()
    SAME_DAY_BOUND = auto()
    OPEN_DEADLINE = auto()


@dataclass(frozen=True)
class Leak:
    cause: Cause
    node: Node
    within: tuple[Node, ...] = ()  # the values that it was found in, innermost first


class Knowledge:
    """What is known at one moment of each patient's record: the index, or a time before it."""

    def __init__(self, clock: Clock | None, given: Iterable[Node], barred: Iterable[Node]) -> None:
        """`given` values are known whatever they are made of, and `barred` ones never are."""
        self.clock = clock
        self.given = frozenset(given)
        self.barred = frozenset(barred)
        assumed = clock and (clock.definition, clock.come), self.given, self.barred  # alike in most variants
        self._leaks: dict[Value, Leak | None] = remembered((Knowledge, assumed), dict)
        self._once_come: dict[Value, Knowledge] = {}

    def granting(self, nodes: Iterable[Node]) -> "Knowledge":
        return Knowledge(self.clock, self.given | set(nodes), self.barred)

    def leak(self, value: Value) -> Leak | None:
        """Why a value is not known, if it is not."""
        if value not in self._leaks:
            leak = None if value in self.given else self._leak(value)
            if leak and self._is_guarded(value, leak.node):
                leak = None
            self._leaks[value] = leak and replace(leak, within=(*leak.within, value))
        return self._leaks[value]

    def leak_in_choice(self, flag: Value) -> Leak | None:
        """Of a flag that chooses rows, to which false and missing are alike."""
        return self.leak(flag) if self.leak(flag) and self.leak(is_true(flag)) else None

    def leak_in_index(self) -> Leak | None:
        """The index need not be known beforehand, but it must be known to have come when it does."""
        return self._leak_by_then(self.clock.definition) if self.clock else None

    def _leak(self, value: Value) -> Leak | None:
        if self.clock is None:
            return Leak(Cause.OF_THE_OUTCOME, value) if value in self.barred else self._first_leak(_row_values(value))
        # Where time is counted from an origin, nothing tells a time from a length.
        if isinstance(value, PatientColumn) and (value.type.is_calendar or value.type is self.clock.type):
            return None if self.clock.has_come(value) else Leak(Cause.DATE_AHEAD, value)
        if isinstance(value, PatientColumn) and value in self.barred:
            return Leak(Cause.OF_THE_OUTCOME, value)
        if isinstance(value, Reduce):
            return self._leak_in_events(value, self.clock)
        return self._first_leak(value.operands)

    def _first_leak(self, values: Iterable[Value]) -> Leak | None:
        return _first(map(self.leak, values))

    def _is_guarded(self, value: Value, culprit: Node) -> bool:
        """Whether a value uses a time only once it has come, as `accepted <= index & !missing(accepted)` does."""
        if self.clock is None or not isinstance(culprit, PatientColumn | Reduce) or culprit == value:
            return False
        if isinstance(culprit, Reduce):
            if culprit.function != "first" or _open_episodes(culprit):
                return False
            culprit = first_time(culprit.stream)
        if not culprit.type.is_time or culprit in self.given or self.clock.has_come(culprit):
            return False
        otherwise = if_missing(value, culprit)
        if otherwise == value or otherwise != if_later(value, culprit, self.clock) or self._leak_by_then(culprit):
            return False
        if culprit not in self._once_come:
            self._once_come[culprit] = Knowledge(self.clock.after(culprit), self.given, self.barred)
        return not (self.leak(otherwise) or self._once_come[culprit].leak(value))

    def _leak_in_events(self, reduce: Reduce, clock: Clock) -> Leak | None:
        stream = reduce.stream
        if stream in self.given or (isinstance(stream, Filter) and constant(False) in stream.conditions):
            return None
        if clock.ends_by_index(stream):
            late = None if _is_as_it_stood(stream, clock) else _late_part(reduce) or _open_episodes(reduce)
            return _unsure_column(reduce, self.barred) or late or self._first_leak(_row_values(reduce))
        if reduce.function in ("first", "any") and not reduce.by and clock.has_come(time := first_time(stream)):
            if not self._leak_by_then(time):
                read = [reduce.value] if reduce.value else []
                return _unsure_column(reduce, self.barred) or _late_part(reduce) or self._first_leak(_nearest(read))
            return _unsure_column(reduce, self.barred) or _late_part(reduce) or self._first_leak(_row_values(reduce))
        if not any(isinstance(node, Filter) and node.starts + node.ends for node in _streams_in(stream)):
            return Leak(Cause.NO_WINDOW, reduce)
        same_day = clock.type is Type.DATETIME and clock.lead_of_events(stream) <= clock.end_of_today(stream)
        return Leak(Cause.SAME_DAY if same_day else Cause.LATE_WINDOW, reduce)

    def _leak_by_then(self, time: Value) -> Leak | None:
        """Why a time may not be known when it comes. If it is, then until it comes it is known not to have."""
        offset = offset_of(time)
        if time in self.given or isinstance(time, PatientColumn):
            return None
        if offset.anchor is not None and offset.anchor != time and offset.least >= 0:
            return self._leak_by_then(offset.anchor)
        if times := arguments_of(time, "earliest", "pmax", "date"):
            return _first(map(self._leak_by_then, times))
        if choices := arguments_of(time, "if_else", "case"):
            leak = self._at([])._first_leak(choices[:-1:2])
            times = (*choices[1::2], choices[-1])
            return replace(leak, cause=Cause.LATER_EVENTS) if leak else _first(map(self._leak_by_then, times))
        if isinstance(time, Every):
            return self._leak_by_then(time.start) or self._at([time.start])._leak_in_deadline(time.stop)
        if isinstance(time, Each) or (isinstance(time, Reduce) and time.function in ("first", "min")):
            return self._leak_in_moment(time)
        leak = self._at([]).leak(time)
        return leak and replace(leak, cause=Cause.LATER_EVENTS)

    def _leak_in_moment(self, time: Each | Reduce) -> Leak | None:
        """Of a time that an event carries: its start, its end or its entry, perhaps with a delay."""
        offset = offset_of(time.value) if time.value else None
        if offset is None or not isinstance(role := offset.anchor, Role) or offset.least < 0:
            return Leak(Cause.LATER_EVENTS, time)
        # The first event is not known to be the first to be entered.
        if role.name == "known" and isinstance(time, Reduce) and time.function == "first":
            return Leak(Cause.LATE_RECORD, time.stream)
        late = _late_part(time, but=role.name)
        # When a later event ends, it is not known whether an earlier one that is still open will be chosen.
        if not late and isinstance(time, Reduce) and time.function == "first" and _late_part(time.stream):
            return Leak(Cause.FIRST_TO_END, time)
        leak = _unsure_column(time, self.barred) or late or self._leak_as_it_happens(time.stream, ())
        return leak or (self._leak_on_the_day(time.stream) if time.type is Type.DATETIME else None)

    def _leak_on_the_day(self, stream: Stream) -> Leak | None:
        """A date is known when its day is over, so it cannot decide about an event at 14:00 on that day."""
        for window in (node for node in _streams_in(stream) if isinstance(node, Filter)):
            deciding = [b for b in window.starts if b.inclusive] + [b for b in window.ends if not b.inclusive]
            for bound in deciding:
                if (bound.by_day or bound.time.type is Type.DATE) and self._is_news_that_day(bound.time):
                    return Leak(Cause.SAME_DAY_BOUND, bound.time)
        return None

    def _is_news_that_day(self, time: Value) -> bool:
        assert self.clock is not None
        if self.clock.type is not Type.DATETIME or offset_of(time).least >= DAY or not self._at([]).leak(time):
            return False
        parts = arguments_of(time, "earliest", "pmax")
        return not parts or any(map(self._is_news_that_day, parts))

    def _leak_as_it_happens(self, stream: Stream, since: tuple[Value, ...]) -> Leak | None:
        """Why it may not be known, at an event that is no earlier than the times `since`, whether a stream has it."""
        starts = tuple(bound.time for bound in stream.starts) if isinstance(stream, Filter) else ()
        if leak := _first(map(self._leak_by_then, starts)):
            return leak
        then = self._at([*since, *starts])
        ends = (bound.time for bound in stream.ends) if isinstance(stream, Filter) else ()
        values = [child for child in stream.children if isinstance(child, Value)]
        beneath = (child for child in stream.children if isinstance(child, Stream))
        return (
            _first(map(then._leak_in_deadline, ends))
            or then._first_leak(_nearest(values))
            or _first(self._leak_as_it_happens(child, since + starts) for child in beneath)
        )

    def _leak_in_deadline(self, time: Value) -> Leak | None:
        """Why it may not be known, at any later moment, whether a time has passed. A missing one has."""
        if not (leak := self.leak(time)):
            return None
        times = arguments_of(time, "earliest")
        if any(is_never_missing(part) or offset_of(part).anchor in self.given for part in times):
            return _first(self.leak(part) and self._leak_by_then(part) for part in times)
        return replace(leak, cause=Cause.OPEN_DEADLINE)

    def _at(self, times: list[Value]) -> "Knowledge":
        """What is known once some times have come, each of which is known when it does."""
        assert self.clock is not None
        clock = Clock(Index(type=self.clock.type))
        for time in times:
            if time.type is clock.type:
                clock = clock.after(time)
        anchors = [anchor for time in times if (offset := offset_of(time)).least >= 0 and (anchor := offset.anchor)]
        return Knowledge(clock, (self.given - {self.clock.definition}) | {*times, *anchors}, self.barred)


def first_time(stream: Stream) -> Reduce:
    kind = stream.roles["time"]
    return Reduce(type=kind, function="first", stream=stream, value=Role(type=kind, name="time"))


def made_of(roots: Iterable[Node], index: Value | None) -> set[Node]:
    """The patient columns under some nodes, short of the index."""
    return {n for n in walk(roots, lambda node: node != index) if isinstance(n, PatientColumn) and n != index}


def _is_as_it_stood(stream: Stream, clock: Clock) -> bool:
    """Whether nothing that was recorded after the index shows in events that began by it."""
    if isinstance(stream, Filter) and stream.seen_at:
        return clock.has_come(stream.seen_at)
    if isinstance(stream, Events):
        return not (stream.end or stream.known)
    if isinstance(stream, Episodes) and not clock.ends_by_index(stream.stream):
        return False
    return all(_is_as_it_stood(child, clock) for child in stream.children if isinstance(child, Stream))


def _unsure_column(reader: Value, barred: frozenset[Node]) -> Leak | None:
    for part in _parts_of(reader):
        if isinstance(part, EventColumn) and (part.column.known is None or part in barred):
            return Leak(Cause.LENT_COLUMN if part in barred else Cause.UNDECLARED_COLUMN, part)
    return None


def _late_part(reader: Node, but: str = "time") -> Leak | None:
    """What is read that is not known when its event starts or, with `but`, when it ends or is entered."""
    parts = _parts_of(reader)
    ends_are_final = but == "end" and not any(isinstance(part, Episodes) for part in parts)
    for part in parts:
        if isinstance(part, Events) and part.known and but != "known":
            return Leak(Cause.LATE_RECORD, part)
        if isinstance(part, Summary) and isinstance(part.over, Episodes):
            return Leak(Cause.LATE_COLUMN, part)
        is_end = isinstance(part, Role) and part.name == "end"
        if (is_end or (isinstance(part, EventColumn) and part.column.known == "end")) and not ends_are_final:
            return Leak(Cause.LATE_COLUMN, part)
        # An earlier event may end, or be entered, after this one.
        if isinstance(part, Summary) and but != "time" and (leak := _late_part(part)):
            return leak
    return None


def _open_episodes(reader: Value) -> Leak | None:
    """Whether an event starts an episode depends on the end of an earlier one, which may not have come."""
    merged = (part for part in _parts_of(reader) if isinstance(part, Episodes) and "end" in part.stream.roles)
    return next((Leak(Cause.LATE_COLUMN, part) for part in merged), None)


def _parts_of(reader: Node) -> tuple[Node, ...]:
    """The streams and columns that a node reads, down to the nearest values of the row."""
    return _parts_under(reader.children)


@lru_cache(maxsize=1024)  # each variant of a study asks again
def _parts_under(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    return tuple(walk(nodes, lambda part: not isinstance(part, Value) or part.per_event))


def _row_values(reader: Node) -> list[Value]:
    return [part for part in _parts_of(reader) if isinstance(part, Value) and not part.per_event]


def _nearest(nodes: Iterable[Node]) -> list[Value]:
    """The nearest values of the row at or under some nodes."""
    below = walk(nodes, lambda part: not isinstance(part, Value) or part.per_event)
    return [part for part in below if isinstance(part, Value) and not part.per_event]


def _streams_in(stream: Stream) -> Iterable[Node]:
    return (node for node in walk([stream], lambda node: isinstance(node, Stream)) if isinstance(node, Stream))


def _first(leaks: Iterable[Leak | None]) -> Leak | None:
    return next(filter(None, leaks), None)
