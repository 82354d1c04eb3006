"""From a matrix and a likelihood to estimates: the shortcuts before Newton's method, and the errors after it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...dataset import Floats, Integers, Mask
from ...design.matrix import Matrix
from .firth import maximise_firth
from .likelihood import Likelihood
from .newton import Maximum, approach, maximise

_LIMIT = -25.0  # stands for minus infinity: the risk is 0 to ten places, and scores stay finite and ordered
_THINNING = 16
_WORTH_THINNING = 10_000  # rows


@dataclass(frozen=True)
class Solution:
    coefficients: Floats  # 0 where aliased; far out, and good only for predicting, where infinite
    covariance: Floats  # the inverse of the information; it means nothing where a column is aliased or infinite
    aliased: Mask
    infinite: Mask
    converged: bool
    _centred: Matrix
    _likelihood: Likelihood
    _centred_coefficients: Floats
    _score_to_change: Floats
    _means: Floats

    def predictor(self) -> Floats:
        """The matrix as it was given, times the coefficients."""
        return self._centred.times(self.coefficients) + self._means @ self.coefficients

    @property
    def estimable(self) -> Mask:
        return ~(self.aliased | self.infinite) & self.converged

    def influences(self) -> Floats:
        """Rows by columns: how far each row, with all its weight, moves each coefficient (dfbeta)."""
        return self._changes(self._scores(), len(self._centred))

    def sandwich(self, clusters: Integers) -> Floats:
        """The covariance when only clusters of rows are independent, with no small-sample factor."""
        changes = self._changes((np.bincount(clusters, scores) for scores in self._scores()), clusters.max() + 1)
        return changes.T @ changes

    def _scores(self) -> Iterator[Floats]:
        return self._likelihood.scores(self._centred, self._centred.times(self._centred_coefficients))

    def _changes(self, scores: Iterator[np.ndarray], length: int) -> Floats:
        return np.fromiter(scores, (float, (length,)), self._centred.width).T @ self._score_to_change.T


def solve(
    matrix: Matrix,
    likelihood: Likelihood,
    intercept: bool,
    centre: bool = True,
    errors: bool = True,
    overwrite: bool = False,
    firth: bool = False,
) -> Solution:
    """Maximum likelihood on rows of positive weight. With `intercept`, the first column is the constant.

    Centring keeps a column such as a calendar year precise; it needs an intercept or a baseline hazard to absorb it.
    Without `errors` the covariance may be NaN, which spares forming the information of all the rows.
    With `overwrite` the matrix is centred in place, which spares a copy and spoils it.
    With `firth` the likelihood has Firth's penalty, under which every coefficient is finite.
    """
    eventless = np.zeros(matrix.width, bool) if firth else _eventless(matrix, likelihood)
    if eventless.any():
        kept = matrix.times(eventless.astype(float)) == 0
        likelihood = likelihood.on(np.arange(len(matrix)), likelihood.weights * kept)
    means = matrix.means(likelihood.weights) * centre
    uncentre = np.eye(matrix.width)
    if intercept:
        means[0] = 0
        uncentre[0] -= means
    centred = matrix.minus(means, overwrite)
    start = _start(matrix.width, likelihood, intercept)
    found = (
        maximise_firth(centred, likelihood, start) if firth else _find(centred, likelihood, start, eventless, errors)
    )
    plain = found.transformed(uncentre) if intercept else found
    return Solution(
        np.where(eventless, _LIMIT, plain.coefficients),
        plain.covariance,
        plain.aliased & ~eventless,
        plain.infinite | eventless,
        plain.converged,
        centred,
        likelihood,
        found.coefficients,
        uncentre @ found.covariance,
        means,
    )


def _eventless(matrix: Matrix, likelihood: Likelihood) -> Mask:
    """Levels and flags that occur, but never with an event. Their limit is known, so their rows are set aside."""
    rows = np.flatnonzero(likelihood.events)
    eventless = matrix.indicators & (matrix.take(rows).total(likelihood.weights[rows]) == 0)
    return eventless & (matrix.total(likelihood.weights) > 0) if eventless.any() else eventless


def _start(width: int, likelihood: Likelihood, intercept: bool) -> Floats:
    start = np.zeros(width)
    if intercept and 0 < (share := likelihood.weights @ likelihood.events / likelihood.weights.sum()) < 1:
        start[0] = np.log(share / (1 - share))
    return start


def _find(matrix: Matrix, likelihood: Likelihood, start: Floats, set_aside: Mask, errors: bool) -> Maximum:
    """Many rows are first fitted roughly, on a sample of themselves.

    A start taken from another fit would let held-out rows, or the order of tasks, move the last digits.
    """
    if len(matrix) >= _WORTH_THINNING:
        rough = maximise(*_thinned(matrix, likelihood), start, roughly=True)
        if rough.converged and rough.escape is None:
            near = approach(matrix, likelihood, rough)
            # What is neither aliased nor infinite in a sample of the rows is neither in all of them.
            if near.converged and not errors and np.array_equal(near.aliased, set_aside):
                return replace(near, covariance=np.full_like(near.covariance, np.nan))
            start = near.coefficients
    return maximise(matrix, likelihood, start)


def _thinned(matrix: Matrix, likelihood: Likelihood) -> tuple[Matrix, Likelihood]:
    """Evenly spaced rows, with all the events where these are rare, weighted to stand for the rest."""
    events = likelihood.events
    event_stride = max(1, _THINNING * int(np.count_nonzero(events)) // len(matrix))
    rows = np.sort(np.concatenate([np.flatnonzero(events)[::event_stride], np.flatnonzero(~events)[::_THINNING]]))
    weights = likelihood.weights[rows] * np.where(events[rows], event_stride, _THINNING)
    return matrix.take(rows), likelihood.on(rows, weights)
