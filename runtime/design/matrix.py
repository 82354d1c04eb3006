"""A design matrix with dense numbers, sparse levels and members, and the three products that a solver needs."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..dataset import Floats, Mask

Positions = NDArray[np.int64]

_CACHED_CELLS = 32_768  # a slab of this many numbers stays in the cache between two passes
_WORTH_BLAS = 16  # dense columns; with fewer, handing over the GIL for each slab costs more than BLAS saves
_SLAB_ROWS = 1024


def spans(starts: Positions, rows: Positions) -> tuple[Positions, Positions]:
    """Of some compressed rows: their own starts, and where their entries are."""
    lengths = starts[rows + 1] - starts[rows]
    taken = np.concatenate([[0], np.cumsum(lengths)])
    return taken, np.repeat(starts[rows] - taken[:-1], lengths) + np.arange(taken[-1])


@dataclass(frozen=True)
class Shifts:
    """Keeps sparse a column that is seldom 0 but nearly always the same, such as a filled or scaled member.

    A column is what is stored for it, plus its `base` times its carrier. Carriers are stored after the last column,
    and the first of them is the constant.
    """

    bases: Floats  # per column
    carriers: Positions  # per column
    count: int  # of carriers


@dataclass(frozen=True)
class Matrix:
    """Each column is in `dense`, or in the compressed rows `starts`, `columns` and `values`, which may hold zeros."""

    dense: Floats  # columns by rows, so that each is contiguous
    places: Positions  # which column each of `dense` is
    starts: Positions
    columns: NDArray[np.int32]
    values: Floats
    indicators: Mask  # per column: it is known to hold only 0 and 1
    shifts: Shifts | None = None

    @classmethod
    def of(cls, dense: Floats) -> "Matrix":
        """From an array of columns by rows."""
        width, rows = dense.shape
        nothing = np.zeros(rows + 1, np.int64), np.empty(0, np.int32), np.empty(0)
        return cls(np.ascontiguousarray(dense, float), np.arange(width), *nothing, np.zeros(width, bool))

    @property
    def width(self) -> int:
        return len(self.indicators)

    def __len__(self) -> int:
        return self.dense.shape[1]

    @property
    def _stored(self) -> int:
        return self.width + (self.shifts.count if self.shifts else 0)

    def _shifted(self, stored: Floats) -> Floats:
        """From figures for what is stored, along the last axis, to those for the columns."""
        if not self.shifts:
            return stored
        return stored[..., : self.width] + stored[..., self.width + self.shifts.carriers] * self.shifts.bases

    def take(self, rows: Positions) -> "Matrix":
        starts, entries = spans(self.starts, rows)
        dense = self.dense.take(rows, axis=1)
        return replace(self, dense=dense, starts=starts, columns=self.columns[entries], values=self.values[entries])

    def means(self, weights: Floats) -> Floats:
        """Of the dense columns. For the sparse ones, which centring would fill, their usual value."""
        means = np.zeros(self._stored)
        if self.shifts:
            means[: self.width] = self.shifts.bases * (self.shifts.carriers == 0)
        means[self.places] = np.dot(self.dense, weights) / weights.sum()
        return means[: self.width]

    def minus(self, means: Floats, overwrite: bool = False) -> "Matrix":
        """With `overwrite` no copy is made, and this matrix is spoilt."""
        stored = np.append(means, np.zeros(self._stored - self.width))
        dense = np.subtract(self.dense, stored[self.places, None], out=self.dense if overwrite else None)
        stored[self.places] = 0
        shifts = self.shifts and replace(self.shifts, bases=self.shifts.bases - stored[: self.width])
        return replace(self, dense=dense, indicators=self.indicators & (means == 0), shifts=shifts)

    def column(self, place: int) -> Floats:
        if len(found := np.flatnonzero(self.places == place)):
            return self.dense[found[0]]
        return self.times((np.arange(self.width) == place).astype(float))

    def times(self, coefficients: Floats) -> Floats:
        """X b."""
        if shifts := self.shifts:
            carried = np.bincount(shifts.carriers, shifts.bases * coefficients, shifts.count)
            coefficients = np.append(coefficients, carried).astype(float)
        product = coefficients[self.places] @ self.dense
        if len(self.values):
            _add_sparse_product(self.starts, self.columns, self.values, coefficients, product)
        return product

    def sums(self, weights: Floats, edges: Positions) -> Floats:
        """The weighted sum of the rows between each edge and the next: runs by columns."""
        sums = np.zeros((len(edges) - 1, self._stored))
        _add_runs(self.dense, self.places, self.starts, self.columns, self.values, weights, edges, sums)
        return self._shifted(sums)

    def total(self, weights: Floats) -> Floats:
        """X' w."""
        return self.sums(np.ascontiguousarray(weights, float), np.array([0, len(self)]))[0]

    def gram(self, weights: Floats) -> Floats:
        """X' W X, for weights that are not negative."""
        gram = np.zeros((self._stored, self._stored))
        if len(self.values):
            crossed = np.zeros((self._stored, len(self.dense)))
            _add_sparse_gram(self.dense, self.starts, self.columns, self.values, weights, gram, crossed)
            gram[:, self.places] += crossed
            gram += gram.T.copy()
        if len(self.dense) < _WORTH_BLAS:
            _add_narrow_gram(self.dense, self.places, np.ascontiguousarray(weights, float), gram)
        else:
            gram[np.ix_(self.places, self.places)] = self._wide_gram(weights)
        return self._shifted(self._shifted(gram).T).T

    def _wide_gram(self, weights: Floats) -> Floats:
        gram = np.zeros((len(self.dense), len(self.dense)))
        step = max(_SLAB_ROWS, _CACHED_CELLS // len(self.dense))
        for start in range(0, len(self), step):
            rooted = self.dense[:, start : start + step] * np.sqrt(weights[start : start + step])
            gram += np.dot(rooted, rooted.T)
        return gram


# Positions are cast to unsigned in the kernels, which spares a check for a negative index at every read.


@njit(cache=True, nogil=True)
def _add_sparse_product(starts: Positions, columns: NDArray, values: Floats, by: Floats, product: Floats) -> None:
    for row in range(len(product)):
        total = 0.0
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total += values[entry] * by[np.uint32(columns[entry])]
        product[row] += total


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _add_runs(
    dense: Floats,
    places: Positions,
    starts: Positions,
    columns: NDArray,
    values: Floats,
    weights: Floats,
    edges: Positions,
    sums: Floats,
) -> None:
    for run in range(len(sums)):
        first, last = np.uint64(edges[run]), np.uint64(edges[run + 1])
        for column in range(len(dense)):
            total = 0.0
            for row in range(first, last):
                total += dense[column, row] * weights[row]
            sums[run, places[column]] = total
        if len(values):
            for row in range(first, last):
                for entry in range(np.uint64(starts[row]), np.uint64(starts[row + np.uint64(1)])):
                    sums[run, np.uint32(columns[entry])] += values[entry] * weights[row]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _add_narrow_gram(dense: Floats, places: Positions, weights: Floats, gram: Floats) -> None:
    for start in range(0, len(weights), _SLAB_ROWS):
        first, last = np.uint64(start), np.uint64(min(start + _SLAB_ROWS, len(weights)))
        for column in range(len(dense)):
            for other in range(column + 1):
                total = 0.0
                for row in range(first, last):
                    total += dense[column, row] * weights[row] * dense[other, row]
                gram[places[column], places[other]] += total
                gram[places[other], places[column]] = gram[places[column], places[other]]


@njit(cache=True, nogil=True, fastmath={"contract"})
def _add_sparse_gram(
    dense: Floats, starts: Positions, columns: NDArray, values: Floats, weights: Floats, half: Floats, crossed: Floats
) -> None:
    """`half` plus its transpose is the sparse columns' own block; `crossed` is sparse by dense."""
    for row in range(len(weights)):
        first = np.uint64(starts[row])
        for entry in range(first, np.uint64(starts[row + 1])):
            column, weighted = np.uint32(columns[entry]), values[entry] * weights[row]
            half[column, column] += 0.5 * weighted * values[entry]
            for earlier in range(first, entry):
                half[column, np.uint32(columns[earlier])] += weighted * values[earlier]
            for other in range(len(dense)):
                crossed[column, other] += weighted * dense[other, row]
