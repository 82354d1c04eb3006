"""Restricted cubic splines, as in Hmisc."""

import numpy as np

from ..dataset import Floats


def quantiles(ascending: Floats, copies: Floats, shares: Floats) -> Floats:
    """R's type 7, of values that each occur `copies` times."""
    passed = np.cumsum(copies)
    rank = (passed[-1] - 1) * shares
    below = np.floor(rank)
    low, high = (ascending[np.searchsorted(passed, np.minimum(r, passed[-1] - 1), "right")] for r in (below, below + 1))
    return low + (rank - below) * (high - low)


def knot_shares(knots: int) -> Floats:
    """The quantiles at which Harrell places that many knots."""
    outer = 0.1 if knots == 3 else 0.05 if knots < 7 else 0.025
    return np.linspace(outer, 1 - outer, knots)


def spline_basis(x: Floats, knots: Floats) -> Floats:
    """Columns by rows, the linear term first. The knots are distinct and ascending."""
    cubes = np.maximum(x - knots[:, None], 0)
    cubes *= cubes * cubes
    inner, last_gap = knots[:-2, None], knots[-1] - knots[-2]
    curves = cubes[:-2] + (cubes[-1] * (knots[-2] - inner) - cubes[-2] * (knots[-1] - inner)) / last_gap
    return np.vstack([x, curves / (knots[-1] - knots[0]) ** 2])
