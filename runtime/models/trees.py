"""A sum of decision trees, as arrays: its value and its exact SHAP values."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..dataset import Floats
from ..design import Positions
from ..design.inputs import Dense, Inputs

LEAF = -1
_BLOCK = 4096  # rows that go down one tree before the next


class Trees(NamedTuple):
    """The nodes of all the trees, one tree after another. A child comes after its parent."""

    roots: Positions
    nodes: NDArray[np.int32]  # by node: its column, or `LEAF`; its left child and its right
    thresholds: Floats  # a row at or below it goes left
    values: Floats  # what a leaf adds
    covers: Floats  # the training weight that reaches a node

    def check(self) -> None:
        """The kernels check no position, so those from a file are checked here."""
        size, forks = len(self.nodes), np.flatnonzero(self.nodes[:, 0] != LEAF)
        children = self.nodes[forks, 1:]
        if not (
            len(self.thresholds) == len(self.values) == len(self.covers) == size
            and ((self.roots >= 0) & (self.roots < size)).all()
            and ((children > forks[:, None]) & (children < size)).all()
        ):
            raise ValueError("these arrays are not trees")

    def total(self, x: Inputs) -> Floats:
        if isinstance(x, np.ndarray):
            return _dense_total(self.roots, self.nodes, self.thresholds, self.values, x)
        assert x.shape
        row = np.zeros(x.shape[1], np.float32)
        return _sparse_total(self.roots, self.nodes, self.thresholds, self.values, x.indptr, x.indices, x.data, row)

    def shap(self, x: Dense) -> tuple[float, Floats]:
        """The mean over the training rows, and what each column adds to it: TreeSHAP, with the trees' own covers."""
        leaves, lengths = self.nodes[:, 0] == LEAF, np.diff(self.roots, append=len(self.nodes))
        shares = self.covers / np.repeat(self.covers[self.roots], lengths)
        depth = int(depths(self.nodes).max())
        points, weights = np.polynomial.legendre.leggauss(min(depth, x.shape[1]) // 2 + 1)
        return float(self.values[leaves] @ shares[leaves]), _shap(*self, x, depth, (points + 1) / 2, weights / 2)


@njit(cache=True, nogil=True)
def depths(nodes: NDArray) -> Positions:
    found = np.zeros(len(nodes), np.int64)
    for node in range(len(nodes)):
        if nodes[node, 0] != LEAF:
            found[nodes[node, 1]] = found[nodes[node, 2]] = found[node] + 1
    return found


@njit(cache=True, nogil=True)
def _dense_total(roots: Positions, nodes: NDArray, thresholds: Floats, values: Floats, x: Dense) -> Floats:
    total = np.zeros(len(x))
    for start in range(0, len(x), _BLOCK):
        for root in roots:
            for row in range(start, min(start + _BLOCK, len(x))):
                node = root
                while nodes[node, 0] != LEAF:
                    node = nodes[node, 1 + (x[row, nodes[node, 0]] > thresholds[node])]
                total[row] += values[node]
    return total


@njit(cache=True, nogil=True)
def _sparse_total(
    roots: Positions,
    nodes: NDArray,
    thresholds: Floats,
    values: Floats,
    starts: NDArray,
    columns: NDArray,
    entries: NDArray,
    x: Dense,
) -> Floats:
    total = np.zeros(len(starts) - 1)
    for row in range(len(total)):
        for entry in range(starts[row], starts[row + 1]):
            x[columns[entry]] = entries[entry]
        for node in roots:
            while nodes[node, 0] != LEAF:
                node = nodes[node, 1 + (x[nodes[node, 0]] > thresholds[node])]
            total[row] += values[node]
        for entry in range(starts[row], starts[row + 1]):
            x[columns[entry]] = 0
    return total


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _shap(
    roots: Positions,
    nodes: NDArray,
    thresholds: Floats,
    values: Floats,
    covers: Floats,
    x: Dense,
    depth: int,
    points: Floats,
    weights: Floats,
) -> Floats:
    """One walk of each tree for each row.

    Let each column be known with probability t. A column's splits on the way to a leaf then let the row through with
    probability `t * follows + (1 - t) * share`, and a Shapley value is the integral over t of the derivative of the
    tree's mean by that column's t. This is a polynomial, so Gauss's `points` give the integral exactly.
    """
    shap, size = np.zeros(x.shape), len(points)
    follows, share = np.ones(x.shape[1]), np.ones(x.shape[1])  # per column, on the present path
    path, sides = np.zeros(depth + 1, np.int64), np.zeros(depth + 1, np.int64)
    reach, below = np.ones((depth + 1, size)), np.zeros((depth + 1, size))
    slopes, before = np.zeros((depth + 1, size)), np.zeros((depth + 1, 2))
    for root in roots:
        for row in range(len(x)):
            level, path[0], sides[0] = 0, root, 0
            while level > 0 or (sides[0] < 2 and nodes[root, 0] != LEAF):
                node, side = path[level], sides[level]
                column = nodes[node, 0]
                if column != LEAF and side < 2:
                    child, old_follows, old_share = nodes[node, 1 + side], follows[column], share[column]
                    new_follows = old_follows * ((x[row, column] > thresholds[node]) == side)
                    new_share = old_share * covers[child] / covers[node]
                    follows[column], share[column], sides[level] = new_follows, new_share, side + 1
                    level += 1
                    path[level], sides[level], before[level, 0], before[level, 1] = child, 0, old_follows, old_share
                    value = values[child] if nodes[child, 0] == LEAF else 0.0
                    for k in range(size):
                        old = 1 / (old_share + (old_follows - old_share) * points[k])
                        new = new_share + (new_follows - new_share) * points[k]
                        reach[level, k] = reach[level - 1, k] * new * old
                        below[level, k] = value * reach[level, k]
                        slopes[level, k] = (new_follows - new_share) / new - (old_follows - old_share) * old
                else:
                    column, gain = nodes[path[level - 1], 0], 0.0
                    for k in range(size):
                        gain += weights[k] * below[level, k] * slopes[level, k]
                        below[level - 1, k] += below[level, k]
                    shap[row, column] += gain
                    follows[column], share[column] = before[level, 0], before[level, 1]
                    level -= 1
    return shap
