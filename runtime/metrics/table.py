"""An evaluation's figures as rows of `metrics.csv`."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import polars as pl

from ...compiler.plan import ReportSettings
from ..dataset import Floats, Mask
from . import classification
from .estimate import Estimate, NotEstimable
from .evaluation import AtHorizon, Evaluation, Figure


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


_SCHEMA = dict.fromkeys(Row._fields, pl.Float64) | {"metric": pl.String, "note": pl.String, "support": pl.Int64}


def frame_of(rows: Iterable[Row]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema=_SCHEMA, orient="row")


def metrics_table(evaluation: Evaluation, settings: ReportSettings, training: Evaluation) -> pl.DataFrame:
    """Every figure. The cut-offs for `settings.specificity` are set on the controls of `training`."""
    figures = list(evaluation.figures())
    for at, trained in zip(evaluation.horizons, training.horizons, strict=True):
        figures += _at_thresholds(at, settings.thresholds if at.risks else ())
        figures += _at_specificities(at, trained, settings.specificity)
        figures += _at_top(at, settings.top) if settings.top else ()
    return frame_of(row_of(figure, evaluation) for figure in figures)


def row_of(figure: Figure, evaluation: Evaluation) -> Row:
    row = Row(figure.metric, figure.horizon, figure.threshold, specificity=figure.specificity)
    try:
        estimate, support = figure.estimate(), figure.support()
    except NotEstimable as reason:
        return row._replace(note=str(reason))
    error = estimate.error(evaluation.sample.patient)
    lower, upper = estimate.interval(error)
    return row._replace(estimate=float(estimate.value), se=error, lower=lower, upper=upper, support=support)


def _at_thresholds(at: AtHorizon, thresholds: tuple[float, ...]) -> Iterator[Figure]:
    for threshold in dict.fromkeys(thresholds):
        flagged = classification.flagged_at(at.ranking.values, threshold)
        benefit = partial(classification.net_benefit, at.sample, at.horizon, flagged, threshold)
        yield Figure("net_benefit", at.horizon, benefit, partial(_cells, at, flagged), threshold)
        yield from _two_by_two(at, flagged, threshold, None)


def _at_specificities(at: AtHorizon, trained: AtHorizon, specificities: tuple[float, ...]) -> Iterator[Figure]:
    for wanted in dict.fromkeys(specificities):
        try:
            cut = classification.cut_off(trained.status, trained.ranking, wanted)
        except NotEstimable as reason:
            for metric in classification.TABLE:
                yield Figure(metric, at.horizon, partial(_refuse, reason), lambda: None, None, wanted)
        else:
            yield from _two_by_two(at, classification.flagged_at(at.ranking.values, cut), cut, wanted)


def _refuse(reason: NotEstimable) -> Estimate:
    raise reason


def _two_by_two(at: AtHorizon, flagged: Mask, threshold: float, wanted: float | None) -> Iterator[Figure]:
    for metric, share in classification.TABLE.items():
        estimate = partial(lambda share: share(at.status, flagged), share)
        yield Figure(metric, at.horizon, estimate, partial(_cells, at, flagged), threshold, wanted)


def _at_top(at: AtHorizon, top: int) -> Iterator[Figure]:
    listed: Floats = classification.among_top(at.sample, at.ranking, top)

    def support() -> int | None:
        counts = (_cells(at, listed > 0), _cells(at, listed == 1), top)
        return min(count for count in counts if count)

    yield Figure("ppv_top", at.horizon, lambda: classification.ppv(at.status, listed), support)
    yield Figure("sensitivity_top", at.horizon, lambda: classification.sensitivity(at.status, listed), support)


def _cells(at: AtHorizon, flagged: Mask) -> int | None:
    return classification.cells_support(at.status, flagged)
