"""Columns that arrive late in one table, and are lent to another by a join."""

from .meanings import Streamed
from .plan import EventColumn, Events


def lent_late(streams: list[Streamed]) -> set[EventColumn]:
    """Those that a table reads at its own `time`, though their parent has them only at its `end`."""
    tables = [(stream.node, _columns(stream)) for stream in streams if isinstance(stream.node, Events)]
    found: set[EventColumn] = set()
    for parent, lent in tables:
        if parent.end is None:
            continue
        late = {parent.end.header, *(value.column.header for value in lent if value.column.known != "time")}
        for child, borrowed in tables:
            joins = any(join.name == parent.source.name for join in child.source.joins)
            if joins and not child.known and child.time.header != parent.end.header:
                waits = child.end is not None and child.end.header == parent.end.header
                found |= {v for v in borrowed if v.column.header in late and not (waits and v.column.known == "end")}
    return found


def _columns(stream: Streamed) -> list[EventColumn]:
    return [value for value in stream.columns.values() if isinstance(value, EventColumn)]
