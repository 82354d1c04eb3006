"""Paired differences in discrimination."""

from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import ndtr

from ...compiler import refusal
from ...compiler.plan import NamedAnalysis
from ..dataset import Floats, Mask, Times
from ..metrics import Estimate, NotEstimable
from ..results import Analysed, HeldOut
from .study import Study, models_of
from .trajectory import followed

FALSE_DISCOVERY_RATE = 0.05
_FIGURES = ("first_estimate", "second_estimate", "estimate", "se", "lower", "upper", "p")
_SCHEMA: dict = dict.fromkeys(("plan", "part", "first", "second", "metric", "note"), pl.String)
_SCHEMA |= dict.fromkeys(_FIGURES, pl.Float64) | {"support": pl.Int64}


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    if named.node.options.get("of"):
        held = _highest_scores(study, named)
    else:
        plan = None if named.node.options.get("plan") else _shared_plan(study, named)
        held = [study.held_out(named, model, plan) for model in models_of(named)]
    allowed = study.narrowed(named, np.logical_or.reduce([one.rows for one in held]))
    pairs = list(combinations(held, 2))
    rows = study.context.map(f"Comparing for {named.name}", lambda pair: _compared(*pair, allowed), pairs)
    frame = pl.DataFrame(list(rows), _SCHEMA)
    return Analysed({"": frame.with_columns(q=pl.Series(two_stage(frame["p"].to_numpy()), nan_to_null=True))})


def two_stage(p: Floats) -> Floats:
    """Benjamini, Krieger and Yekutieli's adjusted values, which hold at `FALSE_DISCOVERY_RATE`. NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    tests = len(order)
    scaled = p[order] * tests / np.arange(1, tests + 1)
    first_stage = np.minimum.accumulate(scaled[::-1])[::-1] * (1 + FALSE_DISCOVERY_RATE)
    nulls = np.count_nonzero(first_stage > FALSE_DISCOVERY_RATE)
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(first_stage * (nulls / tests if nulls else 1), 1)
    return adjusted


def _highest_scores(study: Study, named: NamedAnalysis) -> list[HeldOut]:
    trajectory = next(one for one in study.context.plan.analyses if one.node == named.node.options["of"])
    held = [one.held for one in followed(study, trajectory)]
    if len({one.plan for one in held}) > 1:
        raise refusal(
            f"the models of `{named.name}` are judged by different plans, so they cannot be paired",
            "give the trajectory one: plan = ...",
        )
    return held


def _shared_plan(study: Study, named: NamedAnalysis) -> str | None:
    """The first that holds rows out from all the models. None: none holds any out from any."""
    assert study.validated
    models = models_of(named)
    tested = [key for key, work in study.validated.work.items() if work.part == "test" and key[1] in models]
    shared = next((plan for plan, _ in tested if all((plan, model) in tested for model in models)), None)
    if tested and not shared:
        raise refusal(
            f"no plan holds rows out from all the models of `{named.name}`, so they cannot be paired",
            f"add them all to the `models` of `{tested[0][0]}`",
        )
    return shared


def _compared(first: HeldOut, second: HeldOut, allowed: Mask) -> dict[str, object]:
    """With several folds, the mean of the differences within each, as a plan's own discrimination is."""
    metric = "harrell_c" if isinstance(first.subject.outcome, Times) else "auc"
    names = {"first": first.subject.written.name, "second": second.subject.written.name}
    row: dict[str, object] = {"plan": first.plan, "part": first.part, "metric": metric, **names}
    shared, patient = allowed & first.rows & second.rows, first.subject.dataset.patient
    influence, values, support, reason = np.zeros(len(shared)), [], 0, "the models share no row"
    folds = [rows for fold in first.folds if (rows := shared & first.rows_of(fold)).any()]
    for rows in folds:
        try:
            (earlier, patients), (later, _) = (_discrimination(held, rows, metric) for held in (first, second))
        except NotEstimable as why:
            reason = str(why)
            continue
        assert earlier.influence is not None and later.influence is not None
        influence += later.influence - earlier.influence
        values.append((earlier.value, later.value))
        support += patients
    if not values:
        return row | {"note": reason}
    before, after = np.mean(values, axis=0).tolist()
    row |= {"first_estimate": before, "second_estimate": after, "support": support}
    if len(values) < len(folds):
        row["note"] = f"some folds are left out, in which {reason}"
    return row | _tested(Estimate(after - before, influence / len(values)), patient)


def _discrimination(held: HeldOut, rows: Mask, metric: str) -> tuple[Estimate, int]:
    """With an influence for each row of the data set, and the fewest patients that it rests on."""
    evaluation = held.subject.evaluate_among(held.prediction, rows)
    figure = next(figure for figure in evaluation.figures() if figure.metric == metric)
    estimate, influence = figure.estimate(), np.zeros(len(rows))
    if estimate.influence is None:
        raise NotEstimable("too few patients had the outcome, or were free of it, to give an error")
    influence[evaluation.sample.rows] = estimate.influence
    return Estimate(estimate.value, influence), figure.support() or 0


def _tested(difference: Estimate, patient: np.ndarray) -> dict[str, object]:
    if (error := difference.error(patient)) is None:
        return {"estimate": difference.value, "note": "no patient moves the difference, so there is no test"}
    lower, upper = difference.interval(error)
    p = float(2 * ndtr(-abs(difference.value) / error))
    return {"estimate": difference.value, "se": error, "lower": lower, "upper": upper, "p": p}
