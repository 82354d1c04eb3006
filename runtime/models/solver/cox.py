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
_NOTHING = np.empty(0)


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
    # Per event time, sums over its turns: of the hazard, weighted by the powers 0 and 1 of the share gone, and then of
    # the hazard over the size of the risk set, weighted by the powers 0, 1 and 2.
    powers: Floats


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
        rows, self._exposed = np.flatnonzero(events), weights
        of_events = np.zeros(len(rows), np.int64) if strata is None else strata[rows].astype(np.int64)
        if strata is not None:
            # Those who left before any event of their stratum share a run with the next stratum, and must add nothing.
            self._exposed = weights * (np.append(of_events, -1)[np.cumsum(events) - events] == strata)
        times, own = np.asarray(time[rows], float), np.asarray(weights[rows], float)
        counts = np.asarray(copies[rows], float) if ties == "efron" else np.zeros(len(rows))
        self._edges, self._opens, self._tied, self._first_turns = _runs(rows, of_events, times, own, counts, len(time))
        self._gone, self._turn_weights = _turns(self._first_turns, self._tied)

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
        _expect(sets.risks, sets.powers[0], sets.powers[1], self._opens, self._edges, self._observed)
        return sets.value, sets.risks

    def expand(self, matrix: Matrix, predictor: Floats) -> Quadratic:
        return self._expand(matrix, self._risk_sets(predictor), self._observed)

    def expand_scaled(self, matrix: Matrix, predictor: Floats, scale: Floats) -> Quadratic:
        """The derivatives when each event time counts as often as `scale` says, per row, of that row's time."""
        sets = self._risk_sets(predictor)
        own = scale[self._edges[1:-1:2]]
        return self._expand(matrix, replace(sets, powers=sets.powers * own), self._observed * scale)

    def _expand(self, matrix: Matrix, sets: _RiskSets, observed: Floats) -> Quadratic:
        expected = self._expected(sets)
        gram = matrix.gram(expected)
        runs = self._summed(matrix, sets)
        roots = _complete_squares(runs, sets.powers[2:])
        information = gram - np.dot(roots.T, roots)
        return Quadratic(sets.value, matrix.total(observed - expected), information, gram.diagonal())

    def scores(self, matrix: Matrix, predictor: Floats) -> Iterator[Floats]:
        sets = self._risk_sets(predictor)
        hazard, spared, plain, once, twice = sets.powers
        residuals, lengths = self._observed - self._expected(sets), np.diff(self._edges)
        means, runs = np.zeros(len(lengths)), self._summed(matrix, sets)
        for place, (at_risk, tied) in enumerate(zip(runs[:-1:2].T, runs[1::2].T, strict=True)):
            means[1::2] = (hazard * at_risk - spared * tied) / self._tied
            expected_means = self._accumulate(sets, plain * at_risk - once * tied, once * at_risk - twice * tied)
            yield residuals * matrix.column(place) - self._observed * np.repeat(means, lengths) + expected_means

    def steps(self, predictor: Floats) -> tuple[Positions, Floats]:
        """Per event time of each stratum, in the rows' order: its first event, and the log of the baseline's step."""
        sets = self._risk_sets(predictor)
        return self._edges[1:-1:2], np.log(sets.powers[0]) - sets.shift

    def baseline(self, predictor: Floats) -> Baseline:
        assert self.strata is None
        rows, log_steps = self.steps(predictor)
        return Baseline(self.time[rows[::-1]], np.logaddexp.accumulate(log_steps[::-1]))

    def _risk_sets(self, predictor: Floats) -> _RiskSets:
        if self.offset is not None:
            predictor = predictor + self.offset
        shift = highest if abs(highest := float(predictor.max())) > _SAFE_EXPONENT else 0.0
        risks = np.exp(predictor - shift if shift else predictor)
        turns = self._first_turns, self._gone, self._turn_weights
        log_sizes, powers = _weigh(risks, self._exposed, self._edges, self._opens, *turns)
        return _RiskSets(_of_events(predictor, shift, self.weights, self._edges) - log_sizes, shift, risks, powers)

    def _expected(self, sets: _RiskSets) -> Floats:
        return self._accumulate(sets, sets.powers[0], sets.powers[1])

    def _accumulate(self, sets: _RiskSets, per_time: Floats, spared: Floats) -> Floats:
        return _expect(sets.risks.copy(), per_time, spared, self._opens, self._edges, _NOTHING)

    def _summed(self, matrix: Matrix, sets: _RiskSets) -> Floats:
        """Per event time, the weighted sum of the rows at risk, and then that of its events."""
        return _sum_risk_sets(np.ascontiguousarray(matrix.sums(sets.risks, self._edges)), self._opens)


# The work for each event time is in kernels too: NumPy would hold the GIL for it.


