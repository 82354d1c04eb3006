"""An elastic net on few columns: Newton steps, each found by coordinate descent on the information matrix."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numba import njit

from ...dataset import Floats
from ...design.matrix import Matrix
from .likelihood import Likelihood
from .penalised import Net, NotConvergedError, Point, curvatures, rounding

_ITERATIONS = 200
_PATIENCE = 4  # steps, after which the information is formed exactly at each
_STALE = 0.7  # how far a row's predictor may move before the information is formed again
_REACH = 5.0  # the most that a step may move a row's predictor
_TRUSTED = 100.0  # the size of a step that is taken unseen
_HALVINGS = 30
_SWEEPS = 60
_ROUNDS = 50


class _Step(NamedTuple):
    """To the maximum of a penalised quadratic."""

    change: Floats
    gain: float  # in log likelihood
    size: float  # the largest of a coefficient's squared change times its information
    gradient: Floats  # of the log likelihood, at its end


class Descent:
    """For evenly spaced penalties in turn: each search learns from the last. An intercept is the first column."""

    def __init__(self, matrix: Matrix, likelihood: Likelihood, intercept: bool) -> None:
        self._matrix, self._likelihood, self._intercept = matrix, likelihood, intercept
        self._formed_at = np.full(len(matrix), np.inf)
        self._information, self._lean = np.empty((0, 0)), np.zeros(matrix.width)
        self._solved: deque[tuple[Floats, Floats]] = deque(maxlen=2)  # coefficients and gradient

    def maximise(self, net: Net, start: Floats, tolerance: float) -> Point:
        """It ends with a step whose size is under `tolerance`."""
        matrix, likelihood, coefficients = self._matrix, self._likelihood, self._foreseen(net, start, tolerance)
        predictor = matrix.times(coefficients)
        value, residuals = likelihood.residuals(predictor)
        for iteration in range(_ITERATIONS):
            if iteration >= _PATIENCE or (iteration != 1 and _has_moved(predictor, self._formed_at)):
                self._form(predictor, residuals, exactly=iteration >= _PATIENCE)
            step, gain, size, gradient = self._step(net, coefficients, matrix.total(residuals), tolerance)
            if size < tolerance:
                self._solved.append((coefficients + step, gradient))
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

    def _foreseen(self, net: Net, start: Floats, tolerance: float) -> Floats:
        """A step from the line through the last two solutions, which sees columns enter without reading any row."""
        if len(self._solved) < 2:
            return start
        (before, gradient_before), (last, gradient) = self._solved
        step = self._step(net, 2 * last - before, 2 * gradient - gradient_before, tolerance)
        return 2 * last - before + step.change if step.size < _TRUSTED else start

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
        self._information, self._formed_at = np.ascontiguousarray(information, np.float64), predictor

    def _step(self, net: Net, start: Floats, gradient: Floats, tolerance: float) -> _Step:
        information, gradient = self._information, gradient - self._lean * gradient[0]
        reached, slope = start.copy(), gradient.copy()
        for _ in range(_ROUNDS):
            if _sweep(information, net.l1, net.l2, reached, slope, tolerance / 1e4):
                break
            _leap(information, net, reached, slope)
        step = reached - start
        gain, size = step @ (gradient + slope) / 2, ((information.diagonal() + net.l2) * step**2).max()
        step[0] -= self._lean @ step
        return _Step(step, float(gain), float(size), slope)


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


@njit(cache=True, nogil=True)
def _has_moved(predictor: Floats, formed_at: Floats) -> bool:
    far = 0
    for row in range(len(predictor)):
        far += abs(predictor[row] - formed_at[row]) > _STALE
    return far > 0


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
