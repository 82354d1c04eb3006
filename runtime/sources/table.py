"""The files of one table, read as the declared types."""

from collections.abc import Callable, Iterator, Mapping, Sequence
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

    _lock = Lock()  # the class's, so that a reading can be sent to another process

    def __init__(self, parts: Sequence[Stored], fields: Sequence[Field]) -> None:
        self.parts = parts
        self.fields = fields
        self.headers = list(dict.fromkeys(field.column.header for field in fields))
        self.search: Callable[[Column, Mapping[str, str]], str | None] | None = None  # in place of reading the column
        self._verdicts: dict[tuple[Column, tuple[str, ...]], str | None] = {}

    def no_rows(self) -> Rows:
        return self.convert(lambda: Batch(0, dict.fromkeys(self.headers, pa.nulls(0)), str))

    def in_column(self, column: Column, clues: Mapping[str, str]) -> str | None:
        key = (column, tuple(clues.values()))
        with self._lock:
            if key not in self._verdicts:
                self._verdicts[key] = (self.search or self._first_verdict)(column, clues)
            return self._verdicts[key]

    def in_others(self, column: Column, clues: Mapping[str, str]) -> set[str]:
        kinds = _NUMERIC if column.type in _NUMERIC else (Type.DATE, Type.DATETIME)
        others = (other for other, _ in self.fields if other.type in kinds and other.format is None)
        return {verdict for other in others if (verdict := self.in_column(other, clues))}

    def _first_verdict(self, column: Column, clues: Mapping[str, str]) -> str | None:
        verdicts = (verdict_of(read().arrays[column.header], column, clues) for read in self.batches())
        return next(filter(None, verdicts), None)

    def batches(self, parts: Sequence[Stored] = ()) -> Iterator[Callable[[], Batch]]:
        """Of some parts, or of all."""
        repetitive = {column.header for column, is_id in self.fields if column.type is Type.TEXT and not is_id}
        for part in parts or self.parts:
            yield from part.batches(self.headers, repetitive)

    def convert(self, read: Callable[[], Batch]) -> Rows:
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


def verdict_of(cells: pa.Array, column: Column, clues: Mapping[str, str]) -> str | None:
    """That of most of a batch's distinct cells, so that the odd one is blamed."""
    if not is_text(cells):
        return None
    text = tidied(pl.Series(encoded(cells.cast(pa.large_string())).dictionary), column)
    count, verdict = max((text.str.contains(clue).sum(), verdict) for verdict, clue in clues.items())
    return verdict if count else None


def _shown(cell: pa.Scalar) -> str:
    try:
        return str(cell.as_py()).strip()[:80]
    except (OverflowError, ValueError, KeyError):  # a time or zone that Python cannot hold
        return str(cell.value)
