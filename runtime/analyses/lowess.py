"""Cleveland's robust locally weighted regression."""

import numpy as np

from ..dataset import Floats

SPAN = 2 / 3
ROUNDS = 3  # of down-weighting outliers


def lowess(x: Floats, y: Floats) -> Floats:
    """The smooth at each x. Time and memory grow with the square of the points, so give it a sample."""
    places, back = np.unique(x, return_inverse=True)
    gaps = x - places[:, None]
    nearest = min(max(int(SPAN * len(x) + 1e-7), 2), len(x)) - 1
    reach = np.partition(np.abs(gaps), nearest, axis=1)[:, nearest, None]
    near = (1 - np.minimum(np.abs(gaps) / np.maximum(reach, 1e-100), 1) ** 3) ** 3
    smooth = _lines(gaps, y, near)[back]
    for _ in range(ROUNDS):
        scale = 6 * np.median(np.abs(y - smooth))
        if scale <= 1e-7 * np.abs(y).mean():
            break
        weights = near * (1 - np.minimum(np.abs(y - smooth) / scale, 1) ** 2) ** 2
        smooth = _lines(gaps, y, np.where(weights.any(axis=1, keepdims=True), weights, near))[back]
    return smooth


def _lines(gaps: Floats, y: Floats, weights: Floats) -> Floats:
    """The height of each weighted line where the gap is 0; a level line, where the points have one x."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    middle = (shares * gaps).sum(axis=1)
    centred = gaps - middle[:, None]
    spread = (shares * centred**2).sum(axis=1)
    slope = np.divide((shares * centred) @ y, spread, np.zeros(len(spread)), where=spread > 1e-12 * np.ptp(gaps) ** 2)
    return shares @ y - slope * middle
