"""What a table holds, in memory that grows with its different values and not with its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from ...compiler.plan import Column, Events, Table, Type, Value, in_hash_order
from ..context import Context
from ..extraction.codes import Descendants
from ..extraction.reading import Arrays, entries_of, floats_of, read_pieces
from ..extraction.scope import Scope
from ..extraction.vectors import Vector, texts_of
from ..sources import Root
from .lookups import column_of

ENOUGH_PATIENTS = 32  # more than any policy asks for, so no more are counted
_PIECES_PER_MERGE = 16


class PieceOfEvents(Scope):
    """For conditions that read nothing but the event."""

    def __init__(self, table: Events, arrays: Arrays, descendants: Descendants) -> None:
        super().__init__(len(arrays[table.id]), descendants)
        self.table, self.arrays = table, arrays

    def compute(self, value: Value) -> Vector:
        if not (column := column_of(value, self.table)):
            return super().compute(value)
        array = self.arrays[column]
        if column.type is Type.TEXT:
            return texts_of(entries_of(array), array.dictionary.to_pylist())
        return floats_of(array, column.type)


def common_texts(
    context: Context, root: Root, table: Table | Events, columns: Iterable[Column]
) -> dict[Column, dict[str, int]]:
    """Each column's texts, with how many patients have them, up to `ENOUGH_PATIENTS`."""
    listed = in_hash_order(columns)

    def tally(arrays: Arrays) -> list[pl.DataFrame]:
        patient = patients_of(table, arrays)
        return [pl.DataFrame({"text": texts_in(arrays, column), "patient": patient}) for column in listed]

    pieces = read_pieces(context, root, table.source, listed, table.id, lambda arrays: [*map(_some, tally(arrays))])
    found = merged(pieces, [_some] * len(listed))
    counts = [dict(frame.group_by("text").len().rows()) for frame in found] or [{} for _ in listed]
    return dict(zip(listed, counts, strict=True))


def _some(frame: pl.DataFrame) -> pl.DataFrame:
    return some_patients(frame.drop_nulls("text"), ["text"])


def some_patients(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """One row for each of up to `ENOUGH_PATIENTS` patients with the same keys."""
    return frame.unique([*keys, "patient"]).filter(pl.int_range(pl.len()).over(keys) < ENOUGH_PATIENTS)


def patients_of(table: Table | Events, arrays: Arrays) -> pl.Series:
    if table.id:
        return pl.Series(arrays[table.id]).cast(pl.String).hash()
    # Every row is another patient, and pieces do not know their place.
    return pl.Series(np.random.default_rng().integers(2**63, size=len(next(iter(arrays.values())))))


def texts_in(arrays: Arrays, column: Column) -> pl.Series:
    array = arrays[column]
    return pl.Series(array.dictionary).cast(pl.String).gather(pl.Series(array.indices))


def merged(
    pieces: Iterator[list[pl.DataFrame]], shrinks: Sequence[Callable[[pl.DataFrame], pl.DataFrame]]
) -> list[pl.DataFrame]:
    """The pieces' frames, place by place, each put together by its own function. Nothing if there is no piece."""

    def merge(held: list[list[pl.DataFrame]]) -> list[pl.DataFrame]:
        return [shrink(pl.concat(frames)) for shrink, *frames in zip(shrinks, *held, strict=True)]

    held: list[list[pl.DataFrame]] = []
    for piece in pieces:
        held.append(piece)
        if len(held) > _PIECES_PER_MERGE:
            held = [merge(held)]
    return merge(held) if held else []
