"""What the conversions to each declared type share."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from ...compiler.plan import Column, Type

MISSING = ("", "NA", "NULL", "NaN")
NA_HINT = 'correct it, or if it means "missing", list it in the column\'s `na = [...]`'


class UnfitError(Exception):
    """The cell at `position` cannot be read as its declared type."""

    def __init__(self, position: int, cause: str, *hints: str) -> None:
        self.position, self.cause, self.hints = position, cause, hints


class Witness(Protocol):
    """Looks through a whole table for a cell that shows how a column is written. Clues are patterns, by verdict."""

    def in_column(self, column: Column, clues: Mapping[str, str]) -> str | None:
        """The verdict of the first clue found."""
        ...

    def in_others(self, column: Column, clues: Mapping[str, str]) -> set[str]:
        """The verdicts of the other columns of its kind that are being read."""
        ...


def is_text(cells: pa.Array) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def encoded(cells: pa.Array) -> pa.DictionaryArray:
    return cells if isinstance(cells, pa.DictionaryArray) else cells.dictionary_encode()


def missing_spellings(column: Column) -> list[str]:
    if column.verbatim:
        return ["", *column.na]
    # In text, "Na" is sodium and "Nan" a name.
    return [*MISSING, *column.na, *(() if column.type is Type.TEXT else ("na", "null", "Null", "nan", "NAN", "NaT"))]


def tidied(text: pl.Series, column: Column) -> pl.Series:
    """Trimmed, and null where missing."""
    text = text.str.strip_chars()
    return blanked(text, text.is_in([spelling.strip() for spelling in missing_spellings(column)]))


def blanked(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


def refuse_any(unfit: pl.Series, cause: str, *hints: str) -> None:
    if unfit.any():
        raise UnfitError(unfit.arg_true()[0], cause, *hints)


def by_entry(cells: pa.DictionaryArray, convert: Callable[[pa.Array], pl.Series]) -> pa.DictionaryArray:
    """Converts each distinct cell once."""
    try:
        entries = convert(cells.dictionary)
    except UnfitError as error:
        rows = (pl.Series(cells.indices) == error.position).arg_true()
        if len(rows):
            raise UnfitError(rows[0], error.cause, *error.hints) from None
        return by_entry(cells.dictionary_decode().dictionary_encode(), convert)  # no row uses that entry
    return pa.DictionaryArray.from_arrays(cells.indices.cast(pa.int32()), entries.to_arrow(), safe=False)


def cast_plain(cells: pa.Array, column: Column, *kinds: pa.DataType) -> pl.Series | None:
    """Text at Arrow's speed, if every cell is missing or written in the standard way for one of the kinds."""
    if pa.types.is_dictionary(cells.type):
        return None
    for kind in kinds:
        if (start := _cast(_without_missing(cells[:256], column), kind)) is None:
            continue
        # Arrow is slow to fail on many cells, and looking for missing ones is slow too: the first cells decide.
        values = _cast(cells, kind) if start.null_count() == cells[:256].null_count and not column.na else None
        return _cast(_without_missing(cells, column), kind) if values is None else values
    return None


def _cast(cells: pa.Array, kind: pa.DataType) -> pl.Series | None:
    try:
        return pl.Series(cells.cast(kind))
    except pa.ArrowInvalid:
        return None


def _without_missing(cells: pa.Array, column: Column) -> pa.Array:
    spellings = pc.SetLookupOptions(pl.Series(missing_spellings(column)).to_arrow().cast(cells.type))
    missing = pc.call_function("is_in", [cells], spellings)
    return pc.call_function("if_else", [missing, pa.nulls(1, cells.type)[0], cells]) if missing.true_count else cells


def bytes_of(cells: pa.Array) -> bytes:
    """The characters of plain text cells, end to end, for a quick look at what they might hold."""
    buffer = cells.buffers()[2]
    return b"" if buffer is None else buffer.to_pybytes()


def is_solid(cells: pa.Array) -> bool:
    """Whether no plain text cell is empty, or holds a space or anything but ASCII. A slice may wrongly fail."""
    if cells.null_count:
        return False
    characters = np.frombuffer(cells.buffers()[2] or b"", np.int8)  # signed, so that other bytes are below zero
    return characters.min(initial=127) > ord(" ") and pl.Series(pc.call_function("binary_length", [cells])).min() != 0
