"""Numbers, with a decimal point or comma."""

import numpy as np
import polars as pl
import pyarrow as pa

from ...compiler.plan import Column
from .cells import NA_HINT, Witness, blanked, by_entry, bytes_of, cast_plain, encoded, is_text, refuse_any, tidied

FORMATS = {"1,234.5": ".", "1234.5": ".", "1.234,5": ",", "1234,5": ","}
_FORMAT_HINT = 'say which with `format = "1,234.5"` (a decimal point) or `format = "1.234,5"` (a decimal comma)'
_OTHER = {".": ",", ",": "."}
_SPACE = "[ \u00a0\u202f\u2009'’]"
_SIGN = "^[-+\u2212]?"
_LEAD = "[1-9][0-9]{0,2}"
_EXPONENT = "(?:[eE][-+]?[0-9]+)"
# By a Float32's exponent: the most decimal places that are coarser than its steps. Up to 11, doubles work exactly.
_SCALES = np.array([float(10 ** min(len(str(1 << max(150 - exponent, 0))) - 1, 11)) for exponent in range(256)])


def _valid(mark: str) -> str:
    whole = f"(?:[0-9]+|{_LEAD}(?:[{_OTHER[mark]}][0-9]{{3}})+|{_LEAD}(?:{_SPACE}[0-9]{{3}})+)"
    return f"{_SIGN}(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}?$"


def _lone_group(separator: str) -> str:
    """1,234: a thousand and more, or one and a bit."""
    return f"{_SIGN}{_LEAD}[{separator}][0-9]{{3}}$"


def _grouped(mark: str) -> str:
    """1,234.5 or 1,234,567."""
    group = f"[{_OTHER[mark]}][0-9]{{3}}"
    return f"{_SIGN}{_LEAD}(?:{group})+(?:{group}|[{mark}][0-9]+)$"


def _decimal(mark: str) -> str:
    """A fraction whose mark cannot be separating thousands."""
    by_whole = f"(?:0?|[0-9]{{4,}}|{_LEAD}(?:{_SPACE}[0-9]{{3}})+)[{mark}][0-9]+"
    by_fraction = f"[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}}|[0-9]+{_EXPONENT})"
    return f"{_SIGN}(?:{by_whole}|{by_fraction}){_EXPONENT}?$"


_MARK_CLUES = {mark: f"{_decimal(mark)}|{_grouped(mark)}" for mark in _OTHER}


def as_numbers(cells: pa.Array, column: Column, witness: Witness, semicolons: bool) -> pl.Series:
    if is_text(cells):
        values = _from_text(cells, column, witness, semicolons).fill_nan(None)
    else:
        values = _from_typed(pl.Series(cells))
    if column.na:
        sentinels = pl.Series(column.na).str.strip_chars().cast(pl.Float64, strict=False)
        values = blanked(values, values.is_in(sentinels.drop_nulls().to_list()))
    refuse_any(values.is_infinite(), "is not a finite number", NA_HINT)
    return values


def _from_typed(values: pl.Series) -> pl.Series:
    if values.dtype.is_integer():
        if max(-int(values.min() or 0), int(values.max() or 0)) > 2**53:  # pyright: ignore[reportArgumentType]
            changed = values.cast(pl.Float64).cast(pl.Int128) != values.cast(pl.Int128)
            refuse_any(changed, "has too many digits for a number", "if it is an id or a code, declare it as `text`")
    elif values.dtype == pl.Float32:
        values = _as_printed(values)
    elif values.dtype.is_decimal():
        values = values.cast(pl.String)
    return values.cast(pl.Float64).fill_nan(None)


def _as_printed(singles: pl.Series) -> pl.Series:
    """The decimal that each prints as. Printing is slow, and needless where a short decimal gives the number back."""
    filled = singles.to_numpy()  # NaN where missing
    known = np.flatnonzero(~np.isnan(filled))
    stored = filled.take(known)
    scales = _SCALES.take((stored.view(np.uint32) >> 23).astype(np.uint8))
    with np.errstate(invalid="ignore"):
        decimals = np.rint(stored * scales) / scales
    long = np.flatnonzero((decimals.astype(np.float32) != stored) | (scales == 1))
    decimals[long] = pl.Series(stored[long]).cast(pl.String).cast(pl.Float64).to_numpy()
    doubles = np.full(len(filled), np.nan)
    doubles[known] = decimals
    return pl.Series(doubles)


def _from_text(cells: pa.Array, column: Column, witness: Witness, semicolons: bool) -> pl.Series:
    plain = cast_plain(cells, column, pa.float64())
    if plain is not None and (b"." not in bytes_of(cells) or _mark(column, witness, semicolons) == "."):
        return plain

    def parse(entries: pa.Array) -> pl.Series:
        return _parse(tidied(pl.Series(entries), column), column, witness, semicolons)

    return pl.Series(by_entry(encoded(cells), parse).dictionary_decode())


def _parse(text: pl.Series, column: Column, witness: Witness, semicolons: bool) -> pl.Series:
    words = ~text.str.contains(f"{_valid('.')}|{_valid(',')}")
    if column.text_is_missing:
        text = blanked(text, words)
    else:
        refuse_any(words, "is not a number", NA_HINT, 'or, for all such values, declare it as number(text = "missing")')
    mark = _mark(column, witness, semicolons) if text.str.contains("[.,]").any() else "."
    ambiguous = "is ambiguous: its mark may be a decimal one, or separate thousands"
    if mark is None:
        refuse_any(text.str.contains(_lone_group(".,")), ambiguous, _FORMAT_HINT)
        mark = "."
    lone = text.str.contains(_lone_group(_OTHER[mark]))
    if lone.any() and column.format is None and not witness.in_column(column, {mark: _grouped(mark)}):
        refuse_any(lone, ambiguous, _FORMAT_HINT)
    refuse_any(
        ~text.str.contains(_valid(mark)),
        f"is not written with the decimal {'point' if mark == '.' else 'comma'} of the rest of the column",
        "write all its numbers in one way, and check any `format =`",
    )
    bare = text.str.replace_all(f"{_SPACE}|[{_OTHER[mark]}]", "")
    return bare.str.replace_many([",", "\u2212"], [".", "-"]).cast(pl.Float64)


def _mark(column: Column, witness: Witness, semicolons: bool) -> str | None:
    """The decimal mark of the column, if anything settles it."""
    if column.format is not None:
        return FORMATS[column.format]
    if mark := witness.in_column(column, _MARK_CLUES):
        return mark
    others = witness.in_others(column, _MARK_CLUES)
    if len(others) == 1:
        return others.pop()
    return None if others or semicolons else "."
