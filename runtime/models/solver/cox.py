"""Cox's partial likelihood, with risk sets formed only at event times.

Rows come latest first, and at one time the censored before the events. They then fall into alternating runs: those
who join the risk set at an event time without an event, and those who have one. A risk set is a sum of whole runs.
With strata, each stratum's rows are together and in that order, and the sums start again at each.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numba import njit

from ...dataset import Floats, Integers, Mask
from ...design.matrix import Matrix, Positions
from .likelihood import Quadratic

Ties = Literal["efron", "breslow"]

_SAFE_EXPONENT = 20.0  # below this, relative risks need no shift to stay in range


def latest_first(time: Floats, events: Mask) -> Positions:
    """The order in which `Cox` takes its rows."""
    return np.lexsort((events, -time))


@dataclass(frozen=True)
class Baseline:
    """The cumulative hazard where the linear predictor is 0. It is kept as a logarithm: 0 may be far off."""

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

    value: float  # the log likelihood
    shift: float  # taken from the predictor, so that nothing overflows
    risks: Floats  # per row, weighted
    sizes: Floats  # per turn
    hazards: Floats  # per turn


class Cox:
    """`copies` says how many tied events a row stands for; `weights` already include them."""

    def __init__(
        self,
        time: Floats,
        events: Mask,
        weights: Floats,
        copies: Floats,
        ties: Ties,
        offset: Floats | None = None,
        strata: Integers | None = None,
    ) -> None:
        self.time, self.events, self.weights, self.copies = time, events, weights, copies
        self.ties: Ties = ties
        self.offset, self.strata = offset, strata
        self._observed = weights * events
        self._event_rows = rows = np.flatnonzero(events)
        new_time = np.diff(time[rows], prepend=np.inf) != 0
        self._exposed, self._groups = weights, None
        if strata is not None:
            new_stratum = np.diff(strata[rows], prepend=-1) != 0
            new_time |= new_stratum
            self._groups = np.cumsum(new_stratum[new_time])
            # Those who left before any event of their stratum share a run with the next stratum, and must add nothing.
            next_event = np.cumsum(events) - events
            self._exposed = weights * (np.append(strata[rows], -1)[next_event] == strata)
        firsts = np.flatnonzero(new_time)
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
        offset = None if self.offset is None else self.offset[rows]
        strata = None if self.strata is None else self.strata[rows]
        return Cox(self.time[rows], self.events[rows], weights, self.copies[rows], self.ties, offset, strata)

    def unstratified(self) -> tuple[Positions, "Cox"]:
        """With one baseline for all its rows, and the order in which that takes them."""
        rows = latest_first(self.time, self.events)
        offset = None if self.offset is None else self.offset[rows]
        return rows, Cox(self.time[rows], self.events[rows], self.weights[rows], self.copies[rows], self.ties, offset)

    def value(self, predictor: Floats) -> float:
        return self._risk_sets(predictor).value

    def residuals(self, predictor: Floats) -> tuple[float, Floats]:
        sets = self._risk_sets(predictor)
        _less_expected(self._observed, self._by_run(*self._per_time(sets.hazards, 2)), self._edges, sets.risks)
        return sets.value, sets.risks

    def expand(self, matrix: Matrix, predictor: Floats) -> Quadratic:
        return self._expand(matrix, self._risk_sets(predictor), self._observed)

    def expand_scaled(self, matrix: Matrix, predictor: Floats, scale: Floats) -> Quadratic:
        """The derivatives when each event time counts as often as `scale` says, per row, of that row's time."""
        sets = self._risk_sets(predictor)
        hazards = sets.hazards * scale[self._edges[1:-1:2]][self._at]
        return self._expand(matrix, replace(sets, hazards=hazards), self._observed * scale)

    def _expand(self, matrix: Matrix, sets: _RiskSets, observed: Floats) -> Quadratic:
        expected = self._expected(sets)
        gram = matrix.gram(expected)
        at_risk, tied = self._at_risk_and_tied(matrix.sums(sets.risks, self._edges))
        plain, once, twice = self._per_time(sets.hazards / sets.sizes, 3)
        # The weighted squares of the means at each turn, with the square completed: two symmetric products.
        several = np.flatnonzero(once)
        share = once[several] / plain[several]
        at_risk[several] -= share[:, None] * tied[several]
        at_risk *= np.sqrt(plain)[:, None]
        rest = tied[several] * np.sqrt(np.maximum(twice[several] - share * once[several], 0))[:, None]
        information = gram - at_risk.T @ at_risk - rest.T @ rest
        return Quadratic(sets.value, matrix.total(observed - expected), information, gram.diagonal())

    def scores(self, matrix: Matrix, predictor: Floats) -> Iterator[Floats]:
        sets = self._risk_sets(predictor)
        hazard, spared = self._per_time(sets.hazards, 2)
        plain, once, twice = self._per_time(sets.hazards / sets.sizes, 3)
        residuals = self._observed - self._expected(sets)
        means = np.zeros(len(self._lengths))
        at_risk_sums, tied_sums = self._at_risk_and_tied(matrix.sums(sets.risks, self._edges))
        for place, (at_risk, tied) in enumerate(zip(at_risk_sums.T, tied_sums.T, strict=True)):
            means[1::2] = (hazard * at_risk - spared * tied) / self._tied
            expected_means = sets.risks * self._accumulate(plain * at_risk - once * tied, once * at_risk - twice * tied)
            yield residuals * matrix.column(place) - self._observed * np.repeat(means, self._lengths) + expected_means

    def steps(self, predictor: Floats) -> tuple[Positions, Floats]:
        """Per event time of each stratum, in the rows' order: its first event, and the log of the baseline's step."""
        sets = self._risk_sets(predictor)
        (hazard,) = self._per_time(sets.hazards, 1)
        return self._edges[1:-1:2], np.log(hazard) - sets.shift

    def baseline(self, predictor: Floats) -> Baseline:
        assert self.strata is None
        rows, log_steps = self.steps(predictor)
        return Baseline(self.time[rows[::-1]], np.logaddexp.accumulate(log_steps[::-1]))

    def _risk_sets(self, predictor: Floats) -> _RiskSets:
        if self.offset is not None:
            predictor = predictor + self.offset
        shift = highest if abs(highest := float(predictor.max())) > _SAFE_EXPONENT else 0.0
        risks = np.exp(predictor - shift if shift else predictor)
        runs = np.empty(len(self._lengths))
        _weigh_and_sum(risks, self._exposed, self._edges, runs)
        at_risk, tied = self._at_risk_and_tied(runs)
        sizes = at_risk[self._at] - self._gone * tied[self._at]
        rows = self._event_rows
        value = self.weights[rows] @ (predictor[rows] - shift) - self._turn_weights @ np.log(sizes)
        return _RiskSets(float(value), shift, risks, sizes, self._turn_weights / sizes)

    def _per_time(self, per_turn: Floats, powers: int) -> list[Floats]:
        """Sums over each time's turns, weighted by the powers 0, 1, ... of the share gone."""
        return [np.add.reduceat(per_turn * self._gone**power, self._first_turns) for power in range(powers)]

    def _expected(self, sets: _RiskSets) -> Floats:
        return sets.risks * self._accumulate(*self._per_time(sets.hazards, 2))

    def _accumulate(self, per_time: Floats, spared: Floats) -> Floats:
        """Per row, the sum over the event times at which it is at risk, less what it is spared at its own."""
        return np.repeat(self._by_run(per_time, spared), self._lengths)

    def _by_run(self, per_time: Floats, spared: Floats) -> Floats:
        runs = np.zeros(len(self._lengths))
        runs[:-1:2] = self._running(per_time[::-1].copy(), backwards=True)[::-1]
        runs[1::2] = runs[:-1:2] - spared
        return runs

    def _at_risk_and_tied(self, runs: Floats) -> tuple[Floats, Floats]:
        return self._running(np.add(runs[:-1:2], runs[1::2], order="C")), runs[1::2]

    def _running(self, per_time: Floats, backwards: bool = False) -> Floats:
        """Running sums within each stratum, in place."""
        if self._groups is None:
            return np.cumsum(per_time, axis=0, out=per_time)
        groups = self._groups[::-1].copy() if backwards else self._groups
        _run_within(per_time.reshape(len(groups), per_time.size // len(groups)), groups)
        return per_time


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _weigh_and_sum(risks: Floats, weights: Floats, edges: Positions, runs: Floats) -> None:
    for run in range(len(runs)):
        total = 0.0
        for row in range(np.uint64(edges[run]), np.uint64(edges[run + 1])):
            risks[row] *= weights[row]
            total += risks[row]
        runs[run] = total


@njit(cache=True, nogil=True)
def _less_expected(observed: Floats, hazards: Floats, edges: Positions, risks: Floats) -> None:
    """Turns `risks` into residuals."""
    for run in range(len(hazards)):
        for row in range(np.uint64(edges[run]), np.uint64(edges[run + 1])):
            risks[row] = observed[row] - risks[row] * hazards[run]


@njit(cache=True, nogil=True)
def _run_within(values: Floats, groups: Positions) -> None:
    """A difference of running sums over all strata would lose a small stratum's digits."""
    for row in range(1, len(values)):
        if groups[row] == groups[row - 1]:
            for column in range(values.shape[1]):
                values[row, column] += values[row - 1, column]
