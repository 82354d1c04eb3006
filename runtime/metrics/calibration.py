"""How close predicted risks are to what happened."""

from dataclasses import dataclass

import numpy as np

from ..dataset import Floats
from ..design.splines import knot_shares, spline_basis
from .estimate import Estimate, NotEstimable, Range, dot
from .ranks import Scores
from .regression import Line, linked, regress
from .sample import Status


def brier(status: Status, risks: Floats) -> Estimate:
    return status.mean((status.case - risks) ** 2)


def scaled_brier(status: Status, score: Estimate) -> Estimate:
    status.require_both()
    risk = status.risk
    null = risk.value * (1 - risk.value)
    influence = None
    if score.influence is not None and risk.influence is not None:
        influence = (score.value * (1 - 2 * risk.value) / null * risk.influence - score.influence) / null
    return Estimate(1 - score.value / null, influence, Range.AT_MOST_ONE)


def observed_over_expected(status: Status, risks: Floats) -> Estimate:
    """The error is that of the observed risk alone: the predictions are taken as given."""
    observed, weights = status.risk, status.sample.weights
    expected = dot(weights, risks) / weights.sum()
    if expected == 0:
        raise NotEstimable("every predicted risk is 0")
    influence = None if observed.influence is None else observed.influence / expected
    return Estimate(float(observed.value / expected), influence, Range.POSITIVE)


@dataclass(frozen=True)
class Smooth:
    """The observed risk as a spline of the predicted one."""

    status: Status
    knots: Floats
    line: Line

    @classmethod
    def fit(cls, status: Status, horizon: float | None, risks: Scores) -> "Smooth":
        status.require_both()
        x = linked(status, risks.values)
        knots = _knots(x, risks)
        line = regress(status, horizon, _basis(x, knots))
        if not np.all(line.estimable | line.aliased):
            raise NotEstimable("the predictions separate the outcomes, so no curve fits best")
        return cls(status, knots, line)

    def columns(self, risks: Floats) -> Floats:
        return _basis(linked(self.status, risks), self.knots)

    def mean_gap(self, risks: Floats) -> Estimate:
        """It has no interval: near good calibration, a mean of absolute gaps is far from normal."""
        gaps = np.abs(self.line.risks(self.columns(risks)) - risks)
        return Estimate(float(np.average(gaps, weights=self.status.sample.weights)), None, Range.SHARE)


def _knots(x: Floats, risks: Scores) -> Floats:
    """Where ties would merge knots, they are placed among the distinct values. Two values need only a line."""
    ordered = x[risks.order]
    distinct = ordered[np.diff(risks.dense.of_rows[risks.order], prepend=-1) > 0]
    for values in (ordered, distinct) if len(distinct) > 2 else ():
        knots = np.quantile(values, knot_shares(3))
        if np.diff(knots).min() > 1e-8:
            return knots
    return np.empty(0)


def _basis(x: Floats, knots: Floats) -> Floats:
    return spline_basis(x, knots).T if len(knots) else x[:, None]
