"""What follows from flagging the rows at or above a cut-off."""

from collections.abc import Callable
from decimal import ROUND_FLOOR, Context

import numpy as np

from ..dataset import Floats, Integers, Mask
from .estimate import Estimate, NotEstimable, ratio, sums, sums_from
from .ranks import ROUNDING, Scores
from .sample import Sample, Status


def flagged_at(values: Floats, threshold: float | Floats) -> Mask:
    return values >= lowered(threshold)


def lowered(threshold: float | Floats) -> Floats:
    """A value that misses a threshold only by rounding error reaches it."""
    return threshold - ROUNDING * np.abs(threshold)


def cells_support(status: Status, flagged: Mask) -> int | None:
    """Any three of the four cells give away the last, so each figure of the table rests on all of them."""
    return status.sample.support(
        *(side & group for side in (flagged, ~flagged) for group in (status.case, status.control))
    )


def sensitivity(status: Status, flagged: Mask | Floats) -> Estimate:
    return _share(status, flagged, status.case, "no row had the outcome")


def specificity(status: Status, flagged: Mask) -> Estimate:
    return _share(status, ~flagged, status.control, "every row had the outcome")


def ppv(status: Status, flagged: Mask | Floats) -> Estimate:
    return _share(status, status.case, flagged, "no row with a known outcome is flagged")


def npv(status: Status, flagged: Mask) -> Estimate:
    return _share(status, status.control, ~flagged, "every row with a known outcome is flagged")


TABLE: dict[str, Callable[[Status, Mask], Estimate]] = {
    figure.__name__: figure for figure in (sensitivity, specificity, ppv, npv)
}


def _share(status: Status, values: Mask | Floats, among: Mask | Floats, if_none: str) -> Estimate:
    if not np.any(status.weights * among):
        raise NotEstimable(if_none)
    return status.mean(values.astype(np.float64), among)


def net_benefit(sample: Sample, horizon: float | None, flagged: Mask, threshold: float) -> Estimate:
    sample.at(horizon)
    if threshold >= 1:
        raise NotEstimable("at a threshold of 1 a false positive has no finite cost")
    share, chosen = sample.mean(flagged.astype(np.float64)), np.flatnonzero(flagged)
    if share.value == 0:
        return Estimate(0.0)
    try:
        risk = sample.subset(chosen).at(horizon).risk
    except NotEstimable:
        raise NotEstimable("nobody who is flagged was followed to the horizon") from None
    gain = benefit_of_treating(risk.value, threshold)
    if share.influence is None or risk.influence is None:
        return Estimate(share.value * gain)
    influence = share.influence * gain
    influence[chosen] += share.value * risk.influence / (1 - threshold)
    return Estimate(share.value * gain, influence)


def benefit_of_treating(risk: float, threshold: float) -> float:
    return (risk - threshold) / (1 - threshold)


def among_top(scores: Scores, top: int, periods: Integers | None = None) -> Floats:
    """Each row's chance of a place in the list, or in its period's: rows tied at the end share the places left."""
    ranks = scores.dense
    if periods is None:
        tied = sums(ranks.of_rows, np.ones(len(ranks.of_rows)))
        return ratio(top - (sums_from(tied) - tied), tied).clip(0, 1)[ranks.of_rows]
    keys = periods.astype(np.int64) * ranks.count + ranks.of_rows
    distinct, place, tied = np.unique(keys, return_inverse=True, return_counts=True)
    period, through = distinct // ranks.count, np.cumsum(tied)
    above = through[np.searchsorted(period, period, "right") - 1] - through
    return ((top - above) / tied).clip(0, 1)[place]


def cut_off(status: Status, scores: Scores, wanted: float) -> float:
    """The lowest cut-off that leaves that share of controls unflagged, as a short decimal and no patient's score."""
    if not status.control.any():
        raise NotEstimable("the training rows have no control on which to set a cut-off")
    ranks = scores.dense
    spared = np.cumsum(sums(ranks.of_rows, status.controls))
    last = np.searchsorted(spared, wanted * spared[-1] * (1 - 1e-12))
    highest = float(scores.values[ranks.of_rows == last].max())
    above = float(scores.values[ranks.of_rows > last].min(initial=np.inf))
    if not np.isfinite(highest):
        raise NotEstimable("the training controls' scores are infinite there")
    for digits in range(4, 12):
        rounding = Context(digits, ROUND_FLOOR)
        clear = highest + 4 * ROUNDING * abs(highest or min(above, 1.0))
        if (cut := float(rounding.next_plus(rounding.create_decimal(clear)))) <= above:
            return cut
    return above
