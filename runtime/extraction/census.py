"""The members of families, found before any row's values are, so that every shard has the same."""

from collections.abc import Iterable

import numpy as np

from ...compiler.plan import Events, Filter, Reduce, Value, walk
from .codes import Descendants
from .groups import Grouped
from .members import Key, Lineage, Members, membership
from .needs import leaves, on_code, reads_code_alone
from .queries import Query, changes, is_revised
from .rows import Rows
from .scan import Scanned
from .scope import DistinctCodes
from .vectors import covered


def without_rows(family: Reduce, query: Query) -> Reduce | None:
    """A summary of the events that make members whatever the rows, if their texts can be told without any."""
    source = family.stream.stream if isinstance(family.stream, Filter) else family.stream
    if source.uses_index or not all(leaf.per_event for leaf in leaves(family.by)):
        return None
    stream = Filter(stream=source, conditions=tuple(c for c in query.events.conditions if not _varies(c, query)))
    return Reduce(type=family.type, function="count", stream=stream, by=family.by)


def depends_on_rows(family: Reduce, query: Query) -> bool:
    """Whether a row may see an event's texts otherwise than the data have them in the end."""
    return not isinstance(query.filter.stream, Events) or any(_varies(column, query) for column in family.by)


def _varies(value: Value, query: Query) -> bool:
    """Whether rows may differ about this value of an event that they all see."""
    read, source = leaves([value]), query.filter.stream
    is_late = is_revised(source, read) if isinstance(source, Events) else changes(source, read)
    return not all(leaf.per_event for leaf in read) or (is_late and query.filter.seen_at is not None)


def is_of_codes(family: Reduce, query: Query) -> bool:
    plain = isinstance(query.filter.stream, Events) and all(map(reads_code_alone, query.events.conditions))
    return plain and all(map(reads_code_alone, family.by)) and not depends_on_rows(family, query)


def keys_of_codes(
    family: Reduce, query: Query, scanned: Scanned, lineage: Lineage, descendants: Descendants
) -> list[Key]:
    """From the distinct codes, with no pass over the shards."""
    column = query.tables[0].code
    assert column
    levels = scanned.texts[column].levels
    codes = DistinctCodes(levels, descendants)
    present = np.array([code in scanned.kept_codes for code in (None, *levels)])
    return membership(family.by, codes, np.flatnonzero(present & codes.all_true(on_code(query.events))), lineage).keys


def keys_seen(family: Reduce, rows: Rows, lineage: Lineage) -> set[Key]:
    """Those of the events that some row sees."""
    keys: set[Key] = set()
    for part in rows.windows_of(family):
        inside = np.flatnonzero(covered(part.found[0], part.found[1], part.events.size))
        belongs = membership(family.by, part.events, inside, lineage)
        if part.events.valid is None:
            keys.update(belongs.keys)
        else:
            seen = Grouped(part.events, belongs.events, belongs.member, len(belongs.keys)).runs(part)[0]
            keys.update(belongs.keys[member] for member in np.unique(seen).tolist())
    return keys


def members_of(values: Iterable[Value], keys: dict[Reduce, set[Key]]) -> dict[Value, Members]:
    """Of every family in the values. Those with the same members share one record."""
    shared: dict[frozenset[Key], Members] = {}
    members: dict[Value, Members] = {}
    for node in walk(values):
        if isinstance(node, Value) and node.families:
            union = frozenset[Key]().union(*(keys[family] for family in node.families))
            members[node] = shared[union] = shared.get(union) or Members.of(union)
    return members
