"""How well scores put those with the outcome above those without."""

import numpy as np
from scipy.special import ndtri

from ..dataset import Floats, Mask
from .estimate import Estimate, NotEstimable, Range, dot, ratio, sums, sums_from
from .ranks import Scores, weight_below
from .regression import cox
from .sample import Status, TimeSample

KAPPA = np.sqrt(8 / np.pi)


def auc(status: Status, scores: Scores) -> Estimate:
    status.require_both()
    ranks, events = scores.against_events, scores.events
    cases = sums(ranks.of_rows[events], status.cases[events], ranks.count)
    controls = sums(ranks.of_rows, status.controls, ranks.count)
    case_total, control_total = cases.sum(), controls.sum()
    beaten = (np.cumsum(controls) - controls / 2) / control_total
    beating = (sums_from(cases) - cases / 2) / case_total
    value = 1.0 if dot(controls, 1 - beating) < 1e-13 * control_total else dot(cases, beaten) / case_total
    if not status.sample.errors:
        return status.share(value, None)
    if min(status.sample.patients(status.case), status.sample.patients(status.control)) < 2:
        return status.share(value, None)
    influence = status.cases * (beaten[ranks.of_rows] - value) * _bessel(status.case) / case_total
    influence += status.controls * (beating[ranks.of_rows] - value) * _bessel(status.control) / control_total
    return status.share(value, influence)


def _bessel(group: Mask) -> float:
    """DeLong's variances divide by one less than the size of each group."""
    size = int(np.count_nonzero(group))
    return (size / (size - 1)) ** 0.5


def average_precision(status: Status, scores: Scores) -> Estimate:
    status.require_both()
    ranks = scores.against_events
    cases = sums(ranks.of_rows, status.cases, ranks.count)
    flagged = sums_from(sums(ranks.of_rows, status.weights, ranks.count))
    precision = ratio(sums_from(cases), flagged)
    value = dot(cases, precision) / cases.sum()
    pull = ratio(cases, flagged)  # of a flagged row on the precision at each rank
    as_case = precision - value + np.cumsum(pull)
    influence = status.cases * as_case[ranks.of_rows] - status.weights * np.cumsum(pull * precision)[ranks.of_rows]
    return status.share(value, influence / cases.sum())


def harrell_c(sample: TimeSample, scores: Scores) -> Estimate:
    return _concordance(sample, scores, sample.weights[sample.line.events_by(sample.line.until)])


def uno_c(sample: TimeSample, scores: Scores, horizon: float) -> Estimate:
    events = sample.line.events_by(horizon)
    followed = sample.censoring.before[sample.line.slot[events]]
    return _concordance(sample, scores, ratio(sample.weights[events], followed**2))


def _concordance(sample: TimeSample, scores: Scores, event_weights: Floats) -> Estimate:
    """Over the pairs of one of the first events, so weighted, and a row that outlasted it."""
    ranks, weights = scores.against_events, sample.weights
    events, starts = sample.line.events[: len(event_weights)], sample.line.outlasted_from[: len(event_weights)]
    event_ranks = ranks.of_rows[events]
    outlasting = sums_from(np.append(weights, 0.0))[starts]
    pairs = dot(event_weights, outlasting)
    if pairs == 0:
        raise NotEstimable("no pair of rows is comparable" if event_weights.any() else "no row had the outcome")
    beaten = weight_below(ranks.of_rows, weights, ranks.count, starts, event_ranks)
    value = min(dot(event_weights, beaten) / pairs, 1.0)
    if not sample.errors:
        return Estimate(value, None, Range.SHARE)
    # The same sweep with time and ranks reversed finds, for each row, the earlier events that beat it.
    earlier = np.searchsorted(starts, np.arange(len(sample)), "right")
    top = ranks.count - 1
    beating = weight_below(
        top - event_ranks[::-1],
        event_weights[::-1].copy(),
        ranks.count,
        len(events) - earlier[::-1],
        top - ranks.of_rows[::-1],
    )[::-1]
    influence = weights * (beating - value * np.append(0.0, np.cumsum(event_weights))[earlier])
    influence[events] += event_weights * (beaten - value * outlasting)
    return Estimate(value, influence / pairs, Range.SHARE)


def royston_d(sample: TimeSample, scores: Scores) -> Estimate:
    """The log hazard ratio between the halves of a normal score in the same order; ties share their mean rankit."""
    ranks, weights = scores.dense, sample.weights[scores.order]
    positions = (np.cumsum(weights) - weights / 2) / weights.mean() + 0.5
    rankits = ndtri((positions - 0.375) / (len(sample) + 0.25))
    tied = ranks.of_rows[scores.order]
    shared = ratio(sums(tied, weights * rankits), sums(tied, weights))
    return cox(sample, sample.line.until, shared[ranks.of_rows, None] / KAPPA).coefficient(1)


def royston_r2(d: Estimate) -> Estimate:
    explained, rest = (d.value / KAPPA) ** 2, np.pi**2 / 6
    slope = 2 * d.value / KAPPA**2 * rest / (explained + rest) ** 2
    return Estimate(explained / (explained + rest), None if d.influence is None else slope * d.influence, Range.SHARE)
