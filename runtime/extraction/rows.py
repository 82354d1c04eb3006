"""The rows of one shard, and the events that each of them sees."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...compiler.plan import Bound, Events, Index, PatientColumn, Reduce, Stream, Type, Value
from ..dataset import Floats, Integers, Mask
from .listing import compact
from .needs import read_by
from .queries import query_of
from .scope import Scope
from .seeing import Streams
from .streams import limit
from .summaries import Windows, summarise
from .vectors import Vector, joined, spans, take


@dataclass(frozen=True)
class RowData:
    """What a shard's rows read."""

    columns: dict[PatientColumn, Vector]
    streams: Streams


class Rows(Scope):
    """Sorted by patient and then index. A patient may have any number."""

    def __init__(self, data: RowData, patient: Integers, index: Floats | None = None) -> None:
        super().__init__(len(patient), data.streams.patients.descendants)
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

    def first_time(self, stream: Stream, opens: Floats, closes: Floats) -> Floats:
        """The time of each row's first event in [opens, closes)."""
        parts = self.data.streams.windows(query_of(stream, ()), self, (opens, closes))
        return np.concatenate([part.at_edge(part.events.times, last=False) for part in parts])

    def series(self, stream: Stream, value: Value) -> tuple[Integers, Floats]:
        """The value of every event that a row sees, after that row."""
        rows, values, done = [], [], 0
        for part in self.data.streams.windows(query_of(stream, (value,)), self, whole_runs=True):
            row, places = spans(*part.found)
            rows.append(row + done)
            values.append(part.events.numbers(value)[places])
            done += len(part.owners)
        return np.concatenate(rows), np.concatenate(values)

    def windows_of(self, reduce: Reduce) -> Iterator[Windows]:
        """Parts of the rows, in order, whose events can give the summary's value and its `by`."""
        return self.data.streams.windows(query_of(reduce.stream, read_by(reduce)), self, by_member=bool(reduce.by))

    def dispute(self, reduce: Reduce, disputed: Mask, first_row: int = 0) -> None:
        for table in query_of(reduce.stream, read_by(reduce)).tables:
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

    def of_everyone(self, value: Value) -> Vector:
        """For each of the shard's patients, a value that needs no index."""
        return Rows(self.data, np.arange(self.data.streams.patients.size)).vector(value)

    def limit(self, bounds: tuple[Bound, ...], kind: Type, is_start: bool) -> Floats:
        if (bounds, kind, is_start) not in self._limits:
            self._limits[bounds, kind, is_start] = limit(self, bounds, kind, is_start)
        return self._limits[bounds, kind, is_start]
