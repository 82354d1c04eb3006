"""What the training rows teach about one variable: its fill, knots, scale or levels."""

from dataclasses import dataclass

import numpy as np

from ...compiler import StudyError, refusal
from ...compiler.plan import Factor, Record, Type, Variable
from ..dataset import Floats
from .columns import Codes, Levels, Numbers, Predictors, look_up
from .matrix import Positions
from .splines import knot_shares, quantiles, spline_basis

OTHER = "Other"


@dataclass(frozen=True)
class Sample:
    """Training rows, each with at least one copy."""

    predictors: Predictors
    rows: Positions
    copies: Floats

    @property
    def missing(self) -> str:
        return self.predictors.written.node.options["missing"]

    @property
    def fills(self) -> bool:
        return self.missing in ("impute", "indicator")


class NumberEncoding(Record):
    fill: float | None = None
    knots: tuple[float, ...] = ()
    scale: tuple[float, float] | None = None  # the mean and the standard deviation

    @property
    def width(self) -> int:
        return max(1, len(self.knots) - 1)

    def encode(self, column: Numbers, rows: Positions) -> Floats:
        """Columns by rows."""
        if self.knots:
            distinct, codes = column.ranked
            if len(distinct) < len(rows):
                return look_up(self._basis(distinct), codes, rows)
        return self._basis(column.values.take(rows))

    def filled(self, x: Floats) -> Floats:
        return x if self.fill is None else np.where(np.isnan(x), self.fill, x)

    def _basis(self, x: Floats) -> Floats:
        x = self.filled(x)
        if self.knots:
            return spline_basis(x, np.array(self.knots))
        return (x if self.scale is None else (x - self.scale[0]) / self.scale[1])[None]


class LevelEncoding(Record):
    levels: tuple[str, ...]  # the reference first
    shares: tuple[float, ...]  # of the training rows
    patients: tuple[int, ...]
    pooled: tuple[str, ...] = ()  # the levels that training put into "Other"
    other: int | None = None  # where a level goes that is too rare to have its own, or that training never saw
    fill: int | None = None  # where a missing value goes
    missing_level: bool = False  # the last level is the missing values' own

    def encode(self, column: Levels, rows: Positions) -> Codes:
        """Positions in `levels`; the one after the last for a level that it has no place for."""
        unseen = len(self.levels)
        places = {level: place for place, level in enumerate(self.levels[: unseen - self.missing_level])}
        table = [places.get(name, unseen if self.other is None else self.other) for name in column.names]
        return look_up(np.array([[*table, unseen if self.fill is None else self.fill]], np.int32), column.codes, rows)[
            0
        ]


Encoding = NumberEncoding | LevelEncoding


def learn_encoding(variable: Variable, sample: Sample) -> Encoding:
    is_text = isinstance(sample.predictors[variable.value], Levels)
    return _learn_levels(variable, sample) if is_text else _learn_number(variable, sample)


def _learn_number(variable: Variable, sample: Sample) -> NumberEncoding:
    column = sample.predictors.numbers(variable.value)
    plain = NumberEncoding(fill=_typical(variable, sample) if sample.fills else None)
    if variable.basis == "rcs":
        return plain.replace(knots=_knots(variable, sample, plain.fill))
    if variable.basis == "scale":
        x = plain.filled(column.values[sample.rows])
        x, copies = x[~np.isnan(x)], sample.copies[~np.isnan(x)]
        if not (total := copies.sum()):
            raise _always_missing(variable, sample)
        mean = copies @ x / total
        # A constant has no scale; the fit will name it as aliased.
        deviation = np.sqrt(copies @ (x - mean) ** 2 / (total - 1)) if np.ptp(x) else 1.0
        return plain.replace(scale=(float(mean), float(deviation)))
    return plain


