"""Newton's method, which also finds the columns that are aliased and the coefficients that have no finite value."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from ...dataset import Floats, Mask
from ...design.matrix import Matrix
from .likelihood import Likelihood, Quadratic

_ITERATIONS = 100
_ROUGH_ITERATIONS = 10
_CHEAP_ITERATIONS = 20
_HALVINGS = 30
_ALIASED = 1e-11  # the share of a column's information that the earlier columns must leave to it
_FIRST_REACH = 5.0  # the most that the first step may move a row's predictor


@dataclass(frozen=True)
class Maximum:
    coefficients: Floats  # 0 where aliased; far out where infinite
    covariance: Floats  # 0 where aliased
    first_covariance: Floats  # where the search began
    aliased: Mask
    converged: bool
    escape: Floats | None  # if the maximum is at infinity, the next step towards it

    @property
    def infinite(self) -> Mask:
        """The coefficients that are still moving, or of which the limit leaves no information."""
        if self.escape is None:
            return np.zeros_like(self.aliased)
        first = self.first_covariance.diagonal()
        return (self.escape**2 > 1e-5 * first) | (np.abs(self.covariance.diagonal()) > 1e4 * first)

    def transformed(self, by: Floats) -> "Maximum":
        covariance, first = (by @ matrix @ by.T for matrix in (self.covariance, self.first_covariance))
        escape = None if self.escape is None else by @ self.escape
        return Maximum(by @ self.coefficients, covariance, first, self.aliased, self.converged, escape)


def maximise(matrix: Matrix, likelihood: Likelihood, start: Floats, roughly: bool = False) -> Maximum:
    """Of columns that say the same, the earlier is kept. `roughly` stops near the maximum, or gives up early."""
    # A step too far shows as a likelihood that is not finite, and is halved.
    with np.errstate(all="ignore"):
        search = _Search(matrix, likelihood, start, roughly)
        for _ in range(_ROUGH_ITERATIONS if roughly else _ITERATIONS):
            if maximum := search.advance():
                return maximum
        return search.result(converged=False)


def approach(matrix: Matrix, likelihood: Likelihood, rough: Maximum) -> Maximum:
    """Closer to the maximum by BFGS, which needs only gradients. It gives up at the first step that does not help.

    The covariance stays the rough one.
    """
    coefficients, inverse = rough.coefficients, rough.covariance
    with np.errstate(all="ignore"):
        value, residuals = likelihood.residuals(matrix.times(coefficients))
        gradient = matrix.total(residuals)
        for _ in range(_CHEAP_ITERATIONS):
            step = inverse @ gradient
            if step @ gradient < 1e-9:
                return replace(rough, coefficients=coefficients + step)
            reached, residuals = likelihood.residuals(matrix.times(coefficients + step))
            fall = gradient - matrix.total(residuals)
            if not (value < reached < np.inf and step @ fall > 0):
                break
            coefficients, value, gradient = coefficients + step, reached, gradient - fall
            unit, mapped = step / (step @ fall), inverse @ fall
            inverse = inverse + np.outer(unit, step + unit * (fall @ mapped) - mapped) - np.outer(mapped, unit)
    return replace(rough, coefficients=coefficients, converged=False)


class _Search:
    def __init__(self, matrix: Matrix, likelihood: Likelihood, start: Floats, roughly: bool) -> None:
        self.matrix, self.likelihood, self.roughly = matrix, likelihood, roughly
        self._begin(start)
        self.free = independent(self.here)
        if start[~self.free].any():
            self._begin(start * self.free)
        self.covariance = _inverse(self.here.information, self.free)
        self.first_covariance = self.covariance
        self.reach = _FIRST_REACH

    def _begin(self, start: Floats) -> None:
        self.coefficients, self.predictor = start, self.matrix.times(start)
        self.here = self.likelihood.expand(self.matrix, self.predictor)

    def advance(self) -> Maximum | None:
        """One step; the result if it was the last."""
        step = self.covariance @ self.here.gradient
        change = self.matrix.times(step)
        gain, largest = step @ self.here.gradient, max(change.max(), -change.min())
        if (gain < 1e-10 and largest < 1e-3) or (self.roughly and largest < 0.5):
            self.coefficients = self.coefficients + step
            return self.result(converged=True)
        noise = 1e-9 + 1e-12 * abs(self.here.value)
        if abs(gain) < noise and largest > 0.1:
            # Predictions still move while the likelihood no longer does: its maximum is at infinity.
            return self.result(converged=True, escape=step)
        share = min(1.0, self.reach / largest)
        self.reach *= 2 if share < 1 else 1
        for _ in range(_HALVINGS):
            predictor = self.predictor + share * change
            there = self.likelihood.expand(self.matrix, predictor)
            if not np.isfinite(there.value + there.information.sum()):
                if np.ptp(self.predictor) > 200:  # risks so far apart that floating point can go no further
                    return self.result(converged=True, escape=step)
            elif there.value > self.here.value - noise:
                self.coefficients, self.predictor, self.here = self.coefficients + share * step, predictor, there
                self.covariance = _inverse(there.information, self.free)
                return None
            share /= 2
        return self.result(converged=False)

    def result(self, converged: bool, escape: Floats | None = None) -> Maximum:
        return Maximum(self.coefficients, self.covariance, self.first_covariance, ~self.free, converged, escape)


def independent(quadratic: Quadratic) -> Mask:
    """Cholesky's method, passing over each column that the earlier ones explain."""
    return _pivots(np.ascontiguousarray(quadratic.information), _ALIASED * quadratic.magnitudes) > 0


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def _pivots(information: Floats, least: Floats) -> Floats:
    factor, pivots = np.zeros(information.shape), np.zeros(len(least))
    for column in range(len(least)):
        for row in range(column, len(least)):
            explained = 0.0
            for earlier in range(column):
                explained += factor[row, earlier] * factor[column, earlier]
            left = information[row, column] - explained
            if row == column:
                if not left > least[column]:
                    break
                pivots[column] = np.sqrt(left)
            factor[row, column] = left / pivots[column]
    return pivots


def _inverse(information: Floats, free: Mask) -> Floats:
    """Scaled to a unit diagonal, so that units do not matter, and kept invertible as a coefficient runs to infinity."""
    scale = np.sqrt(np.maximum(information.diagonal(), 1e-150))
    scales, both = scale[:, None] * scale, free[:, None] & free
    scaled = np.where(both, information / scales, 0.0)
    np.fill_diagonal(scaled, 1 + 1e-15)
    return np.where(both, np.linalg.inv(scaled) / scales, 0.0)
