"""One patient in the engine, with every row that they have, whether or not the rules keep it."""

from collections.abc import Iterable

import numpy as np

from ...compiler.plan import DAY, LabelledRule, Node, Outcome, Type, Value, in_hash_order
from ..context import Context
from ..dataset import Flags, Texts, Times
from ..extraction.families import Families
from ..extraction.indexes import indexed
from ..extraction.outcomes import observe
from ..extraction.pipeline import read_patient
from ..extraction.shard import Request
from ..extraction.vectors import Vector
from ..sources import Root

Cell = float | str | None
NO_INDEX = 'excluded by "Has an index"'


class Patient:
    def __init__(self, context: Context, root: Root, id_: str, nodes: Iterable[Node]) -> None:
        """`nodes` are the values and outcomes that may be asked for."""
        self.cohort, nodes = context.plan.cohort, in_hash_order(nodes)
        values = tuple(node for node in nodes if isinstance(node, Value))
        outcomes = tuple(node for node in nodes if isinstance(node, Outcome))
        self.unindexed, self._census = read_patient(context, root, Request(self.cohort, values, outcomes), id_)
        self.rows = indexed(self.cohort.index, self.unindexed) if self.cohort.index else self.unindexed
        self.indexes: list[float] = [] if self.rows.index is None else self.rows.index.tolist()

    def value(self, value: Value, row: int | None) -> Cell:
        """With no row, it must be a value that needs no index."""
        return cell((self.unindexed if row is None else self.rows).vector(value), row or 0)

    def members(self, family: Value, row: int | None) -> dict[str, Cell]:
        """Those that the row has."""
        runs = Families(self.unindexed if row is None else self.rows, self._census).runs(family)
        entries, place = runs.entries(), row or 0
        own = range(entries.starts[place], entries.starts[place + 1])
        return {runs.names[entries.members[n]]: cell(entries.values.astype(np.float64), n) for n in own}

    def outcome(self, outcome: Outcome) -> Flags | Times:
        """As the data set has it."""
        observed = observe(outcome, self.rows, self.cohort.index.type if self.cohort.index else None)
        return observed.cut(observed.until) if isinstance(observed, Times) else observed

    def excluded_by(self, row: int) -> LabelledRule | None:
        rules = self.cohort.rules
        return next((r for r in rules if (self.value(r.rule.condition, row) == 1) != r.rule.include), None)

    def standing(self, row: int) -> str:
        if (labelled := self.excluded_by(row)) is None:
            return "included"
        is_missing = self.value(labelled.rule.condition, row) is None
        return f'excluded by "{labelled.label}"{", which is missing" if is_missing else ""}'


def cell(vector: Vector, place: int) -> Cell:
    if isinstance(vector, Texts):
        return vector.levels[code] if (code := int(vector.codes[place])) >= 0 else None
    return None if np.isnan(vector[place]) else float(vector[place])


def written(value: Cell, kind: Type) -> str:
    """As a study would write it, and to the digits at which numbers compare."""
    if value is None or isinstance(value, str):
        return "missing" if value is None else f'"{value}"'
    if kind is Type.FLAG:
        return "true" if value else "false"
    if kind.is_calendar and np.isfinite(value):
        return str(np.datetime64(round(value), "s").astype("datetime64[D]" if kind is Type.DATE else "datetime64[s]"))
    return f"{value / DAY + 0.0:.12g}d" if kind is Type.DURATION else f"{value + 0.0:.12g}"
