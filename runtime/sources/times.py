"""Dates and datetimes, in their usual spellings."""

from datetime import date

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from ...compiler import refusal
from ...compiler.plan import Column, Type
from .cells import NA_HINT, UnfitError, Witness, blanked, by_entry, cast_plain, encoded, is_text, refuse_any, tidied

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {name[:n]: month for month, name in enumerate(_NAMES.split(), 1) for n in (3, None)}
_GAP = "[-/. ]+"
_ORDINAL = "(?:st|nd|rd|th)?"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_DAY = "|".join(
    [
        f"(?<year1>[0-9]{{4}}){_GAP}(?<month1>[0-9]{{1,2}}|[a-z]+){_GAP}(?<day1>[0-9]{{1,2}})",
        "(?<year2>[12][0-9]{3}|9999)(?<month2>[0-9]{2})(?<day2>[0-9]{2})",
        f"(?<day3>[0-9]{{1,2}}){_ORDINAL}[-/. ]*(?<month3>[a-z]+)[-/., ]*(?<year3>[0-9]{{4}})",
        f"(?<month4>[a-z]+){_GAP}(?<day4>[0-9]{{1,2}}){_ORDINAL}[-/., ]+(?<year4>[0-9]{{4}})",
        f"(?<left>[0-9]{{1,2}}){_GAP}(?<right>[0-9]{{1,2}}){_GAP}(?<year5>[0-9]{{4}})",
    ]
)
_CLOCK = (
    "[t:_, ]+(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?"
    "(?:(?<sign>[-+])(?<zone_hour>[01][0-9])(?::?(?<zone_minute>[0-5][0-9]))?)?"
)
_SPELLING = f"^{_WEEKDAY}(?:{_DAY})(?:{_CLOCK})?$"

_PAST_12, _TO_12 = "(?:1[3-9]|2[0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
_ORDER_CLUES = {
    "day": f"(?i)^{_WEEKDAY}{_PAST_12}{_GAP}{_TO_12}{_GAP}[0-9]{{4}}",
    "month": f"(?i)^{_WEEKDAY}{_TO_12}{_GAP}{_PAST_12}{_GAP}[0-9]{{4}}",
}
_SHORT_YEAR = f"(?i)^[0-9]{{1,2}}(?:{_GAP}[0-9]{{1,2}}{_GAP}|[-/. ]*[a-z]+[-/. ]*)[0-9]{{2}}(?:$|[^0-9])"
_MICROSECONDS_A_DAY = 86_400_000_000
_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))


def as_times(cells: pa.Array, column: Column, witness: Witness) -> pl.Series:
    values = _from_text(cells, column, witness) if is_text(cells) else _from_stored(cells, column)
    return within_calendar(_without_sentinels(values, column))


def within_calendar(values: pl.Series) -> pl.Series:
    """Dates, or datetimes in microseconds."""
    ticks, day = values.to_physical(), 1 if values.dtype == pl.Date else _MICROSECONDS_A_DAY
    within = ticks.is_between(_FIRST_DAY * day, (_LAST_DAY + 1) * day - 1)
    refuse_any(~within, "is outside the years 1 to 9999", "correct or empty it")
    return values


def _from_stored(cells: pa.Array, column: Column) -> pl.Series:
    if not pa.types.is_timestamp(cells.type) or cells.type.tz is None:
        return pl.Series(cells).cast(_dtype(column))
    local = _wall_clock(cells).cast(_dtype(column))
    if column.type is Type.DATE:
        return local
    utc = pl.Series(cells.cast(pa.timestamp(cells.type.unit))).cast(_dtype(column))
    return blanked(utc, _without_sentinels(local, column).is_null())


def _wall_clock(cells: pa.Array) -> pl.Series:
    """Polars knows only whole-hour offsets, and Arrow knows named zones only from the machine's own database."""
    if cells.type.tz.startswith(("+", "-")):
        return pl.Series(pc.call_function("local_timestamp", [cells]))
    try:
        return pl.Series(cells).dt.replace_time_zone(None)
    except pl.exceptions.ComputeError:
        raise UnfitError(0, f"is in the unknown time zone {cells.type.tz}", "store the column in UTC") from None


def _from_text(cells: pa.Array, column: Column, witness: Witness) -> pl.Series:
    if column.format is None:
        kinds = [pa.date32(), pa.timestamp("us")] + [pa.timestamp("us", "UTC")] * (column.type is Type.DATETIME)
        if (plain := cast_plain(cells, column, *kinds)) is not None:
            return plain.cast(_dtype(column))

    def parse(entries: pa.Array) -> pl.Series:
        return _parse(tidied(pl.Series(entries), column), column, witness)

    return pl.Series(by_entry(encoded(cells), parse).dictionary_decode())


def _parse(text: pl.Series, column: Column, witness: Witness) -> pl.Series:
    if column.format is not None:
        values = _by_format(text, column)
        refuse_any(
            values.is_null() & text.is_not_null(), f'is not a {column.type} in `format = "{column.format}"`', NA_HINT
        )
        return values
    parts = _parts(text)
    order = _order(column, witness) if parts["left"].is_not_null().any() else None
    values = _assemble(parts, order, column)
    unread = values.is_null() & text.is_not_null()
    if unread.any():
        readable = _assemble(parts, "day", column).is_not_null() | _assemble(parts, "month", column).is_not_null()
        _refuse_unread(text, unread, readable, order, column)
    return values


