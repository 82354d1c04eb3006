"""How many training patients each column rests on, which decides whether its weight may be released."""

import math

import numpy as np

from ...compiler.plan import Record, Variable
from ..dataset import Integers
from .design import Block, Design
from .encodings import LevelEncoding
from .matrix import Positions


class Support(Record):
    total: int
    patients: tuple[int, ...]  # per column, the fewest in any group that it compares
    empty: tuple[bool, ...]  # per column: no training row is in its own group
    numbers: dict[str, int]  # the same count for each number on its own, by the variable's hash


def count_support(design: Design, rows: Positions) -> Support:
    predictors, variables = design.predictors, (*design.variables, *design.flags.values())
    total = int(predictors.patients_in(rows, np.zeros(len(rows), np.int64), 1)[0])
    groups = {variable: _Groups(design, variable, rows) for variable in variables}
    patients, empty = np.full(design.width, total), np.zeros(design.width, bool)
    for block in design.blocks:
        patients[block.span], empty[block.span] = _block_support(design, block, groups, rows, total)
    if design.learned.intercept:
        patients[0] = min([total, *(g.patients[0] for g in groups.values() if g.compared and g.patients[0])])
    numbers = {v.digest: groups[v].fewest for v in variables if v.digest in design.learned.numbers}
    return Support(total=total, patients=tuple(patients.tolist()), empty=tuple(empty.tolist()), numbers=numbers)


class _Groups:
    """A factor's levels. For a number, the rows off its usual value (group 1) against those at it, if it has one."""

    def __init__(self, design: Design, variable: Variable, rows: Positions) -> None:
        encoding = design.encoding(variable)
        if isinstance(encoding, LevelEncoding):
            self.codes, size, self.compared = design.level_codes(variable, rows), len(encoding.levels), True
        else:
            x = encoding.filled(design.predictors.numbers(variable.value).values[rows])
            low, high = x.min(), x.max()
            self.compared = bool(((x == low) | (x == high)).all())
            off = x != (low if self.compared else np.partition(x, len(x) // 2)[len(x) // 2])
            self.codes, size = (off if self.compared or off.mean() < 0.5 else np.ones_like(off)).astype(np.int8), 2
        self.patients = design.predictors.patients_in(rows, self.codes, size)

    @property
    def fewest(self) -> int:
        counts = self.patients[0 if self.compared else 1 :]
        return int(counts[counts > 0].min())


def _block_support(
    design: Design, block: Block, groups: dict[Variable, _Groups], rows: Positions, total: int
) -> tuple[Integers, np.ndarray]:
    axes = [groups[variable] for variable in block.variables]
    sizes = [len(axis.patients) for axis in axes]
    cells = np.ravel_multi_index([axis.codes for axis in axes], sizes)
    counts = design.predictors.patients_in(rows, cells, math.prod(sizes)).reshape(sizes)
    fewest = np.where(counts > 0, counts, total)
    skipped = [*block.contrasts, *[True] * len(block.numbers)]
    for place, axis in enumerate(axes):
        # A column's name shows its level, even where its own cell is empty.
        own = np.where(axis.patients > 0, axis.patients, total)
        fewest = np.minimum(fewest, own.reshape([-1 if other == place else 1 for other in range(len(axes))]))
        if skipped[place] and axis.compared:
            fewest = np.minimum(fewest, fewest.take([0], place))
    kept = tuple(slice(int(skip), None) for skip in skipped)
    empty = counts.sum(axis=tuple(range(len(block.factors), len(axes))), keepdims=True) == 0
    empty = np.broadcast_to(empty, counts.shape)
    return np.broadcast_to(fewest[kept], block.shape).ravel(), np.broadcast_to(empty[kept], block.shape).ravel()
