"""Between a data set and the table that chained equations fill."""

import zlib
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Call, Constant, Factor, NamedModel, Record, Shorthand, Type, Value
from ..dataset import Dataset, Floats, Integers, Mask, Texts
from ..design import Predictors
from ..extraction.scope import Scope
from .chained import Keys


class Coding(Record):
    """The keys are the hashes of values."""

    levels: dict[str, tuple[str, ...]]  # of each text, as training has them, the commonest first
    drawn: tuple[str, ...]  # the table's variables; the model's other values are worked out from these
    typical: dict[str, float]  # of those others, for where that gives no result


def _sources(value: Value, among: set[Value]) -> set[Value] | None:
    """The other values from which one can be worked out, if it can."""
    if isinstance(value, Constant):
        return set()
    if not isinstance(value, Call | Factor | Shorthand):
        return None
    found: set[Value] = set()
    for operand in value.operands:
        if (own := {operand} if operand in among else _sources(operand, among)) is None:
            return None
        found |= own
    return found


class Incomplete:
    """A model's values in one data set, families aside."""

    def __init__(self, written: NamedModel, dataset: Dataset) -> None:
        self.written, self.dataset, self.predictors = written, dataset, Predictors(written, dataset)
        self.values = {value.digest: value for value in self.predictors.values}
        self.missing = {value: self.predictors[value].missing for value in self.predictors.values}
        self.lacking = np.logical_or.reduce([np.zeros(len(dataset), bool), *self.missing.values()])
        for value, members in self.predictors.families.items():
            held = members.family.values
            usual = members.family.absent if members.absent_by_row is None else members.absent_by_row
            if np.isnan(held).any() if isinstance(held, np.ndarray) else np.isnan(np.append(held.values, usual)).any():
                raise refusal(
                    f"`mice` cannot fill the members of the family `{self.predictors.name_of(value)}`",
                    'write missing = "indicator", or take single members: member(family, "value")',
                )

    @cached_property
    def keys(self) -> Keys:
        """Per row with a gap, a number from its patient's id and its index, which is the same in any data set."""
        rows, index = np.flatnonzero(self.lacking), self.dataset.index
        ids = self.dataset.ids.gather(self.dataset.patient[rows])
        keys = np.zeros(len(self.lacking), np.uint64)
        keys[rows] = [zlib.crc32(name.encode()) for name in ids]
        return keys if index is None else keys + (index + 0.0).view(np.uint64)

    def learn(self, rows: Integers) -> Coding:
        levels, drawn, typical, among = {}, [], {}, set(self.missing)
        for key, value in self.values.items():
            known = rows[~self.missing[value][rows]]
            if not len(known):
                raise refusal(
                    f"`{self.predictors.name_of(value)}` is missing in every training row of the model "
                    f"`{self.written.name}`, so nothing can fill it",
                    "check its codes and its window, or take it out of the formula",
                )
            if isinstance(held := self.dataset.values[value], Texts):
                counts = np.bincount(held.codes[known])
                levels[key] = tuple(held.levels[code] for code in np.argsort(-counts, kind="stable") if counts[code])
            sources, gaps = _sources(value, among), rows[self.missing[value][rows]]
            if sources and np.logical_or.reduce([self.missing[source][gaps] for source in sources]).all():
                middle = 0 if key in levels else np.quantile(self.dataset.numbers(value)[known], 0.5, method="lower")
                typical[key] = float(middle)
            else:
                drawn.append(key)
        return Coding(levels=levels, drawn=tuple(drawn), typical=typical)

    def factors(self, coding: Coding) -> Mask:
        return np.array([self.values[key].type is Type.TEXT for key in coding.drawn], bool)

    def table(self, coding: Coding, rows: Integers) -> Floats:
        """A level that training never saw counts as the commonest, for filling other values only."""
        table = np.empty((len(coding.drawn), len(rows)))
        for key, column in zip(coding.drawn, table, strict=True):
            if isinstance(held := self.dataset.values[self.values[key]], Texts):
                places = {level: place for place, level in enumerate(coding.levels[key])}
                column[:] = np.array([*(places.get(level, 0) for level in held.levels), np.nan])[held.codes[rows]]
            else:
                column[:] = self.dataset.numbers(self.values[key])[rows]
        return table

    def filled(self, coding: Coding, *parts: tuple[Integers, Floats]) -> Dataset:
        """With the gaps of some rows filled from their tables. Other rows get a stand-in, and must not be used."""
        scope = Scope(len(self.dataset))
        for place, key in enumerate(coding.drawn):
            value, fills = self.values[key], np.zeros(len(self.dataset))
            for rows, table in parts:
                fills[rows] = table[place]
            scope.computed[value] = self._merged(value, _decoded(fills, coding.levels.get(key)))
        # A value is deeper than any that it is worked out from.
        for value in sorted((self.values[key] for key in coding.typical), key=_depth):
            usual = _decoded(np.full(scope.size, coding.typical[value.digest]), coding.levels.get(value.digest))
            scope.computed[value] = self._merged(value, _coalesced(scope.compute(value), usual))
        return replace(self.dataset, values=self.dataset.values | {v: scope.computed[v] for v in self.missing})

    def _merged(self, value: Value, fills: Floats | Texts) -> Floats | Texts:
        if isinstance(fills, Texts):
            return _coalesced(self.dataset.texts(value), fills)
        return np.where(self.missing[value], fills, self.dataset.numbers(value))


def _depth(value: Value) -> int:
    return 1 + max(map(_depth, value.operands), default=0)


def _decoded(numbers: Floats, levels: tuple[str, ...] | None) -> Floats | Texts:
    if levels is None:
        return numbers
    ordered = sorted(levels)
    places = {level: place for place, level in enumerate(ordered)}
    return Texts(np.array([places[level] for level in levels], np.int32)[numbers.astype(int)], tuple(ordered))


def _coalesced(first: Floats | Texts, second: Floats | Texts) -> Floats | Texts:
    if isinstance(first, Texts) and isinstance(second, Texts):
        levels = sorted({*first.levels, *second.levels})
        places = {level: place for place, level in enumerate(levels)}
        own, other = (np.array([*map(places.get, t.levels), -1], np.int32)[t.codes] for t in (first, second))
        return Texts(np.where(own < 0, other, own), tuple(levels))
    assert not isinstance(first, Texts) and not isinstance(second, Texts)
    return np.where(np.isfinite(first), first, second)
