"""What the two searches for an elastic net's solution share."""

from dataclasses import dataclass

import numpy as np

from ...dataset import Floats
from .likelihood import Likelihood
from .logistic import Logistic


class NotConvergedError(ArithmeticError):
    """A penalised search gave up."""


@dataclass(frozen=True)
class Net:
    """The penalty on a log likelihood: per column, `l1` |b| + `l2` b^2 / 2."""

    l1: Floats
    l2: Floats

    def __call__(self, coefficients: Floats) -> float:
        return float(self.l1 @ np.abs(coefficients) + self.l2 @ coefficients**2 / 2)


@dataclass(frozen=True)
class Point:
    coefficients: Floats
    value: float  # the log likelihood, without the penalty


def curvatures(likelihood: Likelihood, residuals: Floats) -> Floats:
    """Row weights whose Gram matrix is the information (logistic), or bounds it closely once centred (Cox)."""
    if isinstance(likelihood, Logistic):
        missed = np.abs(residuals)
        return missed * (1 - missed / np.maximum(likelihood.weights, 1e-300))
    return np.maximum(likelihood.weights * likelihood.events - residuals, 0)


def rounding(value: float) -> float:
    """How far two equal log likelihoods may differ."""
    return 1e-10 + 1e-12 * abs(value)
