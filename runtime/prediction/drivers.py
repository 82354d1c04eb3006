"""What moves each patient's score most, in words."""

import numpy as np
import polars as pl

from ...compiler.plan import DAY, NamedModel, Plan, Type, Value
from ..dataset import Dataset, Family, Integers, Texts
from ..design.members import Members
from ..extraction.output import stored
from ..models import Fit

COLUMNS = ("driver_1", "driver_2", "driver_3")
_CHUNK = 1000  # rows, since attributions are dense


def drivers(plan: Plan, model: NamedModel, fit: Fit, dataset: Dataset, rows: Integers) -> pl.DataFrame:
    """For rows in rising order. A model with no attributions refuses."""
    named = {feature.name: feature.node for feature in plan.features}
    named |= {variable.name: variable.node.value for term in model.terms for variable in term}
    values = {name: value for name, value in named.items() if value in dataset.values}
    labels = {other.node: other.label for other in (*plan.definitions, *plan.features) if other.label}
    sentences = []
    for start in range(0, len(rows), _CHUNK):
        chunk, asked = rows[start : start + _CHUNK], np.zeros(len(dataset), bool)
        asked[chunk] = True
        found = fit.attributions(asked, model)
        of_columns = [_subject(name, values) for name in found.names]
        places = {subject: place for place, subject in enumerate(dict.fromkeys(of_columns))}
        subjects, totals = list(places), np.zeros((len(places), len(chunk)))
        np.add.at(totals, np.array([places[subject] for subject in of_columns], int), found.contributions.T)
        for row, shares in zip(chunk.tolist(), totals.T, strict=True):
            words: list[str | None] = [None] * len(COLUMNS)
            for n, place in enumerate(np.argsort(-np.abs(shares), kind="stable")[: len(COLUMNS)]):
                if abs(shares[place]) > 0:
                    name, member = subjects[place]
                    if value := values.get(name):
                        title = labels.get(value) or plan.name_of(value) or name
                        name = f"{title}{'' if member is None else f' ({member})'}: "
                        name += _spelt(dataset, value, member, row)
                    words[n] = f"{name} ({'raises' if shares[place] > 0 else 'lowers'} the score)"
            sentences.append(words)
    return pl.DataFrame(sentences, dict.fromkeys(COLUMNS, pl.String), orient="row")


def _subject(column: str, values: dict[str, Value]) -> tuple[str, str | None]:
    """A name and a family's member. All the levels of a text are one subject."""
    stem, _, rest = column.partition("[")
    if column in values or stem not in values or not rest.endswith("]") or "]:" in rest:
        return column, None
    return stem, rest[:-1] if values[stem].families else None


def _spelt(dataset: Dataset, value: Value, member: str | None, row: int) -> str:
    """As the data have it, before any filling or scaling."""
    held = dataset.values[value]
    if isinstance(held, Texts):
        return held.levels[held.codes[row]] if held.codes[row] >= 0 else "missing"
    if isinstance(held, Family):
        batches = Members.of(held, None).entries([member or ""], np.array([row]))
        number = next((float(batch.values[0]) for batch in batches if len(batch.values)), held.absent)
    else:
        number = float(held[row])
    if np.isnan(number):
        return "missing"
    if value.type is Type.FLAG:
        return "yes" if number else "no"
    if value.type.is_calendar:
        return str(stored(np.array([number]), value.type)[0])
    return f"{number / DAY:.5g} days" if value.type is Type.DURATION else f"{number:.5g}"
