"""An elastic net on many columns, with no square array: quasi-Newton steps within one pattern of signs at a time."""

import numpy as np

from ...dataset import Floats
from ...design.matrix import Matrix
from .columns import squares
from .likelihood import Likelihood
from .penalised import Net, NotConvergedError, Point, curvatures, rounding
from .secants import Secants

_ITERATIONS = 20_000
_REFRESH = 25  # steps, after which each column's information is found again
_HALVINGS = 50


class Orthants:
    """With `intercept`, that is the first column."""

    def __init__(self, matrix: Matrix, likelihood: Likelihood, intercept: bool) -> None:
        self._matrix, self._likelihood, self._intercept = matrix, likelihood, intercept

    def maximise(self, net: Net, start: Floats, tolerance: float) -> Point:
        """It ends when no coefficient's squared slope, over its information, comes near `tolerance`."""
        here, residuals = self._at(start)
        gradient = self._matrix.total(residuals) - net.l2 * start
        secants, (information, lean) = Secants(), self._diagonal(net, residuals)
        for iteration in range(1, _ITERATIONS):
            now = here.coefficients
            signs = np.sign(np.where(now == 0, gradient * (np.abs(gradient) > net.l1), now))
            free = (signs != 0) | (net.l1 == 0)
            slope = (gradient - net.l1 * signs) * free
            if (slope**2 / information).max() < tolerance / 100:
                return here
            if iteration % _REFRESH == 0:
                information, lean = self._diagonal(net, residuals)
            step = secants.step(slope, _Inverse(free / information, lean)) * free
            here, residuals = self._along(net, here, step, signs, slope)
            before, gradient = gradient, self._matrix.total(residuals) - net.l2 * here.coefficients
            secants.add(here.coefficients - now, (before - gradient) * free)
        raise NotConvergedError

    def _at(self, coefficients: Floats) -> tuple[Point, Floats]:
        value, residuals = self._likelihood.residuals(self._matrix.times(coefficients))
        return Point(coefficients, value), residuals

    def _diagonal(self, net: Net, residuals: Floats) -> tuple[Floats, Floats]:
        """Each centred column's penalised information, and how far it leans on the intercept."""
        weights = curvatures(self._likelihood, residuals)
        means, plain = self._matrix.total(weights) / weights.sum(), squares(self._matrix, weights)
        if self._intercept:
            means[0] = 0
        information = np.maximum(plain - means**2 * weights.sum(), 1e-12 * plain) + net.l2
        return np.where(information > 0, information, np.inf), means * self._intercept

    def _along(self, net: Net, here: Point, step: Floats, signs: Floats, slope: Floats) -> tuple[Point, Floats]:
        """A coefficient that would change its sign stops at 0."""
        floor = here.value - net(here.coefficients) - rounding(here.value)
        for halvings in range(_HALVINGS):
            moved = here.coefficients + step / 2**halvings
            moved[(moved * signs < 0) & (net.l1 > 0)] = 0
            there, residuals = self._at(moved)
            if floor + 1e-4 * max(0, slope @ (moved - here.coefficients)) < there.value - net(moved) < np.inf:
                return there, residuals
        raise NotConvergedError


class _Inverse:
    """Of the information, if the centred columns were independent."""

    def __init__(self, variances: Floats, lean: Floats) -> None:
        self._variances, self._lean = variances, lean

    def __call__(self, gradient: Floats) -> Floats:
        step = (gradient - self._lean * gradient[0]) * self._variances
        step[0] -= self._lean @ step
        return step