def _refuse_unread(text: pl.Series, unread: pl.Series, readable: pl.Series, order: str | None, column: Column) -> None:
    if order is not None:
        cause = f"does not have the {order} first, as other dates of the table do"
        refuse_any(unread & readable, cause, "write all the column's dates in one way")
    refuse_any(
        unread & readable,
        "is ambiguous: the day or the month may come first, and no row settles which",
        f'say which: {column.type}("{column.header}", format = "%d/%m/%Y") or format = "%m/%d/%Y"',
    )
    refuse_any(
        unread & text.str.contains(_SHORT_YEAR),
        "is ambiguous: its year has no century",
        'export years with four digits, or if all are from 1970 to 2069, give a format such as `format = "%d/%m/%y"`',
    )
    refuse_any(
        unread & text.str.contains("^[0-9]{1,5}(?:[.,][0-9]+)?$"),
        f"is not a {column.type}, though it may count days from some origin, as spreadsheets do",
        "export the column as dates, such as 2021-04-13, or declare it as `duration(unit = 1d)`",
        NA_HINT,
    )
    hint = 'if the whole column is written in this way, describe it, as in `format = "%d%m%Y"`'
    refuse_any(unread, f"is not a {column.type}", NA_HINT, hint)


def _order(column: Column, witness: Witness) -> str | None:
    """Whether the day or the month comes first, if anything settles it."""
    if order := witness.in_column(column, _ORDER_CLUES):
        return order
    others = witness.in_others(column, _ORDER_CLUES)
    return others.pop() if len(others) == 1 else None


def _by_format(text: pl.Series, column: Column) -> pl.Series:
    """A format that starts with the day or month settles the order of the usual spellings too."""
    assert column.format is not None
    format = column.format.replace(".%f", "%.f")  # Python's spelling of a fraction of a second
    try:
        if column.type is Type.DATE:
            values = text.str.to_date(format, strict=False)
        else:
            values = text.str.to_datetime(format, time_unit="us", strict=False).dt.replace_time_zone(None)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise refusal(
            f'`format = "{column.format}"` of `{column.header}` is not a format of times',
            'write it as in "%d/%m/%Y %H:%M"',
            cause=cause,
        ) from None
    values = blanked(values, values.dt.year() < 1000)  # %Y would take the 21 of 03/04/21 as the year 21
    order = {"%d": "day", "%m": "month"}.get(format[:2])
    if order and values.null_count() > text.null_count():
        values = values.fill_null(_assemble(_parts(text), order, column))
    return values


def _parts(text: pl.Series) -> pl.DataFrame:
    return text.str.to_lowercase().str.extract_groups(_SPELLING).struct.unnest()


def _assemble(parts: pl.DataFrame, order: str | None, column: Column) -> pl.Series:
    """Null where the parts make no real time, or would need an order that is not given."""
    left, right = _whole("left"), _whole("right")
    same = pl.when(left == right).then(left)
    day, month = {"day": (left, right), "month": (right, left), None: (same, same)}[order]
    named = pl.coalesce("^month[0-9]$")
    month = pl.coalesce(named.cast(pl.Int64, strict=False), named.replace_strict(_MONTHS, default=None), month)
    day = pl.coalesce(pl.coalesce("^day[0-9]$").cast(pl.Int64), day)
    days = pl.format("{}-{}-{}", pl.coalesce("^year[0-9]$"), month, day).str.to_date("%Y-%m-%d", strict=False)
    clock = _microseconds_since_midnight()
    if column.type is Type.DATE:
        values = pl.when(clock.is_not_null()).then(days)
    else:
        values = (days.cast(pl.Int64) * _MICROSECONDS_A_DAY + clock).cast(_dtype(column))
    return parts.select(values).to_series()


def _microseconds_since_midnight() -> pl.Expr:
    """In UTC. Null for a time that no clock shows."""
    hour, minute, second = (_whole(name).fill_null(0) for name in ("hour", "minute", "second"))
    half = pl.col("half")
    real = (minute < 60) & (second < 60) & pl.when(half.is_null()).then(hour < 24).otherwise(hour.is_between(1, 12))
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    zone = _whole("zone_hour").fill_null(0) * 60 + _whole("zone_minute").fill_null(0)
    zone = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    return pl.when(real).then(((hour * 60 + minute - zone) * 60 + second) * 1_000_000 + fraction)


def _whole(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64)


def _without_sentinels(values: pl.Series, column: Column) -> pl.Series:
    """A sentinel stands for its time, however the file spells or stores that."""
    if not column.na:
        return values
    text = pl.Series(column.na).str.strip_chars()
    day_first, month_first = (_assemble(_parts(text), order, column) for order in ("day", "month"))
    sentinels = blanked(day_first.fill_null(month_first), day_first != month_first)
    if column.format is not None:
        sentinels = _by_format(text, column).fill_null(sentinels)
    return blanked(values, values.to_physical().is_in(sentinels.drop_nulls().to_physical().to_list()))


def _dtype(column: Column) -> pl.DataType:
    return pl.Date() if column.type is Type.DATE else pl.Datetime("us")
