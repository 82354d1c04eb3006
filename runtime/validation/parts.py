"""What a plan finds for one model, part by part."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from ..dataset import Integers
from ..extraction.output import stored
from ..metrics import CutOffs, Evaluation, Row, curves_table, metric_rows
from ..metrics.summaries import over_repeats
from ..models.interface import Prediction
from ..notices import Notice
from .subject import Subject


@dataclass(frozen=True)
class Group:
    """A site's or period's own figures."""

    by: str
    name: str
    patients: int
    figures: list[Row]

    @classmethod
    def of(cls, subject: Subject, by: str, name: str, evaluation: Evaluation, cut_offs: CutOffs) -> "Group":
        figures = metric_rows(evaluation, subject.context.plan.report, cut_offs, threads=subject.context.cores)
        return cls(by, name, evaluation.sample.patients(), figures)


@dataclass(frozen=True)
class Part:
    name: str
    figures: list[Row]
    curves: pl.DataFrame | None = None
    predictions: pl.DataFrame | None = None
    notices: list[Notice] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)


@dataclass(frozen=True)
class Assessor:
    """Turns predictions into parts."""

    subject: Subject
    cut_offs: CutOffs
    periods: Integers | None = None
    in_full: bool = True  # False: the figures alone, as for any repeat but the first

    def part(self, name: str, prediction: Prediction, evaluation: Evaluation | None = None) -> Part:
        settings, evaluation = self.subject.context.plan.report, evaluation or self.subject.evaluate(prediction)
        figures = metric_rows(evaluation, settings, self.cut_offs, self.periods, self.subject.context.cores)
        if not self.in_full:
            return Part(name, figures)
        curves = curves_table(evaluation, settings.calibration_bins, settings.thresholds)
        return Part(name, figures, curves, _predictions(self.subject, prediction), _notices(name, prediction))


def cut_offs_on(subject: Subject, training: Evaluation) -> CutOffs:
    return CutOffs.on(training, subject.context.plan.report.specificity)


def median_part(repeats: tuple[Part, ...]) -> Part:
    return replace(repeats[0], figures=over_repeats([part.figures for part in repeats]))


def _notices(part: str, prediction: Prediction) -> list[Notice]:
    told = {
        "are left out of its figures": prediction.dropped,
        "are predicted at the training rows' average": prediction.averaged,
    }
    opening = "In part `{part}` of `{plan}`, {rows} rows have a level that `{model}` never saw in training, and "
    return [Notice(f"{opening}{fate}.", {"part": part}, {"rows": count}) for fate, count in told.items() if count]


def _predictions(subject: Subject, prediction: Prediction) -> pl.DataFrame:
    dataset, rows = subject.dataset, np.flatnonzero(~np.isnan(prediction.score))
    nothing = pl.lit(None, pl.Float64)
    scored = pl.DataFrame({"id": dataset.ids.gather(dataset.patient[rows]), "score": prediction.score[rows]})
    index = subject.context.plan.cohort.index
    moments = nothing if index is None or dataset.index is None else stored(dataset.index[rows], index.type)
    scored = scored.with_columns(index=moments)
    if prediction.risks is None or not subject.horizons:
        return scored.with_columns(horizon=nothing, risk=nothing)
    return pl.concat(
        scored.with_columns(horizon=pl.lit(horizon, pl.Float64), risk=pl.Series(risks[rows]))
        for horizon, risks in zip(subject.horizons, prediction.risks, strict=True)
    )
