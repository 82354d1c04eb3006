"""Two models' weights side by side."""

from collections.abc import Iterator

import polars as pl

from .....compiler.plan import NamedAnalysis
from ....results import Results
from ... import wording
from ...blocks import Block, Chart, Figure, Grid, Paragraph, Row, Series, span
from ...disclosure import Policy, Table
from ...released import Released
from .explaining import RARE_LEFT_OUT, largest, models_in, titled
from .kind import Kind

MOST_POINTS = 2_000
_SIDES = ("first", "second")
_COLUMNS = ("first", "first_z", "second", "second_z", "difference")


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    weights = results.analysed[named.name].tables[""]
    return {"": Table(weights, ("term",), (), _SIDES, (), before=_without_rare, after=_standardised)}


def _without_rare(weights: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Weights are rounded, since exact ones name the counts that they come from."""
    common = {side: (pl.col(f"patients_{side}") > policy.limit).fill_null(False) for side in _SIDES}
    shown = (pl.when(common[side]).then(pl.col(side).round_sig_figs(2)) for side in _SIDES)
    return weights.with_columns(shown).filter(pl.any_horizontal(*common.values())).sort("term")


def _standardised(weights: pl.DataFrame) -> pl.DataFrame:
    """Among the released weights, since the mean of them all would tell of those that are left out."""
    scores = {
        f"{side}_z": ((pl.col(side) - pl.col(side).mean()) / pl.col(side).std()).fill_nan(None) for side in _SIDES
    }
    return weights.with_columns(**scores).with_columns(difference=pl.col("second_z") - pl.col("first_z"))


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    table, top = released.tables[named.name], int(named.node.options["top"])
    first, second = (model.title for model in models_in(released, named))
    rare = f" {RARE_LEFT_OUT} Weights are rounded to two significant digits." if released.policy.hides else ""
    yield Paragraph(
        "A logistic or Cox weight is the coefficient times its column's standard deviation, and a naive Bayes weight "
        "is a log ratio. z is a weight's distance from the mean of that model's weights, in their standard deviations. "
        f"A blank is a term that a model lacks, cannot estimate or may not show.{rare}"
    )
    headers = ["Term", f"`{first}`", "z", f"`{second}`", "z", "Difference in z"]
    captions = {
        "first": f"The strongest weights of `{first}`.",
        "second": f"The strongest weights of `{second}`.",
        "difference": f"The terms whose z differs most: `{second}` less `{first}`.",
    }
    for column, caption in captions.items():
        if records := titled(released, largest(table.drop_nulls(column), column, top), "term").to_dicts():
            yield Grid(caption, headers, [_row(record) for record in records])
    if len(both := table.drop_nulls("difference")):
        shown = largest(both.with_columns(size=pl.col("first_z") ** 2 + pl.col("second_z") ** 2), "size", MOST_POINTS)
        x, y = tuple(shown["first_z"]), tuple(shown["second_z"])
        ends = span(x + y)
        series = Series(ends, ends, "dashed"), Series(x, y, "scatter" if len(x) > 100 else "points", 0)
        chart = Chart("Standardised weights", f"z in {first}", f"z in {second}", ends, ends, series)
        which = f"The {MOST_POINTS:,} strongest terms" if len(both) > MOST_POINTS else "The terms"
        yield Figure(f"analysis-{named.name}", f"{which} that both models weigh. On the line, they agree.", [chart])


def _row(record: wording.Record) -> Row:
    figures = ("" if record[name] is None else wording.fixed(record[name], 2) for name in _COLUMNS)
    return Row([record["title"], *figures])


KIND = Kind("Associations", tables, blocks)
