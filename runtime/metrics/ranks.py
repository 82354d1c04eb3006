"""Ranking scores, with those that differ only by rounding error tied."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ...compiler.plan.lazy import lazy
from ..dataset import Floats, Integers

ROUNDING = 1e-11  # of a score's size, or of the typical score's if that is larger
HUGE = 1e300  # stands for infinity, so that differences stay defined
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Ranks:
    of_rows: Integers  # from 0, higher for a higher score
    count: int


@dataclass(frozen=True)
class Scores:
    """One score per row of a sample, ranked only as far as a figure needs, and once for any weights."""

    values: Floats
    events: Integers  # the rows that can be a case

    @lazy
    def against_events(self) -> Ranks:
        """Enough to order any row against any event: an odd rank is an event's score, an even one lies between."""
        ordered = np.sort(self.values[self.events]).clip(-HUGE, HUGE)
        edges = _ties(ordered)[0]
        return Ranks(_edges_below(edges, self.values), len(edges) + 1)

    @lazy
    def order(self) -> Integers:
        return np.argsort(self.values, kind="stable")

    @lazy
    def dense(self) -> Ranks:
        """A rank for each distinct score."""
        _, first = _ties(self.values[self.order].clip(-HUGE, HUGE))
        ranks = np.empty(len(first), np.int64)
        ranks[self.order] = np.cumsum(first) - 1
        return Ranks(ranks, int(first.sum()))


def _ties(ordered: Floats) -> tuple[Floats, np.ndarray]:
    """Where each run of tied scores starts and ends, give or take rounding, and whether each score starts a run."""
    sizes = np.sort(np.abs(ordered))
    finite = int(sizes.searchsorted(HUGE))
    median = (sizes[(finite - 1) // 2] + sizes[finite // 2]) / 2 if finite else 0.0
    return _tied_runs(ordered, median)


@njit(cache=True, nogil=True)
def _tied_runs(ordered: Floats, typical: float) -> tuple[Floats, np.ndarray]:
    edges, first, count, reach = np.zeros(2 * len(ordered)), np.zeros(len(ordered), np.bool_), 0, 0.0
    for n in range(len(ordered)):
        score, slack = ordered[n], ROUNDING * max(abs(ordered[n]), typical)
        if n == 0 or score - slack > reach:
            first[n], edges[count] = True, score - max(slack, _TINY)
            count += 2
        edges[count - 1], reach = score + max(slack, _TINY), score + slack
    return edges[:count], first


@njit(cache=True, nogil=True)
def _edges_below(edges: Floats, values: Floats) -> Integers:
    """`searchsorted`, without branches and for a block of values at a time, so that their searches overlap."""
    found = np.zeros(len(values), np.int64)
    for start in range(0, len(values) if len(edges) else 0, 256):
        block, at = values[start : start + 256], found[start : start + 256]
        width = len(edges)
        while width > 0:
            step = (width + 1) // 2
            for n in range(len(block)):
                at[n] += step * (edges[np.uint64(at[n] + step - 1)] < min(max(block[n], -HUGE), HUGE))
            width -= step
    return found


@njit(cache=True, nogil=True)
def weight_below(ranks: Integers, weights: Floats, count: int, starts: Integers, asked: Integers) -> Floats:
    """Per question, the weight from its start onwards that ranks below it, with ties counting half.

    `starts` must not decrease. Weight is tallied by rank, by 16 ranks, by 256 and so on: rows are many, and adding
    one costs a few steps with no branch.
    """
    levels = 1
    while count >> (4 * levels):
        levels += 1
    offsets = np.zeros(levels + 1, np.int64)
    for level in range(levels):
        offsets[level + 1] = offsets[level] + (count >> (4 * level)) + 1
    tally, below = np.zeros(offsets[levels]), np.zeros(len(asked))
    added = len(ranks)
    for question in range(len(asked) - 1, -1, -1):
        total = 0.0
        for level in range(levels):
            tier, shift = tally[offsets[level] :], 4 * level
            for row in range(starts[question], added):
                tier[np.uint64(ranks[row] >> shift)] += weights[row]
            own = asked[question] >> shift
            for sibling in range(own & ~15, own):
                total += tier[sibling]
        added = starts[question]
        below[question] = total + tally[asked[question]] / 2
    return below
