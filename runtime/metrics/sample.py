"""The rows being evaluated and what happened to them. Nothing here depends on a model's predictions."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ...compiler.plan.lazy import lazy
from ..dataset import Flags, Floats, Integers, Mask, Times
from ..models.outcomes import labels
from .estimate import Estimate, NotEstimable, Range, dot, ratio, sums, sums_from


@dataclass(frozen=True)
class Sample:
    """Every array of a sample, of its predictions and of its influences is in the order of `rows`."""

    rows: Integers  # positions in the data set
    patient: Integers
    weights: Floats
    errors: bool  # whether figures come with influences

    def __len__(self) -> int:
        return len(self.rows)

    def patients(self, among: Mask | Integers | slice = slice(None)) -> int:
        return int(np.count_nonzero(np.bincount(self.patient[among])))

    def support(self, *cells: Mask) -> int | None:
        """The fewest patients in a cell that has any."""
        return min((count for cell in cells if (count := self.patients(cell))), default=None)

    def mean(self, values: Floats) -> Estimate:
        return weighted_mean(values, self.weights, self.errors)

    def at(self, horizon: float | None) -> "Status":
        raise NotImplementedError

    def subset(self, chosen: Integers) -> "Sample":
        """The rows at these ascending positions."""
        raise NotImplementedError

    def condensed(self, horizon: float | None, labels: Integers) -> tuple["Sample", Integers]:
        """One row, with all their weight, for those that share a label and a fate by the horizon; and which rows.

        It gives the same risks, but no errors or counts.
        """
        cells = self._fates(horizon) * (labels.max() + 1) + labels
        if cells.max() > len(self):
            cells = np.unique(cells, return_inverse=True)[1]
        kept = np.full(cells.max() + 1, -1)
        kept[cells] = np.arange(len(self))
        kept = np.sort(kept[kept >= 0])
        return replace(self.subset(kept), weights=sums(cells, self.weights)[cells[kept]], errors=False), kept

    def _fates(self, horizon: float | None) -> Integers:
        """Per row, a small number that stands for all that happened to it by the horizon."""
        raise NotImplementedError

    def resampled(self, copies: Floats) -> "Sample":
        """The same rows in the same order, each repeated as `copies` says for its row of the data set. No errors."""
        raise NotImplementedError

    @property
    def events(self) -> Integers:
        """The positions of the rows that had the outcome at any time."""
        raise NotImplementedError


def sample_of(outcome: Flags | Times, patient: Integers, copies: Floats | Mask, errors: bool = True) -> Sample:
    """The rows that have copies. All three arrays are per row of the data set."""
    rows = np.flatnonzero(copies)
    if isinstance(outcome, Flags):
        happened, _, weights = labels(outcome, copies)
        return FlagSample(rows, patient[rows], weights[rows], errors, happened[rows] > 0, outcome)
    rows = rows[np.lexsort((outcome.status[rows] != 1, outcome.time[rows]))]
    line = Timeline(outcome.time[rows], outcome.status[rows], outcome.until, outcome.in_days)
    return TimeSample(rows, patient[rows], copies[rows].astype(np.float64), errors, line)


@dataclass(frozen=True)
class FlagSample(Sample):
    """`weights` include the censoring weights, which errors treat as known. An unknown row weighs 0."""

    happened: Mask
    outcome: Flags

    @property
    def events(self) -> Integers:
        return np.flatnonzero(self.happened)

    def _fates(self, horizon: float | None) -> Integers:
        return self.happened.astype(np.int64)

    def resampled(self, copies: Floats) -> "FlagSample":
        own = np.zeros(len(copies))
        own[self.rows] = copies[self.rows]
        return replace(self, weights=labels(self.outcome, own).weights[self.rows], errors=False)

    def at(self, horizon: float | None) -> "Status":
        return self._status

    @lazy
    def _status(self) -> "Status":
        if not self.weights.any():
            raise NotEstimable("no row has a known outcome")
        return Status(replace(self), self.happened, self.weights)

    def subset(self, chosen: Integers) -> "FlagSample":
        arrays = self.rows[chosen], self.patient[chosen], self.weights[chosen]
        return FlagSample(*arrays, self.errors, self.happened[chosen], self.outcome)


@dataclass(frozen=True)
class Timeline:
    """Follow-up in order of time, with the events first at each time. Resamples share it."""

    time: Floats
    status: NDArray[np.int8]
    until: float | None
    in_days: bool

    @lazy
    def starts(self) -> Integers:
        """Where each distinct time begins."""
        return np.flatnonzero(np.diff(self.time, prepend=-np.inf))

    @lazy
    def slot(self) -> Integers:
        """Per row, which distinct time it has."""
        return np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(self.time)))

    @lazy
    def censored(self) -> Mask:
        return self.status == 0

    @lazy
    def events(self) -> Integers:
        """The positions of all events of interest."""
        return np.flatnonzero(self.status == 1)

    @lazy
    def outlasted_from(self) -> Integers:
        """Per event, the position from which rows are known to have outlasted it."""
        times = self.time[self.events]
        return self.events[np.searchsorted(times, times, "right") - 1] + 1

    def rows_by(self, limit: float | None) -> int:
        """How many rows end at or before the limit."""
        return len(self.time) if limit is None else int(np.searchsorted(self.time, limit, "right"))

    def events_by(self, limit: float | None) -> Integers:
        return self.events[: np.searchsorted(self.events, self.rows_by(limit))]

    def happened_by(self, limit: float | None) -> Mask:
        happened = np.zeros(len(self.time), bool)
        happened[self.events_by(limit)] = True
        return happened


@dataclass(frozen=True)
class TimeSample(Sample):
    line: Timeline
    _statuses: dict[float, "Status"] = field(default_factory=dict, init=False)

    @property
    def events(self) -> Integers:
        return self.line.events

    def _fates(self, horizon: float | None) -> Integers:
        fates = 1 + 3 * self.line.slot + self.line.status
        fates[self.line.rows_by(horizon) :] = 0
        return fates

    def resampled(self, copies: Floats) -> "TimeSample":
        return TimeSample(self.rows, self.patient, copies[self.rows], False, self.line)

    def subset(self, chosen: Integers) -> "TimeSample":
        line = replace(self.line, time=self.line.time[chosen], status=self.line.status[chosen])
        return TimeSample(self.rows[chosen], self.patient[chosen], self.weights[chosen], self.errors, line)

    @lazy
    def censoring(self) -> "Censoring":
        line = self.line
        censored = np.add.reduceat(self.weights * line.censored, line.starts)
        later = np.append(sums_from(np.add.reduceat(self.weights, line.starts))[1:], 0.0)
        hazard = ratio(censored, censored + later)
        return Censoring(hazard, later, np.append(1.0, np.cumprod(1 - hazard)))

    def at(self, horizon: float | None) -> "Status":
        assert horizon is not None
        if horizon not in self._statuses:
            self._statuses[horizon] = self._status(horizon)
        return self._statuses[horizon]

    def _status(self, horizon: float) -> "Status":
        if not self.weights.sum():
            raise NotEstimable("no row has a known outcome")
        line, curve = self.line, self.censoring
        ended = line.rows_by(horizon)
        slots = int(np.searchsorted(line.starts, ended))
        if curve.before[slots] == 0:
            # Follow-up that stops at the horizon itself, as in a trial, still shows who was free of the event then.
            ended = int(np.searchsorted(line.time, horizon))
            slots = int(np.searchsorted(line.starts, ended))
            if curve.before[slots] == 0:
                raise NotEstimable("nobody was followed to the horizon")
        weights = self.weights / curve.before[slots]
        weights[:ended] = 0
        known = np.flatnonzero(~line.censored[:ended])
        weights[known] = self.weights[known] / curve.before[line.slot[known]]
        vars(twin := replace(self))["censoring"] = curve
        return Status(twin, line.happened_by(horizon), weights, slots)

    def through_censoring(self, influence: Floats, slots: int) -> Floats:
        """Adds how each row moves a figure by moving G, of which the figure's weights use the first `slots` times."""
        curve, slot = self.censoring, self.line.slot
        beyond = sums_from(sums(slot, influence))[1 : slots + 1]
        pull = np.zeros(len(curve.later))
        pull[: len(beyond)] = ratio(beyond, curve.later[: len(beyond)])
        exposure = pull * curve.hazard
        earlier = np.cumsum(exposure) - exposure
        return influence + self.weights * (self.line.censored * (pull - exposure)[slot] - earlier[slot])


