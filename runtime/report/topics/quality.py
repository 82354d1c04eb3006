"""What was found on reading the data."""

from collections.abc import Iterator

from ...context import Context
from ...results import Extracted, Results
from .. import wording
from ..blocks import Grid, Row, Section
from ..disclosure import Table
from ..released import Released, Topic


def tables(_context: Context, results: Results) -> dict[str, Table]:
    return {"quality": quality_table(results.extracted)}


def quality_table(extracted: Extracted) -> Table:
    return Table(extracted.quality, labels=("table", "finding"), counts=("rows",), figures=(), support=())


def sections(released: Released) -> Iterator[Section]:
    rows = []
    for (table,), findings in released.tables["quality"].group_by("table", maintain_order=True):
        rows.append(Row([f"`{table}`"], "heading"))
        rows += [Row([text, wording.count(n)], "indented") for text, n in findings.select("finding", "rows").rows()]
    if rows:
        grid = Grid("Rows read from each table, and what was found in them.", ["Table and finding", "Rows"], rows)
        yield Section("quality", "Data quality", (), [grid])


TOPIC = Topic(tables, sections, waivers=())
