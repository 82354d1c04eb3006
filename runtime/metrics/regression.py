"""Regressions of the outcome on transformed predictions, in one shape for flags, times and competing events."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..dataset import Floats, Mask
from ..design.matrix import Matrix
from ..models.solver import Cox, Regression, expit, fit_cox, fit_logistic, risk_from, solve
from ..models.solver.newton import maximise
from .estimate import Estimate, NotEstimable, Range, ratio, sums, sums_from
from .pseudo_values import PseudoValues
from .sample import Status, TimeSample

NEAREST = 1e-15  # a risk of 0 or 1 is moved this far inside, where it has a logit


@dataclass(frozen=True)
class Line:
    """The intercept comes first; for a Cox model it is the log of the baseline hazard at the end of follow-up."""

    coefficients: Floats
    influences: Floats | None  # rows by coefficients
    estimable: Mask
    aliased: Mask
    to_risk: Callable[[Floats], Floats]

    def coefficient(self, place: int) -> Estimate:
        if self.aliased[place]:
            raise NotEstimable("every row has the same prediction")
        if not self.estimable[place]:
            raise NotEstimable("the predictions separate the outcomes, so no finite value fits best")
        influence = None if self.influences is None else self.influences[:, place]
        return Estimate(float(self.coefficients[place]), influence, Range.REAL)

    def risks(self, columns: Floats) -> Floats:
        return self.to_risk(self.coefficients[0] + columns @ self.coefficients[1:])


def linked(status: Status, risks: Floats) -> Floats:
    """Risks on the scale of `regress`: logit for a flag, cloglog for a time to an event."""
    risks = risks.clip(NEAREST, 1 - NEAREST)
    rest = np.log1p(-risks)
    x = np.log(-rest) if isinstance(status.sample, TimeSample) else np.log(risks) - rest
    return x if np.ptp(x) > 1e-10 else np.full_like(x, x[0])  # rounding error alone must not get a slope


def regress(status: Status, horizon: float | None, columns: Floats) -> Line:
    status.require_both()
    sample = status.sample
    if not isinstance(sample, TimeSample):
        return logistic(status, columns)
    return _on_pseudo_values(sample, status, columns) if _competes(sample, horizon) else cox(sample, horizon, columns)


def _competes(sample: TimeSample, horizon: float | None) -> bool:
    return bool(np.any(sample.line.status[: sample.line.rows_by(horizon)] == 2))


def slope(status: Status, horizon: float | None, x: Floats) -> Estimate:
    sample = status.sample
    if sample.errors or horizon is None or not isinstance(sample, TimeSample) or _competes(sample, horizon):
        return regress(status, horizon, x[:, None]).coefficient(1)
    # A resample needs no influences or baseline, and its slope is near 1: starting there halves the solver's steps.
    status.require_both()
    rows = np.flatnonzero(sample.weights > 0)[::-1]
    weights, kept = sample.weights[rows], x[rows]
    likelihood = Cox(np.minimum(sample.line.time[rows], horizon), status.case[rows], weights, weights, "efron")
    found = maximise(Matrix.of((kept - kept.mean())[None]), likelihood, np.ones(1))
    if found.aliased[0] or found.infinite[0] or not found.converged:
        return cox(sample, horizon, x[:, None]).coefficient(1)
    return Estimate(float(found.coefficients[0]))


def logistic(status: Status, columns: Floats, offset: Floats | None = None) -> Line:
    status.require_both()
    fit = fit_logistic(columns, status.case, status.weights, offset)
    return Line(fit.coefficients, _influences(fit, status.sample.errors), fit.estimable, fit.solution.aliased, expit)


def cox(sample: TimeSample, limit: float | None, columns: Floats) -> Line:
    """With follow-up cut at the limit, and competing events censored."""
    line, end = sample.line, np.inf if limit is None else limit
    if not sample.weights[line.events_by(limit)].any():
        raise NotEstimable("no row had the outcome")
    happened = line.happened_by(limit)
    # Reversed, the rows are already in the solver's order.
    fit = fit_cox(columns[::-1], np.minimum(line.time, end)[::-1], happened[::-1], sample.weights[::-1])
    if (influences := _influences(fit, sample.errors)) is not None:
        influences = influences[::-1]
        own, means = _baseline_influence(sample, happened, columns, fit.coefficients)
        influences = np.column_stack([own - influences @ means, influences])
    coefficients = np.append(fit.baseline.log_hazard(end), fit.coefficients)
    return Line(
        coefficients, influences, np.append(True, fit.estimable), np.append(False, fit.solution.aliased), risk_from
    )


def _influences(fit: Regression, wanted: bool) -> Floats | None:
    return fit.influences() if wanted and np.all(fit.estimable | fit.solution.aliased) else None


def _baseline_influence(sample: TimeSample, happened: Mask, columns: Floats, by: Floats) -> tuple[Floats, Floats]:
    """For the log of Breslow's cumulative hazard: each row's own influence, and its fall with each coefficient."""
    slot, predictor = sample.line.slot, columns @ by
    risks = sample.weights * np.exp(predictor - predictor.max())
    at_risk = sums_from(sums(slot, risks))
    hazards = ratio(sums(slot, sample.weights * happened), at_risk)
    per_risk = np.cumsum(ratio(hazards, at_risk))[slot] * risks
    own = ratio(sample.weights * happened, at_risk[slot]) - per_risk
    return own / hazards.sum(), per_risk @ columns / hazards.sum()


def _on_pseudo_values(sample: TimeSample, status: Status, columns: Floats) -> Line:
    """Least squares with a cloglog link, on the infinitesimal jackknife's pseudo-values of the risk."""
    risk, rows = status.risk.value, np.flatnonzero(sample.weights > 0)
    influence, weights = sample.through_censoring(status.weights * (status.case - risk), status.slots), sample.weights
    squares = PseudoValues(risk + influence[rows] / weights[rows], status.case[rows], weights[rows])
    matrix = Matrix.of(np.vstack([np.ones(len(rows)), columns[rows].T]))
    found = solve(matrix, squares, intercept=True, errors=False)
    free, predictor = ~found.aliased, found.predictor()
    information = squares.expected_information(matrix, predictor)[np.ix_(free, free)]
    finite = found.estimable[free].all() and np.linalg.cond(information) < 1e13 and squares.value(predictor) < -1e-9
    influences = None
    if finite and status.sample.errors:
        influences = np.zeros((len(sample), matrix.width))
        scores = np.array(list(squares.scores(matrix, predictor)))[free]
        influences[np.ix_(rows, free)] = scores.T @ np.linalg.inv(information)
    return Line(found.coefficients, influences, free & finite, found.aliased, risk_from)
