"""Where data are and what type they have."""

from enum import StrEnum
from typing import Literal

from .node import Node

DAY = 86_400.0
YEAR = 365.25 * DAY


class Type(StrEnum):
    """Times are seconds since 1970 (a date is a whole number of days); durations are seconds."""

    FLAG = "flag"
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"
    DATETIME = "datetime"
    DURATION = "duration"

    @property
    def is_calendar(self) -> bool:
        return self in (Type.DATE, Type.DATETIME)

    @property
    def is_time(self) -> bool:
        """A duration is a time too, where data count from each patient's own origin."""
        return self.is_calendar or self is Type.DURATION


class Column(Node):
    header: str  # in lower case, and matched in any case
    type: Type
    format: str | None = None  # strftime, for dates that are ambiguous
    unit: float | None = None  # seconds per unit of a duration
    na: tuple[str, ...] = ()  # the site's own spellings of "missing"
    text_is_missing: bool = False  # in a column of numbers
    verbatim: bool = False  # an id or a code: "NA", "NULL" and "NaN" are values
    known: Literal["time", "end"] | None = None  # of an event's column beyond the roles; None: the study does not say


class Join(Node):
    """A parent table that lends its columns, many to one."""

    name: str
    by: tuple[str, ...]


class Source(Node):
    """A file, a folder of files or a database table under the root."""

    name: str
    joins: tuple[Join, ...] = ()


class Table(Node):
    """One row per patient. With no `id`, rows are numbered from 1."""

    source: Source
    id: Column | None = None


class Rates(Node):
    """Annual rates in a population, by the age at which each band starts."""

    source: Source
    age: Column
    rate: Column
    sex: Column | None = None
    year: Column | None = None


class Synthetic(Node):
    """The built-in health system, in place of a folder."""

    patients: int
    seed: int
