"""From a source's Arrow arrays to plain ones."""

from collections.abc import Callable, Iterator, Sequence
from threading import Lock
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from ...compiler.plan import DAY, Column, Source, Type
from ..context import Context
from ..dataset import Floats, Integers, Mask
from ..sources.interface import Root

Done = TypeVar("Done")
Arrays = dict[Column, pa.Array]


def read_pieces(
    context: Context,
    root: Root,
    source: Source,
    columns: Sequence[Column],
    id_column: Column | None,
    work: Callable[[Arrays], Done],
) -> Iterator[Done]:
    pieces = root.pieces(source, columns, id_column)
    return context.map(f"Reading {source.name}", lambda piece: work(piece()), pieces)


def floats_of(array: pa.Array, kind: Type, rows: Integers | None = None) -> Floats:
    stored = pl.Series(array).to_physical()
    if rows is not None and stored.has_nulls() and 2 * len(rows) < len(stored):  # filling gaps is the slow part
        stored, rows = stored.gather(rows), None
    plain = (stored.cast(pl.Float64) if stored.has_nulls() else stored).to_numpy()
    numbers = plain.astype(np.float64) if rows is None else plain.take(rows).astype(np.float64, copy=False)
    if kind is Type.DATE:
        numbers *= DAY
    elif kind is Type.DATETIME:
        numbers /= 1e6
    return numbers


def is_missing(array: pa.Array) -> Mask:
    return pl.Series(array).is_null().to_numpy()


def entries_of(array: pa.DictionaryArray) -> Integers:
    """Each row's place in the dictionary; one past its end where the row is missing."""
    return _filled(array.indices, len(array.dictionary))


def _filled(places: pa.Array, blank: int) -> Integers:
    series = pl.Series(places).cast(pl.Int32)
    return (series.fill_null(blank) if series.has_nulls() else series).to_numpy()


class Vocabulary:
    """Numbers the distinct texts of a column as any thread meets them. A missing text is 0."""

    def __init__(self, judge: Callable[[list[str]], None] = lambda _words: None) -> None:
        self._words = pa.nulls(1, pa.large_string())
        self._judge = judge  # hears each new text once, in the order of their numbers
        self._lock = Lock()

    @property
    def words(self) -> list[str | None]:
        return pl.Series(self._words).to_list()

    def numbers(self, array: pa.DictionaryArray) -> Integers:
        """The number of each of `entries_of`'s places."""
        words = array.dictionary.cast(pa.large_string())
        with self._lock:
            numbers = self._known(words)
            if numbers.null_count:
                new = pl.Series(words.filter(numbers.is_null())).unique().sort()
                self._judge(new.to_list())
                self._words = pa.concat_arrays([self._words, new.to_arrow(compat_level=pl.CompatLevel.oldest())])
                numbers = self._known(words)
        return np.append(_filled(numbers, 0), np.int32(0))

    def _known(self, words: pa.Array) -> pa.Array:
        return pc.call_function("index_in", [words], pc.SetLookupOptions(self._words))
