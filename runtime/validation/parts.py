"""What a plan finds for one model, part by part."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ..dataset import Mask
from ..extraction.output import stored
from ..metrics import Evaluation, curves_table, metrics_table
from ..models.interface import Fit, Prediction
from ..notices import Notice
from .subject import Subject


@dataclass(frozen=True)
class Part:
    name: str
    metrics: pl.DataFrame
    curves: pl.DataFrame | None = None
    predictions: pl.DataFrame | None = None
    notices: list[Notice] = field(default_factory=list)


def assess(
    subject: Subject, name: str, fit: Fit, rows: Mask, training: Evaluation | None = None
) -> tuple[Part, Evaluation]:
    """Every figure and curve of a fit on some rows. Cut-offs are set on `training`, or else on these rows."""
    settings = subject.context.plan.report
    prediction = subject.predict(fit, rows)
    evaluation = subject.evaluate(prediction)
    metrics = metrics_table(evaluation, settings, training or evaluation)
    curves = curves_table(evaluation, settings.calibration_bins, settings.thresholds)
    told = {
        "are left out of its figures": prediction.dropped,
        "are predicted at the training rows' average": prediction.averaged,
    }
    opening = "In part `{part}` of `{plan}`, {rows} rows have a level that `{model}` never saw in training, and "
    notices = [Notice(f"{opening}{fate}.", {"part": name}, {"rows": count}) for fate, count in told.items() if count]
    return Part(name, metrics, curves, _predictions(subject, prediction), notices), evaluation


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
