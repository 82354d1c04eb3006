"""The parts that the plans found, stacked as the tables of `Validated`."""

from collections.abc import Iterable
from typing import TypedDict

import polars as pl

from ..metrics import frame_of
from .parts import Part

Found = tuple[dict[str, str], Part]  # with its `plan`, `model` and `part`


class Tables(TypedDict):
    metrics: pl.DataFrame
    curves: pl.DataFrame
    predictions: pl.DataFrame
    by_group: pl.DataFrame


def tables_of(found: list[Found]) -> Tables:
    predictions = _stacked((names, part.predictions) for names, part in found)
    groups = [
        (
            names | {"by": group.by, "group": group.name},
            frame_of(group.figures).with_columns(patients=pl.lit(group.patients, pl.Int64)),
        )
        for names, part in found
        for group in part.groups
    ]
    return Tables(
        metrics=metrics_of(found),
        curves=_stacked((names, part.curves) for names, part in found),
        predictions=predictions.select("id", "index", "plan", "model", "part", "horizon", "score", "risk"),
        by_group=_stacked(groups) if groups else pl.DataFrame(),
    )


def metrics_of(found: list[Found]) -> pl.DataFrame:
    return _stacked((names, frame_of(part.figures)) for names, part in found)


def _stacked(tables: Iterable[tuple[dict[str, str], pl.DataFrame | None]]) -> pl.DataFrame:
    return pl.concat(
        table.with_columns(**{label: pl.lit(name) for label, name in names.items()}).select(*names, *table.columns)
        for names, table in tables
        if table is not None
    )
