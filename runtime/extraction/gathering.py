"""Joins the shards' rows as they finish, so that the data set is never held twice."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from ...compiler.plan import Events, Outcome, Table, Value
from ..dataset import Dataset, Family, Flags, Texts, Times
from ..machine import return_memory
from .findings import Finding
from .runs import joined_families
from .shard import Swept
from .vectors import Vector, joined

_ROOM = 1.25  # times the expected size; memory that is never written costs nothing
_MANY_ROWS = 1 << 20


class _Growing:
    """One part from each shard, end to end. The parts so far tell how much room all will need."""

    def __init__(self, shards: int, kind: np.dtype) -> None:
        self._shards, self._parts, self._room = shards, 0, np.empty(0, kind)
        self.array = self._room

    def add(self, part: np.ndarray) -> None:
        self._parts += 1
        start, stop = len(self.array), len(self.array) + len(part)
        if stop > len(self._room):
            self._room = np.empty(int(stop * self._shards / self._parts * _ROOM), self._room.dtype)
            self._room[:start] = self.array
        self.array = self._room[:stop]
        self.array[start:] = part


class Gathering:
    """Takes each of so many shards in order, with its patients counted from the first of all."""

    def __init__(self, shards: int) -> None:
        self.attrition: list[np.ndarray] = []
        self.findings: defaultdict[Table | Events, Counter[Finding]] = defaultdict(Counter)
        self.undefined = Counter[Value]()
        self._shards = shards
        self._arrays: dict[object, _Growing] = {}
        self._values: dict[Value, list[Texts | Family]] = {}  # with no parts if it is among the arrays
        self._outcomes: dict[Outcome, Flags | Times] = {}

    def add(self, part: Swept) -> None:
        self.attrition.append(part.attrition)
        self.undefined += part.undefined
        for table, found in part.findings.items():
            self.findings[table].update(found)
        is_new = np.diff(part.patient, prepend=-1) > 0
        earlier = len(self._arrays["who"].array) if self._arrays else 0
        self._grow("who", part.patient[is_new])
        self._grow("patient", np.cumsum(is_new, dtype=np.int32) + np.int32(earlier - 1))
        if part.index is not None:
            self._grow("index", part.index)
        for value, column in part.values.items():
            parts = self._values.setdefault(value, [])
            if isinstance(column, Texts | Family):
                parts.append(column)
            else:
                self._grow(value, np.asarray(column, np.float64))
        self._outcomes = part.outcomes
        for outcome, observed in part.outcomes.items():
            for name, array in _arrays_of(observed).items():
                self._grow((outcome, name), array)

    def dataset(self, ids: pl.Series) -> Dataset:
        """`ids` are those of all patients."""
        arrays = {key: growing.array for key, growing in self._arrays.items()}
        is_large = len(arrays["patient"]) > _MANY_ROWS
        return Dataset(
            ids=ids.gather(arrays["who"]).cast(pl.String).alias("id"),
            patient=arrays["patient"],
            index=arrays.get("index"),
            values={value: _joined(own, is_large) if own else arrays[value] for value, own in self._values.items()},
            outcomes={
                outcome: replace(observed, **{name: arrays[outcome, name] for name in _arrays_of(observed)})
                for outcome, observed in self._outcomes.items()
            },
        )

    def _grow(self, key: object, part: np.ndarray) -> None:
        if key not in self._arrays:
            self._arrays[key] = _Growing(self._shards, part.dtype)
        self._arrays[key].add(part)


def _arrays_of(observed: Flags | Times) -> dict[str, np.ndarray]:
    return {name: field for name, field in vars(observed).items() if isinstance(field, np.ndarray)}


def _joined(parts: list[Texts | Family], is_large: bool) -> Vector | Family:
    """Their levels or their precision may differ, so they wait until all are known. This empties the list."""
    if isinstance(parts[0], Texts):
        whole = joined([part for part in parts if isinstance(part, Texts)])
    else:
        whole = joined_families([part for part in parts if isinstance(part, Family)])
    parts.clear()
    if is_large and isinstance(whole, Family):
        return_memory()
    return whole
