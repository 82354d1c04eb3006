"""The study again, for each combination of some `params`."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from .....compiler.plan import NamedAnalysis, NamedModel
from ....results import Results
from ... import wording
from ...blocks import Block, Chart, Figure, Forest, Paragraph, Series, span
from ...disclosure import Policy, Table
from ...released import Released
from ..figures import IS_COUNT, figures_table
from ..measures import measure_of
from ..parts import most_honest, parts_of
from ..sizes import PART
from .headline import Records, discrimination, grid, headline
from .kind import Kind, is_near_another, model_called, plotted

MOST_IN_A_FOREST = 12


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    keys = ("variant", *(f"param_{name}" for name in named.variants[0].settings), *PART)
    assert results.validated
    table = figures_table(results.analysed[named.name].tables[""], results, keys)
    own = results.validated.metrics.filter(IS_COUNT).select("metric", count=pl.col("estimate").round().cast(pl.Int64))

    def protect(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        # Two definitions that differ in a few patients give that number away, as does one beside the study's own.
        near = pl.concat([own, frame.filter(IS_COUNT).select(own.columns)]).filter(is_near_another(policy))
        few = (IS_COUNT & policy.is_small(pl.col("support"))).any().over(keys) & (pl.col("metric") != "n")
        return table.before(frame, policy).with_columns(
            support=pl.when(few).then(1).otherwise("support"),
            telling=pl.col("telling") | pl.col("metric").is_in(near["metric"].unique().to_list()),
        )

    return {"": replace(table, before=protect)}


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    for (name,), own in released.tables[named.name].group_by("model", maintain_order=True):
        model = model_called(released.plan, name)
        part = most_honest(parts_of(released, name))[0]
        variants = own.filter(plan=part.plan, part=part.name).group_by("variant", maintain_order=True)
        lines = [(variant, headline(rows)) for (variant,), rows in variants]
        caption = f"Performance of `{model.title}` under each definition"
        yield Paragraph(f"{part.title}: {part.standing.meaning}.")
        yield grid(f"{caption}, with 95% confidence intervals.", "Definition", model, lines)
        yield from _figure(named, model, caption, lines)


def _figure(
    named: NamedAnalysis, model: NamedModel, caption: str, lines: list[tuple[str, Records]]
) -> Iterator[Figure]:
    records = [discrimination(records) for _, records in lines]
    if not (shown := [record for record in records if record["estimate"] is not None]):
        return
    name, axis = f"analysis-{named.name}-{model.name}", measure_of(records[0]["metric"]).name
    if len(records) <= MOST_IN_A_FOREST:
        forest = Forest(model.title, axis, tuple(plotted(record["variant"], record) for record in records))
        yield Figure(name, f"{caption}, with 95% confidence intervals.", [forest])
    else:
        charts = [_by_value(param, axis, shown) for param in named.variants[0].settings]
        yield Figure(name, f"{caption}: a point for each, and the mean for each value of a parameter.", charts)


def _by_value(param: str, axis: str, records: list[wording.Record]) -> Chart:
    groups: dict[str, list[float]] = {}
    for record in records:
        groups.setdefault(record[f"param_{param}"], []).append(record["estimate"])
    places = tuple(place for place, own in enumerate(groups.values()) for _ in own)
    heights = tuple(height for own in groups.values() for height in own)
    means = Series(tuple(range(len(groups))), tuple(sum(own) / len(own) for own in groups.values()), "joined", 0)
    step = len(groups) // 9 + 1
    ticks = tuple((place, wording.clipped(text, 44 * step // len(groups))) for place, text in enumerate(groups))
    series = Series(places, heights, "points"), means
    return Chart(f"By {param}", param, axis, (-0.5, len(groups) - 0.5), span(heights), series, x_ticks=ticks[::step])


KIND = Kind("Other definitions", tables, blocks, ("23a",))
