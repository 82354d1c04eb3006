"""The tables of Spark's catalog as a root. A study's names only choose among them, and never enter a query."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import xxhash
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession, functions

from ...compiler import did_you_mean, refusal
from ...compiler.delimited import folded, position_of
from ...compiler.plan import Column, Source
from ..sources.files import stem
from ..sources.root import CATALOG, BaseRoot
from ..sources.stored import PIECE_ROWS, Batch, Stored, row_locator, whole
from ..sources.table import verdict_of


class Catalog(BaseRoot):
    """One database, or with no name the session's current one and its temporary views."""

    def __init__(self, session: SparkSession, database: str) -> None:
        super().__init__()
        self._session, self._place, self._found = session, CATALOG + database, dict[str, CatalogTable]()
        try:
            listed = session.catalog.listTables(_quoted(database.split(".")) if database else None)
        except (AnalysisException, ParseException):
            known = ", ".join(own.name for own in session.catalog.listDatabases()[:30])
            raise refusal(f"there is no database {self._place}", f"Spark's current catalog holds: {known}") from None
        prefix = database.split(".") if database else []
        self._names = {own.name: [*prefix, own.name] for own in listed if not (database and own.isTemporary)}

    def describe(self, source: Source) -> str:
        return self.find(source.name).place

    def find(self, name: str) -> "CatalogTable":
        """A file's extension is passed over, so that one study serves for files too."""
        found = next((own for spelt in (name, stem(name)) for own in self._names if folded(own) == folded(spelt)), None)
        if found is None:
            raise refusal(
                f"there is no table `{name}` in {self._place}",
                did_you_mean(name, self._names),
                f"it holds: {', '.join(sorted(self._names)[:30]) or 'no table'}",
            )
        if found not in self._found:
            label = ".".join(self._names[found])
            self._found[found] = CatalogTable(self._session.table(_quoted(self._names[found])), label)
        return self._found[found]

    def _open(self, name: str) -> Sequence[Stored]:
        table = self.find(name)
        self._digests[table.label] = table.digest
        return [table]


def _quoted(parts: Iterable[str]) -> str:
    return ".".join(f"`{part.replace('`', '``')}`" for part in parts)


class CatalogTable:
    def __init__(self, frame: DataFrame, label: str) -> None:
        self.label, self.place, self._names = label, f"the table `{label}` of Spark's catalog", frame.columns
        self._frame = frame.toDF(*(f"c{position}" for position in range(len(self._names))))  # any name may be stored
        self._used: set[str] = set()
        self._digests: dict[tuple[str, ...], str] = {}

    def __getstate__(self) -> dict[str, Any]:
        """An executor is handed its rows, and cannot ask for others."""
        return {}

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return self._names

    def frame_of(self, headers: Sequence[str]) -> DataFrame:
        columns = [f"c{position_of(header, self._names, self.place)}" for header in headers]
        self._used.update(columns)
        chosen = [self._frame[own].alias(f"h{number}") for number, own in enumerate(columns)]
        return self._frame.select(*chosen or [functions.lit(True)])

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        """On the driver."""
        return batches_of(self.frame_of(headers).toArrow().to_batches(), headers, self.place)

    def digest(self) -> str:
        """A hash of the columns that were read, in whatever order the rows lie."""
        if (used := tuple(sorted(self._used))) not in self._digests:
            cells = [part for own in used for part in (self._frame[own], self._frame[own].isNull())]
            hashes = functions.xxhash64(functions.lit(0), *cells).cast("decimal(38, 0)")
            total = self._frame.select(functions.sum(hashes)).collect()[0][0]
            self._digests[used] = xxhash.xxh3_128_hexdigest(str(total).encode())
        return self._digests[used]


def batches_of(stored: Iterable[pa.RecordBatch], headers: Sequence[str], place: str) -> Iterator[Callable[[], Batch]]:
    """Spark's small batches, as pieces of the usual size."""
    start = 0
    for table in _gathered(stored):
        arrays = {header: _in_utc(whole(table.column(number))) for number, header in enumerate(headers)}
        yield partial(Batch, table.num_rows, arrays, row_locator(place, start))
        start += table.num_rows


def _in_utc(cells: pa.Array) -> pa.Array:
    """Spark stores no zone. It gives an executor the session's, which is the machine's unless it is set."""
    return cells.cast(pa.timestamp(cells.type.unit, "UTC")) if getattr(cells.type, "tz", None) else cells


def _gathered(stored: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, rows = [], 0
    for batch in stored:
        waiting.append(batch)
        if (rows := rows + batch.num_rows) >= PIECE_ROWS:
            yield pa.Table.from_batches(waiting)
            waiting, rows = [], 0
    if rows:
        yield pa.Table.from_batches(waiting)


class UnsettledError(Exception):
    """A cell such as 01/02/2020 can be read only as the rest of its column is, which one executor does not have."""

    def __init__(self, column: Column, clues: Mapping[str, str]) -> None:
        super().__init__(column, clues)
        self.column, self.clues = column, clues


class Verdicts:
    """How columns of text are written, as far as the driver has had it looked up."""

    def __init__(self) -> None:
        self._settled: dict[tuple[Column, tuple[str, ...]], str | None] = {}

    def __call__(self, column: Column, clues: Mapping[str, str]) -> str | None:
        if (key := (column, tuple(clues.values()))) not in self._settled:
            raise UnsettledError(column, clues)
        return self._settled[key]

    def settle(self, question: UnsettledError, table: CatalogTable) -> None:
        column, clues = question.column, question.clues

        def search(stored: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            verdicts = (verdict_of(whole(own.column(0)), column, clues) for own in _gathered(stored))
            if verdict := next(filter(None, verdicts), None):
                yield pa.record_batch([[verdict]], names=["verdict"])

        found = table.frame_of([column.header]).mapInArrow(search, "verdict string").collect()
        self._settled[column, tuple(clues.values())] = found[0][0] if found else None
