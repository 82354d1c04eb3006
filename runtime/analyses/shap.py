"""SHAP attributions of held-out rows, and their stability over refits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.plan import NamedAnalysis, NamedModel
from ..dataset import Floats, Mask
from ..models import Fit
from ..models.interface import Attributions
from ..models.settling import settled
from ..models.wrapping import count_patients, with_options
from ..notices import Notice
from ..results import Analysed, HeldOut
from ..validation.subject import Subject
from .keeping import refits
from .overriding import keys_of
from .study import Study, models_of

MOST_ROWS, MOST_ROWS_PER_REFIT, MOST_PLOTTED = 5_000, 2_000, 500
_CELLS = 4_000_000  # of one chunk of attributions


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    means, points = [], []
    for model in models_of(named):
        held = study.held_out(named, model)
        everyone = study.narrowed(named, held.rows)
        rows = _sampled(study, everyone, MOST_ROWS)
        sizes, plotted = _explained(study, held, rows, int(named.node.options["top"]))
        means.append(_labelled(study, held, sizes, rows, everyone))
        points.append(_labelled(study, held, plotted, rows, everyone).select("model", *plotted.columns))
    return Analysed({"": pl.concat(means), "rows": pl.concat(points)})


def _explained(study: Study, held: HeldOut, rows: Mask, top: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every feature's mean absolute attribution, and the leading ones' attributions in the rows that are plotted."""
    written = held.subject.written
    sizes = _sizes(part for fold in held.folds for part in _chunks(fold.fit, written, rows & held.rows_of(fold)))
    names, plotted, frames = sizes["feature"][:top].to_list(), _sampled(study, rows, MOST_PLOTTED), []
    for fold in held.folds:
        own = plotted & held.rows_of(fold)
        contributions, values = _of_features(_chunks(fold.fit, written, own), names)
        columns = {
            "feature": pl.Series(np.repeat(names, own.sum()).tolist(), dtype=pl.String),
            "value": pl.Series(values.T.ravel(), nan_to_null=True),
        }
        keys = keys_of(study.context.plan, study.dataset, np.tile(np.flatnonzero(own), len(names)))
        frames.append(keys.hstack(pl.DataFrame(columns | {"shap": contributions.T.ravel()})))
    return sizes, pl.concat(frames)


def stability(study: Study, named: NamedAnalysis) -> Analysed:
    options, features, wholes, notices = named.node.options, [], [], []
    for model in models_of(named):
        held = study.held_out(named, model)
        held = replace(held, folds=held.folds[:1])
        everyone = study.narrowed(named, held.rows_of(held.folds[0]))
        rows = _sampled(study, everyone, MOST_ROWS_PER_REFIT)
        sizes, whole, each = _refitted(study, held, rows, named)
        features.append(_labelled(study, held, pl.concat([sizes, _spread(each)], how="horizontal"), rows, everyone))
        wholes.append(_labelled(study, held, whole, rows, everyone))
        if failed := int(options["samples"]) - len(whole):
            text = "`{analysis}` lacks {count} of its refits of `{model}`, which could not be fitted to so few."
            notices.append(Notice(text, {"analysis": named.name, "model": model, "count": str(failed)}))
    return Analysed({"": pl.concat(wholes), "features": pl.concat(features)}, notices)


def _refitted(
    study: Study, held: HeldOut, rows: Mask, named: NamedAnalysis
) -> tuple[pl.DataFrame, pl.DataFrame, Floats]:
    """The leading features; each refit's similarity over them all; and refits by features, that of each."""
    (fold,), written, options = held.folds, held.subject.written, named.node.options
    sizes = _sizes(_chunks(fold.fit, written, rows))[: int(options["top"])]
    explain = partial(_of_features, names=sizes["feature"].to_list())
    original = explain(_chunks(fold.fit, written, rows))[0]
    # Calibration changes no score, so refits go without.
    fixed = with_options(settled(fold.fit, written), calibrate=None)
    subject, split = Subject.bound(study.context, study.dataset, fixed, held.subject.split), fold.split
    usable = held.subject.learner.usable  # a term that tuning switched off still decides the rows

    def refit(number: int) -> tuple[float, Floats] | StudyError:
        key, patient, training = ("shap_stability", number), subject.dataset.patient, subject.training(split, usable)
        available = np.flatnonzero(np.bincount(patient, training.copies))
        drawn = subject.context.random(*key).permutation(available)[: round(options["fraction"] * len(available))]
        copies = training.copies * np.isin(patient, drawn, kind="table")
        try:
            fit = subject.learner.fit(replace(training, copies=copies, key=key, final=False))
            own = np.nan_to_num(explain(_chunks(fit, fixed, rows))[0])
        except StudyError as error:
            return error
        return float(_cosines(original.reshape(-1, 1), own.reshape(-1, 1))[0]), _cosines(original, own)

    def make() -> list[Any]:
        found = list(study.context.spread(f"Refitting {written.name}", refit, range(int(options["samples"]))))
        fitted = [(n, one[0], one[1].tolist()) for n, one in enumerate(found, 1) if not isinstance(one, StudyError)]
        if not fitted:
            assert isinstance(found[0], StudyError)
            fault = found[0].diagnostics[0].message
            raise refusal(f"in every refit of `{named.name}`, {fault}", "raise its `fraction`")
        return fitted

    order = [[variable.node for variable in term] for term in written.terms]  # it breaks ties among the features
    numbers, similarities, each = zip(*refits(study, named, held, make, order), strict=True)
    return sizes, pl.DataFrame({"refit": numbers, "similarity": similarities}), np.array(each)


