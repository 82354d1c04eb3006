"""Performance in each site, and in each period."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from ....compiler.plan import NamedModel
from .. import wording
from ..blocks import Block, Chart, Estimate, Figure, Forest, Grid, Row, Section, Series, span
from ..released import Released, Topic
from .flow import unit_of
from .measures import HEADLINES, IDEAL, cell, measure_of, name_of
from .overview import folded
from .parts import Part, parts_of

MOST_ROWS = 40  # of sites or periods on the page
IN_FULL = "Every figure is in `tables/metrics_by_group.csv`."
_NEVER_NEGATIVE = ("oe", "auc", "harrell_c", "uno_c")
Records = dict[str, wording.Record]  # by site or period, in order


class Grouped(NamedTuple):
    """One model under one plan."""

    model: NamedModel
    part: Part
    sizes: list[Records]
    figures: list[tuple[wording.Record, Records]]  # each headline figure, overall and by group


def sections(released: Released) -> Iterator[Section]:
    if sites := list(_grouped(released, "site")):
        blocks = [block for one in sites for block in folded(released, one.model, _sites(released, one))]
        yield Section("sites", "Performance across sites", ("23b",), blocks)
    if periods := list(_grouped(released, "period")):
        tables = [block for one in periods for block in folded(released, one.model, [_grid(released, one, "Period")])]
        yield Section("periods", "Performance over time", (), [*_over_time(released, periods), *tables])


def _grouped(released: Released, by: str) -> Iterator[Grouped]:
    table = released.tables.get("metrics_by_group")
    if table is None:
        return
    for model in released.plan.models:
        for part in parts_of(released, model.name):
            if len(own := table.filter(by=by, model=model.name, plan=part.plan, part=part.name)):
                overall = filter(None, (part.first_of(metrics) for metrics, _ in HEADLINES))
                figures = [(row, _records(own, row["metric"], row["horizon"])) for row in overall]
                yield Grouped(model, part, [_records(own, "n", None), _records(own, "events", None)], figures)


def _records(table: pl.DataFrame, metric: str, horizon: float | None) -> Records:
    rows = table.filter(pl.col("metric") == metric, pl.col("horizon").eq_missing(horizon))
    return {row["group"]: row for row in rows.to_dicts()}


def _grid(released: Released, grouped: Grouped, noun: str) -> Grid:
    model, part, sizes, figures = grouped
    columns, groups = [*sizes, *(records for _, records in figures)], list(sizes[0])
    rows = [Row([group, *(cell(column.get(group)) for column in columns)]) for group in groups[:MOST_ROWS]]
    headers = [noun, unit_of(released).capitalize(), "Events", *(name_of(model, row) for row, _ in figures)]
    shown = (column[group] for column in columns for group in groups[:MOST_ROWS] if group in column)
    reasons = wording.reasons((row["note"], row["group"]) for row in shown if row["note"])
    more = f"The first {MOST_ROWS} of {len(groups):,} are shown. " if len(groups) > MOST_ROWS else ""
    plan = wording.title_of_plan(released.plan, part.plan)
    caption = f"Performance of `{model.title}` in each {noun.lower()} of `{plan}`, with 95% confidence intervals."
    return Grid(caption, headers, rows, f"{more}{IN_FULL} {reasons}")


def _sites(released: Released, grouped: Grouped) -> list[Block]:
    model, part = grouped.model, grouped.part
    forests = [_forest(model, pooled, records) for pooled, records in grouped.figures]
    caption = (
        f"`{model.title}` in each site, fitted to the others. Lines and the diamond are 95% confidence intervals. The "
        "orange bar is the 95% prediction interval: where the figure is expected to lie in a new site."
    )
    if len(grouped.sizes[0]) > MOST_ROWS:
        caption += f" The first {MOST_ROWS} sites are drawn; all count towards the pooled figure."
    figure = Figure(f"sites-{part.plan}-{model.name}", caption, forests)
    return [_grid(released, grouped, "Site"), *([figure] if forests else [])]


def _forest(model: NamedModel, pooled: wording.Record, sites: Records) -> Forest:
    metric = pooled["metric"]
    decimals = measure_of(metric).decimals

    def numbers(row: wording.Record) -> tuple[float | None, float | None, float | None, str]:
        return row["estimate"], row["lower"], row["upper"], wording.with_interval(row, decimals)

    rows = [Estimate(site, *numbers(row)) for site, row in list(sites.items())[:MOST_ROWS]]
    rows.append(Estimate("Pooled", *numbers(pooled), style="pooled"))
    low, high = pooled["prediction_lower"], pooled["prediction_upper"]
    if low is not None and high is not None:
        rows.append(
            Estimate("Prediction for a new site", None, low, high, wording.between(low, high, decimals), "range")
        )
    return Forest(name_of(model, pooled), measure_of(metric).name, tuple(rows), IDEAL.get(metric), log=metric == "oe")


def _over_time(released: Released, everyone: list[Grouped]) -> list[Block]:
    """Models of one outcome share a panel."""
    panels: dict[tuple[str, str, str], dict[int, Records]] = {}
    for model, part, _, figures in everyone:
        title = f"{wording.outcome_of(released.plan, model)}. {part.title}"
        for overall, records in figures:
            panel = panels.setdefault((title, name_of(model, overall), overall["metric"]), {})
            panel[released.plan.models.index(model)] = records
    charts = [chart for names, models in panels.items() for chart in _chart(released, *names, models)]
    caption = (
        "Performance in each period, by its start. Where a panel has one model, the band joins the 95% confidence "
        "intervals. A period whose figure is hidden or not estimable leaves a gap."
    )
    return [Figure("periods", caption, charts)] if charts else []


def _chart(released: Released, title: str, name: str, metric: str, models: dict[int, Records]) -> Iterator[Chart]:
    periods = list(max(models.values(), key=len))
    places = tuple(map(float, range(len(periods))))

    def values(records: Records, column: str) -> tuple[float, ...]:
        found = (records.get(period, {}).get(column) for period in periods)
        return tuple(math.nan if value is None else value for value in found)

    lines = [
        Series(
            places,
            values(records, "estimate"),
            "joined",
            colour,
            released.plan.models[colour].title,
            *((values(records, "lower"), values(records, "upper")) if len(models) == 1 else ()),
        )
        for colour, records in models.items()
    ]
    if any(math.isfinite(y) for line in lines for y in line.y):
        extent = (-0.5, len(periods) - 0.5)
        ideal = [Series(extent, (IDEAL[metric],) * 2, "dashed")] if metric in IDEAL else []
        low, high = span(y for line in (*ideal, *lines) for y in (*line.y, *line.lower, *line.upper))
        ticks = tuple(zip(places, periods, strict=True))[:: math.ceil(len(periods) / 3)]
        room = (high - low) * min(len(lines), 6) / 12  # for the legend
        heights, corner = (low - room, high), "lower left"
        if low < room and metric in _NEVER_NEGATIVE:
            heights, corner = (max(low, 0), high + room), "upper left"
        yield Chart(title, "Start of the period", name, extent, heights, (*ideal, *lines), corner, ticks)


TOPIC = Topic(lambda _context, _results: {}, sections)
