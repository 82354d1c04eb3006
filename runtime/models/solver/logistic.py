"""The logistic likelihood."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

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

    def expand(self, matrix: Matrix, predictor: Floats) -> Quadratic:
        log_odds = self._log_odds(predictor)
        odds = np.exp(-np.abs(log_odds))  # of the less likely outcome, so that nothing overflows
        value = self.weights @ (self.outcome * log_odds - np.maximum(log_odds, 0) - np.log1p(odds))
        information = matrix.gram(self.weights * odds / (1 + odds) ** 2)
        return Quadratic(float(value), matrix.total(self._residuals(log_odds)), information, information.diagonal())

    def scores(self, matrix: Matrix, predictor: Floats) -> Iterator[Floats]:
        residuals = self._residuals(self._log_odds(predictor))
        return (residuals * matrix.column(place) for place in range(matrix.width))

    def _log_odds(self, predictor: Floats) -> Floats:
        return predictor if self.offset is None else predictor + self.offset

    def _residuals(self, log_odds: Floats) -> Floats:
        return self.weights * (self.outcome - expit(log_odds))
