"""Stored cells as their declared type: without loss, or not at all."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from ...compiler import refusal
from ...compiler.delimited import RUINED, RUINED_CAUSE, RUINED_REPAIR, SHIELDED
from ...compiler.plan import Column, Type
from .cells import (
    NA_HINT,
    UnfitError,
    Witness,
    blanked,
    by_entry,
    bytes_of,
    encoded,
    is_solid,
    is_text,
    refuse_any,
    tidied,
)
from .numbers import as_numbers
from .times import as_times, within_calendar

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "1,0", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux"), False),
}
_RULE = pc.MatchSubstringOptions("---")
_TOTALS = ("total", "totals", "grand total", "sum")


def as_declared(cells: pa.Array, column: Column, witness: Witness, semicolons: bool) -> pa.Array:
    cells = _simplified(cells)
    if column.type is Type.TEXT:
        return by_entry(encoded(cells), lambda entries: (_codes if column.verbatim else _text)(entries, column))
    if column.type is Type.FLAG:
        return by_entry(encoded(cells), lambda entries: _flags(entries, column)).dictionary_decode()
    kind = cells.type
    if column.type.is_calendar:
        if not (is_text(cells) or pa.types.is_date(kind) or pa.types.is_timestamp(kind)):
            cells = _written(cells, column).to_arrow()  # 20210304
        return as_times(cells, column, witness).to_arrow()
    if column.type is Type.DURATION and pa.types.is_duration(kind):
        return _seconds(cells, column, witness).to_arrow()
    if pa.types.is_temporal(kind):
        raise _wrong_type(cells)
    numbers = as_numbers(cells, column, witness, semicolons)
    if column.type is Type.NUMBER:
        return numbers.to_arrow()
    if column.unit is None:
        raise refusal(f"the column `{column.header}` holds plain numbers", "give their unit: duration(unit = 1d)")
    return (numbers * column.unit).to_arrow()


def as_ids(cells: pa.Array, column: Column) -> pa.Array:
    cells = _simplified(cells)
    if is_text(cells) and len(cells) and str(cells[-1].as_py()).strip(": ").lower() in _TOTALS:
        raise UnfitError(len(cells) - 1, "starts a row of totals, and is no id", "remove that row")
    if pa.types.is_integer(cells.type) and not column.na:
        if cells.type != pa.uint64() or not (pl.Series(cells) >= 2**63).any():
            return cells.cast(pa.int64())
    elif is_text(cells) and not pa.types.is_dictionary(cells.type) and _are_tidy_ids(cells, column):
        return cells.cast(pa.large_string())
    return by_entry(encoded(cells), lambda entries: _ids(entries, column))


def _ids(cells: pa.Array, column: Column) -> pl.Series:
    ids = _text(cells, column)
    is_header = ids.str.strip_chars('\ufeff"').str.to_lowercase() == column.header
    refuse_any(is_header | ids.str.contains("^-{3,}$"), "repeats or underlines the header", "remove that row")
    return ids.str.replace(r"^(-?[0-9]+)\.0$", "$1")  # a program that held the ids as floats writes 7 as 7.0


def _codes(cells: pa.Array, column: Column) -> pl.Series:
    codes = _text(cells, column)
    is_day = codes.str.contains("^[0-9]{4}-[0-9]{2}-[0-9]{2} 00:00:00$")
    refuse_any(is_day, "is a code that a spreadsheet rewrote as a date", RUINED_REPAIR)
    return codes


def _are_tidy_ids(cells: pa.Array, column: Column) -> bool:
    """Whether nothing in them could need trimming, refusing or reading as missing."""
    if not column.verbatim or column.na or not is_solid(cells):
        return False
    characters = np.frombuffer(cells.buffers()[2] or b"", np.uint8)
    lowest = characters.min(initial=255)
    if lowest >= ord("0") and characters.max(initial=0) <= ord("9"):
        return True
    if any((characters == mark).any() for mark in b'+.,#="' if mark >= lowest):
        return False
    lengths = pl.Series(pc.call_function("binary_length", [cells]))
    like_header = pl.Series(cells.filter((lengths == len(column.header)).to_arrow())).str.to_lowercase()
    return not ((like_header == column.header).any() or pc.call_function("starts_with", [cells], _RULE).true_count)


def _simplified(cells: pa.Array) -> pa.Array:
    """The same cells in one of the few layouts that the conversions know."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return cells if kind.value_type in (pa.string(), pa.large_string()) else _simplified(cells.dictionary_decode())
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.large_string())
    if kind in (pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()):
        try:
            return cells.cast(pa.large_string())
        except pa.ArrowInvalid:
            raise _wrong_type(cells) from None
    if kind == pa.float16():
        return pl.Series(cells.to_numpy(zero_copy_only=False).astype(str)).cast(pl.Float64).to_arrow()
    known = pa.types.is_primitive(kind) or pa.types.is_decimal128(kind) or is_text(cells)
    if not known or pa.types.is_interval(kind):
        raise _wrong_type(cells)
    return cells


