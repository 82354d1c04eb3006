"""Predictions with some inputs overridden, before they are encoded and with no refit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ...compiler.plan import NamedAnalysis, Plan, Value
from ..context import Context
from ..dataset import Dataset, Entries, Family, Floats, Integers, Mask, Texts
from ..design.matrix import spans
from ..design.members import differs
from ..extraction.output import stored
from ..extraction.scope import Scope
from ..extraction.vectors import Vector, take
from ..models.interface import Fit, Prediction
from ..notices import Notice
from ..results import HeldOut
from .inputs import Input, beneath, held_for, inputs_of
from .study import Study, models_of

KINDS = ("contrast", "effect_score", "importance")
Column = Vector | Family


@dataclass(frozen=True)
class Override:
    """`to` has a value for each explained row. Only flags and numbers can have a `where`."""

    input: Input
    to: Column
    where: Mask | None = None

    def among(self, places: Integers) -> "Override":
        return Override(self.input, rows_of(self.to, places), None if self.where is None else self.where[places])


def referenced(named: NamedAnalysis) -> tuple[Value, ...]:
    return tuple(value for value, _ in named.node.options.get("reference", ()))


def values_needed(plan: Plan) -> Iterator[Value]:
    for named in (named for named in plan.analyses if named.node.kind in KINDS):
        for model in (model for model in plan.models if model.name in models_of(named)):
            yield from held_for(plan, model, referenced(named))


def rows_of(column: Column, rows: Integers) -> Column:
    if not isinstance(column, Family):
        return take(column, rows)
    if not isinstance(held := column.values, Entries):
        return replace(column, values=held.take(rows, axis=1))
    starts, entries = spans(held.starts, rows.astype(np.int64))
    return replace(column, values=Entries(starts, held.members[entries], held.values[entries]))


def keys_of(plan: Plan, data: Dataset, rows: Integers) -> pl.DataFrame:
    """The `id` and `index` of these rows."""
    clock = plan.cohort.index
    index = stored(data.index[rows], clock.type) if clock and data.index is not None else None
    return pl.DataFrame({"id": data.ids.gather(data.patient[rows])}).with_columns(index=index)


def _subset(dataset: Dataset, rows: Integers) -> Dataset:
    values = {value: rows_of(column, rows) for value, column in dataset.values.items()}
    return Dataset(
        dataset.ids, dataset.patient[rows], None if dataset.index is None else dataset.index[rows], values, {}
    )


def _with_member(family: Family, member: str, column: Floats) -> Family:
    code, held = family.members.index(member), family.values
    if not isinstance(held, Entries):
        table = held.copy()
        table[code] = column
        return replace(family, values=table)
    kept, added = held.members != code, np.flatnonzero(differs(column, family.absent))
    rows, size = np.repeat(np.arange(len(column)), np.diff(held.starts))[kept], len(family.members)
    places = np.searchsorted(rows * size + held.members[kept], added * size + code)
    starts = np.searchsorted(np.insert(rows, places, added), np.arange(len(column) + 1))
    members, values = np.insert(held.members[kept], places, code), np.insert(held.values[kept], places, column[added])
    return replace(family, values=Entries(starts, members, values))


def _applied(override: Override, own: Callable[[], Vector]) -> Column:
    if override.where is None:
        return override.to
    to, before = override.to, own()
    assert isinstance(to, np.ndarray) and not isinstance(before, Texts)
    return np.where(override.where, to, before)


class _Overridden(Scope):
    """Computes again whatever an overridden value flows into."""

    def __init__(self, dataset: Dataset, overrides: Sequence[Override]) -> None:
        super().__init__(len(dataset))
        self._dataset, self._overrides = dataset, {override.input.value: override for override in overrides}

    def is_changed(self, value: Value) -> bool:
        return not beneath(value).isdisjoint(self._overrides)

    def compute(self, value: Value) -> Vector:
        override = self._overrides.get(value)
        vector = _applied(override, lambda: self._own(value)) if override else self._own(value)
        assert not isinstance(vector, Family)
        return vector

    def _own(self, value: Value) -> Vector:
        held = self._dataset.values.get(value)
        if held is None or not (beneath(value) - {value}).isdisjoint(self._overrides):
            return super().compute(value)
        assert not isinstance(held, Family)
        return held


def overridden(dataset: Dataset, overrides: Sequence[Override]) -> Dataset:
    scope = _Overridden(dataset, [override for override in overrides if not override.input.value.families])
    values = {v: scope.vector(v) if scope.is_changed(v) else column for v, column in dataset.values.items()}
    for override in (override for override in overrides if override.input.value.families):
        one, column = override.input, _applied(override, lambda o=override: o.input.column(dataset))
        if one.member is not None:
            family = values[one.value]
            assert isinstance(family, Family) and isinstance(column, np.ndarray)
            column = _with_member(family, one.member, column)
        values[one.value] = column
    return replace(dataset, values=values)


@dataclass(frozen=True)
class Explained:
    """The rows on which a model is explained, each predicted by the fit of its own fold."""

    held: HeldOut
    inputs: list[Input]
    rows: Integers  # of the whole data set
    dataset: Dataset  # of those rows alone

    @classmethod
    def of(cls, study: Study, named: NamedAnalysis, model: str) -> "Explained":
        held, plan, whole = study.held_out(named, model), study.context.plan, study.dataset
        rows, written = np.flatnonzero(study.narrowed(named, held.rows)), held.subject.written
        values = {value: whole.values[value] for value in held_for(plan, written, referenced(named))}
        return cls(
            held, inputs_of(plan, written, referenced(named)), rows, _subset(replace(whole, values=values), rows)
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def labels(self) -> dict[str, str | None]:
        return {"plan": self.held.plan, "part": self.held.part, "model": self.held.subject.written.name}

    def among(self, places: Integers) -> "Explained":
        return replace(self, rows=self.rows[places], dataset=_subset(self.dataset, places))

    def sample(self, context: Context, most: int) -> Integers:
        """Places among its rows, rising. A smaller sample is within a larger one."""
        return np.sort(context.random("explained rows").permutation(len(self))[:most])

    def keys(self, plan: Plan) -> pl.DataFrame:
        """Whose each row is."""
        return keys_of(plan, self.dataset, np.arange(len(self)))

    @cached_property
    def folds(self) -> list[tuple[Fit, Integers, Dataset]]:
        """Each with its places among the rows, and those rows."""
        parts = ((fold.fit, np.flatnonzero(self.held.rows_of(fold)[self.rows])) for fold in self.held.folds)
        return [
            (fit, places, self.dataset if len(places) == len(self) else _subset(self.dataset, places))
            for fit, places in parts
            if len(places)
        ]

    def predict(self, overrides: Sequence[Override] = ()) -> Prediction:
        usual = self.held.prediction.risks
        score, risks = np.empty(len(self)), None if usual is None else np.empty((len(usual), len(self)))
        for fit, places, dataset in self.folds:
            own = overrides if dataset is self.dataset else [override.among(places) for override in overrides]
            found = fit.on(overridden(dataset, own)).predict(np.ones(len(places), bool))
            score[places] = found.score
            if risks is not None:
                risks[:, places] = found.risks
        return Prediction(score, risks)

    def risk(self, overrides: Sequence[Override] = ()) -> Floats:
        """At the last horizon."""
        risks = self.predict(overrides).risks
        assert risks is not None
        return risks[-1]

    def unpredicted(self, named: NamedAnalysis, most: int) -> Iterator[Notice]:
        if most:
            text = (
                "In `{analysis}`, the model `{model}` cannot predict up to {rows} rows once a feature is changed. "
                "They are left out of that feature's figure."
            )
            yield Notice(text, {"analysis": named.name, "model": self.held.subject.written.name}, {"rows": most})
