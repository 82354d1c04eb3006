"""An elastic net on few columns: Newton steps, each found by coordinate descent on the information matrix."""

import numpy as np
from numba import njit

from ...dataset import Floats
from ...design.matrix import Matrix
from .likelihood import Likelihood
from .penalised import Net, NotConvergedError, Point, curvatures, rounding

_ITERATIONS = 200
_PATIENCE = 4  # steps, after which the information is formed exactly at each
_STALE = 0.4  # how far a row's predictor may move before the information is formed again
_REACH = 5.0  # the most that a step may move a row's predictor
_HALVINGS = 30
_SWEEPS = 60
_ROUNDS = 50


class Descent:
    """It keeps the information from one search to the next. With `intercept`, that is the first column."""

    def __init__(self, matrix: Matrix, likelihood: Likelihood, intercept: bool) -> None:
        self._matrix, self._likelihood, self._intercept = matrix, likelihood, intercept
        self._formed_at = np.full(len(matrix), np.inf)
        self._information, self._lean = np.empty((0, 0)), np.zeros(matrix.width)

    def maximise(self, net: Net, start: Floats, tolerance: float) -> Point:
        """It ends with a step in which no coefficient's squared change, times its information, exceeds `tolerance`."""
        matrix, likelihood, coefficients = self._matrix, self._likelihood, start
        predictor = matrix.times(start)
        value, residuals = likelihood.residuals(predictor)
        for iteration in range(_ITERATIONS):
            if iteration >= _PATIENCE or (iteration != 1 and np.abs(predictor - self._formed_at).max() > _STALE):
                self._form(predictor, residuals, exactly=iteration >= _PATIENCE)
            step, gain, size = self._step(net, coefficients, matrix.total(residuals), tolerance)
            if size < tolerance:
                return Point(coefficients + step, value + gain)
            change, floor = matrix.times(step), value - net(coefficients) - rounding(value)
            share = _REACH / max(_REACH, change.max(), -change.min())
            for _ in range(_HALVINGS):
                moved = predictor + share * change
                value, residuals = likelihood.residuals(moved)
                if floor < value - net(coefficients + share * step) < np.inf:
                    break
                share /= 2
            else:
                break
            coefficients, predictor = coefficients + share * step, moved
        raise NotConvergedError

    def _form(self, predictor: Floats, residuals: Floats, exactly: bool) -> None:
        if exactly:
            information = self._likelihood.expand(self._matrix, predictor).information
        else:
            weights = curvatures(self._likelihood, residuals)
            information = self._matrix.gram(weights)
            if not self._intercept:
                totals = self._matrix.total(weights)
                information -= np.outer(totals, totals / weights.sum())
        if self._intercept:
            # Descent is slow on columns that lean on the constant, so that part of them is taken out.
            self._lean = np.append(0, information[0, 1:] / information[0, 0])
            information[1:, 1:] -= np.outer(self._lean[1:], information[0, 1:])
            information[0, 1:] = information[1:, 0] = 0
        self._information, self._formed_at = np.ascontiguousarray(information), predictor

    def _step(self, net: Net, start: Floats, gradient: Floats, tolerance: float) -> tuple[Floats, float, float]:
        """To the maximum of the penalised quadratic; with the gain in likelihood and the step's size."""
        information, gradient = self._information, gradient - self._lean * gradient[0]
        reached, slope = start.copy(), gradient.copy()
        for _ in range(_ROUNDS):
            if _sweep(information, net.l1, net.l2, reached, slope, tolerance / 100):
                break
            _leap(information, net, reached, slope)
        step = reached - start
        gain, size = step @ (gradient + slope) / 2, ((information.diagonal() + net.l2) * step**2).max()
        step[0] -= self._lean @ step
        return step, float(gain), float(size)


def _leap(information: Floats, net: Net, coefficients: Floats, slope: Floats) -> None:
    """Where descent crawls: straight towards the maximum for the present signs, until a coefficient reaches 0."""
    active = np.flatnonzero(((coefficients != 0) | (net.l1 == 0)) & (information.diagonal() > 0))
    now, block = coefficients[active], information[np.ix_(active, active)]
    np.fill_diagonal(block, block.diagonal() * (1 + 1e-10) + net.l2[active])
    step = np.linalg.solve(block, slope[active] - net.l1[active] * np.sign(now) - net.l2[active] * now)
    crossing = (net.l1[active] > 0) & (now * step < 0)
    step *= np.min(-now[crossing] / step[crossing], initial=1.0)
    coefficients[active] += step
    slope -= step @ information[active]


@njit(cache=True, nogil=True, fastmath={"contract"})
def _sweep(information: Floats, l1: Floats, l2: Floats, coefficients: Floats, slope: Floats, tolerance: float) -> bool:
    """Whether coordinate descent converged. It updates `coefficients`, and the quadratic's `slope` there."""
    for _ in range(_SWEEPS):
        largest = 0.0
        for column in range(len(slope)):
            own, old = information[column, column], coefficients[column]
            pull, new = slope[column] + own * old, 0.0
            if abs(pull) > l1[column] * (1 + 1e-11) and own + l2[column] > 0:
                new = (pull - l1[column] if pull > 0 else pull + l1[column]) / (own + l2[column])
            if new != old:
                change = new - old
                coefficients[column] = new
                largest = max(largest, (own + l2[column]) * change * change)
                for other in range(len(slope)):
                    slope[other] -= change * information[column, other]
        if largest < tolerance:
            return True
    return False
