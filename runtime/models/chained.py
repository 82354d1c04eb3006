"""Chained equations with predictive mean matching, on plain arrays.

A table is variables by rows, with NaN for missing. A factor holds the number of its level, the commonest first.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, eigh, solve_triangular

from ..dataset import Floats, Integers, Mask

ROUNDS = 10
DONORS = 5
_RIDGE = 1e-5
_MOST_LEVELS = 50  # of a factor, that get a column in the equations

Keys = NDArray[np.uint64]


class Layout:
    """The columns of the equations: a constant, each number standardised, and each level of a factor but the first."""

    def __init__(self, table: Floats, factors: Mask) -> None:
        self.factors, self._means, self._scales = factors, np.nanmean(table, axis=1), np.nanstd(table, axis=1)
        self._scales[self._scales <= 1e-12 * np.abs(self._means)] = np.inf
        widths = np.where(factors, np.minimum(np.nanmax(table, axis=1), _MOST_LEVELS), 1).astype(int)
        ends = 1 + np.cumsum(widths)
        self.spans = [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]

    def columns(self, variable: int, values: Floats) -> Floats:
        span = self.spans[variable]
        if self.factors[variable]:
            return (values == np.arange(1, 1 + span.stop - span.start)[:, None]).astype(float)
        return ((values - self._means[variable]) / self._scales[variable])[None]

    def matrix(self, table: Floats) -> Floats:
        return np.vstack([np.ones(table.shape[1]), *(self.columns(*each) for each in enumerate(table))])


@dataclass(frozen=True)
class Matcher:
    """One variable's equation, and its donors in the order of their predictions."""

    drawn: Floats  # a draw of the coefficients, per column
    predicted: NDArray[np.float32]  # rounded, so that equal rows tie however their sums were taken
    values: Floats

    def fill(self, matrix: Floats, chances: Floats) -> Floats:
        """For each row, one of the nearest donors; or any other donor who ties with that one. `chances` are 0 to 1."""
        predicted, count = self.predicted, min(DONORS, len(self.predicted))
        wanted = (self.drawn @ matrix).astype(np.float32)
        rest, which = np.modf(chances * count)
        near = predicted[np.searchsorted((predicted[:-count] + predicted[count:]) / 2, wanted) + which.astype(int)]
        first, end = np.searchsorted(predicted, near), np.searchsorted(predicted, near, "right")
        return self.values[first + (rest * (end - first)).astype(int)]


def _gram(matrix: Floats, copies: Floats) -> Floats:
    rooted = matrix * np.sqrt(copies)
    return rooted @ rooted.T


def _matcher(
    gram: Floats, own: slice, matrix: Floats, values: Floats, donors: Integers, random: np.random.Generator
) -> Matcher:
    """`gram` is of the donors' columns. They are matched by the estimates, and the others by a posterior draw."""
    count = gram[0, 0]
    centred = gram - np.outer(gram[0], gram[0]) / count
    varies = centred.diagonal() > 1e-9 * count
    varies[own] = False
    others = np.flatnonzero(varies)
    root = np.linalg.cholesky(centred[np.ix_(others, others)] + np.diag(_RIDGE * centred.diagonal()[others]))
    cross, total = centred[others, own], centred[own, own]
    slopes = cho_solve((root, True), cross, check_finite=False)
    explained = cross.T @ slopes
    # A factor is matched on the scoring of its levels that the others predict best: the first canonical variate.
    scoring = eigh(explained, total + 1e-6 * np.eye(len(total)))[1][:, -1] if len(total) > 1 else np.ones(len(total))
    scoring = scoring * np.sign(scoring[:1] + 1e-300)
    residual = max(scoring @ (total - explained) @ scoring, 0.0)
    sigma = np.sqrt(residual / random.chisquare(max(count - len(others) - 1, 1)))
    estimates, drawn = np.zeros((2, len(gram)))
    estimates[others] = slopes @ scoring
    noise = solve_triangular(root.T, random.standard_normal(len(others)), check_finite=False)
    drawn[others] = estimates[others] + sigma * noise
    drawn[0] = (estimates - drawn) @ gram[0] / count + sigma * random.standard_normal() / np.sqrt(count)
    predicted = (estimates @ matrix).astype(np.float32)[donors]
    order = _stable_order(predicted)
    return Matcher(drawn, predicted[order], values[donors[order]])