def _text(cells: pa.Array, column: Column) -> pl.Series:
    if not column.verbatim:
        return _cleaned(cells, column)
    is_clean = not column.na and is_text(cells) and is_solid(cells) and b"=" not in bytes_of(cells)
    text = pl.Series(cells) if is_clean else _cleaned(cells, column)
    refuse_any(text.str.contains(RUINED), RUINED_CAUSE, RUINED_REPAIR)
    return text


def _cleaned(cells: pa.Array, column: Column) -> pl.Series:
    text = tidied(_written(cells, column), column)
    if column.verbatim:
        text = tidied(text.str.replace(SHIELDED, "$1"), column)
    if text.str.contains(r"[^\x00-\x0c\x0e-\x7f]").any():
        text = text.str.normalize("NFC").str.replace_all("\r\n?", "\n").str.replace_all("\u00a0", " ")
    return text


def _flags(cells: pa.Array, column: Column) -> pl.Series:
    text = tidied(_written(cells, column), column)
    flags = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    refuse_any(
        flags.is_null() & text.is_not_null(),
        "is not a flag (true or false, yes or no, 1 or 0)",
        NA_HINT,
        "if the column has its own coding, declare it as `text` or `number` and compare it",
    )
    return flags


def _written(cells: pa.Array, column: Column) -> pl.Series:
    """Cells as a text file would have them."""
    if pa.types.is_duration(cells.type) or pa.types.is_timestamp(cells.type):  # they have no one spelling
        raise _wrong_type(cells)
    values = pl.Series(cells)
    if values.dtype.is_decimal():
        return values.cast(pl.String).str.replace(r"\.0+$", "")
    if values.dtype == pl.Date:
        values = within_calendar(values)
    if not values.dtype.is_float():
        return values.cast(pl.String)
    values = values.fill_nan(None)
    sentinels = pl.Series(column.na, dtype=pl.String).cast(values.dtype, strict=False)
    values = blanked(values, values.is_in(sentinels.implode()))
    whole = (values == values.floor()) & (values.abs() < 2 ** (24 if values.dtype == pl.Float32 else 53))
    if column.verbatim:
        cause = "is an id or code stored as a floating-point number, which may have lost digits"
        refuse_any(~whole, cause, "read or store this column as text")
    return values.cast(pl.Int64, strict=False).cast(pl.String).zip_with(whole.fill_null(False), values.cast(pl.String))


def _seconds(cells: pa.Array, column: Column, witness: Witness) -> pl.Series:
    """A stored duration has its own unit. The declared one only gives the sentinels their meaning."""
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[cells.type.unit]
    ticks = pl.Series(cells.cast(pa.int64()))
    seconds = ticks // per_second + ticks % per_second / per_second
    return blanked(seconds, as_numbers((seconds / (column.unit or 1)).to_arrow(), column, witness, False).is_null())


def _wrong_type(cells: pa.Array) -> UnfitError:
    position = pl.Series(cells.is_valid()).arg_true()[0]
    return UnfitError(position, f"is stored as {cells.type}", "declare the type that the column has, or convert it")
