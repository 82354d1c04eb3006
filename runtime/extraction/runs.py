"""A family's values as runs of rows, so that its cost follows its events and not its rows times its members."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numba import njit

from ...compiler import refusal
from ..dataset import Entries, Family, Floats, Integers, Mask
from .listing import offsets_of, owners_of
from .vectors import spans

MOST_DENSE_MEMBERS = 100  # in memory
MOST_COLUMNS = 1000  # of one family in the data set's file
MOST_CELLS = 100_000_000  # of one family, that a shard may hold at once
CELLS_AT_ONCE = 1 << 21
_BLOCK = 16


@dataclass(frozen=True)
class Runs:
    """Each run gives one member one value, from its start up to its stop. All other rows have `absent`."""

    names: tuple[str, ...]
    absent: float
    rows: int
    member: Integers  # rising, and within a member the starts rise
    starts: Integers
    stops: Integers
    values: Floats
    # If set, values are times, and a row's value is how many `unit`s they lie before its origin.
    origin: Floats | None = None
    unit: float = 1.0

    def cells(self) -> "Runs":
        """The same, with a run for each row."""
        _require_room(int((self.stops - self.starts).sum()))
        run, row = spans(self.starts, self.stops)
        values = self.values[run] if self.origin is None else (self.origin[row] - self.values[run]) / self.unit
        return replace(self, member=self.member[run], starts=row, stops=row + 1, values=values, origin=None)

    def entries(self) -> Entries:
        runs = self._some(differs(self.values, self.absent))
        starts = runs._cells_before().astype(np.int64)
        _require_room(int(starts[-1]))
        run = np.empty(starts[-1], np.int32)
        _list_by_row(runs.starts, runs.stops, starts[:-1].copy(), run)
        members, values = runs.member.astype(np.int32)[run], runs.values[run]
        if self.origin is None:
            return Entries(starts, members, values)
        row = owners_of(starts)
        values = (self.origin[row] - values) / self.unit
        known = ~np.isnan(values)
        return Entries(offsets_of(row[known], self.rows).astype(np.int64), members[known], values[known])

    def pieces(self) -> Iterator["Runs"]:
        """Each has the values of some rows, in order, and few enough to be spelt out."""
        cuts = np.flatnonzero(np.diff(self._cells_before()[:-1] // CELLS_AT_ONCE)) + 1
        for start, stop in pairwise([0, *cuts.tolist(), self.rows]):
            cut = replace(self, starts=np.maximum(self.starts, start), stops=np.minimum(self.stops, stop))
            yield cut._some(cut.starts < cut.stops)

    def _some(self, kept: Mask) -> "Runs":
        member, starts, stops, values = (own[kept] for own in (self.member, self.starts, self.stops, self.values))
        return replace(self, member=member, starts=starts, stops=stops, values=values)

    def _cells_before(self) -> Integers:
        """For each row, and for the end."""
        return np.cumsum(offsets_of(self.starts, self.rows) - offsets_of(self.stops, self.rows + 1)[:-1])

    @cached_property
    def edges(self) -> tuple[Integers, Integers]:
        """The starts and stops on one line, with each member's rows after the last's."""
        before = self.member * np.int64(self.rows)
        return before + self.starts, before + self.stops

    def at(self, finer: "Runs") -> Floats:
        """The value in each of some runs that cross no edge of these."""
        (starts, stops), places = self.edges, finer.edges[0]
        run = np.searchsorted(starts, places, side="right") - 1
        return np.append(self.values, self.absent)[np.where(places < np.append(stops, 0)[run], run, -1)]

    def dense(self) -> Floats:
        """Members by rows."""
        table = self.spread(np.append(self.values, self.absent))
        return table if self.origin is None else (self.origin - table) / self.unit

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Members by rows, from a value for each run and lastly one for all other rows."""
        size = len(self.names) * self.rows
        cells = np.empty(size + _BLOCK, values.dtype)
        _fill(cells, *self.edges, values)
        return cells[:size].reshape(len(self.names), self.rows)

    def family(self) -> Family:
        if len(self.names) <= MOST_DENSE_MEMBERS:
            return Family(self.names, self.absent, _narrowed(self.dense()))
        entries = self.entries()
        return Family(self.names, self.absent, replace(entries, values=_narrowed(entries.values)))


