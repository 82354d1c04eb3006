"""What was found on reading the data."""

from collections.abc import Iterator

import polars as pl

from ...context import Context
from ...results import Extracted, Results
from .. import wording
from ..blocks import Grid, Row, Section
from ..disclosure import Policy, Table
from ..released import Released, Topic


def tables(_context: Context, results: Results) -> dict[str, Table]:
    return {"quality": quality_table(results.extracted)}


def quality_table(extracted: Extracted) -> Table:
    def beside_the_flow(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        """The rows of a table of patients are the flow's first count, which may be hidden."""
        steps = extracted.attrition["patients"]
        near = pl.any_horizontal(policy.is_small(pl.col("rows").cast(pl.Int64) - step) for step in steps)
        return frame.with_columns(telling=near & (pl.col("rows") >= steps[0]))

    return Table(
        extracted.quality,
        labels=("table", "finding"),
        counts=("rows",),
        figures=(),
        support=(),
        exact={"rows": pl.col("rows") == extracted.attrition["patients"][0]},
        telling="telling",
        before=beside_the_flow,
    )


def sections(released: Released) -> Iterator[Section]:
    rows = []
    for (table,), findings in released.tables["quality"].group_by("table", maintain_order=True):
        rows.append(Row([f"`{table}`"], "heading"))
        rows += [Row([text, wording.count(n)], "indented") for text, n in findings.select("finding", "rows").rows()]
    if rows:
        grid = Grid("Rows read from each table, and what was found in them.", ["Table and finding", "Rows"], rows)
        yield Section("quality", "Data quality", (), [grid])


TOPIC = Topic(tables, sections, waivers=())
