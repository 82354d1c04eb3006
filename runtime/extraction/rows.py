"""The rows of one shard, and the events that each of them sees."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...compiler.plan import DAY, Bound, Constant, Events, Index, PatientColumn, Reduce, Stream, Type, Value
from ..dataset import Floats, Integers, Mask
from .kernels import windows
from .needs import Query, known_only_at_end
from .scope import Scope
from .summaries import Windows, summarise
from .timeline import Chosen, Timeline, compact, offsets_of
from .times import day_of, not_later
from .vectors import Vector, joined, like, ordinal, significant, spans, take

PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class RowData:
    """What a shard's rows read."""

    columns: dict[PatientColumn, Vector]
    timelines: dict[Events, Timeline]
    queries: dict[Stream, Query]


class Rows(Scope):
    """Sorted by patient and then index. A patient may have any number."""

    def __init__(self, data: RowData, patient: Integers, index: Floats | None = None) -> None:
        super().__init__(len(patient))
        self.data, self.patient, self.index = data, patient, index
        self.disputed: dict[Events, Mask] = {}  # the rows that read tied events that disagree
        self._limits: dict[tuple[tuple[Bound, ...], Type, bool], Floats] = {}

    def at(self, positions: Integers) -> "Rows":
        """Some of the rows, with all that is known of them."""
        index = None if self.index is None else self.index[positions]
        rows = Rows(self.data, self.patient[positions], index)
        rows.computed = {value: take(vector, positions) for value, vector in self.computed.items()}
        rows.disputed = {table: disputed[positions] for table, disputed in self.disputed.items()}
        return rows

    def compute(self, value: Value) -> Vector:
        match value:
            case Index():
                assert self.index is not None
                return self.index
            case PatientColumn():
                return compact(take(self.data.columns[value], self.patient))
            case Reduce():
                return self._reduced(value)
        return super().compute(value)

    def first_time(self, stream: Stream, opens: Floats) -> Floats:
        """The time of each row's first event that is not before `opens`."""
        parts = self._windows(self.data.queries[stream], None, opens)
        return np.concatenate([part.at_edge(part.events.times, last=False) for part in parts])

    def series(self, stream: Stream, value: Value) -> tuple[Integers, Floats]:
        """The value of every event that a row sees, after that row."""
        rows, values, done = [], [], 0
        for part in self._windows(self.data.queries[stream], value):
            row, places = spans(*part.found)
            rows.append(row + done)
            values.append(part.events.numbers(value)[places])
            done += len(part.owners)
        return np.concatenate(rows), np.concatenate(values)

    def windows_of(self, reduce: Reduce) -> Iterator[Windows]:
        """Parts of the rows, in order, whose events can give the summary's value and its `by`."""
        query = self.data.queries[reduce.stream]
        return self._windows(query, next(filter(query.reads_row, reduce.by), reduce.value))

    def dispute(self, reduce: Reduce, disputed: Mask, first_row: int = 0) -> None:
        table = self.data.queries[reduce.stream].table
        self.disputed.setdefault(table, np.zeros(self.size, np.bool_))[first_row:][: len(disputed)] |= disputed

    def _reduced(self, reduce: Reduce) -> Vector:
        vectors, done = [], 0
        for part in self.windows_of(reduce):
            vector, disputed = summarise(reduce, part)
            vectors.append(vector)
            if disputed is not None:
                self.dispute(reduce, disputed, done)
            done += len(part.owners)
        return vectors[0] if len(vectors) == 1 else joined(vectors)

    def _windows(self, query: Query, value: Value | None, opens: Floats | None = None) -> Iterator[Windows]:
        """The windows of all rows, in one part unless they must be spelt out event by event."""
        events = self.data.timelines[query.table].meeting(query.on_code, query.on_event)
        starts = self._limit(query.filter.starts, query.table.time.type, is_start=True)
        if opens is not None:
            starts = np.maximum(starts, opens)
        if query.on_row:
            starts = np.where(self.all_true(query.on_row), starts, np.nan)
        ends = self._limit(query.filter.ends, query.table.time.type, is_start=False)
        found = windows(events.times, events.offsets, self.patient, starts, ends)
        if not (query.on_pair or (value and query.reads_row(value))):
            yield Windows(events, self.patient, found)
            return
        parts = np.cumsum(found[1] - found[0]) // PAIRS_AT_ONCE
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), self.size]):
            yield self._paired(query, events, found[:, start:stop], start)

    def _paired(self, query: Query, events: Chosen, found: Integers, first_row: int) -> Windows:
        sizes = found[1] - found[0]
        owner = np.repeat(np.arange(len(sizes)), sizes)
        places = np.arange(len(owner)) + (found[1] - np.cumsum(sizes))[owner]
        pairs = _Pairs(query, events, places, offsets_of(owner, len(sizes)), self, owner + first_row)
        if query.on_pair:
            kept = np.flatnonzero(pairs.all_true(query.on_pair))
            pairs = _Pairs(query, pairs, kept, offsets_of(owner[kept], len(sizes)), self, pairs.row[kept])
        return Windows(pairs, np.arange(len(sizes)), np.stack([pairs.offsets[:-1], pairs.offsets[1:]]))

    def _limit(self, bounds: tuple[Bound, ...], kind: Type, is_start: bool) -> Floats:
        """The tightest of the bounds, as an edge of a window that is closed on the left only."""
        if (bounds, kind, is_start) not in self._limits:
            limit = np.full(self.size, -np.inf if is_start else np.inf)
            for bound in bounds:
                edge = edge_at(self.numbers(bound.time), kind, bound.by_day, after=bound.inclusive != is_start)
                limit = np.maximum(limit, edge) if is_start else np.minimum(limit, edge)
            self._limits[bounds, kind, is_start] = limit
        return self._limits[bounds, kind, is_start]


def edge_at(times: Floats, kind: Type, by_day: bool, after: bool) -> Floats:
    """The earliest time of an event of that kind that is not before the times or, if `after`, is later."""
    if by_day:
        return day_of(times) + DAY * after
    times = significant(times) if kind is Type.DURATION else times
    return np.nextafter(times, np.inf) if after else times


class _Pairs(Chosen):
    """Events, each as one row sees it."""

    def __init__(
        self, query: Query, events: Chosen, places: Integers, offsets: Integers, rows: Rows, row: Integers
    ) -> None:
        super().__init__(events, places, offsets)
        self.seen_at, self.rows, self.row = query.filter.seen_at, rows, row

    def compute(self, value: Value) -> Vector:
        if not value.per_event and not isinstance(value, Constant):
            return take(self.rows.vector(value), self.row)
        vector = super().compute(value)
        if self.seen_at and known_only_at_end(value, self.table):
            return like(vector, np.where(self._ended(self.seen_at), ordinal(vector), np.nan))
        return vector

    def _ended(self, seen_at: Value) -> Mask:
        assert self.table.end
        ends, kind = ordinal(self.column(self.table.end)), self.table.end.type
        if kind is Type.DATE and seen_at.type is Type.DATETIME:
            ends = ends + DAY  # it may have ended later on that day
        return not_later(ends, kind, self.numbers(seen_at), seen_at.type)
