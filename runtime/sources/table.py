"""The files of one table, read as the declared types."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from threading import Lock
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from ...compiler import refusal
from ...compiler.plan import Column, Type
from ..notices import GuardedError, shape_of
from .cells import UnfitError, encoded, is_text, tidied
from .convert import as_declared, as_ids
from .stored import Batch, Stored

_NUMERIC = (Type.NUMBER, Type.DURATION)


class Field(NamedTuple):
    column: Column
    is_id: bool = False  # a patient's id or the key of a join


class Rows(NamedTuple):
    length: int
    arrays: dict[Field, pa.Array]
    locate: Callable[[int], str]


class Reading:
    """One pass over some fields of a table. It is also the `Witness` of how their cells are written."""

    def __init__(self, parts: Sequence[Stored], fields: Sequence[Field]) -> None:
        self.parts = parts
        self.fields = fields
        self._headers = list(dict.fromkeys(field.column.header for field in fields))
        self._verdicts: dict[tuple[Column, tuple[str, ...]], str | None] = {}
        self._lock = Lock()

    def pieces(self) -> Iterator[Callable[[], Rows]]:
        return (partial(self._convert, read) for read in self._batches())

    def no_rows(self) -> Rows:
        return self._convert(lambda: Batch(0, dict.fromkeys(self._headers, pa.nulls(0)), str))

    def in_column(self, column: Column, clues: Mapping[str, str]) -> str | None:
        key = (column, tuple(clues.values()))
        with self._lock:
            if key not in self._verdicts:
                self._verdicts[key] = next(self._search(column, clues), None)
            return self._verdicts[key]

    def in_others(self, column: Column, clues: Mapping[str, str]) -> set[str]:
        kinds = _NUMERIC if column.type in _NUMERIC else (Type.DATE, Type.DATETIME)
        others = (other for other, _ in self.fields if other.type in kinds and other.format is None)
        return {verdict for other in others if (verdict := self.in_column(other, clues))}

    def _search(self, column: Column, clues: Mapping[str, str]) -> Iterator[str]:
        """The verdict of each batch that has one: that of most of its distinct cells, so that the odd one is blamed."""
        for read in self._batches():
            cells = read().arrays[column.header]
            if is_text(cells):
                distinct = encoded(cells.cast(pa.large_string())).dictionary
                text = tidied(pl.Series(distinct), column)
                count, verdict = max((text.str.contains(clue).sum(), verdict) for verdict, clue in clues.items())
                if count:
                    yield verdict

    def _batches(self) -> Iterator[Callable[[], Batch]]:
        repetitive = {column.header for column, is_id in self.fields if column.type is Type.TEXT and not is_id}
        for part in self.parts:
            yield from part.batches(self._headers, repetitive)

    def _convert(self, read: Callable[[], Batch]) -> Rows:
        batch = read()
        return Rows(batch.length, {field: self._array(batch, field) for field in self.fields}, batch.locate)

    def _array(self, batch: Batch, field: Field) -> pa.Array:
        column, cells = field.column, batch.arrays[field.column.header]
        try:
            return as_ids(cells, column) if field.is_id else as_declared(cells, column, self, batch.semicolons)
        except UnfitError as error:
            place = f"{batch.locate(error.position)}, column `{column.header}`"
            cell = _shown(cells[error.position])
            told = (refusal(f"{place}: {text} {error.cause}", *error.hints) for text in (shape_of(cell), f"`{cell}`"))
            raise GuardedError(*told) from None


def _shown(cell: pa.Scalar) -> str:
    try:
        return str(cell.as_py()).strip()[:80]
    except (OverflowError, ValueError, KeyError):  # a time or zone that Python cannot hold
        return str(cell.value)
