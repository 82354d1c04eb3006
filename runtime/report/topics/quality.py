"""What was found on reading the data."""

from collections.abc import Iterator

from ...context import Context
from ...results import Results
from .. import wording
from ..blocks import Block, Bullets, Grid, Row, Section
from ..disclosure import Table
from ..released import Released, Topic


def tables(_context: Context, results: Results) -> dict[str, Table]:
    findings = results.extracted.quality
    return {"quality": Table(findings, labels=("table", "finding"), counts=("rows",), figures=(), support=())}


def sections(released: Released) -> Iterator[Section]:
    rows = []
    for (table,), findings in released.tables["quality"].group_by("table", maintain_order=True):
        rows.append(Row([f"`{table}`"], "heading"))
        rows += [Row([text, wording.count(n)], "indented") for text, n in findings.select("finding", "rows").rows()]
    blocks: list[Block] = []
    if rows:
        blocks.append(
            Grid("Rows read from each table, and what was found in them.", ["Table and finding", "Rows"], rows)
        )
    if released.facts:
        blocks.append(Bullets(released.facts))
    if blocks:
        yield Section("quality", "Data quality", (), blocks)


TOPIC = Topic(tables, sections)
