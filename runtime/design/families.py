"""What the training rows teach about a family: its members, and the fill and scale of each."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...compiler import refusal
from ...compiler.plan import Record, Type, Value, Variable
from ..dataset import Floats
from .encodings import Sample
from .matrix import Positions
from .members import Batch, Members, differs

_DENSE_SHARE = 0.2  # of the cells; with more entries than this, whole columns are faster

Chosen = dict[Value, tuple[str, ...]]


class FamilyEncoding(Record):
    """The tuples are per member. A member's column is its `base`, except in the rows that have an entry."""

    members: tuple[str, ...]  # by code point
    patients: tuple[int, ...]  # who have it
    dense: bool  # decided by the training rows, and not by how the data set happens to hold the family
    fills: tuple[float, ...] | None = None
    scales: tuple[tuple[float, float], ...] | None = None  # the mean and the standard deviation
    of_missing: bool = False  # the columns are the flags of missing values


class Coding:
    """An encoding applied to one data set."""

    def __init__(self, encoding: FamilyEncoding, column: Members, keeps_missing: bool = False) -> None:
        self._encoding, self._column, self._keeps_missing = encoding, column, keeps_missing
        self._fills = None if encoding.fills is None else np.array(encoding.fills)
        self._scales = None if encoding.scales is None else np.array(encoding.scales).reshape(-1, 2).T

    @cached_property
    def base(self) -> Floats:
        """Where `absent` is missing and nothing fills it, each row that is used has an entry, so any base serves."""
        members = np.arange(len(self._encoding.members))
        base = self._encode(np.full(len(members), self._column.family.absent, float), members)
        return np.where(np.isfinite(base) | (np.isnan(base) & self._keeps_missing), base, 0.0)

    def entries(self, rows: Positions) -> Iterator[Batch]:
        """The encoded values that are not their member's base."""
        for batch in self._column.entries(self._encoding.members, rows):
            members = batch.members + batch.span.start
            values = self._encode(batch.values, members)
            yield batch._replace(values=values).where(differs(values, self.base[members]))

    def fill(self, rows: Positions, columns: NDArray[np.floating]) -> None:
        """Writes every encoded value: members by rows."""
        members = np.arange(len(self.base))
        usual = self._encode(np.full(len(members), self._column.family.absent, float), members)
        whole = None if differs(usual, self.base).any() else self._column.whole(self._encoding.members, rows)
        if whole is not None:
            columns[:] = self._encode(whole, members[:, None])
            return
        columns[:] = self.base[:, None]
        for batch in self.entries(rows):
            columns[batch.span][batch.members, batch.places] = batch.values

    def _encode(self, values: NDArray, members: Positions) -> Floats:
        if self._encoding.of_missing:
            return np.isnan(values).astype(float)
        if self._fills is not None:
            values = np.where(np.isnan(values), self._fills[members], values)
        return values if self._scales is None else (values - self._scales[0][members]) / self._scales[1][members]


def choose_members(sample: Sample) -> Chosen:
    """Of each family, those that enough training patients have."""
    predictors, chosen = sample.predictors, {}
    for value, column in predictors.families.items():
        names = column.family.members
        enough = _patients(column, names, sample, sample.copies) >= predictors.least_patients(value)
        chosen[value] = tuple(names[member] for member in np.flatnonzero(enough))
    return chosen


def _patients(column: Members, names: tuple[str, ...], sample: Sample, copies: Floats | None) -> Positions:
    patients = np.zeros(len(names), np.int64)
    for batch in column.had(names, sample.rows):
        drawn = None if copies is None else copies[batch.places]
        rows = sample.rows[batch.places]
        patients[batch.span] += sample.predictors.patients_in(rows, batch.members, batch.size, drawn)
    return patients


def learn_family(variable: Variable, names: tuple[str, ...], sample: Sample) -> FamilyEncoding:
    column = sample.predictors.families[variable.value]
    if variable.basis == "rcs":
        name = sample.predictors.name_of(variable.value)
        raise refusal(
            f"`{name}` is a family, and a spline needs one number", f'choose a member: rcs(member({name}, "value"))'
        )
    fills = tuple(_typical(variable.value, names, sample).tolist()) if sample.fills else None
    plain = _encoding(column, names, sample, fills=fills)
    coding = Coding(plain, column, sample.missing == "keep")
    return plain.replace(scales=_scales(coding, sample)) if variable.basis == "scale" else plain


