"""A figure, its error and its interval."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.special import expit, logit

from ..dataset import Floats, Integers

Z = 1.959963984540054


class NotEstimable(Exception):
    """The rows cannot give a figure. The message says why, and holds no count or value from the data."""


class Range(Enum):
    """What a figure can be, which decides the scale of its interval."""

    REAL = (-np.inf, np.inf)
    POSITIVE = (0.0, np.inf)  # log
    SHARE = (0.0, 1.0)  # logit
    AT_MOST_ONE = (-np.inf, 1.0)  # log of what is left


@dataclass(frozen=True)
class Estimate:
    value: float
    influence: Floats | None = None  # per row of the sample, the value's derivative by the log of the row's weight
    range: Range = Range.REAL
    exact: tuple[float, float] | None = None  # an interval that needs no normal approximation

    def error(self, patient: Integers) -> float | None:
        """None if there is nothing to go by: no influence, or a value that no patient moves."""
        if self.influence is None or self.value in self.range.value:
            return None
        error = standard_error(self.influence, patient)
        return error if error > 1e-12 else None

    def interval(self, error: float | None) -> tuple[float, float] | tuple[None, None]:
        if self.exact or error is None:
            return self.exact or (None, None)
        value, reach = self.value, np.array([-Z, Z]) * error
        with np.errstate(over="ignore"):
            match self.range:
                case Range.REAL:
                    ends = value + reach
                case Range.POSITIVE:
                    ends = value * np.exp(reach / value)
                case Range.SHARE:
                    ends = expit(logit(value) + reach / (value * (1 - value)))
                case Range.AT_MOST_ONE:
                    ends = 1 - (1 - value) * np.exp(-reach / (1 - value))
        return (float(ends[0]), float(ends[1])) if np.isfinite(ends).all() else (None, None)


def standard_error(influence: Floats, patient: Integers) -> float:
    totals = sums(patient, influence)
    return dot(totals, totals) ** 0.5


def sums(group: Integers, values: Floats, groups: int = 0) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def sums_from(values: Floats) -> Floats:
    """Each value plus all that follow it."""
    return np.cumsum(values[::-1])[::-1]


def dot(first: Floats, second: Floats) -> float:
    """Without BLAS, whose sums depend on its number of threads."""
    return float(np.einsum("i,i", first, second))


def ratio(above: Floats, below: Floats) -> Floats:
    """0 where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
