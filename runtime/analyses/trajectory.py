"""The highest running score of each patient: whom it finds, and how early."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.plan import DAY, NamedAnalysis, Value
from ..dataset import Dataset, Flags, Floats, Integers, Mask
from ..extraction.pipeline import revisit
from ..extraction.runs import Runs
from ..extraction.vectors import Vector
from ..metrics import CutOffs, Estimate, Evaluation, NotEstimable, Row, curves_table, frame_of, metric_rows
from ..metrics.classification import cells_support, flagged_at
from ..metrics.evaluation import AtHorizon
from ..metrics.groups import SAFE
from ..models import Prediction, values_needed
from ..notices import Notice
from ..results import Analysed, HeldOut
from .running import Moments, Rises, additive_families
from .study import Study, models_of

_METRICS = ("n", "events", "harrell_c", "auc", "sensitivity", "specificity", "ppv", "npv")
_MOST_POINTS = 40
_EARLY = dict.fromkeys(("horizon", "specificity", "days", "sensitivity"), pl.Float64) | {
    "support": pl.Int64,
    "grain": pl.Float64,
}


@dataclass(frozen=True)
class Followed:
    """One model's running scores."""

    held: HeldOut  # its prediction is each patient's highest score
    rises: tuple[Rises, ...]  # per fold: all those of its held-out patients, and the last of its training patients
    trained: tuple[Mask, ...]  # per fold, the patients who set its cut-offs
    unscored: int  # held-out patients with no score at any time


def followed(study: Study, named: NamedAnalysis) -> list[Followed]:
    """For each model. One extraction serves them all, and any comparison of them."""
    if named.node not in study.kept:
        study.kept[named.node] = _follow(study, named)
    return study.kept[named.node]


def _follow(study: Study, named: NamedAnalysis) -> list[Followed]:
    dataset, held = study.dataset, [study.held_out(named, model) for model in models_of(named)]
    allowed = study.narrowed(named, np.ones(len(dataset), bool))
    tested = [[study.narrowed(named, one.rows) & one.rows_of(fold) for fold in one.folds] for one in held]
    trained = [tuple(allowed & (one.subject.training(fold.split).copies > 0) for fold in one.folds) for one in held]
    needed = [values_needed(one.subject.written.node) for one in held]
    additive = [additive_families(one.subject.written.node, dataset) for one in held]

    def score(row: Integers, times: Floats, values: Mapping[Value, Vector | Runs]) -> list[list[Rises]]:
        moments = Moments(dataset.ids.gather(row), times, values)
        try:
            return [
                [
                    Rises.of(row, times, moments.scores(fold.fit, own, summed, test[row] | train[row])).kept(test)
                    for fold, test, train in zip(one.folds, tests, trains, strict=True)
                ]
                for one, own, summed, tests, trains in zip(held, needed, additive, tested, trained, strict=True)
            ]
        except StudyError as error:
            fault = error.diagnostics[0]
            raise refusal(f"at an earlier time of `{named.name}`, {fault.message}", *fault.hints) from None

    spelt = {value for own, summed in zip(needed, additive, strict=True) for value in own if value not in summed}
    values, root = {value for own in needed for value in own}, study.root_of(study.context.plan)
    parts = revisit(study.context, root, dataset, allowed, named.node.options["over"], values, spelt, score)
    if not parts:
        raise refusal(f"no patient of `{named.name}` has an event of `over` by their index", "check `over`")
    return [
        _gathered(one, tuple(map(Rises.joined, zip(*own, strict=True))), tests, trains)
        for one, own, tests, trains in zip(held, zip(*parts, strict=True), tested, trained, strict=True)
    ]


def _gathered(held: HeldOut, rises: tuple[Rises, ...], tested: list[Mask], trained: tuple[Mask, ...]) -> Followed:
    score = np.full(len(held.rows), np.nan)
    for own, rows in zip(rises, tested, strict=True):
        score[rows] = own.highest(len(score))[rows]
    unscored = int(np.count_nonzero(np.logical_or.reduce(tested) & np.isnan(score)))
    if np.isnan(score).all():
        name = held.subject.written.name
        raise refusal(f"`{name}` scores no held-out patient at any event of `over`", "check `over` and `on`")
    return Followed(replace(held, prediction=Prediction(score, None)), rises, trained, unscored)


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    tables: dict[str, list[pl.DataFrame]] = {"": [], "roc": [], "lead": []}
    notices = []
    for name, one in zip(models_of(named), followed(study, named), strict=True):
        labels = {"plan": one.held.plan, "model": name, "part": one.held.part}
        for part, frame in _tables(study, one, named.node.options["specificity"]).items():
            tables[part].append(frame.select(*(pl.lit(v, pl.String).alias(k) for k, v in labels.items()), pl.all()))
        if one.unscored:
            text = (
                "`{analysis}` leaves out {patients} patients whom `{model}` never scores: they have no event of `over` "
                "by their index, or none at which it can predict."
            )
            notices.append(Notice(text, {"analysis": named.name, "model": name}, {"patients": one.unscored}))
    return Analysed({part: pl.concat(frames) for part, frames in tables.items()}, notices)


