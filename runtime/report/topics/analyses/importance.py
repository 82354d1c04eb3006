"""Permutation importance, beside a fit's own."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from .....compiler.plan import NamedAnalysis
from ....results import Results
from ... import wording
from ...blocks import Block, Estimate, Figure, Forest, Paragraph
from ...disclosure import Policy, Table
from ...released import Released
from ..measures import measure_of
from .explaining import MOST_SHOWN, cut_short, largest, models_in, of_model, point, titled
from .kind import Kind, rows_used


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    found = results.analysed[named.name].tables
    figures = ("estimate", "spread_low", "spread_high", "unshuffled", "note")
    made = {"": Table(found[""], ("plan", "part", "model", "feature", "metric"), (), figures, ("support",))}
    if "own" in found:
        made["own"] = Table(found["own"], ("model", "term"), (), ("importance",), ("patients",), before=_common)
    return made


def _common(terms: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Rounded, since exact shares of 1 would give away what is left out."""
    return terms.filter(pl.col("patients") > policy.limit).with_columns(pl.col("importance").round_sig_figs(2))


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    for number, model in enumerate(models_in(released, named), 1):
        if (losses := of_model(released, named.name, model)) is None:
            yield Paragraph(f"`{model.title}` has no feature to shuffle.")
            continue
        name, first = f"analysis-{named.name}-{number}", losses.row(0, named=True)
        measure = measure_of(first["metric"]).name
        shown = losses.sort("estimate", descending=True, nulls_last=True, maintain_order=True).head(MOST_SHOWN)
        shown = titled(released, shown)
        reasons = wording.reasons((row["note"], row["title"]) for row in shown.to_dicts() if row["note"])
        caption = (
            f"{measure}: the loss when a feature is shuffled among the rows, a family as a whole. The mean of "
            f"{int(named.node.options['repeats']):,} shuffles, on a bar from the lowest to the highest, which is not a "
            f"confidence interval. Features that repeat each other share their importance.{cut_short(losses)} {reasons}"
        )
        yield rows_used(released.plan, named, first)
        yield Figure(name, caption, [Forest(model.title, f"{measure}: loss", tuple(map(_loss, shown.to_dicts())), 0)])
        if (own := of_model(released, f"{named.name}_own", model)) is not None:
            records = titled(released, largest(own, "importance"), "term").rename({"importance": "estimate"}).to_dicts()
            forest = Forest(model.title, "The fit's own importance", tuple(point(r["title"], r, 3) for r in records), 0)
            caption = "The importance that the final fit itself gives each column, from its training rows."
            rare = " Rare columns are left out." if released.policy.hides else ""
            yield Figure(f"{name}-own", f"{caption}{rare}{cut_short(own)}", [forest])


def _loss(row: wording.Record) -> Estimate:
    return replace(point(row["title"], row, 4), lower=row["spread_low"], upper=row["spread_high"], style="range")


KIND = Kind("Importance", tables, blocks)
