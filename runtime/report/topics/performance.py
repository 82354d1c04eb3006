"""How well each model did, on each part of the data."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from ....compiler.plan import NamedModel
from ...context import Context
from ...results import Results
from .. import wording
from ..blocks import Block, Grid, Paragraph, Row, Section
from ..disclosure import Table
from ..released import Released, Topic
from .flow import unit_of
from .model import INTERCEPT
from .parts import MEANINGS, Key, Part, parts_of
from .sizes import PART, with_part_rules


@dataclass(frozen=True)
class Measure:
    name: str
    group: str
    decimals: int = 3


MEASURES = {
    "n": Measure("Sample size", "Numbers", 0),
    "events": Measure("Events", "Numbers", 0),
    "rate": Measure("Events per 1,000 person-years", "Numbers", 1),
    "harrell_c": Measure("Harrell's C", "Discrimination"),
    "uno_c": Measure("Uno's C", "Discrimination"),
    "auc": Measure("Area under the ROC curve", "Discrimination"),
    "auprc": Measure("Average precision", "Discrimination"),
    "royston_d": Measure("Royston's D", "Discrimination", 2),
    "royston_r2": Measure("R² of Royston's D", "Discrimination"),
    "oe": Measure("Observed / expected", "Calibration", 2),
    "cal_intercept": Measure("Calibration intercept", "Calibration", 2),
    "cal_slope": Measure("Calibration slope", "Calibration", 2),
    "ici": Measure("Integrated calibration index", "Calibration"),
    "brier": Measure("Brier score", "Overall accuracy"),
    "scaled_brier": Measure("Scaled Brier score", "Overall accuracy"),
    "sensitivity": Measure("Sensitivity", "Classification"),
    "specificity": Measure("Specificity", "Classification"),
    "ppv": Measure("Positive predictive value", "Classification"),
    "npv": Measure("Negative predictive value", "Classification"),
    "net_benefit": Measure("Net benefit", "Classification"),
    "ppv_top": Measure("Positive predictive value of the highest risks", "Classification"),
    "sensitivity_top": Measure("Sensitivity of the highest risks", "Classification"),
}
COARSE = (
    "Ratios of counts (rates, observed / expected, the scaled Brier score and the classification figures) are rounded "
    "to a step of a few patients, and their intervals outwards, so their last digits are not exact."
)
FIGURES = ("estimate", "se", "lower", "upper")
IS_COUNT = pl.col("metric").is_in(["n", "events"])
LEARNED = pl.col("specificity").is_not_null()  # the threshold comes from the data, not the study


def tables(_context: Context, results: Results) -> dict[str, Table]:
    if not results.validated:
        return {}
    n, events = _sibling("n", *PART), _sibling("events", *PART)
    frame = results.validated.metrics.with_columns(
        count=pl.when(IS_COUNT).then("estimate").round().cast(pl.Int64),
        part_events=pl.when(pl.col("metric") != "n").then(events),
        part_others=pl.when(pl.col("metric") != "n").then(n - events),
        grain=_grain(n, events, results.plan.report.top),
    )
    table = Table(
        frame,
        labels=(*PART, "metric", "horizon", "threshold", "specificity"),
        counts=("count",),
        figures=(*FIGURES, "note"),
        support=("support", "part_events", "part_others"),
        telling="telling",
        grains=tuple((name, "grain") for name in FIGURES),
        before=lambda frame, policy: _protect(with_part_rules(frame, results, policy)),
        after=_tidy,
    )
    return {"metrics": table}


def _protect(frame: pl.DataFrame) -> pl.DataFrame:
    is_size = pl.col("metric") == "n"
    return frame.with_columns(
        # A cut-off set for a specificity is one patient's score.
        threshold=pl.when(LEARNED).then(pl.col("threshold").round_sig_figs(3)).otherwise("threshold"),
        support=pl.when(pl.col("small_part") & ~is_size).then(1).otherwise("support"),
        telling=IS_COUNT & pl.when(is_size).then("n_tells").otherwise("events_tell"),
    )


def _tidy(released: pl.DataFrame) -> pl.DataFrame:
    return released.with_columns(
        estimate=pl.when(IS_COUNT).then(pl.col("count").cast(pl.Float64)).otherwise("estimate"),
        threshold=pl.when(~(LEARNED & pl.col("hidden"))).then("threshold"),
    ).select(*PART, "metric", "horizon", "threshold", *FIGURES, "specificity", "note", "hidden")


def _sibling(metric: str, *keys: str) -> pl.Expr:
    return pl.when(pl.col("metric") == metric).then("estimate").max().over(keys)


def _grain(n: pl.Expr, events: pl.Expr, top: int | None) -> pl.Expr:
    """How far one patient moves each figure that is a ratio of counts."""
    estimate, cutoff = pl.col("estimate"), (*PART, "horizon", "threshold")
    grains = {
        "sensitivity": 1 / events,
        "sensitivity_top": 1 / events,
        "specificity": 1 / (n - events),
        "ppv": estimate / (_sibling("sensitivity", *cutoff) * events),
        "npv": estimate / (_sibling("specificity", *cutoff) * (n - events)),
        "ppv_top": pl.lit(1 / (top or 1)),
        "net_benefit": 1 / n,
        "scaled_brier": 1 / n,  # with the Brier score, it gives the share who had the event
        "oe": estimate / events,
        "rate": estimate / events,
    }
    return pl.coalesce(pl.when(pl.col("metric") == metric).then(grain) for metric, grain in grains.items())


def sections(released: Released) -> Iterator[Section]:
    if "metrics" not in released.tables:
        return
    parts = {model.name: parts_of(released, model.name) for model in released.plan.models}
    yield Section("sample-size", "Sample size", ("10", "21"), [_sizes(released, parts)])
    blocks: list[Block] = [Paragraph(COARSE)] if released.policy.hides else []
    for model in released.plan.models:
        blocks += _performance(model, parts[model.name])
    yield Section("performance", "Performance", ("23a",), blocks)


def _sizes(released: Released, parts: dict[str, list[Part]]) -> Grid:
    rows = []
    for model in released.plan.models:
        weights = released.tables["coefficients"].filter(pl.col("model") == model.name, pl.col("term") != INTERCEPT)
        parameters = 0 if weights["hidden"].any() else len(weights)
        for part in parts[model.name]:
            n, events = part.count("n"), part.count("events")
            fitted = part.name == "train" and parameters
            per_parameter = wording.fixed(events / parameters, 1) if fitted and events is not None else ""
            if part.name != "corrected":
                title = part.title.replace("Apparent", "Development", 1)
                sizes = [wording.count(n), wording.count(events), str(parameters) if fitted else "", per_parameter]
                rows.append(Row([f"`{model.title}`", title, *sizes]))
    headers = ["Model", "Part", unit_of(released).capitalize(), "Events", "Parameters", "Events per parameter"]
    return Grid("The size of each analysis.", headers, rows, words=2)


def _performance(model: NamedModel, parts: list[Part]) -> Iterator[Grid]:
    order = {metric: place for place, metric in enumerate(MEASURES)}
    keys = sorted(
        dict.fromkeys(key for part in parts for key in part.metrics),
        key=lambda key: (key.specificity or 0, key.threshold or 0, order.get(key.metric, len(order)), key.horizon or 0),
    )
    if overall := [key for key in keys if not _has_cut_off(key)]:
        yield _grid(f"Performance of `{model.title}`, with 95% confidence intervals.", model, parts, overall)
    if at_cut_offs := [key for key in keys if _has_cut_off(key)]:
        caption = f"Classification by `{model.title}` at each cut-off, with 95% confidence intervals."
        yield _grid(caption, model, parts, at_cut_offs)


def measure_of(metric: str) -> Measure:
    return MEASURES.get(metric, Measure(f"`{metric}`", "Other"))


def _has_cut_off(key: Key) -> bool:
    return key.threshold is not None or key.specificity is not None


def _grid(caption: str, model: NamedModel, parts: list[Part], keys: list[Key]) -> Grid:
    parts = [part for part in parts if any(key in part.metrics for key in keys)]
    groups: dict[str, list[Row]] = {}
    reasons = []
    for key in keys:
        found = [part.metrics.get(key) for part in parts]
        group, name = _names(model, key)
        members = groups.setdefault(group, [])
        if key.specificity is not None and not members:
            cut_offs = (row["threshold"] if row else None for row in found)
            members.append(
                Row(["Cut-off", *("" if c is None else wording.significant(c) for c in cut_offs)], "indented")
            )
        cells = (wording.with_interval(row, measure_of(key.metric).decimals) if row else "" for row in found)
        members.append(Row([name, *cells], "indented"))
        reasons += [(row["note"], name) for row in found if row and row["note"] and not row["hidden"]]
    rows = [row for group, members in groups.items() for row in (Row([group], "heading"), *members)]
    note = " ".join([*dict.fromkeys(MEANINGS[part.name] for part in parts), wording.reasons(reasons)])
    return Grid(caption, ["Measure", *(part.title for part in parts)], rows, note)


def _names(model: NamedModel, key: Key) -> tuple[str, str]:
    """The heading that a figure stands under, and its own name."""
    measure, when = measure_of(key.metric), wording.horizon(model, key.horizon)
    if key.specificity is not None:
        return f"Cut-off for a specificity of {wording.percent(key.specificity)}{when}", measure.name
    if key.threshold is not None:
        return f"Flagged if the risk{when} is {wording.percent(key.threshold)} or more", measure.name
    return measure.group, measure.name + when


TOPIC = Topic(tables, sections)
