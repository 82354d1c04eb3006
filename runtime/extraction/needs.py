"""What a plan needs of its tables, worked out before any are read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...compiler.plan import (
    Call,
    Column,
    Constant,
    Each,
    EventColumn,
    Events,
    Filter,
    Matches,
    Node,
    Occurs,
    PatientColumn,
    Reduce,
    Role,
    Stream,
    Table,
    TimeTo,
    Type,
    Value,
    in_hash_order,
    walk,
)

Conditions = tuple[Value, ...]


@dataclass(frozen=True)
class Query:
    """One use of a stream, with its conditions sorted by how cheaply they can be met."""

    table: Events
    filter: Filter
    on_code: Conditions  # judged once per distinct code
    on_event: Conditions  # once per event
    on_row: Conditions  # once per row
    on_pair: Conditions  # for each event in each row's window

    def reads_row(self, value: Value) -> bool:
        """Whether a value of an event, or its place among ties, differs between the rows that see it."""
        return any(_reads_row(read, self.table, self.filter) for read in (value, *tie_breakers(self.table)))


@dataclass
class EventNeeds:
    columns: set[Column] = field(default_factory=set)  # beyond the roles
    selections: set[Conditions] = field(default_factory=set)  # an event that meets none of these is never looked at


@dataclass
class Needs:
    tables: dict[Table, set[Column]] = field(default_factory=dict)
    events: dict[Events, EventNeeds] = field(default_factory=dict)
    queries: dict[Stream, Query] = field(default_factory=dict)


def needs_of(roots: Iterable[Node]) -> Needs:
    needs = Needs()
    for node in walk(roots):
        match node:
            case PatientColumn():
                needs.tables.setdefault(node.table, set()).add(node.column)
            case Reduce() | Each():
                for value in (node.value, *(node.by if isinstance(node, Reduce) else ())):
                    _add_use(needs, node.stream, value)
            case Occurs() | TimeTo():
                for stream in (child for child in node.children if isinstance(child, Stream)):
                    _add_use(needs, stream, None)
    return needs


def _add_use(needs: Needs, stream: Stream, value: Value | None) -> None:
    query = needs.queries[stream] = _query_of(stream)
    wanted = needs.events.setdefault(query.table, EventNeeds())
    wanted.selections.add(query.on_code)
    for read in (*query.filter.conditions, *([value] if value else [])):
        wanted.columns.update(leaf.column for leaf in _leaves(read) if isinstance(leaf, EventColumn))


def _query_of(stream: Stream) -> Query:
    whole = stream if isinstance(stream, Filter) else Filter(stream=stream)
    table = whole.stream
    assert isinstance(table, Events)
    on_code, on_event, on_row, on_pair = [], [], [], []
    for condition in (part for written in whole.conditions for part in _conjuncts(written)):
        if not condition.per_event:
            on_row.append(condition)
        elif _reads_row(condition, table, whole):
            on_pair.append(condition)
        elif reads_code_alone(condition):
            on_code.append(condition)
        else:
            on_event.append(condition)
            on_code += _whatever_the_system(condition)
    return Query(table, whole, *(in_hash_order(group) for group in (on_code, on_event, on_row, on_pair)))


def tie_breakers(table: Events) -> list[Role]:
    return [Role(type=table.roles[name], name=name) for name in ("code", "value") if name in table.roles]


def known_only_at_end(leaf: Value, table: Events) -> bool:
    if isinstance(leaf, EventColumn):
        return leaf.column.known == "end"
    return isinstance(leaf, Role) and (leaf.name == "end" or getattr(table, leaf.name).known == "end")


def _conjuncts(condition: Value) -> list[Value]:
    if isinstance(condition, Call) and condition.function == "and":
        return [part for argument in condition.arguments for part in _conjuncts(argument)]
    return [condition]


def _leaves(value: Value) -> list[Value]:
    """What a value takes from its own event and from the row."""

    def is_leaf(node: Node) -> bool:
        return not isinstance(node, Value) or isinstance(node, Reduce) or not node.operands

    nodes = walk([value], lambda node: not is_leaf(node))
    return [node for node in nodes if isinstance(node, Value) and is_leaf(node) and not isinstance(node, Constant)]


def _reads_row(value: Value, table: Events, whole: Filter) -> bool:
    hides = whole.seen_at is not None
    return any(not leaf.per_event or (hides and known_only_at_end(leaf, table)) for leaf in _leaves(value))


def reads_event_alone(value: Value) -> bool:
    return all(leaf.per_event for leaf in _leaves(value))


def reads_code_alone(value: Value) -> bool:
    return all(isinstance(leaf, Role) and leaf.name == "code" for leaf in _leaves(value))


def _whatever_the_system(condition: Value) -> list[Value]:
    """A condition on the code alone that follows from a match that also reads the ICD version."""
    if not (isinstance(condition, Matches) and reads_code_alone(condition.value)):
        return []
    cases = (condition.replace(system=Constant(type=Type.NUMBER, value=version)) for version in (9.0, 10.0, None))
    return [Call(type=Type.FLAG, function="or", arguments=tuple(cases))]
