"""Events by member of a family, and the runs of rows in which a member's events stay the same."""

from functools import cached_property

import numpy as np

from ...compiler.plan import Value
from ..dataset import Integers
from .listing import Chosen, Listing, offsets_of, owners_of
from .runs import find_runs
from .summaries import Windows
from .vectors import Vector, run_starts, spans, take


class Grouped(Chosen):
    """Events once for each of their members, in one run for each member and owner."""

    def __init__(self, events: Listing, places: Integers, member: Integers, members: int) -> None:
        """The event at each of `places`, which never fall, counts towards the `member` beside it."""
        one_each = len(places) == events.size and not (places[1:] == places[:-1]).any()
        self._member, self._members = member.astype(np.int32, copy=False), members
        self._before = None if one_each else offsets_of(places, events.size)
        self._firsts = offsets_of(member, members)
        # Numpy sorts 16-bit numbers in linear time.
        order = np.argsort(member.astype(np.uint16) if members <= 1 << 16 else member, kind="stable")
        places = places[order]
        starts = run_starts(member[order], owners_of(events.offsets)[places])
        self._group = np.cumsum(starts) - 1
        super().__init__(events, places, np.append(np.flatnonzero(starts), len(order)))

    def compute(self, value: Value) -> Vector:
        return take(self.source.vector(value), self.places)

    def runs(self, rows: Windows) -> tuple[Integers, Integers, Windows]:
        """From the rows' windows among all events: each run's member, its rows, and its window among these."""
        found = rows.found if self._before is None else self._before.take(rows.found)
        member, runs = _steady_runs(found, self._member, self._firsts)
        if self.valid is None or rows.seen is None:
            return member, runs[:2], self._windows(runs, rows)
        # A run also ends where one of its member's versions comes or goes.
        before, of_flips, firsts = self._flips_by_member
        member, runs = _overlaps((member, runs), _steady_runs(before.take(rows.due), of_flips, firsts), len(rows.seen))
        kept = self._windows(runs, rows).sizes > 0
        member, runs = member[kept], runs.compress(kept, axis=1)
        return member, runs[:2], self._windows(runs, rows)

    def _windows(self, runs: Integers, rows: Windows) -> Windows:
        return Windows(self, self._group.take(runs[2]), runs[2:], None if rows.seen is None else rows.seen[runs[0]])

    @cached_property
    def _flips_by_member(self) -> tuple[Integers, Integers, Integers]:
        """The source's flips, once for each member: where each flip begins, the members, and where each would begin."""
        versions = self.source.flips[2]
        before = np.arange(self.source.size + 1) if self._before is None else self._before
        flip, entries = spans(before[versions], before[versions + 1])
        member = self._member[entries]
        return offsets_of(flip, len(versions)), member, offsets_of(member, self._members)


def _steady_runs(found: Integers, member: Integers, firsts: Integers) -> tuple[Integers, Integers]:
    """Those of `find_runs`, in order of member, after the member of each."""
    # While windows only move forward, a run begins as an event enters or leaves. Others need a second try.
    room = 2 * np.diff(firsts)
    while True:
        places = np.append(0, np.cumsum(room))
        runs = np.empty((4, places[-1]), np.int64)
        counts = find_runs(found, member, firsts[:-1], places, runs) - places[:-1]
        if (counts <= room).all():
            break
        room = counts
    runs = runs.compress(np.repeat(np.tile([True, False], len(room)), np.c_[counts, room - counts].ravel()), axis=1)
    return np.repeat(np.arange(len(counts), dtype=np.int32), counts), runs


def _overlaps(own: tuple[Integers, Integers], other: tuple[Integers, Integers], rows: int) -> tuple[Integers, Integers]:
    """The pieces of the first runs that each lie in one of the same member's other runs."""
    (starts, stops), (opens, closes) = (runs[:2] + member * np.int64(rows) for member, runs in (own, other))
    run, cut = spans(np.searchsorted(closes, starts, "right"), np.searchsorted(opens, stops))
    pieces = own[1].take(run, axis=1)
    pieces[:2] = np.maximum(pieces[0], other[1][0, cut]), np.minimum(pieces[1], other[1][1, cut])
    return own[0][run], pieces
