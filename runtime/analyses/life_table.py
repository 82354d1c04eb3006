"""A population's annual rates, and the events that they predict."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import DAY, YEAR, Column, Rates, Type, spell
from ..dataset import Floats, Integers
from ..sources import Root
from ..sources.excel_file import HEADING

DAYS_PER_YEAR = YEAR / DAY
HIGHEST_RATE = 5  # per person-year: several times that of the oldest people
_PERIOD = r"^(?<year>[1-9][0-9]{3})(?:\.0+|\s*(?:[-\u2013]|to)\s*(?<last_year>[1-9][0-9]{3}))?$"


@dataclass(frozen=True)
class LifeTable:
    sexes: list[str]
    years: Floats  # the first of each period
    last_years: Floats
    ages: Floats  # where each band starts; the last is open
    rates: Floats  # sexes by years by ages

    def rate_at(self, sex: Integers, age: Floats, day: Floats) -> Floats:
        return self.rates[sex, *self._cells(age, day)]

    def expected(self, sex: Integers, age: Floats, day: Floats, days: Floats) -> float:
        """The hazard summed over so many days from that age and day. Each pass takes everyone to their next cell."""
        period, band = self._cells(age, day)
        period_ends, band_ends = np.append(self._new_periods(), np.inf), np.append(self.ages[1:], np.inf)
        total, done = 0.0, np.zeros(len(days))
        while len(days):
            new_period, new_band = period_ends[period] - day, (band_ends[band] - age) * DAYS_PER_YEAR
            reached = np.minimum(days, np.minimum(new_period, new_band))
            total += float(np.sum(self.rates[sex, period, band] * (reached - done)))
            period, band, going = period + (reached == new_period), band + (reached == new_band), reached < days
            sex, period, band = sex[going], period[going], band[going]
            age, day, days, done = age[going], day[going], days[going], reached[going]
        return total / DAYS_PER_YEAR

    def _cells(self, age: Floats, day: Floats) -> tuple[Integers, Integers]:
        return np.searchsorted(self._new_periods(), day, "right"), np.searchsorted(self.ages, age, "right") - 1

    def _new_periods(self) -> Floats:
        """The days from which each later period applies. Neighbours share the gap or the overlap between them."""
        return new_year((self.last_years[:-1] + self.years[1:]) // 2 + 1)


def new_year(years: Floats) -> Floats:
    """The first of January, in days since 1970."""
    return (years - 1970).astype("datetime64[Y]").astype("datetime64[D]").astype(np.float64)


def read_life_table(root: Root, declared: Rates) -> LifeTable:
    frame, place = _read(root, declared), root.describe(declared.source)
    _require_filled(frame, declared, place)
    frame = _with_periods(frame, place)
    _require_sound(frame, declared, place)
    axes = {name: frame[name].unique().sort() for name in ("sex", "year", "age")}
    rates = np.full([len(axis) for axis in axes.values()], np.nan)
    rates[tuple(frame[name].rank("dense").to_numpy() - 1 for name in axes)] = frame["rate"].to_numpy()
    for sex, year in np.ndindex(rates.shape[:2]):
        own = rates[sex, year]
        if len(given := np.flatnonzero(~np.isnan(own))):
            own[given[-1] :] = own[given[-1]]  # the open band may start earlier in some years
    if len(holes := np.argwhere(np.isnan(rates))):
        cell = {name: axis[int(at)] for (name, axis), at in zip(axes.items(), holes[0], strict=True)}
        raise refusal(f"{place} has no rate for {_cell(cell, declared)}", "give every sex and year the same age bands")
    last_years = frame["last_year"].unique().sort().to_numpy()
    return LifeTable(axes["sex"].to_list(), axes["year"].to_numpy(), last_years, axes["age"].to_numpy(), rates)


def _read(root: Root, declared: Rates) -> pl.DataFrame:
    roles = {
        role: _asked(role, column) for role in ("sex", "year", "age", "rate") if (column := getattr(declared, role))
    }
    pieces = [piece() for piece in root.pieces(declared.source, list(roles.values()), None)]
    frames = [pl.DataFrame({role: pl.Series(piece[column]) for role, column in roles.items()}) for piece in pieces]
    if not sum(map(len, frames)):
        raise refusal(f"{root.describe(declared.source)} has no rates", "give one row for each age band")
    return pl.concat(
        frame.with_columns(
            sex=pl.col("sex").cast(pl.String) if declared.sex else pl.lit(""),
            year=pl.col("year").cast(pl.String) if declared.year else pl.lit("1970"),
        )
        for frame in frames
    )


def _asked(role: str, column: Column) -> Column:
    """A year is read as text, since it may be a period."""
    header = HEADING if column.header == HEADING.lower() else column.header
    return column.replace(header=header, type=Type.TEXT if role == "year" else column.type)


def _with_periods(frame: pl.DataFrame, place: str) -> pl.DataFrame:
    ends = frame["year"].str.extract_groups(_PERIOD).struct.unnest().cast(pl.Float64)
    ends = ends.with_columns(pl.col("last_year").fill_null(pl.col("year")))
    if ends["year"].has_nulls() or (ends["last_year"] < ends["year"]).any():
        raise refusal(f"{place} has years that are not calendar years", "write each as 2015, or as 2015-2017")
    if (ends.unique().sort("year", "last_year").select(pl.all().diff().min()).min_horizontal() <= 0).any():
        raise refusal(f"{place} has a period that lies within another", "keep one series of periods")
    return frame.with_columns(ends)


def _require_filled(frame: pl.DataFrame, declared: Rates, place: str) -> None:
    for role in frame.columns:
        if frame[role].has_nulls():
            header = getattr(declared, role).header
            raise refusal(f"{place} has rows with no `{header}`", "fill them in, or remove them")


def _require_sound(frame: pl.DataFrame, declared: Rates, place: str) -> None:
    if not frame["rate"].is_between(0, HIGHEST_RATE).all():
        raise refusal(
            f"{place} has rates below 0 or above {HIGHEST_RATE}",
            "a rate is events per person-year: divide one that is per 1,000 or per 100,000",
        )
    if len(repeated := frame.filter(pl.struct("sex", "year", "age").is_duplicated()).sort("sex", "year", "age")):
        raise refusal(
            f"{place} has several rates for {_cell(repeated.row(0, named=True), declared)}",
            "if the rates are by sex or year, name those columns in rates(...)",
        )


def _cell(cell: dict, declared: Rates) -> str:
    words = {"age": spell(cell["age"]), "sex": f'"{cell["sex"]}"', "year": f"{cell['year']:.0f}"}
    return ", ".join(f"{role} {word}" for role, word in words.items() if getattr(declared, role))
