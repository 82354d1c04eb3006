"""From a source's Arrow arrays to plain ones."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from threading import Lock
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from ...compiler.plan import DAY, Column, Source, Type
from ..context import Context
from ..dataset import Floats, Integers
from ..sources.interface import Root

Done = TypeVar("Done")
Arrays = dict[Column, pa.Array]

_PIECES_AT_ONCE = 64  # a piece may already hold its bytes


def read_pieces(
    context: Context,
    root: Root,
    source: Source,
    columns: Sequence[Column],
    id_column: Column | None,
    work: Callable[[Arrays], Done],
) -> Iterator[Done]:
    pieces = iter(root.pieces(source, columns, id_column))
    while batch := list(islice(pieces, _PIECES_AT_ONCE)):
        yield from context.map(f"Reading {source.name}", lambda piece: work(piece()), batch)


def floats_of(array: pa.Array, kind: Type, rows: Integers | slice = slice(None)) -> Floats:
    stored = pl.Series(array).to_physical()
    numbers = (stored.cast(pl.Float64) if stored.has_nulls() else stored).to_numpy()[rows].astype(np.float64)
    if kind is Type.DATE:
        numbers *= DAY
    elif kind is Type.DATETIME:
        numbers /= 1e6
    return numbers


def entries_of(array: pa.DictionaryArray) -> Integers:
    """Each row's place in the dictionary; one past its end where the row is missing."""
    places = pl.Series(array.indices)
    return (places.cast(pl.Int64).fill_null(len(array.dictionary)) if places.has_nulls() else places).to_numpy()


class Vocabulary:
    """Numbers the distinct texts of a column as any thread meets them. A missing text is 0."""

    def __init__(self, judge: Callable[[list[str]], None] = lambda _words: None) -> None:
        self._numbers: dict[str | None, int] = {None: 0}
        self._judge = judge  # hears each new text once, in the order of their numbers
        self._lock = Lock()

    @property
    def words(self) -> list[str | None]:
        return list(self._numbers)

    def numbers(self, array: pa.DictionaryArray) -> Integers:
        """The number of each of `entries_of`'s places."""
        words = [*pl.Series(array.dictionary).to_list(), None]
        with self._lock:
            numbers = list(map(self._numbers.get, words))
            if None in numbers:
                new = sorted({word for word, number in zip(words, numbers, strict=True) if number is None})
                self._judge(new)
                self._numbers.update({word: number for number, word in enumerate(new, len(self._numbers))})
                numbers = list(map(self._numbers.get, words))
        return np.array(numbers, np.int32)
