"""What the solver needs to know of a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

from ...dataset import Floats, Mask
from ...design.matrix import Matrix, Positions


@dataclass(frozen=True)
class Quadratic:
    """A log likelihood near one point."""

    value: float
    gradient: Floats
    information: Floats
    magnitudes: Floats  # per column, the size against which its information counts as none


class Likelihood(Protocol):
    """The outcomes of weighted rows. `predictor` is the matrix times the coefficients."""

    @property
    def weights(self) -> Floats: ...

    @property
    def events(self) -> Mask: ...

    def on(self, rows: Positions, weights: Floats) -> Self:
        """For some of its rows, in their order, with new weights."""
        ...

    def value(self, predictor: Floats) -> float:
        """The log likelihood."""
        ...

    def residuals(self, predictor: Floats) -> tuple[float, Floats]:
        """The log likelihood, and its derivative by each row's predictor."""
        ...

    def expand(self, matrix: Matrix, predictor: Floats) -> Quadratic: ...

    def scores(self, matrix: Matrix, predictor: Floats) -> Iterator[Floats]:
        """Column by column, each row's share of the gradient."""
        ...
