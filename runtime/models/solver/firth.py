"""Firth's penalty: the log likelihood plus half the log determinant of the information."""

from dataclasses import dataclass

import numpy as np

from ...dataset import Floats
from ...design.matrix import Matrix
from .columns import select
from .likelihood import Likelihood
from .logistic import Logistic
from .newton import Maximum, independent
from .penalised import curvatures, rounding
from .secants import Secants

_ITERATIONS = 200
_HALVINGS = 30
_REACH = 5.0  # the most that a step may move a row's predictor
_NUDGE = 2e-3  # of the predictor; a second difference over it is right to about seven digits


@dataclass(frozen=True)
class _Point:
    coefficients: Floats
    predictor: Floats
    value: float  # penalised
    root: Floats  # the inverse of the information is root' root

    def inverse(self, gradient: Floats) -> Floats:
        return self.root @ gradient @ self.root


def maximise_firth(matrix: Matrix, likelihood: Likelihood, start: Floats) -> Maximum:
    """Of columns that say the same, the earlier is kept."""
    free = independent(likelihood.expand(matrix, matrix.times(start)))
    coefficients, covariance, converged = np.zeros(len(free)), np.zeros((len(free), len(free))), True
    if free.any():
        matrix = select(matrix, np.flatnonzero(free))
        with np.errstate(all="ignore"):
            found, converged = _search(matrix, likelihood, start[free])
        coefficients[free], covariance[np.ix_(free, free)] = found.coefficients, _covariance(matrix, likelihood, found)
    return Maximum(coefficients, covariance, covariance, ~free, converged, None)


def _search(matrix: Matrix, likelihood: Likelihood, start: Floats) -> tuple[_Point, bool]:
    here, secants = _at(matrix, likelihood, start), Secants()
    gradient = _gradient(matrix, likelihood, here)
    for _ in range(_ITERATIONS):
        if gradient @ here.inverse(gradient) < 1e-12:
            return here, bool(np.isfinite(here.value))
        step = secants.step(gradient, here.inverse)
        step *= _REACH / max(_REACH, np.abs(matrix.times(step)).max())
        for _ in range(_HALVINGS):
            there = _at(matrix, likelihood, here.coefficients + step)
            if here.value - 10 * rounding(here.value) < there.value < np.inf:
                break
            step /= 2
        else:
            break
        here, before, gradient = there, gradient, _gradient(matrix, likelihood, there)
        secants.add(step, before - gradient)
    # With nearly aliased columns, rounding in the gradient can keep the search just short of its tolerance.
    return here, bool(gradient @ here.inverse(gradient) < 1e-9)


def _at(matrix: Matrix, likelihood: Likelihood, coefficients: Floats) -> _Point:
    predictor = matrix.times(coefficients)
    quadratic = likelihood.expand(matrix, predictor)
    try:
        factor = np.linalg.cholesky(quadratic.information)
    except np.linalg.LinAlgError:
        return _Point(coefficients, predictor, -np.inf, np.zeros_like(quadratic.information))
    return _Point(coefficients, predictor, quadratic.value + np.log(factor.diagonal()).sum(), _inverted(factor))


def _gradient(matrix: Matrix, likelihood: Likelihood, here: _Point) -> Floats:
    """The penalty's part is minus half the residuals' second derivatives along the rows of `root`, summed."""
    _, residuals = likelihood.residuals(here.predictor)
    adjusted = residuals.copy()
    for direction in map(matrix.times, here.root):
        nudge = _NUDGE / np.abs(direction).max()
        up, down = (likelihood.residuals(here.predictor + side * direction)[1] for side in (nudge, -nudge))
        adjusted -= (up + down - 2 * residuals) / (2 * nudge**2)
    return matrix.total(adjusted)


def _covariance(matrix: Matrix, likelihood: Likelihood, found: _Point) -> Floats:
    """As in logistf, a logistic row counts its leverage as extra weight."""
    if not isinstance(likelihood, Logistic) or not np.isfinite(found.value):
        return found.root.T @ found.root
    weights = curvatures(likelihood, likelihood.residuals(found.predictor)[1])
    leverages = weights * sum(matrix.times(direction) ** 2 for direction in found.root)
    return _inverted(matrix.gram(weights * (1 + leverages / np.maximum(likelihood.weights, 1e-300))))


def _inverted(square: np.ndarray) -> Floats:
    return np.asarray(np.linalg.inv(square), float)
