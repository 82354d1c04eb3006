"""Each patient's score at earlier times, of which only the highest so far is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ...compiler.functions.traits import traits_of
from ...compiler.plan import Model, Step, Value
from ..dataset import Dataset, Entries, Family, Floats, Integers, Mask, Texts
from ..design.members import without_events
from ..extraction.runs import Runs
from ..extraction.vectors import Vector, take
from ..models import Fit

_UNIT = 2.0**-40  # members' gains are summed as whole numbers of this, so that no patient's rounding reaches the next
_MOST_GAIN = 2.0**22  # what 64 bits hold of those


def additive_families(model: Model, dataset: Dataset) -> tuple[Value, ...]:
    """Those of which each member adds to the score by itself, whatever else a row holds."""
    options = model.options
    if not traits_of(model).additive or options.get("by") or options.get("reduce"):
        return ()
    if isinstance(options.get("missing"), Step):
        return ()
    crossed = {variable.value for term in model.terms if len(term.variables) > 1 for variable in term.variables}
    alone = dict.fromkeys(t.variables[0].value for t in model.terms if t.variables[0].value not in crossed)
    return tuple(v for v in alone if v.families and not without_events(v) and np.isfinite(dataset.family(v).absent))


@dataclass(frozen=True)
class Rises:
    """The moments at which a patient's score was higher than ever before, in order."""

    row: Integers  # the patient's, in the study's data set
    time: Floats
    score: Floats

    @classmethod
    def of(cls, row: Integers, time: Floats, score: Floats) -> "Rises":
        """From every moment. One with no score is passed over."""
        frame = pl.DataFrame({"row": row, "time": time, "score": score}).filter(pl.col("score").is_not_nan())
        best = pl.col("score").cum_max().over("row")
        kept = frame.filter(((pl.col("row") != pl.col("row").shift()) | (best > best.shift())).fill_null(True))
        return cls(*(column.to_numpy() for column in kept))

    @classmethod
    def joined(cls, parts: Sequence["Rises"]) -> "Rises":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("row", "time", "score")))

    def kept(self, whole: Mask) -> "Rises":
        """All the rises of some patients, and only the last of the others."""
        chosen = whole[self.row] | (np.diff(self.row, append=-1) != 0)
        return Rises(self.row[chosen], self.time[chosen], self.score[chosen])

    def highest(self, rows: int) -> Floats:
        highest = np.full(rows, np.nan)
        np.fmax.at(highest, self.row, self.score)
        return highest

    def first(self, crossed: Mask, rows: int) -> Floats:
        """Per patient, the time of the first of these rises."""
        first = np.full(rows, np.nan)
        np.fmin.at(first, self.row[crossed], self.time[crossed])
        return first


class Moments:
    """Some patients' values at earlier times. To a model, each moment is a patient with that index."""

    def __init__(self, ids: pl.Series, times: Floats, values: Mapping[Value, Vector | Runs]) -> None:
        self._blank = Dataset(ids, np.arange(len(ids), dtype=np.int32), times, {}, {})
        self._runs = {value: own for value, own in values.items() if isinstance(own, Runs)}
        self._vectors = {value: own for value, own in values.items() if not isinstance(own, Runs)}
        self._spelt: dict[Value, Family] = {}

    def scores(self, fit: Fit, needed: Sequence[Value], additive: Sequence[Value], rows: Mask) -> Floats:
        """Additive families are scored run by run, so their cost follows their events, not rows times members."""
        dataset = self._dataset(needed, additive)
        score = fit.on(dataset).predict(rows).score
        if not additive or np.isnan(score).all():
            return score
        reference = int(np.argmin(np.isnan(score)))
        steps, reach = np.zeros(len(score) + 1, np.int64), 0.0
        for value in additive:
            changes = self._changes[value]
            gains = _gains(fit, dataset, reference, value, changes.distinct)
            reach += np.abs(gains).sum()
            if not reach < _MOST_GAIN:  # or a member's value is missing, and the model leaves such rows out
                return self.scores(fit, needed, (), rows)
            whole = np.rint(gains / _UNIT).astype(np.int64)[changes.which]
            np.add.at(steps, changes.runs.starts, whole)
            np.subtract.at(steps, changes.runs.stops, whole)
        return score + np.cumsum(steps[:-1]) * _UNIT

    def _dataset(self, needed: Sequence[Value], emptied: Sequence[Value]) -> Dataset:
        values: dict[Value, Floats | Texts | Family] = {}
        for value in needed:
            if value in emptied:
                values[value] = _without_entries(self._runs[value].names, self._runs[value].absent, len(self._blank))
            elif value in self._runs:
                values[value] = self._spelt[value] = self._spelt.get(value) or self._runs[value].family()
            else:
                values[value] = self._vectors[value]
        return replace(self._blank, values=values)

    @cached_property
    def _changes(self) -> dict[Value, "_Changes"]:
        return {value: _Changes.of(runs) for value, runs in self._runs.items() if np.isfinite(runs.absent)}


@dataclass(frozen=True)
class _Changes:
    runs: Runs
    distinct: Family  # a row with no member, and then a row for each different member and value of the runs
    which: Integers  # per run, its place among those

    @classmethod
    def of(cls, runs: Runs) -> "_Changes":
        values, places = np.unique(runs.values, return_inverse=True)
        pairs, which = np.unique(runs.member.astype(np.int64) * len(values) + places, return_inverse=True)
        members, places = np.divmod(pairs, max(len(values), 1))
        entries = Entries(np.append(0, np.arange(len(pairs) + 1)), members.astype(np.int32), values[places])
        return cls(runs, Family(runs.names, runs.absent, entries), which)


def _without_entries(names: tuple[str, ...], absent: float, rows: int) -> Family:
    return Family(names, absent, Entries(np.zeros(rows + 1, np.int64), np.empty(0, np.int32), np.empty(0)))


def _gains(fit: Fit, dataset: Dataset, reference: int, family: Value, distinct: Family) -> Floats:
    """What each member and value adds to the score, found by giving it to copies of one row."""
    assert isinstance(distinct.values, Entries) and dataset.index is not None
    copies = np.full(len(distinct.values.starts) - 1, reference)
    values: dict[Value, Floats | Texts | Family] = {
        value: _copied(own, reference, len(copies)) if isinstance(own, Family) else take(own, copies)
        for value, own in dataset.values.items()
    }
    patient = np.arange(len(copies), dtype=np.int32)
    probe = Dataset(dataset.ids.gather(copies), patient, dataset.index[copies], values | {family: distinct}, {})
    score = fit.on(probe).predict(np.ones(len(copies), bool)).score
    return score[1:] - score[0]


def _copied(family: Family, row: int, count: int) -> Family:
    held = family.values
    if not isinstance(held, Entries):
        return replace(family, values=np.repeat(held[:, [row]], count, axis=1))
    own = slice(held.starts[row], held.starts[row + 1])
    starts = np.arange(count + 1) * (own.stop - own.start)
    return replace(family, values=Entries(starts, np.tile(held.members[own], count), np.tile(held.values[own], count)))
