"""The data set as Parquet. A column's type follows from the plan, so that every part has the same."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from ...compiler.functions import REDUCERS
from ...compiler.plan import DAY, Call, Constant, Plan, Reduce, Shorthand, Type, Value, spell
from ..dataset import Family, Flags, Floats, Integers, Mask, Texts
from .runs import MOST_COLUMNS, Runs
from .shard import Swept
from .vectors import Vector

_Column = tuple[pa.Field, pa.Array]
_TYPES = {Type.FLAG: pa.bool_(), Type.DATE: pa.date32(), Type.DATETIME: pa.timestamp("us")}


def remove_parts(folder: Path) -> None:
    """Those of a run that was stopped."""
    for stale in folder.glob("dataset*.parquet/part-*.parquet"):
        stale.unlink()


def write_part(folder: Path, number: int, plan: Plan, ids: pl.Series, swept: Swept) -> None:
    keys = [_column("id", _texts(ids.cast(pl.String), swept.patient))]
    if plan.cohort.index and swept.index is not None:
        keys.append(_column("index", _array(swept.index, plan.cohort.index.type)))
    columns = list(keys)
    for feature in plan.features:
        name, node, vector = feature.name, feature.node, swept.values[feature.node]
        assert not isinstance(vector, Family)
        if not isinstance(vector, Runs):
            columns.append(_column(name, _array(vector, node.type, _is_whole(node)), _may_be_missing(node)))
        elif len(vector.names) <= MOST_COLUMNS:
            columns += _wide(name, node, vector)
        else:
            pieces = (_long(keys, node, piece) for piece in vector.pieces())
            _write(folder / f"dataset.{name}.parquet", number, pieces, _absence(node, vector))
    _write(folder / "dataset.parquet", number, [[*columns, *_outcomes(plan, swept)]])


def stored(vector: Vector, kind: Type) -> pl.Series:
    return pl.Series(_array(vector, kind))


def is_exact(feature: Value) -> bool:
    """Whether the file holds it to the last bit: moments are rounded to microseconds, and lengths turned into days."""
    return feature.type not in (Type.DATETIME, Type.DURATION) or _is_whole(feature)


def _write(folder: Path, number: int, pieces: Iterable[list[_Column]], notes: dict[str, str] | None = None) -> None:
    unzipped = (zip(*columns, strict=True) for columns in pieces)
    tables = (pa.Table.from_arrays(arrays, schema=pa.schema(fields, notes)) for fields, arrays in unzipped)
    write_table(folder / f"part-{number:05}.parquet", next(tables), tables)


def write_table(path: Path, table: pa.Table, more: Iterable[pa.Table] = ()) -> None:
    """Plain numbers are written in half the time of dictionaries, and under LZ4 in half the space of Snappy."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(
        path,
        table.schema,
        compression="lz4",
        use_dictionary=False,
        write_statistics=False,
        write_batch_size=1 << 16,
        max_rows_per_page=1 << 20,
    ) as file:
        for rows in chain([table], more):
            file.write_table(rows)


def _outcomes(plan: Plan, swept: Swept) -> Iterator[_Column]:
    for outcome in plan.outcomes:
        observed = swept.outcomes[outcome.node]
        if isinstance(observed, Flags):
            yield _column(outcome.name, _array(observed.happened, Type.FLAG))
        else:
            cut = observed.cut(observed.until)
            yield _column(f"{outcome.name}_time", _array(cut.time, Type.NUMBER))
            yield _column(f"{outcome.name}_event", _arrow(cut.status, ~np.isnan(cut.time), Type.NUMBER))


def _wide(name: str, node: Value, runs: Runs) -> Iterator[_Column]:
    """Values take their stored type while they are still runs."""
    whole, nullable = _is_whole(node), _may_be_missing(node)
    if runs.origin is not None and not whole:
        numbers = runs.dense()
        table, known = _physical(numbers, node.type), ~np.isnan(numbers)
    else:
        values, kind = np.append(runs.values, runs.absent), node.type if runs.origin is None else Type.DATE
        table = runs.spread(_physical(values, kind, whole))
        known = runs.spread(~np.isnan(values)) if nullable and np.isnan(values).any() else None
        if runs.origin is not None and known is not None:
            np.subtract(_physical(runs.origin, kind), table, out=table)
            known[:, np.isnan(runs.origin)] = False
    for place, member in enumerate(runs.names):
        array = _arrow(table[place], None if known is None else known[place], node.type)
        yield _column(f"{name}[{member}]", array, nullable)


def _long(keys: list[_Column], node: Value, runs: Runs) -> list[_Column]:
    entries = runs.entries()
    row = np.repeat(np.arange(runs.rows), np.diff(entries.starts))
    return [
        *((field, array.take(_arrow(row, None, Type.NUMBER))) for field, array in keys),
        _column("member", _texts(pl.Series(runs.names), entries.members)),
        _column("value", _array(entries.values.astype(np.float64), node.type, _is_whole(node))),
    ]


def _absence(node: Value, runs: Runs) -> dict[str, str]:
    stored_value = _physical(np.array([runs.absent]), node.type)[0]
    return {"absent": "missing" if np.isnan(runs.absent) else spell(float(stored_value))}


def _column(name: str, array: pa.Array, nullable: bool = True) -> _Column:
    return pa.field(name, array.type, nullable), array


def _array(vector: Vector, kind: Type, whole: bool = False) -> pa.Array:
    if isinstance(vector, Texts):
        return _texts(pl.Series([*vector.levels, None], dtype=pl.String), vector.codes)
    return _arrow(_physical(vector, kind, whole), ~np.isnan(vector), kind)


def _texts(words: pl.Series, places: Integers) -> pa.Array:
    return words.gather(places).to_arrow(compat_level=pl.CompatLevel.oldest())


def _physical(vector: Floats, kind: Type, whole: bool = False) -> np.ndarray:
    """The numbers that Parquet holds. What is missing is arbitrary."""
    if kind is Type.FLAG:
        return vector == 1
    with np.errstate(invalid="ignore"):
        if kind is Type.DATETIME:
            return np.rint(vector * 1e6).astype(np.int64)
        numbers = vector if kind is Type.NUMBER else vector / DAY
        return numbers.astype(np.int32) if whole or kind is Type.DATE else numbers


def _arrow(numbers: np.ndarray, known: Mask | None, kind: Type) -> pa.Array:
    """With no copy, and without `pa.array`, which imports pandas."""
    data = _bits(numbers) if kind is Type.FLAG else pa.py_buffer(np.ascontiguousarray(numbers))
    validity = None if known is None else _bits(known)
    return pa.Array.from_buffers(_TYPES.get(kind) or pa.from_numpy_dtype(numbers.dtype), len(numbers), [validity, data])


def _bits(flags: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _may_be_missing(value: Value) -> bool:
    return not (isinstance(value, Reduce) and value.function in ("any", "count"))


def _is_whole(value: Value) -> bool:
    """Whether a number, or a duration in days, is sure to fit a 32-bit integer."""
    match value:
        case Shorthand():
            return _is_whole(value.value)
        case Reduce(type=Type.NUMBER):
            return REDUCERS[value.function].counts
        case Call(function="year" | "month" | "week"):
            return True
        case Call(function="age" | "subtract", arguments=arguments):
            return all(argument.type is Type.DATE for argument in arguments)
        case Call(function="divide", arguments=(length, Constant(type=Type.DURATION, value=unit))):
            return unit == DAY and _is_whole(length)
    return False