def _tables(study: Study, one: Followed, specificities: tuple[float, ...]) -> dict[str, pl.DataFrame]:
    held, subject, size = one.held, one.held.subject, len(study.dataset)
    fold = np.full(size, -1)
    for number, own in enumerate(held.folds):
        fold[held.rows_of(own)] = number
    trainings = (
        subject.evaluate(Prediction(np.where(rows, rises.highest(size), np.nan), None), errors=False)
        for rises, rows in zip(one.rises, one.trained, strict=True)
    )
    cut_offs = CutOffs.of_folds([CutOffs.on(training, specificities) for training in trainings], fold)
    several = len(held.folds) > 1
    evaluation = subject.evaluate_folds(held.prediction, fold) if several else subject.evaluate(held.prediction)
    settings = study.context.plan.report.replace(specificity=specificities, top=None)
    rows = [row for row in metric_rows(evaluation, settings, cut_offs) if row.metric in _METRICS]
    early = []
    for at in evaluation.horizons:
        for wanted in specificities:
            figures, points = _lead_times(one, at, cut_offs, wanted, evaluation)
            rows, early = rows + figures, early + points
    curves = curves_table(evaluation, settings.calibration_bins, ())
    return {"": _with_left_out(frame_of(rows), held), "roc": curves, "lead": pl.DataFrame(early, _EARLY, orient="row")}


def _with_left_out(figures: pl.DataFrame, held: HeldOut) -> pl.DataFrame:
    """How far each count is from that of all the rows that the plan holds out, which release must know."""
    subject = held.subject
    part = np.logical_or.reduce([getattr(fold.split, held.part) for fold in held.folds]) & subject.usable
    whole = subject.evaluate(Prediction(np.where(part, 0.0, np.nan), None), errors=False)
    counts = {figure.metric: float(figure.estimate().value) for figure in islice(whole.figures(), 2)}
    return figures.with_columns(left_out=pl.col("metric").replace_strict(counts, default=None) - pl.col("estimate"))


def _days_to_event(held: HeldOut) -> Floats | float:
    """From the index. A flag that the data hold has no time of its own."""
    outcome = held.subject.outcome
    if isinstance(outcome, Flags):
        return 0.0 if outcome.settled is None else outcome.settled
    return outcome.time if outcome.in_days else 0.0


def _crossings(one: Followed, dataset: Dataset, cuts: list[float | str]) -> Floats:
    """Per patient, when their own fold's score first reached its cut-off."""
    first = np.full(len(dataset), np.nan)
    for fold, rises, cut in zip(one.held.folds, one.rises, cuts, strict=True):
        rows = one.held.rows_of(fold)
        first[rows] = rises.first(flagged_at(rises.score, float(cut)), len(first))[rows]
    return first


def _lead_times(
    one: Followed, at: AtHorizon, cut_offs: CutOffs, wanted: float, evaluation: Evaluation
) -> tuple[list[Row], list[tuple]]:
    """The mean and the median, in days, over the cases that are flagged; and how many were flagged how early."""
    blank = [Row(metric, at.horizon, specificity=wanted) for metric in ("lead_time_mean", "lead_time_median")]
    try:
        (cut, flagged), status = cut_offs.applied(at, wanted), at.status
    except NotEstimable as reason:
        return [row._replace(note=str(reason)) for row in blank], []
    if not (found := flagged & status.case).any():
        return [row._replace(threshold=cut, note="no patient with the outcome is flagged") for row in blank], []
    dataset = one.held.subject.dataset
    assert dataset.index is not None
    crossed = _crossings(one, dataset, cut_offs.found[at.horizon, wanted])
    days = ((dataset.index - crossed) / DAY + _days_to_event(one.held))[at.sample.rows[found]]
    weights = status.weights[found]
    mean = float(np.average(days, weights=weights))
    estimate = Estimate(mean, weights * (days - mean) / weights.sum())
    error = estimate.error(evaluation.sample.patient[found])
    lower, upper = estimate.interval(error)
    support = cells_support(status, flagged)
    shared = {"threshold": cut, "support": support}
    rows = [
        blank[0]._replace(estimate=mean, se=error, lower=lower and max(lower, 0.0), upper=upper, **shared),
        blank[1]._replace(estimate=_median(days, weights), **shared),
    ]
    points, grain = _flagged_by(days, weights / status.cases.sum()), 1 / np.count_nonzero(status.case)
    return rows, [(at.horizon, wanted, time, share, support, grain) for time, share in points]


def _median(days: Floats, weights: Floats) -> float:
    order = np.argsort(days)
    passed = np.cumsum(weights[order]) / weights.sum()
    return float(days[order][np.searchsorted(passed, [0.5 - 1e-12, 0.5 + 1e-12])].mean())


def _flagged_by(days: Floats, shares: Floats) -> Iterator[tuple[float, float]]:
    """At round times, the share of cases flagged at least so early.

    A time is passed over if too few patients would lie between it and its neighbours.
    """
    step = next((s for s in (1, 7, 30, 365.25 / 4, 365.25 / 2) if days.max() <= s * _MOST_POINTS), 365.25)
    before = 0
    for time in np.arange(days.max() // step, -1, -1) * step:
        count = int(np.count_nonzero(days >= time))
        if time == 0 or (count - before >= SAFE and not 0 < len(days) - count < SAFE):
            yield float(time), float(shares[days >= time].sum())
            before = count
