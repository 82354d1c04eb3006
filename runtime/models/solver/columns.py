"""What a penalised fit asks of a matrix's columns, in time proportional to their entries."""

from dataclasses import replace

import numpy as np

from ...dataset import Floats
from ...design.matrix import Matrix, Positions, Shifts

_CONSTANT = 1e-12  # the share of a column's mean square below which its variance is rounding error


def select(matrix: Matrix, columns: Positions) -> Matrix:
    """Some columns, given in ascending order."""
    if len(columns) == matrix.width:
        return matrix
    shifts = matrix.shifts
    carriers = shifts.count if shifts else 0
    kept = np.append(columns, matrix.width + np.arange(carriers))
    places = np.full(matrix.width + carriers, -1, np.int32)
    places[kept] = np.arange(len(kept))
    dense, entries = places[matrix.places] >= 0, np.flatnonzero(places[matrix.columns] >= 0)
    return Matrix(
        matrix.dense[dense],
        places[matrix.places[dense]].astype(np.int64),
        np.searchsorted(entries, matrix.starts),
        places[matrix.columns[entries]],
        matrix.values[entries],
        matrix.indicators[columns],
        shifts and Shifts(shifts.bases[columns], shifts.carriers[columns], carriers),
    )


def squares(matrix: Matrix, weights: Floats) -> Floats:
    """The diagonal of X' W X."""
    shifts, width = matrix.shifts, matrix.width
    unknown = np.zeros(width + (shifts.count if shifts else 0), bool)
    stored = Matrix(matrix.dense, matrix.places, matrix.starts, matrix.columns, matrix.values, unknown)
    total = replace(stored, dense=stored.dense[:0], places=stored.places[:0], values=stored.values**2).total(weights)
    total[stored.places] = [np.dot(column * column, weights) for column in stored.dense]
    if shifts:
        for carrier in np.unique(shifts.carriers[shifts.bases != 0]):
            bases = shifts.bases * (shifts.carriers == carrier)
            crossed = stored.total(weights * stored.column(width + carrier))[:width]
            total[:width] += bases * (2 * crossed + bases * total[width + carrier])
    return total[:width]


def deviations(matrix: Matrix, weights: Floats) -> Floats:
    """Standard deviations with divisor n; 0 for a constant column."""
    shares = weights / weights.sum()
    mean_squares = squares(matrix, shares)
    variances = mean_squares - matrix.total(shares) ** 2
    return np.sqrt(np.where(variances > _CONSTANT * mean_squares, variances, 0))
