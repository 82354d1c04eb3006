"""What a plan needs of its tables, worked out before any are read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...compiler.plan import (
    Ancestors,
    Call,
    Column,
    Concepts,
    Constant,
    Distinct,
    Each,
    Episodes,
    EventColumn,
    Events,
    EventValue,
    Filter,
    Matches,
    Merge,
    Merged,
    Node,
    Occurs,
    PatientColumn,
    Preceding,
    Reduce,
    Role,
    RoleName,
    Stream,
    Summary,
    Table,
    TimeTo,
    Type,
    Value,
    in_hash_order,
    walk,
)

Conditions = tuple[Value, ...]
Leaves = frozenset[Value]  # columns of a stream, and values of the row


class Versionless(EventValue):
    """Whether an event comes from a table with no `system` column."""


@dataclass
class EventNeeds:
    columns: set[Column] = field(default_factory=set)  # beyond the roles
    selections: set[Conditions] = field(default_factory=set)  # an event that meets none of these is never looked at


@dataclass
class Needs:
    tables: dict[Table, set[Column]] = field(default_factory=dict)
    events: dict[Events, EventNeeds] = field(default_factory=dict)
    concepts: set[Concepts] = field(default_factory=set)


def needs_of(roots: Iterable[Node]) -> Needs:
    needs = Needs()
    for node in walk(roots):
        match node:
            case PatientColumn():
                needs.tables.setdefault(node.table, set()).add(node.column)
            case Concepts():
                needs.concepts.add(node)
            case Reduce() | Each():
                _add_use(needs, node.stream, read_by(node))
            case Occurs() | TimeTo():
                for stream in (child for child in node.children if isinstance(child, Stream)):
                    _add_use(needs, stream, ())
    return needs


def _add_use(needs: Needs, stream: Stream, values: Conditions) -> None:
    for whole, read in layers(arranged(stream), leaves(values)):
        for part, columns in beneath(whole, read):
            if isinstance(part, Events):
                wanted = needs.events.setdefault(part, EventNeeds())
                wanted.columns.update(leaf.column for leaf in columns if isinstance(leaf, EventColumn))
                wanted.selections.add(on_code(whole))


def read_by(use: Reduce | Summary | Each) -> Conditions:
    """The values of its events that decide a result."""
    values = (*([use.value] if use.value else []), *(use.by if isinstance(use, Reduce) else ()))
    if isinstance(use, Each) or use.function not in ("first", "last"):
        return values
    return *values, *tie_breakers((use.over if isinstance(use, Summary) else use).stream.roles)


def tie_breakers(roles: dict[RoleName, Type]) -> list[Role]:
    return [Role(type=roles[name], name=name) for name in ("code", "value") if name in roles]


def leaves(values: Iterable[Value]) -> Leaves:
    """What values take from their own event and from the row."""

    def is_leaf(node: Node) -> bool:
        is_column = isinstance(node, EventValue) and not isinstance(node, Ancestors)
        return not isinstance(node, Value) or is_column or not node.per_event

    nodes = walk(values, lambda node: not is_leaf(node))
    return frozenset(n for n in nodes if isinstance(n, Value) and is_leaf(n) and not isinstance(n, Constant))


def layers(stream: Stream, read: Leaves) -> Iterator[tuple[Stream, Leaves]]:
    """The stream and all beneath it, each with what is read of it."""
    yield stream, read
    for part, values in beneath(stream, read):
        yield from layers(part, values)


def beneath(stream: Stream, read: Leaves = frozenset()) -> list[tuple[Stream, Leaves]]:
    """The streams that one is made of, and what must be read of each in order to read these of it."""
    # Episodes pass on no column of their events, so every summary is theirs, even once their window has been moved.
    own = [leaf for leaf in read if isinstance(leaf, Summary) and (leaf.over == stream or isinstance(stream, Episodes))]
    summarised = [value for summary in own for value in read_by(summary)]
    match stream:
        case Filter():
            bounds = [bound.time for bound in stream.starts + stream.ends]
            return [(stream.stream, read | leaves([*stream.conditions, *bounds]))]
        case Merge():
            return [(part, leaves(_in_branch(read, part, number))) for number, part in enumerate(stream.streams)]
        case Distinct():
            return [(stream.stream, read | leaves(stream.keys))]
        case Episodes():
            ends = [Role(type=kind, name=name) for name, kind in stream.stream.roles.items() if name == "end"]
            return [(stream.stream, leaves([*summarised, *ends]))]
        case Preceding():
            resets = [stream.reset] if stream.reset and own else []
            return [(stream.stream, read.difference(own) | leaves([*summarised, *resets]))]
    return []


def _in_branch(read: Leaves, part: Stream, number: int) -> Iterator[Value]:
    for leaf in read:
        if isinstance(leaf, Merged):
            yield leaf.branches[number]
        elif isinstance(leaf, Role) and leaf.name in part.roles:
            yield leaf.replace(type=part.roles[leaf.name])


def known_only_at_end(leaf: Value, table: Events) -> bool:
    if isinstance(leaf, EventColumn):
        return leaf.column.known == "end"
    return isinstance(leaf, Role) and (leaf.name == "end" or getattr(table, leaf.name).known == "end")


def arranged(stream: Stream) -> Filter:
    """The same events, with conditions on codes as low as they can go, and windows as high.

    Episodes and `preceding` are left as they are, since their summaries name them.
    """
    whole = stream if isinstance(stream, Filter) else Filter(stream=stream)
    conditions = [part for written in whole.conditions for part in conjuncts(written)]
    source, window = whole.stream, Filter(stream=whole.stream)
    if isinstance(source, Merge | Distinct):
        parts = [arranged(_narrowed(part, conditions)) for part, _ in beneath(source)]
        windows = {Filter(stream=source, starts=part.starts, ends=part.ends) for part in parts}
        seen = {part.seen_at for part in (whole, *parts) if part.seen_at}
        same_scale = all(part.roles["time"] is source.roles["time"] for part in parts)
        if len(windows) == 1 and same_scale and len(seen) < 2:
            window = windows.pop().replace(seen_at=next(iter(seen), None))
            parts = [Filter(stream=part.stream, conditions=part.conditions) for part in parts]
        source = source.replace(streams=tuple(parts)) if isinstance(source, Merge) else source.replace(stream=parts[0])
    starts, ends = in_hash_order(whole.starts + window.starts), in_hash_order(whole.ends + window.ends)
    seen_at = whole.seen_at or window.seen_at
    return Filter(stream=source, conditions=in_hash_order(conditions), starts=starts, ends=ends, seen_at=seen_at)


def _narrowed(part: Stream, conditions: Iterable[Value]) -> Stream:
    """A part of a merge, less the events whose code the merge's conditions rule out."""
    if "code" not in part.roles:
        return part
    implied = [found for condition in conditions for found in _of_code_alone(condition, "system" in part.roles)]
    whole = part if isinstance(part, Filter) else Filter(stream=part)
    return whole.replace(conditions=(*whole.conditions, *implied))


