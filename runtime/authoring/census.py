"""What a table holds, in memory that grows with its different values and not with its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from ...compiler.plan import Column, Events, Table, Type, Value, in_hash_order
from ..context import Context
from ..dataset import Integers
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
    censuses = [_Census(table, column) for column in listed]
    pieces = read_pieces(context, root, table.source, listed, table.id, lambda arrays: [c.of(arrays) for c in censuses])
    found = merged(pieces, [census.shrunk for census in censuses])
    counts = [dict(frame.group_by("text").len().rows()) for frame in found] or [{} for _ in listed]
    return dict(zip(listed, counts, strict=True))


class _Census:
    """Some patients for each text of a column. Once a text has enough, its rows are passed over."""

    def __init__(self, table: Table | Events, column: Column) -> None:
        self._table, self._column, self._enough = table, column, pl.Series("text", [], pl.String)

    def of(self, arrays: Arrays) -> pl.DataFrame:
        array = arrays[self._column]
        is_open = ~pl.Series(array.dictionary).cast(pl.String).is_in(self._enough.implode())
        rows = np.flatnonzero(np.append(is_open.fill_null(False).to_numpy(), False)[entries_of(array)])
        texts, patients = texts_in(arrays, self._column, rows), patients_of(self._table, arrays, rows)
        return self.shrunk(pl.DataFrame({"text": texts, "patient": patients}))

    def shrunk(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = some_patients(frame, ["text"])
        full = frame.group_by("text").len().filter(pl.col("len") == ENOUGH_PATIENTS)["text"]
        self._enough = pl.concat([self._enough, full]).unique()  # if another thread's are lost, only time is
        return frame


def some_patients(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """One row for each of up to `ENOUGH_PATIENTS` patients with the same keys."""
    return frame.unique([*keys, "patient"]).filter(pl.int_range(pl.len()).over(keys) < ENOUGH_PATIENTS)


def patients_of(table: Table | Events, arrays: Arrays, rows: Integers) -> pl.Series:
    if table.id:
        return pl.Series(arrays[table.id]).gather(rows).cast(pl.String).hash()
    # Every row is another patient, and pieces do not know their place.
    return pl.Series(np.random.default_rng().integers(2**63, size=len(rows)))


def texts_in(arrays: Arrays, column: Column, rows: Integers) -> pl.Series:
    array = arrays[column]
    return pl.Series(array.dictionary).cast(pl.String).gather(pl.Series(array.indices).gather(rows))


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
