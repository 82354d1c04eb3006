"""Values and the streams of events that they summarise.

The compiler has resolved every name and type, so nothing here is implicit: where a date meets a datetime there
is a `date` call, and `since`, `age` and the like have become simpler nodes.
"""

from typing import Any, Literal

from .codes import CodeList
from .data import Column, Source, Table, Type
from .lazy import lazy
from .node import Node, in_hash_order

RoleName = Literal["time", "end", "code", "value", "system", "known"]


class Value(Node):
    """One value, perhaps missing, for each row of the cohort or, if `per_event`, for each event of a stream."""

    type: Type

    @lazy
    def operands(self) -> tuple["Value", ...]:
        return tuple(child for child in self.children if isinstance(child, Value))

    @lazy
    def per_event(self) -> bool:
        return any(operand.per_event for operand in self.operands)

    @lazy
    def uses_index(self) -> bool:
        return any(child.uses_index for child in self.children if isinstance(child, Value | Stream))

    @lazy
    def families(self) -> tuple["Reduce", ...]:
        """The summaries `by` a column that it is made of. If any, it is a family, with the members of all of them."""
        return in_hash_order(family for operand in self.operands for family in operand.families)


class Stream(Node):
    """Each patient's events, in order of time."""

    @lazy
    def roles(self) -> dict[RoleName, Type]:
        """The roles that its events have; always `time`."""
        raise NotImplementedError

    @lazy
    def uses_index(self) -> bool:
        return any(child.uses_index for child in self.children if isinstance(child, Value | Stream))


class Constant(Value):
    value: bool | float | str | None
    months: int | None = None  # a duration that moves a calendar time by the calendar


class Index(Value):
    """The row's moment of prediction."""

    @lazy
    def uses_index(self) -> bool:
        return True


class PatientColumn(Value):
    """Missing for a patient who is not in the table."""

    table: Table
    column: Column


class EventValue(Value):
    """A column of the stream that the enclosing `Filter` or `Reduce` reads."""

    @lazy
    def per_event(self) -> bool:
        return True


class Role(EventValue):
    name: RoleName


class EventColumn(EventValue):
    """A declared column beyond the roles."""

    column: Column


class Call(Value):
    """A function of values; `compiler/functions/` has each one's arguments and meaning."""

    function: str
    arguments: tuple[Value, ...]


class Matches(Value):
    """Whether text is in a code list; missing if the text is. With a `system` (9 or 10), ICD lists match their own.

    In a merge, the events of a table with no `system` column match ICD lists of either version.
    """

    value: Value
    codes: CodeList
    system: Value | None = None


class Factor(Value):
    """A value as text, with how a model codes it. Extraction only spells it: 2 is "2", a flag "false" or "true"."""

    value: Value
    levels: tuple[str, ...] = ()
    reference: str | None = None
    min_count: int | None = None


class Reduce(Value):
    """One value from a patient's events: `any`, `count`, `first`, `last` or a summary of `value`.

    `first` and `last` order events by time, then by the roles `code` and `value`, then by `value` here.

    With `by`, it is a family, with a member for each combination of those texts, none missing, among the events that
    pass the conditions on events alone. A member's name is its texts joined by ", ". A model uses the members that at
    least `min_patients` of its training patients have: their value is not that of a member with no event.
    """

    function: str
    stream: Stream
    value: Value | None = None
    average_ties: bool = False
    by: tuple[Value, ...] = ()
    min_patients: int | None = None

    @lazy
    def per_event(self) -> bool:
        return False

    @lazy
    def families(self) -> tuple["Reduce", ...]:
        return (self,) if self.by else ()


class Ancestors(EventValue):
    """Only in `Reduce.by`: an event counts towards its OMOP concept and each of that concept's ancestors."""

    value: Value


class Shorthand(Value):
    """A function that the compiler has written out as `value`. Its `arguments` serve only to put it into words."""

    function: str
    arguments: dict[str, Any]
    value: Value

    @lazy
    def children(self) -> tuple[Node, ...]:
        return (self.value,)


class Events(Stream):
    """A table with any number of rows per patient."""

    source: Source
    id: Column
    time: Column
    end: Column | None = None
    code: Column | None = None
    value: Column | None = None
    system: Column | None = None
    known: Column | None = None  # when the row was entered; if that is missing, it never was
    undated_are_static: bool = False  # they come before every time, and their `time` reads as missing

    @lazy
    def roles(self) -> dict[RoleName, Type]:
        names: tuple[RoleName, ...] = ("time", "end", "code", "value", "system", "known")
        return {name: column.type for name in names if (column := getattr(self, name))}


class Bound(Node):
    """One edge of a window: a time of the row. If it is missing, the window is empty."""

    time: Value
    inclusive: bool
    by_day: bool = False  # one of the bound and the events is a date and the other a datetime: compare their days


class Filter(Stream):
    """The events within every bound for which every condition is true. Its `stream` is never itself a `Filter`."""

    stream: Stream
    conditions: tuple[Value, ...] = ()
    starts: tuple[Bound, ...] = ()
    ends: tuple[Bound, ...] = ()
    # If set, everything beneath reads the tables as they stood at this time of the row: events that had not begun or
    # been entered are not there, an `end` that had not come is missing, and so is each column that is known only then.
    # What is dated on the day of a datetime had not come.
    seen_at: Value | None = None

    @lazy
    def roles(self) -> dict[RoleName, Type]:
        return self.stream.roles

    @lazy
    def uses_index(self) -> bool:
        times = [bound.time for bound in self.starts + self.ends] + ([self.seen_at] if self.seen_at else [])
        return any(part.uses_index for part in (self.stream, *self.conditions, *times))
