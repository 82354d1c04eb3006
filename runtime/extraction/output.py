"""The data set as Parquet. A column's type follows from the plan, so that every part has the same."""

from pathlib import Path

import numpy as np
import polars as pl

from ...compiler.plan import DAY, Call, Constant, Plan, Reduce, Type, Value
from ..dataset import Flags, Texts
from .shard import Swept
from .vectors import Vector


def empty_parts_folder(folder: Path) -> Path:
    parts = folder / "dataset.parquet"
    parts.mkdir(parents=True, exist_ok=True)
    for stale in parts.glob("part-*.parquet"):  # of a run that was stopped
        stale.unlink()
    return parts


def write_part(folder: Path, number: int, plan: Plan, ids: pl.Series, swept: Swept) -> None:
    columns = {"id": ids.gather(swept.patient).cast(pl.String)}
    if plan.cohort.index and swept.index is not None:
        columns["index"] = stored(swept.index, plan.cohort.index.type)
    for feature in plan.features:
        columns[feature.name] = stored(swept.values[feature.node], feature.node.type, _is_whole(feature.node))
    for outcome in plan.outcomes:
        observed = swept.outcomes[outcome.node]
        if isinstance(observed, Flags):
            columns[outcome.name] = stored(observed.happened, Type.FLAG)
        else:
            cut = observed.cut(observed.until)
            columns[f"{outcome.name}_time"] = stored(cut.time, Type.NUMBER)
            columns[f"{outcome.name}_event"] = _blanked(cut.status, cut.time)
    pl.DataFrame(columns).write_parquet(folder / f"part-{number:05}.parquet", compression="snappy", statistics=False)


def stored(vector: Vector, kind: Type, whole: bool = False) -> pl.Series:
    if isinstance(vector, Texts):
        return pl.Series([*vector.levels, None], dtype=pl.String).gather(vector.codes)
    with np.errstate(invalid="ignore"):  # what is missing is blanked after the cast
        if kind is Type.FLAG:
            return _blanked(vector == 1, vector)
        if kind is Type.DATETIME:
            return _blanked(np.rint(vector * 1e6).astype(np.int64), vector).cast(pl.Datetime("us"))
        numbers = vector if kind is Type.NUMBER else vector / DAY
        if kind is Type.DATE:
            return _blanked(numbers.astype(np.int32), vector).cast(pl.Date)
        return _blanked(numbers.astype(np.int32) if whole else numbers, vector)


def _blanked(stored: np.ndarray, vector: np.ndarray) -> pl.Series:
    missing, series = np.isnan(vector), pl.Series(np.ascontiguousarray(stored))
    return series.set(pl.Series(missing), None) if missing.any() else series


def _is_whole(value: Value) -> bool:
    """Whether a number, or a duration in days, is sure to fit a 32-bit integer."""
    match value:
        case Reduce(function="count" | "n_distinct") | Call(function="year" | "month" | "week"):
            return True
        case Call(function="age" | "subtract", arguments=arguments):
            return all(argument.type is Type.DATE for argument in arguments)
        case Call(function="divide", arguments=(length, Constant(type=Type.DURATION, value=unit))):
            return unit == DAY and _is_whole(length)
    return False