def on_code(stream: Stream) -> Conditions:
    """The conditions that a stream sets on the table right beneath it and that read only the code."""
    if not isinstance(stream, Filter):
        return ()
    table = stream.stream
    if not isinstance(table, Events) or not table.code or table.code.known == "end":
        return ()
    conditions = (part for written in stream.conditions for part in conjuncts(written))
    return in_hash_order(found for condition in conditions for found in _of_code_alone(condition, bool(table.system)))


def conjuncts(condition: Value) -> list[Value]:
    if isinstance(condition, Call) and condition.function == "and":
        return [part for argument in condition.arguments for part in conjuncts(argument)]
    return [condition]


def reads_code_alone(value: Value) -> bool:
    return value.per_event and all(isinstance(leaf, Role) and leaf.name == "code" for leaf in leaves([value]))


def _of_code_alone(condition: Value, has_system: bool) -> list[Value]:
    """The condition, or what follows from it whatever the ICD version, if that reads only the code."""
    if reads_code_alone(condition):
        return [condition]
    if not (isinstance(condition, Matches) and reads_code_alone(condition.value)):
        return []
    if not has_system:
        return [condition.replace(system=None)]
    versions = [Constant(type=Type.NUMBER, value=version) for version in (9.0, 10.0, None)]
    cases = (condition.replace(system=system) for system in (*versions, None))  # a merge may hold versionless events
    return [Call(type=Type.FLAG, function="or", arguments=tuple(cases))]
