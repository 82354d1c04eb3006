"""Random-effects meta-analysis of one figure across sites."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from ..dataset import Floats
from .estimate import Range


class Pooled(NamedTuple):
    """On the figure's own scale, but for `tau`."""

    estimate: float
    se: float
    lower: float
    upper: float
    tau: float
    prediction_lower: float | None = None
    prediction_upper: float | None = None


# To the scale of pooling, back from it, and the derivative of the way back at a figure.
_SCALES = {
    Range.REAL: (np.positive, np.positive, np.ones_like),
    Range.POSITIVE: (np.log, np.exp, np.positive),
    Range.SHARE: (logit, expit, lambda share: share * (1 - share)),
}


def pool(figures: Floats, errors: Floats, range_: Range) -> Pooled:
    """REML with Hartung and Knapp's interval, from two sites or more. The prediction interval needs three."""
    there, back, slope = _SCALES[range_]
    values, variances, sites = there(figures), (errors / slope(figures)) ** 2, len(figures)
    between = _between_sites(values, variances)
    weights = 1 / (variances + between)
    mean = np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights) / (sites - 1)
    reaches = [stdtrit(sites - 1, 0.975) * variance**0.5]
    if sites > 2:
        reaches.append(stdtrit(sites - 2, 0.975) * (variance + between) ** 0.5)
    with np.errstate(over="ignore"):
        lower, upper, *predicted = (float(back(mean + side * reach)) for reach in reaches for side in (-1, 1))
    return Pooled(float(back(mean)), float(variance**0.5 * slope(back(mean))), lower, upper, between**0.5, *predicted)


def _between_sites(values: Floats, variances: Floats) -> float:
    """The variance with the highest restricted likelihood. That may have two peaks, so a grid finds the higher."""

    def likelihood(between: Floats) -> Floats:
        weights = 1 / (variances + between[:, None])
        total = weights.sum(axis=1)
        gaps = values - ((weights * values).sum(axis=1) / total)[:, None]
        return (np.log(weights) - weights * gaps**2).sum(axis=1) - np.log(total)

    grid = np.append(0, np.geomspace(1e-6 * variances.min(), 4 * (np.ptp(values) ** 2 + variances.max()), 200))
    for _ in range(7):
        best = int(likelihood(grid).argmax())
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 21)
    return float(grid[likelihood(grid).argmax()])
