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
from .model import INTERCEPT
from .parts import MEANINGS, Part, parts_of


@dataclass(frozen=True)
class Measure:
    name: str
    group: str
    decimals: int = 3


MEASURES = {
    "n": Measure("Rows", "Numbers", 0),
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
PART = ("plan", "model", "part")
FIGURES = ("estimate", "se", "lower", "upper")


def tables(_context: Context, results: Results) -> dict[str, Table]:
    if not results.validated:
        return {}
    n, events = _sibling("n", *PART), _sibling("events", *PART)
    is_count = pl.col("metric").is_in(["n", "events"])
    frame = results.validated.metrics.with_columns(
        count=pl.when(is_count).then("estimate").round().cast(pl.Int64),
        part_events=pl.when(pl.col("metric") != "n").then(events),
        part_others=pl.when(pl.col("metric") != "n").then(n - events),
        grain=_grain(n, events, results.plan.report.top),
    )
    table = Table(
        frame,
        labels=(*PART, "metric", "horizon", "threshold", "note"),
        counts=("count",),
        figures=FIGURES,
        support=("support", "part_events", "part_others"),
        grains=tuple((name, "grain") for name in FIGURES),
        after=lambda released: released.with_columns(
            estimate=pl.when(is_count).then(pl.col("count").cast(pl.Float64)).otherwise("estimate")
        ).select(pl.exclude("count", "note", "hidden"), "note", "hidden"),
    )
    return {"metrics": table}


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
        "oe": estimate / events,
        "rate": estimate / events,
    }
    return pl.coalesce(pl.when(pl.col("metric") == metric).then(grain) for metric, grain in grains.items())


def sections(released: Released) -> Iterator[Section]:
    if "metrics" not in released.tables:
        return
    parts = {model.name: parts_of(released, model.name) for model in released.plan.models}
    yield Section("sample-size", "Sample size", ("10", "21"), [_sizes(released, parts)])
    blocks: list[Block] = [Paragraph(text, "warning") for text in waivers(released)]
    for model in released.plan.models:
        blocks += _performance(model, parts[model.name])
    yield Section("performance", "Performance", ("23a",), blocks)


def waivers(released: Released) -> list[str]:
    permits = {
        "lookahead": "predictors that are not known at the moment of prediction",
        "future_selection": "patients to be chosen by what happens to them later",
        "overlap": "the same data on both sides of a split",
    }
    return [
        f"Waiver: the study allows {permits[waiver.kind]}"
        + (f" ({', '.join(f'`{name}`' for name in waiver.names)})" if waiver.names else "")
        + f", which can flatter the results. The author's reason: “{waiver.reason}”"
        for waiver in released.plan.waivers
    ]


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
    headers = ["Model", "Part", "Rows", "Events", "Parameters", "Events per parameter"]
    return Grid("The rows and events in each analysis.", headers, rows, words=2)


def _performance(model: NamedModel, parts: list[Part]) -> Iterator[Grid]:
    keys = list(dict.fromkeys(key for part in parts for key in part.metrics))
    overall = [key for key in keys if key[2] is None]
    if overall:
        yield _grid(f"Performance of `{model.title}`, with 95% confidence intervals.", model, parts, overall)
    if at_thresholds := [key for key in keys if key[2] is not None]:
        caption = f"Classification by `{model.title}` at each threshold, with 95% confidence intervals."
        yield _grid(caption, model, parts, at_thresholds)


def measure_of(metric: str) -> Measure:
    return MEASURES.get(metric, Measure(f"`{metric}`", "Other"))


def _grid(caption: str, model: NamedModel, parts: list[Part], keys: list[tuple]) -> Grid:
    parts = [part for part in parts if any(key in part.metrics for key in keys)]
    order = {metric: place for place, metric in enumerate(MEASURES)}
    groups: dict[str, list[Row]] = {}
    for key in sorted(keys, key=lambda key: (key[2] or 0, order.get(key[0], len(order)), key[1] or 0)):
        metric, time, threshold = key
        measure, when = measure_of(metric), wording.horizon(model, time)
        group = (
            measure.group if threshold is None else f"Flagged at a risk of {wording.percent(threshold)} or more{when}"
        )
        cells = [wording.with_interval(p.metrics[key], measure.decimals) if key in p.metrics else "" for p in parts]
        groups.setdefault(group, []).append(
            Row([measure.name + (when if threshold is None else ""), *cells], "indented")
        )
    rows = [row for group, members in groups.items() for row in (Row([group], "heading"), *members)]
    reasons = [
        f"{measure_of(key[0]).name}: {row['note'].rstrip('.')}."
        for part in parts
        for key in keys
        if (row := part.metrics.get(key)) and row["note"] and not row["hidden"]
    ]
    note = " ".join(dict.fromkeys([*(MEANINGS[part.name] for part in parts), *reasons]))
    return Grid(caption, ["Measure", *(part.title for part in parts)], rows, note)


TOPIC = Topic(tables, sections)
