"""How one use of a stream is answered."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import cast

from ...compiler.plan import Bound, Distinct, Episodes, Events, Filter, Index, Preceding, Role, Stream, Summary, Value
from .needs import Conditions, Leaves, arranged, beneath, known_only_at_end, layers, leaves


@dataclass(frozen=True)
class Query:
    """A stream's window and conditions, sorted by how cheaply they can be met."""

    filter: Filter
    events: Filter  # with no window, and only the conditions that are judged once per event
    on_row: Conditions  # once per row
    on_pair: Conditions  # for each event in each row's window
    wanted: Leaves  # what the values that are wanted read

    @cached_property
    def read(self) -> Leaves:
        return self.wanted | leaves(self.on_pair)

    @cached_property
    def unwindowed(self) -> Filter:
        return self.events.replace(conditions=(*self.events.conditions, *self.on_pair))

    @cached_property
    def tables(self) -> list[Events]:
        return list(dict.fromkeys(part for part, _ in layers(self.events, self.read) if isinstance(part, Events)))

    @cached_property
    def row_values(self) -> Leaves:
        """What the events read of the row."""
        return frozenset(leaf for _, read in layers(self.events, self.read) for leaf in read if not leaf.per_event)

    @cached_property
    def is_paired(self) -> bool:
        """Whether the events in a window must be spelt out for each row."""
        return any(map(is_of_index, self.read))

    @cached_property
    def has_versions(self) -> bool:
        """Whether the result depends on when the tables are seen."""
        return self.filter.seen_at is not None and changes(self.events, self.read)

    @cached_property
    def is_shared(self) -> bool:
        """Whether one listing of a patient's events can serve all of their rows."""
        for part, read in layers(self.events, frozenset(leaf for leaf in self.read if leaf.per_event)):
            if any(map(is_of_index, read)):
                return False
            if isinstance(part, Filter) and part.seen_at and changes(part, read):
                return False
            if self.has_versions and not has_few_versions(part, read):
                return False
        return True


def _with_window_outside(whole: Filter) -> Filter:
    """The episodes of a table's events up to the index are its episodes as they stood then, which rows can share."""
    episodes = whole.stream
    if not (isinstance(episodes, Episodes) and isinstance(inner := episodes.stream, Filter)):
        return whole
    table, index = inner.stream, Index(type=inner.roles["time"])
    if not isinstance(table, Events) or inner.ends != (Bound(time=index, inclusive=True),):
        return whole
    is_as_it_stood = inner.seen_at == index if inner.seen_at else not (table.end or table.known)
    if not is_as_it_stood or whole.seen_at not in (None, index):
        return whole
    unbounded = episodes.replace(stream=inner.replace(ends=(), seen_at=None))
    return whole.replace(stream=unbounded, ends=(*whole.ends, *inner.ends), seen_at=index)


def _query_of(stream: Stream, values: Conditions) -> Query:
    whole = _with_window_outside(arranged(stream))
    on_event, on_row, on_pair = [], [], []
    for condition in whole.conditions:
        if not condition.per_event:
            on_row.append(condition)
        elif reads_index(condition):
            on_pair.append(condition)
        else:
            on_event.append(condition)
    events = Filter(stream=whole.stream, conditions=tuple(on_event))
    return Query(whole, events, tuple(on_row), tuple(on_pair), leaves(values))


query_of = cast(Callable[[Stream, Conditions], Query], lru_cache(maxsize=4096)(_query_of))  # nodes are hashable


def is_of_index(leaf: Value) -> bool:
    """Whether it is a value of the row that a patient's rows may differ about."""
    return not leaf.per_event and leaf.uses_index


def reads_index(value: Value) -> bool:
    return any(map(is_of_index, leaves([value])))


def is_revised(table: Events, read: Leaves) -> bool:
    return any(known_only_at_end(leaf, table) for leaf in read)


def changes(stream: Stream, read: Leaves) -> bool:
    """Whether what is read of an event can be different later than at its own time."""
    return any(
        (isinstance(part, Events) and (part.known is not None or is_revised(part, columns)))
        or (isinstance(part, Episodes) and any(map(_grows, columns)))
        for part, columns in layers(stream, read)
    )


def _grows(leaf: Value) -> bool:
    """Whether it is a column of an episode other than its onset."""
    return isinstance(leaf, Summary) or (isinstance(leaf, Role) and leaf.name == "end")


def has_few_versions(stream: Stream, read: Leaves) -> bool:
    if isinstance(stream, Preceding):  # one late fact would revise every event that looks back on it
        own = frozenset(leaf for leaf in read if isinstance(leaf, Summary) and leaf.over == stream)
        return not own or not changes(*beneath(stream, own)[0])
    if isinstance(stream, Episodes):  # an event that stopped being there would split its episode
        return not any(_can_drop_events(part) for part, _ in layers(stream.stream, frozenset()))
    return True


def _can_drop_events(stream: Stream) -> bool:
    if isinstance(stream, Filter | Distinct):
        return any(isinstance(part, Events) and is_revised(part, read) for part, read in layers(stream, frozenset()))
    return isinstance(stream, Episodes)
