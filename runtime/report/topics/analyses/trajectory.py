"""The highest running score: whom it finds, and how early."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from .....compiler.plan import NamedAnalysis, NamedModel
from ....results import Results
from ... import wording
from ...blocks import Block, Chart, Figure, Grid, Paragraph, Row, Series
from ...disclosure import Policy, Table
from ...released import Released
from ..curves import DIAGONAL, points_table
from ..figures import IS_COUNT, figures_table
from ..measures import figure_of
from ..sizes import PART
from .headline import grid, headline
from .kind import Kind, is_near_another, model_called, rows_used

_YEAR = 365.25
_SHARES = ("specificity", "sensitivity", "ppv")
_LEADS = ("lead_time_mean", "lead_time_median")
_METHOD = (
    "Each patient was scored at every earlier event, as if that were the index, and is judged by their highest score. "
    "Cut-offs were set on the highest scores of the training controls. A predictor that does not depend on the index "
    "counts as known throughout."
)
_LEAD = (
    "Lead time runs from a patient's first score at or above the cut-off to the event, or to the index where the "
    "outcome has no time of its own. It is over the patients with the outcome who were flagged."
)


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    found = results.analysed[named.name].tables
    figures, labels = figures_table(found[""], results, PART), (*PART, "horizon", "specificity")
    lead = Table(found["lead"], labels, (), ("days", "sensitivity"), ("support",), grains=(("sensitivity", "grain"),))
    return {
        "": replace(figures, before=lambda frame, policy: _protect(figures.before(frame, policy), policy)),
        "roc": replace(points_table(found["roc"], results), counts=(), support=("patients", "events", "others")),
        "lead": lead,
    }


def _protect(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Exact counts could be taken from the whole part's, or another model's. A median is one patient's time."""
    estimate = pl.col("estimate")
    return frame.with_columns(
        telling=pl.col("telling") | (IS_COUNT & (policy.is_small(pl.col("left_out")) | is_near_another(policy))),
        estimate=pl.when(pl.col("metric") == "lead_time_median").then(estimate.round_sig_figs(2)).otherwise(estimate),
    )


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    table = released.tables[named.name]
    each = [(model_called(released.plan, name), own) for (name,), own in table.group_by("model", maintain_order=True)]
    yield Paragraph(_METHOD)
    yield from dict.fromkeys(rows_used(released.plan, named, own.row(0, named=True)) for _, own in each)
    lines = [(f"`{model.title}`", headline(own)) for model, own in each]
    yield grid("Discrimination of the highest score, with 95% confidence intervals.", "Model", each[0][0], lines)
    unit = ("years", _YEAR) if len(table.filter(pl.col("metric") == _LEADS[0], pl.col("estimate") > _YEAR)) else None
    unit = unit or ("days", 1.0)
    yield _at_cut_offs(each, unit)
    models = [model for model, _ in each]
    if roc := _lines(models, released.tables[f"{named.name}_roc"], "x", "y"):
        chart = Chart("Highest running score", "1 − specificity", "Sensitivity", (0, 1), (0, 1), (DIAGONAL, *roc))
        yield Figure(f"analysis-{named.name}-roc", "ROC curves of each patient's highest score.", [chart])
    if charts := list(_early(models, released.tables[f"{named.name}_lead"], unit)):
        caption = "The share of patients with the outcome who had been flagged at least so long before it."
        yield Figure(f"analysis-{named.name}-lead", caption, charts)


def _at_cut_offs(each: list[tuple[NamedModel, pl.DataFrame]], unit: tuple[str, float]) -> Grid:
    rows, reasons = [], []
    for model, own in each:
        rows.append(Row([f"`{model.title}`"], "heading"))
        for (horizon, wanted), at in own.drop_nulls("specificity").group_by(
            "horizon", "specificity", maintain_order=True
        ):
            found = {record["metric"]: record for record in at.to_dicts()}
            label = wording.percent(wanted) + wording.horizon(model, horizon)
            cells = [*(figure_of(found[m]) for m in _SHARES), *(_length(found[m], unit[1]) for m in _LEADS)]
            rows.append(Row([label, *cells], "indented"))
            reasons += [(r["note"], f"`{model.title}` at {label}") for r in found.values() if r["note"]]
    headers = ["Target specificity", "Specificity", "Sensitivity", "PPV", f"Mean lead time, {unit[0]}", "Median"]
    caption = "Classification and lead time at each cut-off, with 95% confidence intervals."
    return Grid(caption, headers, rows, f"{_LEAD} {wording.reasons(reasons)}")


def _length(record: wording.Record, days: float) -> str:
    scaled = {name: record[name] and record[name] / days for name in ("estimate", "lower", "upper")}
    return wording.with_interval({**record, **scaled}, 1)


def _lines(models: list[NamedModel], points: pl.DataFrame, x: str, y: str) -> tuple[Series, ...]:
    """At each model's last horizon."""
    last = points.filter(pl.col("horizon").eq_missing(pl.col("horizon").max().over("model"))).drop_nulls([x, y])
    return tuple(
        Series(tuple(own[x]), tuple(own[y]), "joined" if len(own) < 12 else "line", colour, model.title)
        for colour, model in enumerate(models)
        if len(own := last.filter(model=model.name))
    )


def _early(models: list[NamedModel], points: pl.DataFrame, unit: tuple[str, float]) -> Iterator[Chart]:
    points = points.drop_nulls("days").with_columns(time=pl.col("days") / unit[1])
    for (wanted,), own in points.sort("specificity", maintain_order=True).group_by("specificity", maintain_order=True):
        longest, highest = (max(points[name]) * 1.05 or 1.0 for name in ("time", "sensitivity"))
        yield Chart(
            f"At {wording.percent(wanted)} specificity",
            f"{unit[0].capitalize()} before the event",
            "Share flagged",
            (-longest / 50, longest),
            (0, highest * 1.2),
            _lines(models, own, "time", "sensitivity"),
            "upper right",
        )


KIND = Kind("Running score", tables, blocks, ("23a",))
