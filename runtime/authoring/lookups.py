"""The codes and texts that a study looks for, and the columns in which it looks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ...compiler.plan import (
    Call,
    CodeList,
    Codes,
    Column,
    Combined,
    Constant,
    Distinct,
    Each,
    Episodes,
    EventColumn,
    Events,
    Factor,
    Filter,
    Matches,
    Merge,
    Merged,
    Node,
    PatientColumn,
    Plan,
    Preceding,
    Reduce,
    Role,
    Shorthand,
    Stream,
    Summary,
    Table,
    Type,
    Value,
    in_hash_order,
)

_PICKING = ("first", "last", "min", "max")  # summaries whose result is one of the values that they read
_RESPELLING = ("prefix", "strip")


@dataclass(frozen=True)
class Origin:
    table: Table | Events
    column: Column
    respellings: tuple[Call, ...] = ()  # what is done to its text before it is compared, in order


@dataclass(frozen=True)
class Lookup:
    codes: CodeList
    origins: tuple[Origin, ...]
    shipped: str | None = None  # the function whose list it is, if the author did not write it


def roots_of(plan: Plan) -> list[Node]:
    cohort, report = plan.cohort, plan.report
    named = (*plan.results, *report.table_one, report.table_one_by)
    parts = [cohort.index, cohort.death, cohort.follow_up, *(labelled.rule for labelled in cohort.rules)]
    return [node for node in (*parts, *(entry.node for entry in named if entry)) if node]


def lookups_of(plan: Plan) -> list[Lookup]:
    return list(dict.fromkeys(_lookups(roots_of(plan))))


def _lookups(roots: Iterable[Node]) -> Iterator[Lookup]:
    seen: set[tuple[Node, Stream | None]] = set()
    waiting: list[tuple[Node, Stream | None]] = [(root, None) for root in reversed(list(roots))]
    while waiting:
        if (entry := waiting.pop()) in seen:
            continue
        seen.add(entry)
        node, stream = entry
        if isinstance(node, Shorthand) and node.function == "charlson":
            yield from _shipped(node)
            continue
        if (sought := _sought(node)) and (origins := _origins(sought[0], stream)):
            yield Lookup(sought[1], origins)
        waiting += _parts(node, stream)[::-1]


def _shipped(score: Shorthand) -> Iterator[Lookup]:
    """Nobody has every code of a published score, so its lists count as one."""
    written = list(_lookups(argument for argument in score.arguments.values() if isinstance(argument, Node)))
    yield from written
    if own := [lookup for lookup in _lookups([score.value]) if lookup not in written]:
        lists = Combined(operator="|", parts=in_hash_order(lookup.codes for lookup in own))
        yield Lookup(lists, tuple(dict.fromkeys(o for lookup in own for o in lookup.origins)), score.function)


def _parts(node: Node, stream: Stream | None) -> list[tuple[Node, Stream | None]]:
    """Each child, with the stream whose events it reads."""
    match node:
        case Merged():
            return list(zip(node.branches, _merge_beneath(stream).streams, strict=True))
        case Summary():
            stream = node.over.stream
        case Filter() | Reduce() | Distinct() | Preceding() | Each():
            stream = node.stream
    return [(child, stream if isinstance(child, Value) and child.per_event else None) for child in node.children]


def _merge_beneath(stream: Stream | None) -> Merge:
    while isinstance(stream, Filter | Distinct | Preceding | Episodes):
        stream = stream.stream
    assert isinstance(stream, Merge)
    return stream


def _sought(node: Node) -> tuple[Value, CodeList] | None:
    if isinstance(node, Matches):
        return node.value, node.codes
    if isinstance(node, Call) and node.function in ("eq", "ne", "in"):
        texts = {a.value for a in node.arguments if isinstance(a, Constant) and isinstance(a.value, str)}
        others = [argument for argument in node.arguments if not isinstance(argument, Constant)]
        if texts and len(others) == 1:
            return others[0], Codes(system="exact", patterns=tuple(sorted(texts)))
    return None


def _origins(value: Value, stream: Stream | None) -> tuple[Origin, ...]:
    """The columns that hold every text that a value can be; none if the study makes some of its own."""
    if value.type is not Type.TEXT:
        return ()
    match value:
        case PatientColumn():
            return (Origin(value.table, value.column),)
        case Role() | EventColumn() if stream:
            return tuple(Origin(t, c) for t, _ in tables_under(stream) if (c := column_of(value, t)))
        case Merged():
            found = [_origins(*part) for part in zip(value.branches, _merge_beneath(stream).streams, strict=True)]
            return sum(found, ()) if all(found) else ()
        case Factor() | Shorthand():
            return _origins(value.value, stream)
        case Reduce(value=Value() as read) if value.function in _PICKING:
            return _origins(read, value.stream)
        case Summary(value=Value() as read) if value.function in _PICKING:
            return _origins(read, value.over.stream)
        case Call() if value.function in _RESPELLING:
            return tuple(replace(o, respellings=(*o.respellings, value)) for o in _origins(value.arguments[0], stream))
    return ()


def tables_under(stream: Stream, conditions: tuple[Value, ...] = ()) -> Iterator[tuple[Events, tuple[Value, ...]]]:
    """Each table that a stream is made from, with the conditions that its events must meet on the way."""
    match stream:
        case Events():
            yield stream, conditions
        case Filter():
            yield from tables_under(stream.stream, conditions + stream.conditions)
        case Merge():
            for part in stream.streams:
                yield from tables_under(part, conditions)
        case Episodes():
            yield from tables_under(stream.stream)
        case Distinct() | Preceding():
            yield from tables_under(stream.stream, conditions)


def column_of(leaf: Node, table: Events) -> Column | None:
    if isinstance(leaf, Role):
        return getattr(table, leaf.name)
    return leaf.column if isinstance(leaf, EventColumn) else None


def title_of(plan: Plan, table: Table | Events) -> str:
    return plan.name_of(table) or table.source.name
