"""Training and held-out performance, by the number of training patients."""

from collections.abc import Iterator

import polars as pl

from .....compiler.plan import NamedAnalysis, NamedModel
from ....results import Results
from ... import wording
from ...blocks import Block, Chart, Figure, Grid, Paragraph, Row, Series, span
from ...disclosure import Table
from ...released import Released
from ..measures import measure_of, name_of
from .kind import Kind, model_called, narrowing

_PARTS = {"test": "Held out", "train": "Training"}
_SPREAD = ("spread_low", "spread_high")


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    labels = ("plan", "model", "size", "part", "metric", "horizon")
    figures = ("estimate", *_SPREAD, "draws", "note")
    return {"": Table(results.analysed[named.name].tables[""], labels, (), figures, ("support",))}


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    table, rows, reasons, panels = released.tables[named.name], [], [], []
    for (name,), own in table.group_by("model", maintain_order=True):
        model, first = model_called(released.plan, name), own.row(0, named=True)
        ranking, slopes = own.filter(metric=first["metric"]), own.filter(metric="cal_slope", part="test")
        slopes = slopes.filter(pl.col("horizon").eq_missing(pl.col("horizon").max()))
        rows.append(Row([f"`{model.title}`: {name_of(model, first)}"], "heading"))
        for (size,), drawn in ranking.group_by("size", maintain_order=True):
            records = [*drawn.to_dicts(), *slopes.filter(size=size).to_dicts()]
            rows.append(Row([f"{size:,}", *[*map(_with_spread, records), ""][:3]], "indented"))
            reasons += [(record["note"], f"`{model.title}` at {size:,}") for record in records if record["note"]]
        if ranking["estimate"].is_not_null().any():
            panels.append(_chart(model, ranking, table))
    yield Paragraph(_tested_on(released, named))
    draws = f"the mean of {int(named.node.options['repeats']):,} draws"
    yield Grid(
        f"Performance by the number of training patients: {draws}, with the lowest and highest.",
        ["Patients", "Training", "Held out", "Calibration slope, held out"],
        rows,
        f"The brackets are a spread, not a confidence interval. {wording.reasons(reasons)}",
    )
    if panels:
        caption = f"Learning curves: {draws}, in a band from the lowest to the highest."
        yield Figure(f"analysis-{named.name}", caption, panels)


def _tested_on(released: Released, named: NamedAnalysis) -> str:
    plans = released.tables[named.name]["plan"].unique(maintain_order=True)
    held = ", ".join(f"`{wording.title_of_plan(released.plan, plan)}`" for plan in plans if plan)
    rows = f"the rows held out by {held}" if held else "the patients who were not drawn"
    rest = ", or else on the patients who were not drawn" if held and plans.has_nulls() else ""
    tested = f"{rows}{narrowing(named)}{rest}"
    return f"Each model was fitted anew to patients drawn from its training rows, and tested on {tested}."


def _with_spread(record: wording.Record) -> str:
    decimals = measure_of(record["metric"]).decimals
    mean = wording.with_interval({**record, "lower": None, "upper": None}, decimals)
    ends = [wording.fixed(record[end], decimals) for end in _SPREAD if record[end] is not None]
    return f"{mean} [{', '.join(ends)}]" if ends else mean


def _chart(model: NamedModel, ranking: pl.DataFrame, table: pl.DataFrame) -> Chart:
    """All models share their axes."""
    first, series = ranking.row(0, named=True), []
    for colour, (part, label) in enumerate(_PARTS.items()):
        own = ranking.filter(part=part).drop_nulls("estimate")
        lower, upper = (tuple(own[end].fill_null(own["estimate"])) for end in _SPREAD)
        series.append(Series(tuple(own["size"]), tuple(own["estimate"]), "joined", colour, label, lower, upper))
    alike = table.filter(metric=first["metric"]).drop_nulls("estimate")
    heights = span(value for name in ("estimate", *_SPREAD) for value in alike[name].drop_nulls())
    return Chart(model.title, "Training patients", name_of(model, first), span(alike["size"]), heights, tuple(series))


KIND = Kind("Learning curve", tables, blocks, ("10",))
