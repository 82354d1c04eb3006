"""A few figures for each of many groups or variants, side by side."""

from collections.abc import Mapping, Sequence

import polars as pl

from .....compiler.plan import NamedModel
from ... import wording
from ...blocks import Grid, Row
from ..measures import figure_of, measure_of, name_of

Records = Mapping[str, wording.Record]  # by metric


def headline(figures: pl.DataFrame) -> Records:
    """Sizes, discrimination and, at the last horizon, calibration: those that the rows of `metrics` have."""
    last = figures.filter(pl.col("horizon").is_null() | (pl.col("horizon") == pl.col("horizon").max()))
    found = {row["metric"]: row for row in last.to_dicts()}
    wanted = ("n", "events", "harrell_c" if "harrell_c" in found else "auc", "oe", "cal_slope")
    return {metric: found[metric] for metric in wanted if metric in found}


def discrimination(records: Records) -> wording.Record:
    return records.get("harrell_c") or records["auc"]


def grid(caption: str, first: str, model: NamedModel, lines: Sequence[tuple[str, Records | None]]) -> Grid:
    """A line without records is a heading. A horizon is named in its column only if all lines share it."""
    columns: dict[str, set[str]] = {}
    rows, reasons = [], []
    for _, records in lines:
        for metric, record in (records or {}).items():
            columns.setdefault(metric, set()).add(name_of(model, record))
    names = {m: min(own) if len(own) == 1 else measure_of(m).name for m, own in columns.items()}
    style = "indented" if any(records is None for _, records in lines) else "plain"
    for label, records in lines:
        if records is None:
            rows.append(Row([label], "heading"))
        else:
            rows.append(Row([label, *(figure_of(records[m]) if m in records else "" for m in names)], style))
            reasons += [(record["note"], label) for record in records.values() if record["note"]]
    return Grid(caption, [first, *names.values()], rows, wording.reasons(reasons))
