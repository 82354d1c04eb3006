"""When things happen to invented patients. Times are seconds since 1970."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from ....compiler.plan import DAY, YEAR, Column, Constant, Every, Type
from ...dataset import Floats, Integers
from .clues import Clues

_USUAL_END = 50 * YEAR


@dataclass(frozen=True)
class Lives:
    moment: Floats  # each record is busiest around it, so the index tends to fall there
    birth: Floats
    death: Floats  # NaN for the living
    leaving: Floats
    lengths: list[float]  # of the study's windows
    horizon: float

    def offsets(self, random: Generator, size: int) -> Floats:
        """From the moment, on the scale of one window or another. Some are none, so that tables share a day."""
        return random.choice(self.lengths, size) * random.laplace(0, 0.8, size) * (random.random(size) > 0.1)

    def written(self, times: Floats, who: Integers, column: Column) -> pl.Series:
        if column.type is Type.DURATION:
            return pl.Series((times - self.moment[who]) / (column.unit or DAY), nan_to_null=True).round(2)
        minutes = pl.Series(times // 60, nan_to_null=True).cast(pl.Int64)
        cells = (minutes * 60_000_000).cast(pl.Datetime("us"))
        if column.format:
            return cells.dt.replace_time_zone("UTC").dt.strftime(column.format.replace(".%f", "%.f"))
        return cells.cast(pl.Date) if column.type is Type.DATE else cells


def draw_lives(random: Generator, clues: Clues, size: int) -> Lives:
    horizons = clues.horizons() or [YEAR]
    windows = [abs(length) for length in clues.constants(Type.DURATION) if 0 < abs(length) <= 10 * YEAR]
    horizon = min(horizons[-1], 30 * YEAR)
    moment = _moments(random, clues, horizon, size)
    ages = random.uniform(18, 90, size)
    if clues.ages:
        near = random.choice(sorted(clues.ages), size) * random.uniform(0.6, 1.4, size) + random.random(size)
        ages = np.where(random.random(size) < 0.5, np.clip(near, 0, 105), ages)
    dies = DAY + np.minimum(random.choice(horizons, size), horizon) * random.exponential(0.8, size)
    return Lives(
        moment=moment,
        birth=_born_in_time(clues, moment - ages * YEAR),
        death=np.where(random.random(size) < 0.3, moment + dies, np.nan),
        leaving=moment + DAY + max(horizon, YEAR) * random.uniform(0.05, 4, size),
        lengths=sorted({*windows, *(min(length, horizon) for length in horizons), YEAR, 3 * YEAR}),
        horizon=horizon,
    )


def _born_in_time(clues: Clues, birth: Floats) -> Floats:
    """Where no rule on age keeps the unborn out of a repeated index, their births are mirrored in its first date."""
    start = clues.index.start if isinstance(clues.index, Every) else None
    if clues.has_age_rule or not (isinstance(start, Constant) and start.type.is_calendar):
        return birth
    first = np.full(len(birth), start.value)
    return first - np.abs(first - birth)


def _moments(random: Generator, clues: Clues, horizon: float, size: int) -> Floats:
    if isinstance(index := clues.index, Constant) and index.type.is_calendar:
        return np.full(size, index.value) - (DAY if index.type is Type.DATETIME else 0) * random.random(size)
    dates = clues.constants(Type.DATE, Type.DATETIME)
    # A date far from the rest stands for "never" or "always".
    dates = [date for date in dates if -20 * YEAR < date < 80 * YEAR] or dates[-1:] or [_USUAL_END]
    last = min(dates[-1], 7000 * YEAR)
    first = min(dates[0] - (last - dates[0]) / 3, last - 3 * horizon - YEAR)
    return random.uniform(first, last, size)
