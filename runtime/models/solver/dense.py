"""Regressions on plain arrays, for calibration slopes and curves."""

from dataclasses import dataclass

import numpy as np

from ....compiler import refusal
from ...dataset import Floats, Mask
from ...design.matrix import Matrix, Positions
from .cox import Baseline, Cox, Ties, latest_first
from .logistic import Logistic
from .solve import Solution, solve


@dataclass(frozen=True)
class Regression:
    """The intercept, if there is one, comes first. Check `estimable` before showing a coefficient."""

    solution: Solution
    rows: Positions  # of the input, as the solver took them
    length: int

    @property
    def coefficients(self) -> Floats:
        """0 for an aliased column and far out for a separating one, so that they always serve to predict."""
        return self.solution.coefficients

    @property
    def covariance(self) -> Floats:
        return self.solution.covariance

    @property
    def estimable(self) -> Mask:
        """Per coefficient: it is neither aliased nor infinite, and the fit converged."""
        return self.solution.estimable

    def influences(self) -> Floats:
        """Rows of the input by coefficients: how far each row, with all its weight, moves each (dfbeta)."""
        influences = np.zeros((self.length, len(self.coefficients)))
        influences[self.rows] = self.solution.influences()
        return influences


@dataclass(frozen=True)
class CoxRegression(Regression):
    baseline: Baseline  # `baseline.risk(x @ coefficients, time)` is the risk by then


def fit_logistic(
    x: Floats, y: Floats | Mask, weights: Floats, offset: Floats | None = None, intercept: bool = True
) -> Regression:
    """`x` is rows by columns, and may have no column. Rows of weight 0 are not read. One class is refused."""
    rows = np.flatnonzero(weights > 0)
    outcome = y[rows].astype(float)
    if not len(rows) or outcome.min() == outcome.max():
        raise refusal("every row has the same outcome")
    columns = np.vstack([np.ones((int(intercept), len(rows))), x[rows].T])
    likelihood = Logistic(outcome, weights[rows].astype(float), None if offset is None else offset[rows])
    return Regression(solve(Matrix.of(columns), likelihood, intercept, centre=intercept), rows, len(y))


def fit_cox(
    x: Floats, time: Floats, event: Floats | Mask, weights: Floats, ties: Ties = "efron", repeated: bool = True
) -> CoxRegression:
    """`x` is rows by columns. Rows of weight 0 are not read. No events is refused.

    If `repeated`, weights count copies of a row, which tie with each other; otherwise they are R's case weights.
    """
    rows = np.flatnonzero(weights > 0)
    rows = rows[latest_first(time[rows], event[rows] > 0)]
    events, weights = event[rows] > 0, weights[rows].astype(float)
    if not events.any():
        raise refusal("no row has an event")
    matrix = Matrix.of(x[rows].T)
    likelihood = Cox(time[rows], events, weights, weights if repeated else np.ones(len(rows)), ties)
    solution = solve(matrix, likelihood, intercept=False)
    return CoxRegression(solution, rows, len(time), likelihood.baseline(matrix.times(solution.coefficients)))
