"""Performance within groups."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from .....compiler.plan import NamedAnalysis, NamedModel
from ....results import Results
from ... import wording
from ...blocks import Block, Estimate, Figure, Forest, Paragraph
from ...disclosure import RARE_LEVEL, Policy, Table
from ...released import Released
from ..figures import IS_COUNT, figures_table
from ..measures import name_of
from .headline import Records, discrimination, grid, headline
from .kind import Kind, is_near_another, model_called, plotted, rows_used

_GROUP = ("plan", "model", "part", "by", "group")
_FIGURE = ("model", "by", "metric", "horizon", "specificity", "stated")
_COMPLEMENT = (
    "Where a group is too small to show, so is the next smallest, since the whole less the rest would reveal it."
)


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    table = figures_table(results.analysed[named.name].tables[""], results, _GROUP)
    return {"": replace(table, before=lambda frame, policy: _protect(table.before(frame, policy), policy))}


def _protect(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    is_size, rare = pl.col("metric") == "n", pl.col("patients") <= policy.limit
    few = pl.any_horizontal(policy.is_small(pl.col(name)) for name in ("support", "part_events", "part_others"))
    small = rare | few | ((few & IS_COUNT).any().over(_GROUP) & ~is_size)
    frame = frame.with_row_index("place").with_columns(
        small=small,
        stated=pl.when(pl.col("specificity").is_null()).then("threshold"),
        # A group with nothing in one of a figure's cells would hide nothing.
        covers=is_size | ((pl.col("part_events") > 0) & (pl.col("part_others") > 0)),
        near=IS_COUNT & (policy.is_small(pl.col("left_out")) | is_near_another(policy, "by", "group")),
    )
    complement = pl.col("place").sort_by("small", ~pl.col("covers"), "patients", "place").first().over(_FIGURE)
    hidden = pl.col("small") | (pl.col("small").any().over(_FIGURE) & (pl.col("place") == complement))
    # A rare level is not named, nor placed among the others, nor are such levels counted.
    return (
        frame.with_columns(
            telling=pl.col("telling") | pl.col("near").any().over("by", "metric"),
            support=pl.when(hidden).then(1).otherwise("support"),
            group=pl.when(rare).then(pl.lit(RARE_LEVEL)).otherwise("group"),
        )
        .sort(pl.col("place").min().over("model", "by"), rare, "place")
        .unique([*_FIGURE, "group"], keep="first", maintain_order=True)
    )


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    table = released.tables[named.name]
    if table["hidden"].any():
        yield Paragraph(_COMPLEMENT)
    for (name,), own in table.group_by("model", maintain_order=True):
        model, lines = model_called(released.plan, name), list[tuple[str, Records | None]]()
        for (by,), groups in own.group_by("by", maintain_order=True):
            lines.append((f"`{wording.title_of_feature(released.plan, by)}`", None))
            lines += [(group, headline(rows)) for (group,), rows in groups.group_by("group", maintain_order=True)]
        caption = f"Performance of `{model.title}` within groups, with 95% confidence intervals."
        yield rows_used(released.plan, named, own.row(0, named=True))
        yield grid(caption, "Group", model, lines)
        if forests := list(_forests(model, lines)):
            yield Figure(f"analysis-{named.name}-{name}", caption, forests)


def _forests(model: NamedModel, lines: list[tuple[str, Records | None]]) -> Iterator[Forest]:
    some = next(records for _, records in lines if records)
    for record in filter(None, (discrimination(some), some.get("oe"))):
        metric, name = record["metric"], name_of(model, record)
        rows = tuple(
            plotted(label, records[metric]) if records else Estimate(label.strip("`"), style="heading")
            for label, records in lines
        )
        if any(row.estimate is not None for row in rows):
            yield Forest(model.title, name, rows, reference=1 if metric == "oe" else 0.5)


KIND = Kind("Subgroups", tables, blocks, ("23a",))
