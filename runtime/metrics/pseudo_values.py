"""Least squares with a cloglog link, in the shape that the solver takes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..dataset import Floats, Mask
from ..design.matrix import Matrix, Positions
from ..models.solver.likelihood import Quadratic


@dataclass(frozen=True)
class PseudoValues:
    values: Floats
    events: Mask
    weights: Floats

    def on(self, rows: Positions, weights: Floats) -> "PseudoValues":
        return PseudoValues(self.values[rows], self.events[rows], weights)

    def value(self, predictor: Floats) -> float:
        return self.residuals(predictor)[0]

    def residuals(self, predictor: Floats) -> tuple[float, Floats]:
        _, gaps, slopes = self._at(predictor)
        weighted = self.weights * gaps
        return -float(weighted @ gaps) / 2, weighted * slopes

    def expand(self, matrix: Matrix, predictor: Floats) -> Quadratic:
        """Newton's curvature where it leads uphill; otherwise Gauss's, which always does."""
        hazards, gaps, slopes = self._at(predictor)
        weighted = self.weights * slopes
        bends = weighted * (slopes - gaps * (1 - hazards))
        information = matrix.gram(np.maximum(bends, 0)) - matrix.gram(np.maximum(-bends, 0))
        if not np.isfinite(information).all() or np.linalg.eigvalsh(information)[0] <= 1e-9 * information.trace():
            information = matrix.gram(weighted * slopes)
        value = -float(self.weights @ gaps**2) / 2
        return Quadratic(value, matrix.total(weighted * gaps), information, information.diagonal())

    def scores(self, matrix: Matrix, predictor: Floats) -> Iterator[Floats]:
        _, residuals = self.residuals(predictor)
        return (residuals * matrix.column(place) for place in range(matrix.width))

    def expected_information(self, matrix: Matrix, predictor: Floats) -> Floats:
        return matrix.gram(self.weights * self._at(predictor)[2] ** 2)

    def _at(self, predictor: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's cumulative hazard, how far its value is above its risk, and that risk's slope."""
        hazards = np.exp(np.minimum(predictor, 30))
        free = np.exp(-hazards)
        return hazards, self.values - 1 + free, hazards * free
