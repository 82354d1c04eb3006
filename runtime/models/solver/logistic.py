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

    def value(self, predictor: Floats) -> float:
        log_odds = self._log_odds(predictor)
        # In this form nothing overflows.
        losses = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0) - self.outcome * log_odds
        return -float(self.weights @ losses)

    def residuals(self, predictor: Floats) -> tuple[float, Floats]:
        return self.value(predictor), self.weights * (self.outcome - expit(self._log_odds(predictor)))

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
