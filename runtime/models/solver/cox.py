"""Cox's partial likelihood, with risk sets formed only at event times.

Rows come latest first, and at one time the censored before the events. They then fall into alternating runs: those
who join the risk set at an event time without an event, and those who have one. A risk set is a sum of whole runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...dataset import Floats, Mask
from ...design.matrix import Matrix, Positions
from .likelihood import Quadratic

Ties = Literal["efron", "breslow"]


def latest_first(time: Floats, events: Mask) -> Positions:
    """The order in which `Cox` takes its rows."""
    return np.lexsort((events, -time))


@dataclass(frozen=True)
class Baseline:
    """The cumulative hazard where the linear predictor is 0. Its logarithm is kept, since 0 may be far from the data."""

    times: Floats  # of events, ascending
    log_hazards: Floats

    def log_hazard(self, time: float) -> float:
        passed = np.searchsorted(self.times, time, side="right")
        return float(self.log_hazards[passed - 1]) if passed else -np.inf

    def risk(self, predictor: Floats, time: float) -> Floats:
        return risk_from(predictor + self.log_hazard(time))


def risk_from(log_hazard: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return -np.expm1(-np.exp(log_hazard))


@dataclass(frozen=True)
class _RiskSets:
    """Efron's method meets tied events one at a time, with a growing share of them gone from the risk set."""

    shift: float  # taken from the predictor, so that nothing overflows
    risks: Floats  # per row, weighted
    sizes: Floats  # per turn
    hazards: Floats  # per turn


class Cox:
    """`copies` says how many tied events a row stands for; `weights` already include them."""

    def __init__(self, time: Floats, events: Mask, weights: Floats, copies: Floats, ties: Ties) -> None:
        self.time, self.events, self.weights, self.copies = time, events, weights, copies
        self.ties: Ties = ties
        self._event_rows = rows = np.flatnonzero(events)
        firsts = np.flatnonzero(np.diff(time[rows], prepend=np.inf))
        lasts = np.append(firsts[1:], len(rows)) - 1
        # The last run left before any event.
        self._edges = np.concatenate([[0], np.column_stack([rows[firsts], rows[lasts] + 1]).ravel(), [len(time)]])
        self._lengths = np.diff(self._edges)
        self._tied = np.add.reduceat(weights[rows], firsts)
        turns = np.rint(np.add.reduceat(copies[rows], firsts)) if ties == "efron" else np.ones(len(firsts))
        turns = np.maximum(turns, 1).astype(np.int64)
        self._first_turns = np.cumsum(turns) - turns
        self._at = at = np.repeat(np.arange(len(turns)), turns)
        self._gone = (np.arange(len(at)) - self._first_turns[at]) / turns[at]
        self._turn_weights = (self._tied / turns)[at]

    def on(self, rows: Positions, weights: Floats) -> "Cox":
        return Cox(self.time[rows], self.events[rows], weights, self.copies[rows], self.ties)

    def expand(self, matrix: Matrix, predictor: Floats) -> Quadratic:
        sets, rows = self._risk_sets(predictor), self._event_rows
        value = self.weights[rows] @ (predictor[rows] - sets.shift) - self._turn_weights @ np.log(sets.sizes)
        exposure = self._accumulate(*self._per_time(sets.hazards, 2))
        gram = matrix.gram(sets.risks * np.repeat(exposure, self._lengths))
        runs = matrix.sums(sets.risks, self._edges)
        gradient = matrix.take(rows).total(self.weights[rows]) - exposure @ runs
        at_risk, tied = _at_risk_and_tied(runs)
        whole, less = self._mean_sums(sets, at_risk, tied)
        return Quadratic(float(value), gradient, gram - at_risk.T @ whole + tied.T @ less, gram.diagonal())

    def scores(self, matrix: Matrix, predictor: Floats) -> Iterator[Floats]:
        sets = self._risk_sets(predictor)
        hazard, spared = self._per_time(sets.hazards, 2)
        at_risk, tied = _at_risk_and_tied(matrix.sums(sets.risks, self._edges))
        whole, less = self._mean_sums(sets, at_risk, tied)
        observed = self.weights * self.events
        residuals = observed - sets.risks * np.repeat(self._accumulate(hazard, spared), self._lengths)
        means = np.zeros(len(self._lengths))
        for place in range(matrix.width):
            means[1::2] = (hazard * at_risk[:, place] - spared * tied[:, place]) / self._tied
            expected = sets.risks * np.repeat(self._accumulate(whole[:, place], less[:, place]), self._lengths)
            yield residuals * matrix.column(place) - observed * np.repeat(means, self._lengths) + expected

    def baseline(self, predictor: Floats) -> Baseline:
        sets = self._risk_sets(predictor)
        (hazard,) = self._per_time(sets.hazards, 1)
        return Baseline(self.time[self._edges[1:-1:2]][::-1], np.log(np.cumsum(hazard[::-1])) - sets.shift)

    def _risk_sets(self, predictor: Floats) -> _RiskSets:
        shift = float(predictor.max())
        risks = np.exp(predictor - shift)
        risks *= self.weights
        runs = np.zeros(len(self._lengths))
        filled = self._lengths > 0
        runs[filled] = np.add.reduceat(risks, self._edges[:-1][filled])
        at_risk, tied = _at_risk_and_tied(runs)
        sizes = at_risk[self._at] - self._gone * tied[self._at]
        return _RiskSets(shift, risks, sizes, self._turn_weights / sizes)

    def _per_time(self, per_turn: Floats, powers: int) -> list[Floats]:
        """Sums over each time's turns, weighted by the powers 0, 1, ... of the share gone."""
        return [np.add.reduceat(per_turn * self._gone**power, self._first_turns) for power in range(powers)]

    def _mean_sums(self, sets: _RiskSets, at_risk: Floats, tied: Floats) -> tuple[Floats, Floats]:
        """Per time, the columns' means times the hazard, and the part of that which its own events are spared."""
        plain, once, twice = (sums[:, None] for sums in self._per_time(sets.hazards / sets.sizes, 3))
        return plain * at_risk - once * tied, once * at_risk - twice * tied

    def _accumulate(self, per_time: Floats, spared: Floats) -> Floats:
        """Per run, the sum over the event times at which it is at risk."""
        runs = np.zeros(len(self._lengths))
        runs[:-1:2] = np.cumsum(per_time[::-1])[::-1]
        runs[1::2] = runs[:-1:2] - spared
        return runs


def _at_risk_and_tied(runs: Floats) -> tuple[Floats, Floats]:
    return np.cumsum(runs[:-1:2] + runs[1::2], axis=0), runs[1::2]
