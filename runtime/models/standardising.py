"""A design's columns with the training rows' mean 0 and variance 1, as networks and reductions take them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...compiler import refusal
from ..dataset import Floats
from ..design import Design, Positions
from ..design.inputs import Dense, dense_inputs

_CHUNK_CELLS = 1 << 22
_MOST_CELLS = 1_000_000_000  # 4 GB


class Scales(NamedTuple):
    means: Floats
    factors: Floats  # 0 for a column that is constant in training, since nothing was learned about it

    @classmethod
    def learn(cls, columns: Dense, weights: Floats) -> "Scales":
        parts, shares = chunks(*columns.shape), weights / weights.sum()
        means = np.sum([shares[part] @ columns[part] for part in parts], axis=0)
        variances = np.sum([shares[part] @ (columns[part] - means) ** 2 for part in parts], axis=0)
        varies = columns.min(axis=0) < columns.max(axis=0)
        return cls(means, np.divide(1, np.sqrt(variances), out=np.zeros(len(means)), where=varies))

    def apply(self, columns: Dense) -> Dense:
        """In place."""
        for part in chunks(*columns.shape):
            columns[part] = (columns[part] - self.means) * self.factors
        return columns

    def inputs(self, design: Design, rows: Positions) -> Dense:
        return self.apply(dense_inputs(design, rows))


def chunks(rows: int, width: int) -> list[slice]:
    step = max(1024, _CHUNK_CELLS // width)
    return [slice(start, start + step) for start in range(0, rows, step)]


def in_chunks(work: Callable[[Positions], Floats], rows: Positions, width: int) -> Floats:
    return np.concatenate([work(rows[part]) for part in chunks(len(rows), width)])


def check_cells(design: Design, rows: Positions) -> None:
    if len(rows) * design.width > _MOST_CELLS:
        raise refusal(
            f"the model `{design.predictors.written.name}` must hold every column of every training row, "
            "which would take over 4 GB",
            "keep only the members of a family that enough patients have: min_patients = 100",
            "or learn from fewer patients, with `sample`",
        )
