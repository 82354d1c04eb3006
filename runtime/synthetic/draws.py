"""The calendar of the health system, and the random draws that its parts share."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import polars as pl

from ..dataset import Floats, Integers

DAYS_PER_YEAR = 365.25


def day(year: int) -> int:
    """The first of January, in days since 1970."""
    return (date(year, 1, 1) - date(1970, 1, 1)).days


FIRST_YEAR, LAST_YEAR = 2005, 2019
OPENS, CLOSES = day(FIRST_YEAR), day(LAST_YEAR + 1) - 1


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Each purpose has its own generator, so that adding a table, or not making one, changes no other."""
    return np.random.default_rng([seed, *purpose.encode()])


def texts(names: Sequence[str | None], positions: Integers) -> pl.Series:
    return pl.Series(names, dtype=pl.String).gather(positions)


def choose(random: np.random.Generator, weights: Mapping[str, float], size: int) -> pl.Series:
    shares = np.array(list(weights.values()), dtype=float)
    return texts(list(weights), random.choice(len(shares), size, p=shares / shares.sum()))


def recur(random: np.random.Generator, per_year: Floats, start: Integers | int = OPENS) -> tuple[Integers, Integers]:
    """A Poisson process for each rate, from its start until the records close: whose each event is, and its day."""
    start = np.broadcast_to(np.maximum(start, OPENS), per_year.shape)
    days = np.maximum(CLOSES + 1 - start, 0)
    whose = np.repeat(np.arange(len(per_year), dtype=np.int32), random.poisson(per_year * days / DAYS_PER_YEAR))
    return whose, (start[whose] + random.random(len(whose)) * days[whose]).astype(np.int32)


def events(who: Integers, when: Integers, **columns: object) -> pl.DataFrame:
    """Events as they would be if nobody died. `who` is a patient's position."""
    return pl.DataFrame({"who": who.astype(np.int32), "day": when.astype(np.int32), **columns})
