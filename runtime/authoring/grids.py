"""The tables of `check --data` in words, for a terminal or a notebook."""

from collections.abc import Iterator

from ..report import wording
from ..report.blocks import Grid, Row
from .check import Checked


def grids_of(checked: Checked) -> Iterator[Grid]:
    if (attrition := checked.tables.get("attrition")) is not None:
        steps = attrition.select("rule", "patients", "rows", "undecided").rows()
        rows = [Row([rule, *map(wording.count, counts)]) for rule, *counts in steps]
        yield Grid("Attrition", ["Remaining after", "Patients", "Rows", "Decided by a missing value"], rows)
    if (quality := checked.tables.get("quality")) is not None:
        rows = [Row([*words, wording.count(n)]) for *words, n in quality.select("table", "finding", "rows").rows()]
        yield Grid("Data quality", ["Table", "Finding", "Rows"], rows, words=2)
    if (models := checked.tables.get("models")) is not None and len(models):
        rows = [Row(_model(size)) for size in models.to_dicts()]
        yield Grid("Models", ["Model", "Rows", "Events", "Parameters", "Events per parameter"], rows)


def _model(size: wording.Record) -> list[str]:
    parameters, ratio = size["parameters"], size["events_per_parameter"]
    return [
        size["model"],
        wording.count(size["rows"]),
        wording.count(size["events"]),
        "–" if parameters is None else wording.count(parameters),
        wording.fixed(ratio, 1) if ratio is not None else wording.HIDDEN if parameters else "–",
    ]
