"""One table's events for the patients of one shard, in an order that the file's order cannot change."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...compiler.plan import DAY, Column, EventColumn, Events, EventValue, Role, Type
from ..dataset import Floats, Integers, Texts
from .codes import icd_versions
from .findings import Finding
from .kernels import deal
from .needs import Conditions, Versionless
from .scan import Selections
from .times import comparable
from .vectors import Vector, ordinal, run_starts, take


@dataclass(frozen=True)
class ShardEvents:
    """In no order."""

    patient: Integers  # counted from the shard's first
    columns: dict[Column, Vector]  # time first, then in the order that breaks ties
    selections: Selections


class Timeline:
    def __init__(self, table: Events, events: ShardEvents) -> None:
        self.table = table
        time, *others = events.columns.values()
        times = comparable(ordinal(time), table.time.type, table.time.type)
        order, self._repeats = in_order(events.patient, [times, *others])
        self.patient, times = events.patient[order], times[order]
        self.times = np.where(np.isnan(times), -np.inf, times) if table.undated_are_static else times
        self.columns = {column: take(vector, order) for column, vector in events.columns.items()}
        self._by_code = _dealt(self.columns[table.code], events.selections) if table.code else {}

    def places(self, on_code: Conditions) -> Integers:
        return self._by_code[on_code] if on_code else np.arange(len(self.patient))

    def read(self, column: EventValue, places: Integers) -> Vector:
        if isinstance(column, Versionless):
            return np.full(len(places), float(self.table.system is None))
        assert isinstance(column, Role | EventColumn)
        stored = getattr(self.table, column.name) if isinstance(column, Role) else column.column
        return take(self.columns[stored], places)

    def oddities(self, death: tuple[Floats, Type] | None) -> Counter[Finding]:
        table, times = self.table, ordinal(self.columns[self.table.time])
        own = table.time.type
        found = Counter({Finding.REPEATED: self._repeats})
        if death and death[1].is_calendar == own.is_calendar:
            died = comparable(death[0], death[1], own).take(self.patient)
            found[Finding.AFTER_DEATH] = int(np.count_nonzero(comparable(times, own, death[1]) > died))
        if table.end:
            ends = comparable(ordinal(self.columns[table.end]), table.end.type, own)
            found[Finding.ENDS_EARLY] = int(np.count_nonzero(ends < comparable(times, own, table.end.type)))
        if table.system:
            found[Finding.NO_VERSION] = int(np.count_nonzero(icd_versions(self.columns[table.system]) == 0))
        return found


def _dealt(codes: Vector, selections: Selections) -> dict[Conditions, Integers]:
    """The events of every selection."""
    if not selections.conditions:
        return {}
    assert isinstance(codes, Texts)
    per_code = np.bincount(codes.codes + 1, minlength=len(selections.offsets) - 1)
    per_member = np.repeat(per_code, np.diff(selections.offsets))
    sizes = np.bincount(selections.members, per_member, len(selections.conditions)).astype(np.int64)
    ends, dealt = np.cumsum(sizes), np.empty(sizes.sum(), np.int64)
    deal(codes.codes, selections.offsets, selections.members, ends - sizes, dealt)
    return dict(zip(selections.conditions, np.split(dealt, ends[:-1]), strict=True))


def in_order(patient: Integers, keys: Sequence[Vector]) -> tuple[Integers, int]:
    """The order by patient and then each key, missing first; and how many events repeat the one before in every key.

    Each key sorts only the events that are still tied.
    """
    if (ranks := _plain_ranks(keys[0])) is None:
        spare_bits = 62 - len(patient).bit_length() - int(patient.max(initial=0)).bit_length()
        ranks = _rough_ranks(ordinal(keys[0]), max(spare_bits, 0))
    else:
        keys = keys[1:]
    order, ties = _sorted_within(patient.astype(np.int64), ranks)
    places = np.arange(len(order))
    for key in keys:
        starts = run_starts(ties)
        tied = np.flatnonzero(~(starts & np.roll(starts, -1)))
        places = places[tied]
        moves, ties = _sorted_within(np.cumsum(starts[tied], dtype=np.int64), _ranks(take(key, order[places])))
        order[places] = order[places][moves]
    return order, int(np.count_nonzero(ties[1:] == ties[:-1]))


def _sorted_within(groups: Integers, ranks: Integers) -> tuple[Integers, Integers]:
    """The order by group and rank, and in that order a number that is equal for ties."""
    packed = groups * (int(ranks.max(initial=0)) + 1) + ranks
    bits = len(packed).bit_length()
    if int(packed.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(packed)
        return order, packed[order]
    # Sorting numbers that carry their own position is several times faster than argsort.
    packed <<= bits
    packed |= np.arange(len(packed))
    packed.sort()
    return packed & ((1 << bits) - 1), packed >> bits


def _ranks(key: Vector) -> Integers:
    """Small whole numbers in the key's order, from 0."""
    if (ranks := _plain_ranks(key)) is not None:
        return ranks
    return np.where(np.isnan(numbers := ordinal(key)), 0, np.unique(numbers, return_inverse=True)[1] + 1)


def _plain_ranks(key: Vector) -> Integers | None:
    """Those of text and of whole days, which need no sorting."""
    if isinstance(key, Texts):
        return key.codes + 1
    if len(key) and np.abs([key.min(), key.max()]).max() < DAY * 2**22:
        days = (key / DAY).astype(np.int64)
        if np.array_equal(days * DAY, key):
            return days - days.min()
    return None


def _rough_ranks(key: Floats, bits: int) -> Integers:
    """From 0 to `2 ** bits`, never against the key's order. Close values may tie."""
    finite = key[np.isfinite(key)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    shares = (np.fmin(np.fmax(key, low), high) / 2 - low / 2) / (high / 2 - low / 2 or 1)  # halved against overflow
    return (shares * 2.0**bits).astype(np.int64)
