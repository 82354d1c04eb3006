"""A family's value for each member and row, from the same summaries and functions as any other value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...compiler import refusal
from ...compiler.functions import REDUCERS
from ...compiler.plan import Call, Constant, Reduce, Shorthand, Type, Value
from ..dataset import Floats, Integers
from .groups import Grouped
from .listing import Listing
from .members import Lineage, Members, membership
from .rows import Rows
from .runs import MOST_COLUMNS, Runs, differs
from .scope import Scope
from .summaries import summarise
from .vectors import Vector, covered, ordinal, take

_MOST_FILLED = 20_000_000  # values that a shard may hold for members with no event


@dataclass(frozen=True)
class Census:
    """What is the same in every shard."""

    members: dict[Value, Members]  # of each family, and of each that it is made of
    lineage: Lineage


class Families:
    """Those of some rows. Computes each once."""

    def __init__(self, rows: Rows, census: Census) -> None:
        self.rows, self.census = rows, census
        self._computed: dict[Value, Runs] = {}
        self._grouped: dict[tuple[Listing, tuple[Value, ...], Members], Grouped] = {}

    def runs(self, value: Value) -> Runs:
        if value not in self._computed:
            self._computed[value] = self._compute(value)
        return self._computed[value]

    def _compute(self, value: Value) -> Runs:
        match value:
            case Reduce():
                return self._reduced(value)
            case Shorthand():
                return self.runs(value.value)
            case Call(function="subtract", arguments=(origin, times)) if not origin.families:
                if np.isnan((runs := self.runs(times)).absent) and runs.origin is None:
                    return replace(runs, origin=self.rows.numbers(origin))
            case Call(function="divide", arguments=(lengths, Constant(value=float(unit)))):
                if (runs := self.runs(lengths)).origin is not None and runs.unit == 1 and unit:
                    return replace(runs, unit=unit)
        return self._calculated(value)

    def _reduced(self, reduce: Reduce) -> Runs:
        members, parts, done = self.census.members[reduce], [], 0
        for part in self.rows.windows_of(reduce):
            key = part.events, reduce.by, members
            grouped = self._grouped.get(key) or _grouped(part.events, reduce, self.census)
            if len(part.owners) == self.rows.size:
                self._grouped[key] = grouped
            member, (starts, stops), windows = grouped.runs(part)
            values, disputed = summarise(reduce, windows)
            if done:
                starts, stops = starts + done, stops + done
            if disputed is not None:
                self.rows.dispute(reduce, covered(starts[disputed], stops[disputed], self.rows.size))
            parts.append((member, starts, stops, ordinal(values)))
            done += len(part.owners)
        absent = 0.0 if REDUCERS[reduce.function].zero_if_empty else np.nan
        member, starts, stops, values = _by_member(parts)
        return Runs(members.names, absent, self.rows.size, member, starts, stops, values)

    def _calculated(self, value: Value) -> Runs:
        """A function of families and of values of the row, computed only where it may not be `absent`."""
        members, size = self.census.members[value], self.rows.size
        families = {part: self._among(members, part) for part in value.operands if part.families}
        of_row = {p: self.rows.vector(p) for p in value.operands if not (p.families or isinstance(p, Constant))}
        of_none = {part: runs.absent for part, runs in families.items()}
        absent = _absent(value, of_none, list(of_row))
        parts = list(families.values())
        if of_row:
            unusual = _applied(value, size, of_row | {part: np.full(size, blank) for part, blank in of_none.items()})
            if len(rows := np.flatnonzero(differs(unusual, absent))):
                parts.append(_everywhere(members, rows, size))
        runs = replace(_overlaid(parts), absent=absent)
        runs = runs.cells() if of_row else runs
        operands = {part: take(vector, runs.starts) for part, vector in of_row.items()}
        operands |= {part: runs.values if len(parts) == 1 else own.at(runs) for part, own in families.items()}
        return replace(runs, values=_applied(value, len(runs.member), operands))

    def _among(self, members: Members, value: Value) -> Runs:
        """Its runs with their values spelt out, among members that include its own."""
        runs, own = self.runs(value), self.census.members[value]
        runs = runs if runs.origin is None else runs.cells()
        if len(own.names) == len(members.names):
            return runs
        return replace(runs, names=members.names, member=members.find(own.places)[runs.member])


def _grouped(events: Listing, family: Reduce, census: Census) -> Grouped:
    members = census.members[family]
    belongs = membership(family.by, events, np.arange(events.size), census.lineage)
    member, places = members.find(belongs.keys)[belongs.member], belongs.events
    if member.min(initial=0) < 0:  # no row sees such events
        member, places = member[member >= 0], places[member >= 0]
    return Grouped(events, places, member, len(members.names))


def _by_member(parts: Sequence[tuple[np.ndarray, ...]]) -> Sequence[np.ndarray]:
    if len(parts) == 1:
        return parts[0]
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]


def _applied(value: Value, size: int, operands: Mapping[Value, Vector]) -> Floats:
    scope = Scope(size)
    scope.computed.update(operands)
    return scope.numbers(value)


def _absent(value: Value, of_none: dict[Value, float], of_row: Sequence[Value]) -> float:
    """The value of a member with no event, tried with two made-up rows. Real rows that differ are spelt out."""
    operands: dict[Value, Vector] = {part: np.full(2, blank) for part, blank in of_none.items()}
    operands |= {part: np.array([1.0, 0.0 if part.type is Type.FLAG else 2.0]) for part in of_row}
    one, other = _applied(value, 2, operands).tolist()
    return one if one == other else np.nan


def _everywhere(members: Members, rows: Integers, size: int) -> Runs:
    count = len(members.names)
    if count > MOST_COLUMNS and count * len(rows) > _MOST_FILLED:
        raise refusal(
            f"arithmetic on a family of {count:,} members gives each of them a value in rows where it has no event",
            "keep such members at one value: multiply or divide, and do not add, a value of the row",
            "if that value can be missing or zero, replace it first, with coalesce() or pmax()",
        )
    member, starts = np.repeat(np.arange(count, dtype=np.int32), len(rows)), np.tile(rows, count)
    return Runs(members.names, np.nan, size, member, starts, starts + 1, np.zeros(len(starts)))


def _overlaid(parts: Sequence[Runs]) -> Runs:
    """Runs over all that any part covers, within each of which no part changes. Of several, their values are blank."""
    if len(parts) == 1:
        return parts[0]
    starts, stops = (np.concatenate(edges) for edges in zip(*(part.edges for part in parts), strict=True))
    edges = np.concatenate([starts, stops])
    order = np.argsort(edges, kind="stable")  # merges what is already sorted
    edges, depth = edges[order], np.cumsum(np.where(order < len(starts), 1, -1))
    kept = np.flatnonzero((depth[:-1] > 0) & (edges[:-1] < edges[1:]))
    member, starts = np.divmod(edges[kept], max(parts[0].rows, 1))
    stops = starts + (edges[kept + 1] - edges[kept])
    return replace(parts[0], member=member.astype(np.int32), starts=starts, stops=stops, values=np.zeros(len(kept)))
