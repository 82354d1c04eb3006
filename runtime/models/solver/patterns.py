"""A matrix whose sparse rows repeat, as those of a few factors do. Its products read one code for each row."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...dataset import Floats
from ...design.matrix import Matrix, Positions

_REPEATS = 8  # rows for each pattern, from which codes pay
_FEW_DENSE = 8  # columns, beyond which BLAS crosses them faster
_BLOCK = 2048  # rows, which stay in the first cache while each column is added


@dataclass(frozen=True, kw_only=True)
class Patterned(Matrix):
    codes: NDArray[np.uint32]  # per row, its row of `patterns`
    patterns: Matrix  # the distinct rows of the sparse part

    def take(self, rows: Positions) -> Matrix:
        return replace(super().take(rows), codes=self.codes[rows])

    def times(self, coefficients: Floats) -> Floats:
        product = np.empty(len(self.codes))
        _combine(self.codes, self.patterns.times(coefficients), self.dense, coefficients[self.places], product)
        return product

    def total(self, weights: Floats) -> Floats:
        total = self.patterns.total(self._by_pattern(weights))
        total[self.places] = np.dot(self.dense, weights)
        return total

    def gram(self, weights: Floats) -> Floats:
        if len(self.dense) > _FEW_DENSE:
            return super().gram(weights)
        gram = self.patterns.gram(self._by_pattern(weights))
        for place, column in zip(self.places, self.dense, strict=True):
            gram[place] = gram[:, place] = self.total(weights * column)
        return gram

    def _by_pattern(self, weights: Floats) -> Floats:
        return _sum_by_code(self.codes, weights, np.zeros(len(self.patterns)))


def patterned(matrix: Matrix) -> Matrix:
    """The same matrix, in the form that is quicker to multiply hundreds of times."""
    if matrix.shifts or not len(matrix.values):
        return matrix
    sparse = replace(matrix, dense=matrix.dense[:0], places=matrix.places[:0])
    # Rows are told apart by a random sum of their entries, and then compared in full.
    sums = sparse.times(np.random.default_rng(0).random(matrix.width))
    _, firsts, codes = np.unique(sums, return_index=True, return_inverse=True)
    if len(firsts) * _REPEATS > len(matrix):
        return matrix
    rebuilt = sparse.take(firsts[codes])
    if not all(
        np.array_equal(getattr(rebuilt, part), getattr(sparse, part)) for part in ("starts", "columns", "values")
    ):
        return matrix
    return Patterned(**vars(matrix), codes=codes.astype(np.uint32), patterns=sparse.take(firsts))


@njit(cache=True, nogil=True, fastmath={"contract"})
def _combine(codes: NDArray, by: Floats, dense: Floats, weights: Floats, product: Floats) -> None:
    for start in range(0, len(codes), _BLOCK):
        own, part = codes[start : start + _BLOCK], product[start : start + _BLOCK]
        for row in range(len(part)):
            part[row] = by[own[row]]
        for column in range(len(weights)):
            values, weight = dense[column, start : start + _BLOCK], weights[column]
            for row in range(len(part)):
                part[row] += weight * values[row]


@njit(cache=True, nogil=True)
def _sum_by_code(codes: NDArray, weights: Floats, sums: Floats) -> Floats:
    for row in range(len(codes)):
        sums[codes[row]] += weights[row]
    return sums
