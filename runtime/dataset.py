"""The cohort as arrays: what extraction hands to everything after it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..compiler.plan import Outcome, Value
from .notices import MOST_THAT_ARE_FEW

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Texts:
    """Text as positions in `levels`, which are sorted by code point; -1 is missing. A level may be unused."""

    codes: NDArray[np.int32]
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Entries:
    """Row r has `values[starts[r]:starts[r + 1]]` for the same span of `members`, which rise."""

    starts: NDArray[np.int64]
    members: NDArray[np.int32]
    values: NDArray[np.floating]


@dataclass(frozen=True)
class Family:
    """A number for each member and row. Values are 32-bit wherever that loses nothing."""

    members: tuple[str, ...]  # by code point
    absent: float  # the value of a member with no event; NaN if that is missing, or differs between rows
    values: NDArray[np.floating] | Entries  # members by rows; or, for many members, only those that are not `absent`


@dataclass(frozen=True)
class Flags:
    """A flag outcome."""

    happened: Floats  # 1, 0, or NaN where unknown, whatever `incomplete` says
    incomplete: Literal["weight", "drop", "negative"] | None = None  # None: a flag that the data hold
    settled: Floats | None = None  # days to the earliest of the event, death, the window's end and loss to follow-up
    closes: Floats | None = None  # the window's end, as a time


@dataclass(frozen=True)
class Times:
    """A time-to-event outcome, not cut at `until`. Where `time` is NaN the outcome is missing."""

    time: Floats  # days, or the number given
    status: NDArray[np.int8]  # 0 censored, 1 event, 2 competing
    until: float | None
    horizons: tuple[float, ...]
    in_days: bool

    def cut(self, limit: float | None) -> "Times":
        """Censored at the limit; an event exactly then still counts."""
        if limit is None:
            return self
        status = np.where(self.time > limit, 0, self.status).astype(np.int8)
        return Times(np.minimum(self.time, limit), status, self.until, self.horizons, self.in_days)


@dataclass(frozen=True)
class Dataset:
    """One row per patient and index, sorted by patient and then index.

    Patients are in an order that depends on their ids alone, so nothing seeded depends on the order of a file.
    Flags, numbers, times and durations are floats, with NaN for missing, in the units of `Type`.
    """

    ids: pl.Series  # text, one per patient who has a row
    patient: NDArray[np.int32]  # per row, a position in `ids`
    index: Floats | None
    values: dict[Value, Floats | Texts | Family]
    outcomes: dict[Outcome, Flags | Times]

    def __len__(self) -> int:
        return len(self.patient)

    def numbers(self, value: Value) -> Floats:
        column = self.values[value]
        assert isinstance(column, np.ndarray)
        return column

    def family(self, value: Value) -> Family:
        column = self.values[value]
        assert isinstance(column, Family)
        return column

    def common_levels(self, value: Value) -> list[str]:
        """Those that enough patients have for a refusal to name them."""
        texts = self.texts(value)
        pairs = np.unique(np.stack([texts.codes, self.patient]), axis=1)
        patients = np.bincount(pairs[0] + 1, minlength=len(texts.levels) + 1)[1:]
        return [texts.levels[code] for code in np.flatnonzero(patients > MOST_THAT_ARE_FEW)]

    def texts(self, value: Value) -> Texts:
        column = self.values[value]
        assert isinstance(column, Texts)
        return column
