"""The rows that a model has no rule for. One of them would stop a study, but must not cost everyone else a score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...compiler.plan import Factor, Model, Value, in_hash_order
from ..dataset import Dataset, Entries, Family, Floats, Integers, Mask, Texts
from ..extraction.vectors import spans, take
from .drift import Profile


@dataclass(frozen=True)
class Fault:
    value: Value
    text: str  # follows the value's name
    rows: Mask
    stops: bool = True  # the model must not be shown these rows


def faults_of(model: Model, profiles: dict[Value, Profile], dataset: Dataset) -> Iterator[Fault]:
    options = model.options
    if original := options.get("model"):
        yield from faults_of(original, profiles, dataset)
    if options.get("saved"):  # its rules are those of the model that was saved
        return
    rule, by = options.get("missing"), options.get("by")
    for value in in_hash_order(filter(None, [*(v.value for term in model.terms for v in term.variables), by])):
        held = dataset.values[value]
        if isinstance(held, Family):
            continue
        if rule in ("stop", "complete") or value == by:
            missing = held.codes < 0 if isinstance(held, Texts) else np.isnan(held)
            yield Fault(value, "is missing", missing, stops=rule != "complete")
        if not isinstance(held, Texts):
            yield Fault(value, "is infinite", np.isinf(held))
            continue
        if isinstance(value, Factor) and value.levels:
            yield Fault(value, "is not among its `levels`", _outside(held, value.levels))
        if options.get("unseen") == "stop" and not (isinstance(value, Factor) and value.min_count):
            yield Fault(value, "has a level that training never saw", _outside(held, profiles[value].names))


def _outside(texts: Texts, levels: tuple[str, ...]) -> Mask:
    known = set(levels)
    return np.array([*(level not in known for level in texts.levels), False])[texts.codes]


def only(dataset: Dataset, rows: Integers) -> Dataset:
    """Some rows of a data set that has no outcomes."""
    if len(rows) == len(dataset):
        return dataset
    patients, patient = np.unique(dataset.patient[rows], return_inverse=True)
    values = {value: _taken(held, rows) for value, held in dataset.values.items()}
    index = None if dataset.index is None else dataset.index[rows]
    return Dataset(dataset.ids.gather(patients), patient.astype(np.int32), index, values, {})


def _taken(held: Floats | Texts | Family, rows: Integers) -> Floats | Texts | Family:
    if not isinstance(held, Family):
        return take(held, rows)
    if not isinstance(entries := held.values, Entries):
        return replace(held, values=entries.take(rows, axis=1))
    first, stop = entries.starts[rows], entries.starts[rows + 1]
    _, places = spans(first, stop)
    starts = np.append(0, np.cumsum(stop - first))
    return replace(held, values=Entries(starts, entries.members[places], entries.values[places]))
