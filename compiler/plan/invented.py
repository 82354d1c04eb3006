"""The study's tests: invented patients, and what the author expects of them. They are no part of the analysis."""

from typing import Literal

from .cohort import Outcome
from .node import Record
from .values import Constant, Value


class InventedRow(Record):
    source: str
    cells: dict[str, Constant]  # by header


class Expectation(Record):
    name: str
    part: Literal["included", "index", "value", "time", "event"]
    node: Value | Outcome | None = None
    value: Constant
    at: Constant | None = None  # the row, where the index repeats


class InventedPatient(Record):
    name: str = ""
    label: str | None = None
    rows: tuple[InventedRow, ...]
    expectations: tuple[Expectation, ...]
