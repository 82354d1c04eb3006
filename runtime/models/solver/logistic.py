"""The logistic likelihood."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from ...dataset import Floats, Mask
from ...design.matrix import Matrix, Positions
from .likelihood import Quadratic


def expit(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


@dataclass(frozen=True)
class Logistic:
    outcome: Floats
    weights: Floats
    offset: Floats | None = None

    @property
    def events(self) -> Mask:
        return self.outcome > 0

    def on(self, rows: Positions, weights: Floats) -> "Logistic":
        return Logistic(self.outcome[rows], weights, None if self.offset is None else self.offset[rows])

    def value(self, predictor: Floats) -> float:
        return self.residuals(predictor)[0]

    def residuals(self, predictor: Floats) -> tuple[float, Floats]:
        log_odds = self._log_odds(predictor)
        # From the odds of the less likely class, nothing overflows.
        odds = np.copysign(log_odds, -1.0)
        np.exp(odds, out=odds)
        curved = np.dot(self.weights, np.log1p(odds))
        straight = _to_residuals(odds, log_odds, self.outcome, self.weights)
        return -float(curved + straight), odds

    def expand(self, matrix: Matrix, predictor: Floats) -> Quadratic:
        value, residuals = self.residuals(predictor)
        odds = np.exp(-np.abs(self._log_odds(predictor)))
        information = matrix.gram(self.weights * odds / (1 + odds) ** 2)
        return Quadratic(value, matrix.total(residuals), information, information.diagonal())

    def scores(self, matrix: Matrix, predictor: Floats) -> Iterator[Floats]:
        _, residuals = self.residuals(predictor)
        return (residuals * matrix.column(place) for place in range(matrix.width))

    def _log_odds(self, predictor: Floats) -> Floats:
        return predictor if self.offset is None else predictor + self.offset


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def _to_residuals(odds: Floats, log_odds: Floats, outcome: Floats, weights: Floats) -> float:
    """Turns `odds` into residuals in place, and gives the part of the loss that is linear in the log odds."""
    loss = 0.0
    for row in range(len(odds)):
        likely = log_odds[row] > 0
        loss += weights[row] * (likely - outcome[row]) * log_odds[row]
        odds[row] = weights[row] * (outcome[row] - (1.0 if likely else odds[row]) / (1 + odds[row]))
    return loss
