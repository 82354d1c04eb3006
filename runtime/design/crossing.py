"""A family's columns in a term: each member times each column of the rest of the term."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..dataset import Floats
from .families import Coding
from .matrix import Positions


class Slots(NamedTuple):
    """Columns of which each row has only a few: rows by slots."""

    columns: NDArray[np.integer]
    values: Floats


def fill_dense(coding: Coding, rows: Positions, rest: Floats, dense: Floats) -> None:
    """`rest` and `dense` are columns by rows."""
    by_member = dense.reshape(len(coding.base), len(rest), len(rows))
    np.multiply(coding.base[:, None, None], rest, out=by_member)
    for batch in coding.entries(rows):
        by_member[batch.span][batch.members, :, batch.places] = (batch.values * rest[:, batch.places]).T


class Crossed(NamedTuple):
    """The sparse part of a family's columns: what each entry adds to its member's base."""

    coding: Coding
    rest: Slots
    start: int
    stride: int  # the columns of each member

    def lengths(self, rows: Positions) -> Positions:
        lengths = np.zeros(len(rows), np.int64)
        for batch in self.coding.entries(rows):
            np.add.at(lengths, batch.places, self.rest.values.shape[1])
        return lengths

    def entries(self, rows: Positions) -> Iterable[tuple[Positions, Slots]]:
        for batch in self.coding.entries(rows):
            members = batch.members + batch.span.start
            columns = (self.start + members * self.stride)[:, None] + self.rest.columns[batch.places]
            gaps = batch.values - self.coding.base[members]
            yield batch.places, Slots(columns, gaps[:, None] * self.rest.values[batch.places])


def compressed(rows: Positions, slots: Slots, families: list[Crossed]) -> tuple[Positions, NDArray[np.int32], Floats]:
    """The `starts`, `columns` and `values` of a matrix."""
    each = slots.values.shape[1]
    if not families:
        return np.arange(len(rows) + 1) * each, slots.columns.astype(np.int32, copy=False).ravel(), slots.values.ravel()
    starts = np.append(0, np.cumsum(each + sum(family.lengths(rows) for family in families)))
    columns, values, ends = np.empty(starts[-1], np.int32), np.empty(starts[-1]), starts[:-1].copy()
    _append(np.arange(len(rows)), slots.columns.astype(np.int64), slots.values, ends, columns, values)
    for family in families:
        for places, new in family.entries(rows):
            _append(places, np.ascontiguousarray(new.columns), np.ascontiguousarray(new.values), ends, columns, values)
    return starts, columns, values


@njit(cache=True, nogil=True)
def _append(
    places: Positions, new_columns: NDArray, new_values: NDArray, ends: Positions, columns: NDArray, values: Floats
) -> None:
    for entry in range(len(places)):
        row = places[entry]
        for slot in range(new_values.shape[1]):
            columns[ends[row]], values[ends[row]] = new_columns[entry, slot], new_values[entry, slot]
            ends[row] += 1