@dataclass(frozen=True)
class Censoring:
    """The reverse Kaplan-Meier curve G, per distinct time. Events leave before the censorings of their time."""

    hazard: Floats
    later: Floats  # the weight still followed afterwards
    before: Floats  # G just before each time, then after the last


@dataclass(frozen=True)
class Status:
    """Who is a case by one horizon, under weights that make up for those whose status is unknown.

    With censoring, the cases' share of these weights is exactly the Kaplan-Meier or Aalen-Johansen risk.
    """

    sample: Sample  # a shallow copy of the one that keeps this: in a circle, their arrays would outlast each resample
    case: Mask
    weights: Floats
    slots: int = 0  # how many steps of the censoring curve the weights rest on

    @lazy
    def cases(self) -> Floats:
        return self.weights * self.case

    @lazy
    def controls(self) -> Floats:
        return self.weights - self.cases

    @lazy
    def control(self) -> Mask:
        return self.controls > 0

    @lazy
    def risk(self) -> Estimate:
        return self.mean(self.case.astype(np.float64))

    @lazy
    def support(self) -> int | None:
        return self.sample.support(self.case, self.control)

    def require_both(self) -> None:
        if self.risk.value == 0:
            raise NotEstimable("no row had the outcome")
        if not self.control.any():
            raise NotEstimable("every row had the outcome")

    def mean(self, values: Floats, among: Floats | Mask | None = None) -> Estimate:
        """Of values from 0 to 1."""
        weights = self.weights if among is None else self.weights * among
        mean = weighted_mean(values, weights, self.sample.errors)
        return self.share(mean.value, mean.influence)

    def share(self, value: float, influence: Floats | None) -> Estimate:
        """A figure from 0 to 1, given each row's influence with the censoring weights held fixed."""
        if influence is not None and isinstance(self.sample, TimeSample):
            influence = self.sample.through_censoring(influence, self.slots)
        return Estimate(min(max(value, 0.0), 1.0), influence, Range.SHARE)


def weighted_mean(values: Floats, weights: Floats, errors: bool) -> Estimate:
    total = float(weights.sum())
    rest = dot(weights, 1 - values) if errors else 1
    mean = dot(weights, values) / total if rest else 1.0  # summed in another order, a mean of ones may miss 1
    return Estimate(mean, weights * (values - mean) / total if errors else None)