def _stable_order(numbers: NDArray[np.float32]) -> Integers:
    """As a stable `argsort`, several times faster: each number's bits and its place are sorted as one integer."""
    bits = numbers.view(np.int32).astype(np.int64)
    return np.sort(((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) | np.arange(len(bits))) & 0xFFFFFFFF


def _donors(values: Floats, copies: Floats) -> Integers:
    rows = np.flatnonzero(~np.isnan(values))
    return np.repeat(rows, np.ceil(copies[rows]).astype(int))


@dataclass(frozen=True)
class Imputer:
    """Training rows, each variable of which is known in some row."""

    table: Floats
    copies: Floats
    layout: Layout

    def impute(self, outcome: Floats, random: np.random.Generator) -> Floats:
        """One draw of the missing cells, in the table's order. `outcome` is further columns by rows."""
        table, copies, layout = self.table.copy(), self.copies, self.layout
        holes = {j: np.flatnonzero(np.isnan(table[j])) for j in range(len(table)) if np.isnan(table[j]).any()}
        donors = {j: _donors(table[j], copies) for j in holes}
        for j, rows in holes.items():
            table[j, rows] = table[j, random.choice(donors[j], len(rows))]
        matrix = np.vstack([layout.matrix(table), outcome])
        gram = _gram(matrix, copies)
        for _ in range(ROUNDS):
            for j, rows in holes.items():
                own, part = layout.spans[j], matrix[:, rows]
                gram -= _gram(part, copies[rows])
                matcher = _matcher(gram, own, matrix, table[j], donors[j], random)
                table[j, rows] = matcher.fill(part, random.random(len(rows)))
                matrix[own, rows] = part[own] = layout.columns(j, table[j, rows])
                gram += _gram(part, copies[rows])
        return table[np.isnan(self.table)]


@dataclass(frozen=True)
class Filler:
    """Fills other rows from one imputation of the training rows, by equations that have no outcome in them."""

    imputer: Imputer
    cells: Floats
    seed: int
    _matchers: dict[int, Matcher] = field(default_factory=dict)

    def completed(self) -> Floats:
        table = self.imputer.table.copy()
        table[np.isnan(table)] = self.cells
        return table

    def fill(self, table: Floats, keys: Keys) -> Floats:
        """A row's fill depends on its own values and its key alone."""
        table, missing, layout = table.copy(), np.isnan(table), self.imputer.layout
        lacking = np.flatnonzero(missing.any(axis=1)).tolist()
        self._prepare([j for j in lacking if j not in self._matchers])
        for j in lacking:
            values = self._matchers[j].values
            table[j, missing[j]] = values[(self._chances(keys[missing[j]], j, 0) * len(values)).astype(int)]
        matrix, several = layout.matrix(table), missing.sum(axis=0) > 1
        for turn in range(1, ROUNDS + 1):
            for j in lacking:
                rows = np.flatnonzero(missing[j] & (several | (turn == ROUNDS)))  # a lone gap needs one round
                table[j, rows] = self._matchers[j].fill(matrix[:, rows], self._chances(keys[rows], j, turn))
                matrix[layout.spans[j], rows] = layout.columns(j, table[j, rows])
        return table

    def _prepare(self, variables: list[int]) -> None:
        if not variables:
            return
        table, copies, layout = self.imputer.table, self.imputer.copies, self.imputer.layout
        matrix = layout.matrix(self.completed())
        gram = _gram(matrix, copies)
        for j in variables:
            holes, random = np.isnan(table[j]), np.random.default_rng([self.seed, j])
            known = gram - _gram(matrix[:, holes], copies[holes])
            self._matchers[j] = _matcher(known, layout.spans[j], matrix, table[j], _donors(table[j], copies), random)

    def _chances(self, keys: Keys, variable: int, turn: int) -> Floats:
        """Uniform from 0 to 1, by SplitMix64."""
        mixed = keys + np.uint64((self.seed + (variable * (ROUNDS + 1) + turn) * 0x9E3779B97F4A7C15) % 2**64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
        return ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(16)) / 2.0**48
