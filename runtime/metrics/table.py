"""An evaluation's figures as rows of `metrics.csv`."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from ...compiler.plan import ReportSettings
from ..dataset import Floats, Integers, Mask
from . import classification
from .cut_offs import CutOffs
from .estimate import Estimate, NotEstimable
from .evaluation import AtHorizon, Evaluation, Figure
from .folds import FoldMean


class Row(NamedTuple):
    metric: str
    horizon: float | None = None
    threshold: float | None = None
    estimate: float | None = None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    note: str | None = None
    support: int | None = None
    specificity: float | None = None
    spread_low: float | None = None
    spread_high: float | None = None
    spread_over: str | None = None
    spread_support: int | None = None
    prediction_lower: float | None = None
    prediction_upper: float | None = None
    tau: float | None = None
    groups: int | None = None


_WORTH_THREADS = 20_000  # rows
_NEVER_BOUNDED = ("n", "events", "ici")
_SCHEMA = dict.fromkeys(Row._fields, pl.Float64) | dict.fromkeys(("metric", "note", "spread_over"), pl.String)
_SCHEMA |= dict.fromkeys(("support", "spread_support", "groups"), pl.Int64)


def frame_of(rows: Iterable[Row]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema=_SCHEMA, orient="row")


def metrics_table(evaluation: Evaluation, settings: ReportSettings, training: Evaluation) -> pl.DataFrame:
    """Every figure. The cut-offs for `settings.specificity` are set on the controls of `training`."""
    return frame_of(metric_rows(evaluation, settings, CutOffs.on(training, settings.specificity)))


def metric_rows(
    evaluation: Evaluation,
    settings: ReportSettings,
    cut_offs: CutOffs,
    periods: Integers | None = None,
    threads: int = 1,
) -> list[Row]:
    """The same figures in the same order for any rows. `periods`, per row of the data set, each have their `top`."""
    figures = list(evaluation.figures())
    for at in evaluation.horizons:
        figures += _at_thresholds(at, settings.thresholds if at.risks else ())
        figures += _at_specificities(at, cut_offs, settings.specificity)
        figures += _at_top(at, settings.top, periods) if settings.top else ()
    if threads == 1 or len(evaluation.sample) < _WORTH_THREADS:
        return [row_of(figure, evaluation) for figure in figures]
    with ThreadPoolExecutor(threads) as pool:  # from the end, since calibration takes longest
        return list(pool.map(partial(row_of, evaluation=evaluation), figures[::-1]))[::-1]


def row_of(figure: Figure, evaluation: Evaluation) -> Row:
    row = Row(figure.metric, figure.horizon, figure.threshold, specificity=figure.specificity)
    try:
        estimate, support = figure.estimate(), figure.support()
    except NotEstimable as reason:
        return row._replace(note=str(reason))
    error = estimate.error(evaluation.sample.patient)
    lower, upper = estimate.interval(error)
    row = row._replace(estimate=float(estimate.value), se=error, lower=lower, upper=upper, support=support)
    if isinstance(estimate, FoldMean):
        row = with_spread(row, estimate.folds, "folds")._replace(groups=len(estimate.folds), note=estimate.note)
    if lower is None and evaluation.sample.errors and figure.metric not in _NEVER_BOUNDED and not row.note:
        row = row._replace(note="these rows give it no standard error, so it has no interval")
    return row


def with_spread(row: Row, figures: Sequence[tuple[float, int | None]], over: str) -> Row:
    """From each fold's, repeat's or period's figure and its support."""
    if len(figures) < 2 or row.estimate is None:
        return row
    ends = min(figures, key=itemgetter(0)), max(figures, key=itemgetter(0))
    support = min((count for _, count in ends if count), default=None)
    return row._replace(spread_low=ends[0][0], spread_high=ends[1][0], spread_over=over, spread_support=support)


def _at_thresholds(at: AtHorizon, thresholds: tuple[float, ...]) -> Iterator[Figure]:
    for threshold in dict.fromkeys(thresholds):
        flagged = classification.flagged_at(at.ranking.values, threshold)
        benefit = partial(classification.net_benefit, at.sample, at.horizon, flagged, threshold)
        table = list(_two_by_two(at, flagged, threshold, None))
        yield Figure("net_benefit", at.horizon, benefit, table[0].support, threshold)
        yield from table


def _at_specificities(at: AtHorizon, cut_offs: CutOffs, specificities: tuple[float, ...]) -> Iterator[Figure]:
    for wanted in dict.fromkeys(specificities):
        try:
            cut, flagged = cut_offs.applied(at, wanted)
        except NotEstimable as reason:
            for metric in classification.TABLE:
                yield Figure(metric, at.horizon, partial(_refuse, reason), lambda: None, None, wanted)
        else:
            yield from _two_by_two(at, flagged, cut, wanted)


def _refuse(reason: NotEstimable) -> Estimate:
    raise reason


def _two_by_two(at: AtHorizon, flagged: Mask, threshold: float, wanted: float | None) -> Iterator[Figure]:
    support = cache(partial(_cells, at, flagged))
    for metric, share in classification.TABLE.items():
        estimate = partial(lambda share: share(at.status, flagged), share)
        yield Figure(metric, at.horizon, estimate, support, threshold, wanted)


def _at_top(at: AtHorizon, top: int, periods: Integers | None) -> Iterator[Figure]:
    listed: Floats = classification.among_top(at.ranking, top, None if periods is None else periods[at.sample.rows])

    def support() -> int | None:
        counts = (_cells(at, listed > 0), _cells(at, listed == 1), top)
        return min(count for count in counts if count)

    yield Figure("ppv_top", at.horizon, lambda: classification.ppv(at.status, listed), support)
    yield Figure("sensitivity_top", at.horizon, lambda: classification.sensitivity(at.status, listed), support)


def _cells(at: AtHorizon, flagged: Mask) -> int | None:
    return classification.cells_support(at.status, flagged)
