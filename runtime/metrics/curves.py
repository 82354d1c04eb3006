"""The rows of `Validated.curves`.

Each row is one point of one curve of a (`plan`, `model`, `part`, `horizon`); `horizon` is null for a flag. Within a
curve the points are in order of `x`, and there are at most 101. A curve that cannot be estimated has no rows, and a
ranking has `roc` alone. The part `corrected` has no curves.

| `curve`        | `x`                         | `y`                           | `lower`, `upper`          |
|----------------|-----------------------------|-------------------------------|---------------------------|
| `calibration`  | a bin's mean predicted risk | its observed risk             | 95% interval, or null     |
| `smooth`       | predicted risk              | observed risk, by the spline  | 95% band, or null         |
| `roc`          | 1 - specificity             | sensitivity; (0, 0) to (1, 1) | null                      |
| `decision`     | threshold                   | the model's net benefit       | null                      |
| `treat_all`    | threshold                   | net benefit of treating all   | null                      |
| `distribution` | the middle of a band of risk| its share of the rows         | the band's edges, along x |

`patients` and `events` count the patients, and those of them with the event by the horizon, behind a point: those of
the bin or band; for `roc` and `decision`, those who lie between this point and the one before (0 at the start of
`roc`); for `smooth` and `treat_all`, the whole part's. A point may be released if none of `patients`, `events` and
`patients - events` is a small count; `distribution` says nothing of outcomes, so its `events` is null.

`calibration` has the bins that the study asks for, so some may have to be hidden. The groups behind `roc`, `decision`
and `distribution` are merged until each of those counts is 0 or over 10, unless the whole part is smaller than that.
No `x` is one patient's risk: each is a round number or a group's mean. `exact_roc` and `exact_decision` are those
curves with no merging, the second at every threshold, for a report that hides nothing.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from ..dataset import Floats, Integers
from ..results import EXACT
from .classification import benefit_of_treating, flagged_at, lowered, net_benefit
from .estimate import NotEstimable, Z, sums
from .evaluation import AtHorizon, Evaluation
from .groups import SAFE, Groups


class Point(NamedTuple):
    curve: str
    x: float
    y: float
    lower: float | None
    upper: float | None
    patients: int
    events: int | None


_SCHEMA = {"horizon": pl.Float64, "curve": pl.String} | dict.fromkeys(("x", "y", "lower", "upper"), pl.Float64)
_SCHEMA |= {"patients": pl.Int64, "events": pl.Int64}


def curves_table(evaluation: Evaluation, bins: int, thresholds: tuple[float, ...]) -> pl.DataFrame:
    rows = []
    for at in evaluation.horizons if len(evaluation.sample) else ():
        if at.beyond_training:
            continue
        curves = [_calibration(at, bins), _smooth(at), _decision(at, thresholds), _distribution(at)] if at.risks else []
        for curve in (_roc(at), *curves):
            with suppress(NotEstimable):  # the table of figures gives the reason
                rows += [(at.horizon, *point) for point in curve]
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _calibration(at: AtHorizon, bins: int) -> Iterator[Point]:
    """Bins of equal size, closed above, with ties kept together. A bin that nobody saw through is left out."""
    sample, status, ranks = at.sample, at.status, at.ranking.dense.of_rows
    edges = np.unique(np.quantile(ranks, np.arange(1, bins) / bins, method="lower"))
    groups = Groups.of(status, np.searchsorted(edges, ranks))
    for members, patients, events in zip(groups.members(), groups.patients, groups.events, strict=True):
        with suppress(NotEstimable):
            group = sample.subset(members)
            risk = group.at(at.horizon).risk
            predicted = float(np.average(at.ranking.values[members], weights=group.weights))
            yield Point(
                "calibration", predicted, risk.value, *risk.interval(risk.error(group.patient)), patients, events
            )


def _smooth(at: AtHorizon) -> Iterator[Point]:
    smooth, sample = at.smooth, at.sample
    low, high = _span(at)
    grid = _round_numbers(low, high, 100)
    grid = grid[(grid >= low) & (grid <= high) & (grid > 0) & (grid < 1)]
    if len(grid) < 2 or smooth.line.influences is None:
        return
    design = np.column_stack([np.ones(len(grid)), smooth.columns(grid)])
    by_patient = np.array([sums(sample.patient, column) for column in smooth.line.influences.T])
    reach = Z * np.sqrt(np.einsum("gi,ij,gj->g", design, by_patient @ by_patient.T, design).clip(0))
    middle = design @ smooth.line.coefficients
    counts = sample.patients(), sample.patients(at.status.case)
    for x, y, lower, upper in zip(
        grid, *map(smooth.line.to_risk, (middle, middle - reach, middle + reach)), strict=True
    ):
        yield Point("smooth", x, y, lower, upper, *counts)


def _roc(at: AtHorizon) -> Iterator[Point]:
    status, ranks = at.status, at.ranking.dense
    status.require_both()
    from_top = ranks.count - 1 - ranks.of_rows
    # Steps of equal length along the curve, so that a rare outcome's steep start keeps its shape.
    moves = sums(from_top, status.cases / status.cases.sum() + status.controls / status.controls.sum())
    steps = np.minimum((np.cumsum(moves) - moves / 2) * 50, 99).astype(np.int64)
    exact = Groups.of(status, steps[from_top])
    for curve, groups in (("roc", exact.merged()), (EXACT + "roc", exact)):
        false, true = (np.cumsum(sums(groups.of_rows, weights)) for weights in (status.controls, status.cases))
        yield Point(curve, 0.0, 0.0, None, None, 0, 0)
        for x, y, *counts in zip(false / false[-1], true / true[-1], groups.patients, groups.events, strict=True):
            yield Point(curve, x, y, None, None, *counts)


def _decision(at: AtHorizon, stated: tuple[float, ...]) -> Iterator[Point]:
    status, risks = at.status, at.ranking.values
    grid = _round_numbers(0, max((_span(at)[1], *stated)), 50)
    grid = grid[grid < 1]
    labels = _bands(grid, risks)
    condensed, rows = at.sample.condensed(at.horizon, labels)

    @cache
    def benefit(threshold: float) -> float:
        return net_benefit(condensed, at.horizon, flagged_at(risks[rows], threshold), threshold).value

    # Each point flags whole groups, so that two points differ by no small count of patients.
    bands = Groups.of(status, labels)
    merged = bands.merged()
    for curve, groups, places in (
        ("decision", merged, [0, *merged.firsts[1:]]),
        (EXACT + "decision", bands, range(len(grid))),
    ):
        counts = zip(groups.patients, groups.events, strict=True)
        ends = merged.firsts[1:] if curve == "decision" else bands.firsts + 1
        passed = dict(zip(ends, counts, strict=False))
        for place in places:
            with suppress(NotEstimable):
                yield Point(curve, grid[place], benefit(grid[place]), None, None, *passed.get(place, (0, 0)))
    whole = at.sample.patients(), at.sample.patients(status.case)
    for threshold in grid:
        yield Point("treat_all", threshold, benefit_of_treating(status.risk.value, threshold), None, None, *whole)


def _distribution(at: AtHorizon) -> Iterator[Point]:
    """The last band has all the highest risks; its upper edge is not the highest risk."""
    grid = _round_numbers(0, _span(at)[1], 50)
    groups = Groups(at.sample.patient, None, np.minimum(_bands(grid, at.ranking.values), len(grid) - 2)).merged()
    edges = [0.0, *grid[groups.firsts[1:]], grid[-1]]
    shares = np.bincount(groups.of_rows) / len(at.sample)
    for (lower, upper), share, patients in zip(pairwise(edges), shares, groups.patients, strict=True):
        yield Point("distribution", (lower + upper) / 2, share, lower, upper, patients, None)


def _bands(grid: Floats, risks: Floats) -> Integers:
    """Per row, the last of the grid's thresholds that flags it."""
    return np.searchsorted(lowered(grid), risks, "right") - 1


def _span(at: AtHorizon) -> tuple[float, float]:
    """The risks without their extremes: 1% of the rows at each end, and never fewer than a safe count of patients."""
    order, sample = at.ranking.order, at.sample

    def inner(rows: Integers) -> float:
        newcomers = np.sort(np.unique(sample.patient[rows[: 1000 * SAFE]], return_index=True)[1])
        place = max(len(rows) // 100, newcomers[:SAFE][-1])
        return float(at.ranking.values[rows[min(place, len(rows) // 2)]])

    return inner(order), inner(order[::-1])


def _round_numbers(low: float, high: float, most: int) -> Floats:
    """Multiples of 1, 2 or 5 times a power of ten that cover the range in about `most` steps, or fewer."""
    least = max(high - low, 1e-6) / (most - 2)
    power = int(np.floor(np.log10(least)))
    step = next(factor * 10.0**power for factor in (1, 2, 5, 10) if factor * 10.0**power >= least)
    first = np.floor(low / step)
    return np.round(np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step, -power)
