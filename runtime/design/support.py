"""How many training patients each column rests on, which decides whether its weight may be released."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...compiler.plan import Record, Variable
from ..dataset import Floats, Integers, Mask
from .design import Block, Design
from .encodings import LevelEncoding, NumberEncoding
from .matrix import Positions
from .members import Batch


class Support(Record):
    total: int
    patients: tuple[int, ...]  # per column, the fewest in any group that it compares
    empty: tuple[bool, ...]  # per column: no training row is in its own group
    numbers: dict[str, int]  # the same count for each number on its own, by the variable's hash


def count_support(design: Design, rows: Positions) -> Support:
    predictors, variables = design.predictors, (*design.variables, *design.flags.values())
    rows = np.sort(rows)  # no count depends on their order, and this one is the quickest to read
    total = int(predictors.patients_in(rows, np.zeros(len(rows), np.int64), 1)[0])
    groups = {v: _Groups(design, v, rows) for v in variables if v.digest not in design.learned.families}
    patients, empty = np.full(design.width, total), np.zeros(design.width, bool)
    blocks = {frozenset(block.variables): block for block in design.blocks if block.width}
    for block in blocks.values():
        fewest, empty[block.span] = _block_support(design, block, groups, rows, total)
        # A lower term is an effect at the references of what it interacts with, so it rests on those cells too.
        for degree in range(1, len(block.variables) + 1):
            for lower in filter(None, (blocks.get(frozenset(part)) for part in combinations(block.variables, degree))):
                patients[lower.span] = np.minimum(patients[lower.span], _of_columns(fewest, block, lower))
        if design.learned.intercept:
            patients[0] = min(patients[0], fewest.reshape(block.members, -1)[:, 0].min())
    numbers = {v.digest: groups[v].fewest for v in variables if v.digest in design.learned.numbers}
    return Support(total=total, patients=tuple(patients.tolist()), empty=tuple(empty.tolist()), numbers=numbers)


def _off_usual(x: Floats) -> tuple[Mask, bool]:
    """The rows off a number's usual value (all, if it has none), and whether it has only two values to compare."""
    if not (known := ~np.isnan(x)).all():
        off, compared = _off_usual(x[known]) if known.any() else (known[:0], True)
        known[known] = off
        return known, compared
    low, high = x.min(), x.max()
    compared = bool(((x == low) | (x == high)).all())
    off = x != (low if compared else np.partition(x, len(x) // 2)[len(x) // 2])
    return off if compared or off.mean() < 0.5 else np.ones_like(off), compared


class _Groups:
    """A factor's levels. For a number, the rows off its usual value (group 1) against those at it, if it has one."""

    def __init__(self, design: Design, variable: Variable, rows: Positions) -> None:
        encoding = design.encoding(variable)
        if isinstance(encoding, LevelEncoding):
            self.codes, size, self.compared = design.level_codes(variable, rows), len(encoding.levels), True
        else:
            assert isinstance(encoding, NumberEncoding)
            off, self.compared = _off_usual(encoding.filled(design.predictors.numbers(variable.value).values[rows]))
            self.codes, size = off.astype(np.int8), 2
        self.patients = design.predictors.patients_in(rows, self.codes, size)

    @property
    def fewest(self) -> int:
        counts = self.patients[0 if self.compared else 1 :]
        return int(counts[counts > 0].min())


@dataclass(frozen=True)
class _Cells:
    """The patients in each combination of the groups of a term's factors and numbers."""

    design: Design
    rows: Positions
    codes: Positions  # per row
    size: int

    def patients(self) -> Integers:
        return self.design.predictors.patients_in(self.rows, self.codes, self.size)

    def by_member(self, family: Variable) -> tuple[Integers, Mask]:
        """Members by the two groups of `_off_usual` by cells; and which members are compared."""
        coding, patient = self.design.coding(family), self.design.predictors.patient[self.rows]
        # A unit is one patient's rows in one cell.
        keys, units, lengths = np.unique(
            patient.astype(np.int64) * self.size + self.codes, return_inverse=True, return_counts=True
        )
        counts, compared = np.zeros((len(coding.base), 2, self.size), np.int64), np.ones(len(coding.base), bool)
        counts[:, 0] = self.patients()
        for batch in coding.entries(self.rows):
            members, places, compared[batch.span], below = self._off(batch, coding.base[batch.span])
            pairs, off = np.unique(members * len(keys) + units[places], return_counts=True)
            member, unit = np.divmod(pairs, len(keys))
            np.add.at(counts[batch.span, 1], (member, keys[unit] % self.size), 1)
            np.subtract.at(counts[batch.span, 0], (member, keys[unit] % self.size), (off == lengths[unit]).astype(int))
            counts[batch.span][below] = counts[batch.span][below, ::-1]
        return counts, compared

    def _off(self, batch: Batch, base: Floats) -> tuple[Positions, Positions, Mask, Mask]:
        """The base is the usual value of all but the members that half the rows have, which are read in full.

        Last come the two-valued members whose entries are the lower value, and so are the reference.
        """
        any_value = np.zeros(batch.size)
        any_value[batch.members] = batch.values
        compared, common = (
            batch.total(batch.values != any_value[batch.members]) == 0,
            2 * batch.total() >= len(self.rows),
        )
        rare = batch.where(~common[batch.members])
        members, places = [rare.members], [rare.places]
        for member in np.flatnonzero(common):
            own, x = batch.where(batch.members == member), np.full(len(self.rows), base[member])
            x[own.places] = own.values
            off, compared[member] = _off_usual(x)
            places.append(np.flatnonzero(off))
            members.append(np.full(len(places[-1]), member))
        return np.concatenate(members), np.concatenate(places), compared, compared & ~common & (any_value < base)


def _block_support(
    design: Design, block: Block, groups: dict[Variable, _Groups], rows: Positions, total: int
) -> tuple[Integers, Mask]:
    """The fewest patients behind each cell, by member and then by each variable's group; and the empty columns."""
    axes = [groups[variable] for variable in block.factors + block.numbers]
    sizes = [len(axis.patients) for axis in axes]
    codes = np.ravel_multi_index([axis.codes for axis in axes], sizes) if axes else np.zeros(len(rows), np.int64)
    cells = _Cells(design, rows, np.asarray(codes), math.prod(sizes))
    owns = [axis.patients[None] for axis in axes]
    compared = [np.array(axis.compared) for axis in axes]
    if block.family:
        counts, two_valued = cells.by_member(block.family)
        have = np.array(design.learned.families[block.family.digest].patients)
        sizes, owns, compared = [2, *sizes], [np.column_stack([0 * have, have]), *owns], [two_valued, *compared]
    else:
        counts = axes[0].patients if len(axes) == 1 else cells.patients()
    counts = counts.reshape(block.members, *sizes)
    fewest = np.where(counts > 0, counts, total)
    for place, (variable, own) in enumerate(zip(block.variables, owns, strict=True)):
        # A column's name shows its level or member, even where its own cell is empty.
        shape = [sizes[place] if other == place else 1 for other in range(len(sizes))]
        fewest = np.minimum(fewest, np.where(own > 0, own, total).reshape(-1, *shape))
        if _skips_first(block, variable):
            against = np.minimum(fewest, fewest.take([0], place + 1))
            fewest = np.where(compared[place].reshape(-1, *[1] * len(sizes)), against, fewest)
    numbers = tuple(place for place, v in enumerate(block.variables, 1) if v not in block.factors)
    empty = np.broadcast_to(counts.sum(axis=numbers, keepdims=True) == 0, counts.shape)
    return fewest, _of_columns(empty, block, block).astype(bool)


def _skips_first(block: Block, variable: Variable) -> bool:
    return block.contrasts[block.factors.index(variable)] if variable in block.factors else True


def _of_columns(cells: np.ndarray, block: Block, lower: Block) -> np.ndarray:
    """A block's figures by cell, for each column of a term within it, at the first group of its other variables."""
    kept = (slice(int(_skips_first(lower, v)), None) if v in lower.variables else 0 for v in block.variables)
    cells = cells[:, *kept]
    return np.broadcast_to(cells[:, 0] if lower.family else cells.min(axis=0), lower.axes).ravel()