def learn_family_flags(value: Value, names: tuple[str, ...], sample: Sample) -> FamilyEncoding:
    """Of the members that are missing in some training row."""
    column = sample.predictors.families[value]
    coding = Coding(FamilyEncoding(members=names, patients=(), dense=False, of_missing=True), column)
    missing = coding.base * len(sample.rows)
    for batch in coding.entries(sample.rows):
        missing[batch.span] += batch.total(2 * batch.values - 1)
    return _encoding(column, tuple(names[member] for member in np.flatnonzero(missing)), sample, of_missing=True)


def _encoding(
    column: Members,
    names: tuple[str, ...],
    sample: Sample,
    fills: tuple[float, ...] | None = None,
    of_missing: bool = False,
) -> FamilyEncoding:
    patients = tuple(_patients(column, names, sample, None).tolist())
    entries = sum(len(batch.places) for batch in column.entries(names, sample.rows))
    dense = entries > _DENSE_SHARE * len(names) * len(sample.rows)
    return FamilyEncoding(members=names, patients=patients, dense=dense, fills=fills, of_missing=of_missing)


def _typical(value: Value, names: tuple[str, ...], sample: Sample) -> Floats:
    """Each member's median; of a flag, its more frequent value."""
    column, total = sample.predictors.families[value], sample.copies.sum()
    absent = column.family.absent
    medians = np.full(len(names), absent, float)
    for batch in column.entries(names, sample.rows):
        members, values, copies = batch.members, batch.values, sample.copies[batch.places]
        rest = total - batch.total(copies)
        if not np.isnan(absent):
            if (rest > total / 2).all():
                continue
            members, values = np.append(members, np.arange(batch.size)), np.append(values, np.full(batch.size, absent))
            copies = np.append(copies, rest)
        known = ~np.isnan(values)
        low, high = _middles(members[known], values[known], copies[known], batch.size)
        medians[batch.span] = low if value.type is Type.FLAG else low + (high - low) / 2
    if np.isnan(medians).any():
        name, model = sample.predictors.name_of(value), sample.predictors.written.name
        raise refusal(
            f"a member of `{name}` is missing in every training row of the model `{model}`, so nothing can fill it",
            "raise `min_patients`, or give it a value with `coalesce`",
        )
    return medians


def _middles(members: Positions, values: Floats, copies: Floats, size: int) -> tuple[Floats, Floats]:
    """Per member, the two values about the middle of its copies; NaN if it has none."""
    order = np.lexsort((values, members))
    passed, totals = np.cumsum(copies[order]), np.bincount(members, copies, size)
    ranks = np.cumsum(totals) - totals + (totals - 1) / 2
    ascending = np.append(values[order], np.nan)
    low, high = (ascending[np.searchsorted(passed, rank, "right")] for rank in (np.floor(ranks), np.ceil(ranks)))
    return np.where(totals > 0, low, np.nan), high


def _scales(coding: Coding, sample: Sample) -> tuple[tuple[float, float], ...]:
    """Of the values that are not missing."""
    base, totals = np.nan_to_num(coding.base), np.where(np.isnan(coding.base), 0.0, sample.copies.sum())
    means, squares = base.copy(), np.zeros(len(base))
    for batch in coding.entries(sample.rows):
        rest = np.maximum(totals[batch.span] - batch.total(sample.copies[batch.places]), 0)
        known = batch.where(~np.isnan(batch.values))
        copies, gaps = sample.copies[known.places], known.values - base[known.span][known.members]
        totals[known.span] = rest + known.total(copies)
        shift = known.total(copies * gaps) / np.maximum(totals[known.span], 1)
        means[known.span] += shift
        squares[known.span] += known.total(copies * (gaps - shift[known.members]) ** 2) + rest * shift**2
    deviations = np.sqrt(squares / np.maximum(totals - 1, 1))
    # A constant has no scale; the fit will name it as aliased.
    deviations[deviations <= 1e-12 * np.abs(means)] = 1.0
    return tuple(zip(means.tolist(), deviations.tolist(), strict=True))
