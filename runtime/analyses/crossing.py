"""For each row, the fewest flags whose change takes its risk across a threshold."""

from itertools import combinations
from math import comb

import numpy as np
import polars as pl

from ..context import Context
from ..dataset import Floats, Integers, Mask
from .inputs import Input
from .overriding import Explained, Override

MOST_SETS = 500  # of one size beyond 1 that are all tried; past it, a row's most telling flags are taken in turn
LARGEST_SET = 10


class _Search:
    """Sets grow one flag at a time. Of those of one size that cross, a row keeps the one that goes furthest."""

    def __init__(self, context: Context, explained: Explained, flags: list[Input], threshold: float) -> None:
        self._context, self._explained, self._flags, self._threshold = context, explained, flags, threshold
        self.own = np.array([flag.column(explained.dataset) for flag in flags])  # flags by rows
        self.risk = explained.risk()
        self.after = np.full(len(explained), np.nan)
        self.chosen = np.zeros(self.own.shape, bool)
        self._towards = np.where(self.risk >= threshold, -1.0, 1.0)

    @property
    def waiting(self) -> Integers:
        return np.flatnonzero(np.isnan(self.after))

    def every(self, size: int) -> Floats:
        """How far each set of this size moves each waiting row towards the threshold."""
        rows, places = self.waiting, np.arange(len(self._flags))
        part, sets = self._explained.among(rows), list(combinations(range(len(places)), size))

        def changed(chosen: tuple[int, ...]) -> Mask:
            return np.isin(places, chosen)[:, None] & ~np.isnan(self.own[:, rows])

        found = self._context.map("Crossing the threshold", lambda one: self._risk(part, rows, changed(one)), sets)
        risks = np.array(list(found))
        moves = np.nan_to_num((risks - self.risk[rows]) * self._towards[rows], nan=-np.inf)
        best = moves.argmax(axis=0)
        chosen = np.zeros((len(places), len(rows)), bool)
        np.put_along_axis(chosen, np.array(sets)[best].T, True, axis=0)
        self._keep(rows, chosen & ~np.isnan(self.own[:, rows]), risks[best, np.arange(len(rows))])
        return moves

    def attempt(self, changed: Mask) -> None:
        rows = self.waiting
        changed = changed[:, rows] & ~np.isnan(self.own[:, rows])
        self._keep(rows, changed, self._risk(self._explained.among(rows), rows, changed))

    def _risk(self, part: Explained, rows: Integers, changed: Mask) -> Floats:
        places = np.flatnonzero(changed.any(axis=1))
        return part.risk([Override(self._flags[p], 1 - self.own[p, rows], changed[p]) for p in places])

    def _keep(self, rows: Integers, changed: Mask, risks: Floats) -> None:
        crossed = np.where(self._towards[rows] < 0, risks < self._threshold, risks >= self._threshold)
        self.after[rows[crossed]], self.chosen[:, rows[crossed]] = risks[crossed], changed[:, crossed]


def crossings(context: Context, explained: Explained, flags: list[Input], threshold: float) -> pl.DataFrame:
    """`smallest` says that every smaller set was tried; with no set found, that every set was."""
    flags = sorted(flags, key=lambda flag: (flag.value.digest, flag.member))  # ties must not depend on names
    search = _Search(context, explained, flags, threshold)
    ranks = np.argsort(np.argsort(-search.every(1), axis=0, kind="stable"), axis=0)
    exhausted = 1
    for size in range(2, min(len(flags), LARGEST_SET) + 1):
        if not len(search.waiting):
            break
        if exhausted == size - 1 and comb(len(flags), size) <= MOST_SETS:
            search.every(size)
            exhausted = size
        else:
            search.attempt(ranks < size)
    sizes, names = search.chosen.sum(axis=0), np.array([flag.name for flag in flags], object)

    def listed(changed: Mask) -> pl.Series:
        return pl.Series([sorted(names[row]) for row in changed.T], dtype=pl.List(pl.String))

    return explained.keys(context.plan).with_columns(
        risk=pl.Series(search.risk),
        risk_after=pl.Series(search.after, nan_to_null=True),
        size=pl.Series(sizes),
        smallest=pl.Series(np.where(sizes > 0, sizes <= exhausted + 1, exhausted == len(flags))),
        switched_on=listed(search.chosen & (search.own == 0)),
        switched_off=listed(search.chosen & (search.own == 1)),
    )