def _require_room(cells: int) -> None:
    if cells > MOST_CELLS:
        raise refusal(
            f"a family has {cells:,} values in the rows of a few patients, and the limit is {MOST_CELLS:,}",
            "give it a shorter window or fewer members, such as by = prefix(code, 3)",
            "or take an index that makes fewer rows for each patient",
        )


def differs(values: Floats, absent: float) -> np.ndarray:
    return ~np.isnan(values) if np.isnan(absent) else values != absent


def joined_families(parts: list[Family]) -> Family:
    """Their rows, end to end."""
    if tables := [part.values for part in parts if isinstance(part.values, np.ndarray)]:
        return replace(parts[0], values=np.concatenate(tables, axis=1))
    entries = [part.values for part in parts if isinstance(part.values, Entries)]
    starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in entries)]))
    members, values = (np.concatenate([getattr(part, name) for part in entries]) for name in ("members", "values"))
    return replace(parts[0], values=Entries(starts, members, values))


def _narrowed(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if np.array_equal(narrow, values, equal_nan=True) else values


@njit(cache=True, nogil=True)
def _fill(cells: np.ndarray, starts: Integers, stops: Integers, values: np.ndarray) -> None:
    """In whole blocks, whose excess the next run covers: exact loops over short runs are several times slower."""
    done, absent = 0, values[-1]
    for run in range(len(starts) + 1):
        start, stop = (starts[run], stops[run]) if run < len(starts) else (len(cells) - _BLOCK, 0)
        for first, beyond, value in ((done, start, absent), (start, stop, values[run])):
            while first < beyond:
                for cell in range(_BLOCK):
                    cells[np.uint64(first + cell)] = value
                first += _BLOCK
        done = stop


@njit(cache=True, nogil=True)
def _list_by_row(starts: Integers, stops: Integers, free: Integers, listed: Integers) -> None:
    """Lists each run under each of its rows, from that row's `free` place."""
    for run in range(len(starts)):
        for row in range(starts[run], stops[run]):
            listed[free[row]] = run
            free[row] += 1


@njit(cache=True, nogil=True)
def find_runs(found: Integers, member: Integers, firsts: Integers, places: Integers, runs: Integers) -> Integers:
    """Moves one window from row to row, and notes each run of rows in which a member's events stay the same.

    `firsts` has where each member begins once the events are grouped by member. A run is written between its member's
    `places`, if there is room, as its start, its stop and its window among the grouped events. Returns the next places.
    """
    size, rows = len(firsts), found.shape[1]
    lows, highs = firsts.copy(), firsts.copy()
    is_changed, is_listed, is_open = np.zeros(size, np.bool_), np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    changed, listed = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    changes = listings = low = high = 0
    free = places[:-1].copy()
    for row in range(rows + 1):
        if row == rows or found[0, row] == found[1, row]:
            # The window stays where it is: rows that see nothing may alternate with rows that see much.
            for place in range(listings):
                one = listed[place]
                if is_open[one]:
                    if free[one] <= places[one + 1]:
                        runs[1, free[one] - 1] = row
                    changed[changes] = one
                    changes += 1
                    is_changed[one] = True
                is_listed[one] = is_open[one] = False
            listings = 0
            continue
        for side in range(2):
            old, new = high if side else low, found[side, row]
            step = 1 if new > old else -1
            for event in range(min(old, new), max(old, new)):
                one = member[event]
                lows[one] += step * (1 - side)
                highs[one] += step * side
                changed[changes] = one
                changes += not is_changed[one]
                is_changed[one] = True
        low, high = found[0, row], found[1, row]
        for place in range(changes):
            one = changed[place]
            if is_open[one] and free[one] <= places[one + 1]:
                runs[1, free[one] - 1] = row
            is_changed[one], is_open[one] = False, lows[one] < highs[one]
            if is_open[one]:
                if free[one] < places[one + 1]:
                    runs[0, free[one]], runs[2, free[one]], runs[3, free[one]] = row, lows[one], highs[one]
                free[one] += 1
                listed[listings] = one
                listings += not is_listed[one]
                is_listed[one] = True
        changes = 0
    return free