def _tally(column: Numbers, sample: Sample) -> tuple[Floats, Floats, float]:
    """The distinct values, the copies of each, and the copies that are missing."""
    distinct, codes = column.ranked
    copies = np.bincount(codes.take(sample.rows), sample.copies, len(distinct)).astype(float)
    return distinct[:-1], copies[:-1], copies[-1]


def _typical(variable: Variable, sample: Sample) -> float:
    """The median; of a flag, the more frequent value."""
    distinct, copies, _ = _tally(sample.predictors.numbers(variable.value), sample)
    if not copies.any():
        raise _always_missing(variable, sample)
    if variable.value.type is Type.FLAG:
        return float(distinct[copies.argmax()])
    return float(quantiles(distinct, copies, np.array([0.5]))[0])


def _knots(variable: Variable, sample: Sample, fill: float | None) -> tuple[float, ...]:
    if isinstance(variable.knots, tuple):
        return tuple(sorted(variable.knots))
    assert variable.knots is not None
    distinct, copies, missing = _tally(sample.predictors.numbers(variable.value), sample)
    if fill is not None:
        place = np.searchsorted(distinct, fill)
        distinct, copies = np.insert(distinct, place, fill), np.insert(copies, place, missing)
    knots = np.unique(quantiles(distinct, copies, knot_shares(variable.knots)))
    if len(knots) < 3:
        name = sample.predictors.name_of(variable.value)
        raise refusal(
            f"`{name}` has so many equal values that a spline cannot have three different knots at its quantiles",
            f"say where the knots are: rcs({name}, knots = [...])",
            f"or use `{name}` without a spline",
        )
    return tuple(knots.tolist())


def _learn_levels(variable: Variable, sample: Sample) -> LevelEncoding:
    column = sample.predictors.levels(variable.value)
    codes = column.codes.take(sample.rows).astype(np.int64)
    copies = np.bincount(codes, sample.copies, len(column.names) + 1)
    seen = np.flatnonzero(copies[:-1])
    if not len(seen) and sample.missing != "keep":
        raise _always_missing(variable, sample)
    patients = copies
    if not sample.predictors.one_row_each:
        patients = sample.predictors.patients_in(sample.rows, codes, len(copies), sample.copies)
    factor = variable.value if isinstance(variable.value, Factor) else None
    least = (factor and factor.min_count) or 0
    pooled = [column.names[code] for code in seen if patients[code] < least]
    levels = [column.names[code] for code in seen if patients[code] >= least]
    if pooled and OTHER not in levels:
        levels.insert(0 if factor and factor.reference in pooled else len(levels), OTHER)
    other = levels.index(OTHER) if least and OTHER in levels else None
    draft = LevelEncoding(levels=tuple(levels), shares=(), patients=(), pooled=tuple(pooled), other=other)
    # Each of the column's levels once, so that they can be counted without another pass over the rows.
    each = Levels(column.names, np.arange(len(copies), dtype=np.int32)), np.arange(len(copies))
    if sample.missing in ("indicator", "keep") and copies[-1]:
        draft = draft.replace(levels=(*levels, _unused("Missing", levels)), fill=len(levels), missing_level=True)
    elif sample.fills:
        draft = draft.replace(fill=int(np.bincount(draft.encode(*each), copies)[: len(levels)].argmax()))
    places, size = draft.encode(*each), len(draft.levels)
    shares = np.bincount(places, copies)[:size] / copies.sum()
    patients = sample.predictors.patients_in(sample.rows, places.astype(np.int64).take(codes), size)
    return draft.replace(shares=tuple(shares.tolist()), patients=tuple(patients.tolist()))


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"({name})", taken) if name in taken else name


def _always_missing(variable: Variable, sample: Sample) -> StudyError:
    name, model = sample.predictors.name_of(variable.value), sample.predictors.written.name
    return refusal(
        f"`{name}` is missing in every training row of the model `{model}`, so nothing can fill it",
        "check its codes and its window, or take it out of the formula",
    )