def _cosines(first: Floats, second: Floats) -> Floats:
    """Per column. Two that are all 0 agree, and one that is shares nothing with another."""
    ones, others = np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0)
    cosines = (ones == others).astype(float)
    return np.divide((first * second).sum(axis=0), ones * others, out=cosines, where=ones * others > 0).clip(-1, 1)


def _spread(each: Floats) -> pl.DataFrame:
    return pl.DataFrame(
        {"similarity": each.mean(axis=0), "spread_low": each.min(axis=0), "spread_high": each.max(axis=0)}
    )


def _sampled(study: Study, rows: Mask, most: int) -> Mask:
    chosen = np.zeros(len(rows), bool)
    chosen[study.context.random("shap").permutation(np.flatnonzero(rows))[:most]] = True
    return chosen


def _chunks(fit: Fit, written: NamedModel, rows: Mask) -> Iterator[Attributions]:
    places, width = np.flatnonzero(rows), len(fit.attributions(np.zeros_like(rows), written).names)
    if not width:
        raise refusal(f"the model `{written.name}` has no predictor to attribute its scores to", "check its formula")
    for chunk in np.array_split(places, len(places) * width // _CELLS + 1):
        chosen = np.zeros_like(rows)
        chosen[chunk] = True
        yield fit.attributions(chosen, written)


def _sizes(parts: Iterable[Attributions]) -> pl.DataFrame:
    """Largest first. A feature that one fold's fit lacks adds nothing in its rows."""
    totals, rows = dict[str, float](), 0
    for part in parts:
        rows += len(part.base)
        for name, total in zip(part.names, np.abs(part.contributions).sum(axis=0).tolist(), strict=True):
            totals[name] = totals.get(name, 0.0) + total
    frame = pl.DataFrame({"feature": list(totals), "mean_abs_shap": [total / rows for total in totals.values()]})
    return frame.sort("mean_abs_shap", descending=True, maintain_order=True)


def _of_features(parts: Iterable[Attributions], names: Sequence[str]) -> tuple[Floats, Floats]:
    """Contributions and values, rows by these features."""
    contributions, values = [], []
    for part in parts:
        places = {name: place for place, name in enumerate(part.names)}
        columns = np.array([places.get(name, -1) for name in names])
        contributions.append(np.where(columns < 0, 0.0, part.contributions[:, columns]))
        values.append(np.where(columns < 0, np.nan, part.values[:, columns]))
    return np.vstack(contributions), np.vstack(values)


def _labelled(study: Study, held: HeldOut, frame: pl.DataFrame, rows: Mask, everyone: Mask) -> pl.DataFrame:
    """A feature's `support` is that of the final fit, which alone counts its patients."""
    assert study.validated
    written, support = held.subject.written, pl.lit(count_patients(study.dataset, rows), pl.Int64)
    if "feature" in frame.columns:
        final = study.validated.fits[written.name].attributions(np.zeros_like(rows), written)
        patients = dict(zip(final.names, final.patients.clip(1).tolist(), strict=True))
        support = pl.min_horizontal(support, pl.col("feature").replace_strict(patients, default=1))
    labels = {"plan": held.plan, "model": written.name, "part": held.part}
    sample = int(rows.sum()) if rows.sum() < everyone.sum() else None
    return frame.select(
        *(pl.lit(value, pl.String).alias(label) for label, value in labels.items()),
        pl.lit(sample, pl.Int64).alias("sample"),
        pl.all(),
        support.alias("support"),
    )