@njit(cache=True, nogil=True)
def _runs(
    rows: Positions, strata: Integers, times: Floats, weights: Floats, copies: Floats, length: int
) -> tuple[Positions, Mask, Floats, Positions]:
    """Of the events: the runs' edges, and per time whether the sums start again, its weight and its first turn."""
    edges, first_turns = np.zeros(2 * len(rows) + 2, np.int64), np.zeros(len(rows) + 1, np.int64)
    opens, tied, count, turns = np.zeros(len(rows), np.bool_), np.zeros(len(rows)), 0, 0.0
    for event in range(len(rows)):
        new_stratum = event == 0 or strata[event] != strata[event - 1]
        if new_stratum or times[event] != times[event - 1]:
            opens[count], edges[2 * count + 1] = new_stratum, rows[event]
            count, turns = count + 1, 0.0
        tied[count - 1] += weights[event]
        turns += copies[event]
        edges[2 * count], first_turns[count] = rows[event] + 1, first_turns[count - 1] + max(round(turns), 1)
    edges[2 * count + 1] = length  # the last run left before any event
    return edges[: 2 * count + 2], opens[:count], tied[:count], first_turns[: count + 1]


@njit(cache=True, nogil=True)
def _turns(first_turns: Positions, tied: Floats) -> tuple[Floats, Floats]:
    """Per turn, the share of its time's events that are gone, and its weight."""
    gone, weights = np.zeros(first_turns[-1]), np.zeros(first_turns[-1])
    for time in range(len(tied)):
        first, count = first_turns[time], first_turns[time + 1] - first_turns[time]
        for turn in range(count):
            gone[first + turn], weights[first + turn] = turn / count, tied[time] / count
    return gone, weights


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def _weigh(
    risks: Floats, weights: Floats, edges: Positions, opens: Mask, first_turns: Positions, gone: Floats, shares: Floats
) -> tuple[float, Floats]:
    """Weighs `risks`. Gives the weighted sum of the log sizes of the risk sets, and their `powers`."""
    log_sizes, powers = 0.0, np.zeros((5, len(opens)))
    at_risk = 0.0
    for time in range(len(opens)):
        joined, tied = 0.0, 0.0
        for row in range(np.uint64(edges[2 * time]), np.uint64(edges[2 * time + 1])):
            risks[row] *= weights[row]
            joined += risks[row]
        for row in range(np.uint64(edges[2 * time + 1]), np.uint64(edges[2 * time + 2])):
            risks[row] *= weights[row]
            tied += risks[row]
        at_risk = joined + tied if opens[time] else at_risk + (joined + tied)
        for turn in range(first_turns[time], first_turns[time + 1]):
            size = at_risk - gone[turn] * tied
            log_sizes += shares[turn] * np.log(size)
            _add_powers(powers, time, shares[turn], size, gone[turn])
    for row in range(np.uint64(edges[-2]), np.uint64(edges[-1])):
        risks[row] *= weights[row]
    return log_sizes, powers


@njit(cache=True)  # too short to be worth handing over the GIL
def _of_events(predictor: Floats, shift: float, weights: Floats, edges: Positions) -> float:
    total = 0.0
    for run in range(1, len(edges) - 1, 2):
        for row in range(edges[run], edges[run + 1]):
            total += weights[row] * (predictor[row] - shift)
    return total


@njit(cache=True, nogil=True, fastmath=False, error_model="numpy")
def _add_powers(powers: Floats, time: int, weight: float, size: float, gone: float) -> None:
    """In the order written: the square of a size may underflow."""
    hazard = weight / size
    per_size = hazard / size
    powers[0, time] += hazard
    powers[1, time] += hazard * gone
    powers[2, time] += per_size
    powers[3, time] += per_size * gone
    powers[4, time] += per_size * gone * gone


@njit(cache=True, nogil=True)
def _expect(risks: Floats, per_time: Floats, spared: Floats, opens: Mask, edges: Positions, observed: Floats) -> Floats:
    """Each row's risk, times the sum over the event times at which it is at risk, less what it is spared at its own.

    It is taken from `observed`, unless that is empty, and overwrites `risks`.
    """
    running = 0.0
    for run in range(len(edges) - 2, -1, -1):
        time, first, last = run // 2, np.uint64(edges[run]), np.uint64(edges[run + 1])
        if run % 2:
            running = per_time[time] + (0.0 if time + 1 == len(opens) or opens[time + 1] else running)
        own = running - spared[time] if run % 2 else running
        if len(observed):
            for row in range(first, last):
                risks[row] = observed[row] - risks[row] * own
        else:
            for row in range(first, last):
                risks[row] = risks[row] * own
    return risks


@njit(cache=True, nogil=True)
def _sum_risk_sets(runs: Floats, opens: Mask) -> Floats:
    """A difference of running sums over all strata would lose a small stratum's digits."""
    for time in range(len(opens)):
        goes_on = time > 0 and not opens[time]
        for column in range(runs.shape[1]):
            runs[2 * time, column] += runs[2 * time + 1, column]
            if goes_on:
                runs[2 * time, column] += runs[2 * time - 2, column]
    return runs


@njit(cache=True, nogil=True, error_model="numpy")
def _complete_squares(runs: Floats, powers: Floats) -> Floats:
    """Rows whose squares add up to the weighted squares of the means at each turn. They overwrite `runs`."""
    kept = 0
    for time in range(powers.shape[1]):
        plain, once, twice = powers[0, time], powers[1, time], powers[2, time]
        share = once / plain if once else 0.0
        first, second = np.sqrt(plain), np.sqrt(max(twice - share * once, 0.0))
        for column in range(runs.shape[1]):
            runs[kept, column] = (runs[2 * time, column] - share * runs[2 * time + 1, column]) * first
        kept += 1
        if once:
            for column in range(runs.shape[1]):
                runs[kept, column] = runs[2 * time + 1, column] * second
            kept += 1
    return runs[:kept]
