"""A model's inputs: the features that an explanation changes, and from which its variables are computed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Concepts, Constant, Factor, Matches, NamedModel, Plan, Type, Value, walk
from ...compiler.plan.saved import ARITHMETIC, predictors_of
from ..dataset import Dataset, Floats, Integers, Mask
from ..design import patients_by
from ..design.members import Members
from ..models import values_needed
from ..results import HeldOut

_PLAIN = (Type.FLAG, Type.NUMBER, Type.TEXT)


@dataclass(frozen=True)
class Input:
    name: str
    value: Value
    member: str | None = None  # of a family
    patients: int | None = None  # in training who have the member, whose name comes from the data

    def column(self, dataset: Dataset) -> Floats:
        """Of a flag or a number."""
        if self.member is None:
            return dataset.numbers(self.value)
        family = dataset.family(self.value)
        column = np.full(len(dataset), family.absent)
        for batch in Members(family, None).entries([self.member], np.arange(len(dataset))):
            column[batch.places] = batch.values
        return column


def operands(value: Value) -> list[Value]:
    """What a value can be computed from again. None, if that takes events, times or a vocabulary."""
    if value.families or not isinstance(value, ARITHMETIC):
        return []
    if isinstance(value, Matches) and any(isinstance(node, Concepts) for node in walk([value.codes])):
        return []
    return [operand for operand in value.operands if not isinstance(operand, Constant)]


def beneath(value: Value) -> set[Value]:
    """Itself, and all that it can be computed from."""
    return {value}.union(*map(beneath, operands(value)))


def inputs_of(plan: Plan, model: NamedModel, also: tuple[Value, ...] = ()) -> list[Input]:
    """In the formula's order: the nearest named values beneath its variables, and those of `also` that are beneath."""
    names = {n.node: n.name for n in (*plan.definitions, *plan.features) if isinstance(n.node, Value)}
    written = {variable.node.value: variable.name for term in model.terms for variable in term}
    names |= {value: name for value, name in written.items() if value in names and name.isidentifier()}

    def named(value: Value) -> list[Value]:
        if value in names:
            return [value] if value.type in _PLAIN else []
        parts = [named(operand) for operand in operands(value)]
        return [found for part in parts for found in part] if all(parts) else []

    predictors = list(dict.fromkeys([*written, *predictors_of(model.node)]))
    found = [value for predictor in predictors for value in named(predictor) or [predictor]]
    found += [value for value in also if any(value in beneath(predictor) for predictor in predictors)]
    return [
        Input(names.get(value) or written.get(value) or plan.name_of(value) or f"input {number}", value)
        for number, value in enumerate(dict.fromkeys(found), 1)
    ]


def held_for(plan: Plan, model: NamedModel, also: tuple[Value, ...] = ()) -> set[Value]:
    """What a data set must hold for the model to predict with any of its inputs changed."""
    inputs = {one.value for one in inputs_of(plan, model, also)}
    computed = (value for predictor in predictors_of(model.node) for value in beneath(predictor))
    parts = (part for value in computed if inputs & (beneath(value) - {value}) for part in operands(value))
    return {*values_needed(model.node), *inputs, *parts}


def check_computable(model: NamedModel, changed: list[Input]) -> None:
    """A family is held as it was extracted, so a change cannot flow into one."""
    for family in (value for value in predictors_of(model.node) if value.families):
        parts = set(walk(family.operands, lambda node: isinstance(node, ARITHMETIC)))
        for one in (one for one in changed if one.value in parts):
            raise refusal(
                f"a family in the model `{model.name}` is computed from `{one.name}`, so that cannot be changed alone",
                f"write their product as an interaction: family:{one.name}",
                "or keep only one of the two in the model",
            )


def factor_over(model: NamedModel, value: Value) -> Value | None:
    """The text by whose levels the model takes a value, if it does."""
    factors = (v for v in predictors_of(model.node) if isinstance(v, Factor) and v.value == value)
    return next(factors, value if value.type is Type.TEXT else None)


def training_rows(held: HeldOut) -> Mask:
    return np.logical_or.reduce([fold.split.train for fold in held.folds]) & held.subject.usable


def with_members(held: HeldOut, inputs: list[Input]) -> Iterator[Input]:
    """In place of each family, the members that enough training patients have for the model to use them."""
    dataset, rows = held.subject.dataset, np.flatnonzero(training_rows(held))
    for one in inputs:
        if not one.value.families:
            yield one
            continue
        family = dataset.family(one.value)
        patients = np.zeros(len(family.members), np.int64)
        for batch in Members(family, None).had(family.members, rows):
            patients[batch.span] += patients_by(dataset.patient[rows[batch.places]], batch.members, batch.size)
        asked = held.subject.written.node.options.get("min_patients"), *(f.min_patients for f in one.value.families)
        for place in np.flatnonzero(patients >= max(least or 1 for least in asked)):
            yield Input(f"{one.name}[{family.members[place]}]", one.value, family.members[place], int(patients[place]))


def fewest_patients(patient: Integers, flags: list[Mask]) -> int:
    """In any combination of the flags that occurs."""
    cells = np.sum([flag * 2**place for place, flag in enumerate(flags)], axis=0)
    counts = patients_by(patient, cells, 2 ** len(flags))
    return int(counts[counts > 0].min())
