"""The tables of a database. A study's names only choose among those of the catalogue, and never enter a query."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import pyarrow as pa
import sqlalchemy as sql
import xxhash

from ...compiler import did_you_mean, refusal
from ...compiler.delimited import folded, position_of
from .engines import Engine
from .files import stem
from .frame import row_hashes
from .stored import Batch, row_locator


class Catalogue:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._entries = sorted(engine.rows(engine.tables_query))
        self._tables: dict[tuple[str, str], DatabaseTable] = {}

    def names(self) -> list[str]:
        """Each table, as a study would name it."""
        return [table if is_bare else f"{schema}.{table}" for schema, table, is_bare in self._entries]

    def table(self, name: str) -> "DatabaseTable":
        """A file's extension is passed over, so that one study serves for files too."""
        found = self._matches(name) or self._matches(stem(name))
        if len(found) > 1:
            choices = "` or `".join(map(".".join, found))
            raise refusal(f"`{name}` in {self.engine.place} could be `{choices}`", "rename all but one of them")
        if not found:
            names = self.names()
            raise refusal(
                f"there is no table `{name}` in {self.engine.place}",
                did_you_mean(name, names),
                f"it holds: {', '.join(names[:30])}" if names else "it holds no table: check `root`, or give --data",
            )
        if found[0] not in self._tables:
            self._tables[found[0]] = DatabaseTable(self.engine, *found[0])
        return self._tables[found[0]]

    def _matches(self, name: str) -> list[tuple[str, str]]:
        return [
            (schema, table)
            for schema, table, is_bare in self._entries
            if folded(name) == folded(f"{schema}.{table}") or (is_bare and folded(name) == folded(table))
        ]


class DatabaseTable:
    def __init__(self, engine: Engine, schema: str, name: str) -> None:
        self.engine = engine
        self.label = f"{schema}.{name}"
        self.place = f"the table `{self.label}` of {engine.place}"
        self._table = sql.table(sql.quoted_name(name, True), schema=sql.quoted_name(schema, True))
        self._names = [column for (column,) in engine.rows(engine.columns_query, name, schema)]
        self._hashes: dict[tuple[str, ...], str | None] = {}  # by the columns read; none until a pass reaches the end

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return self._names

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        stored = {header: self._names[position_of(header, self._names, self.place)] for header in headers}
        columns, start = tuple(sorted(set(stored.values()))), 0
        for arrays in self._read(columns):
            by_header = {header: arrays[columns.index(name)] for header, name in stored.items()}
            yield partial(Batch, len(arrays[0]), by_header, row_locator(self.place, start))
            start += len(arrays[0])

    def digest(self) -> str:
        """A hash of the columns that were read."""
        for columns in [columns for columns, found in self._hashes.items() if found is None]:
            deque(self._read(columns), maxlen=0)
        return xxhash.xxh3_128_hexdigest(repr(sorted(self._hashes.items())).encode())

    def _read(self, columns: tuple[str, ...]) -> Iterator[list[pa.Array]]:
        self._hashes.setdefault(columns, None)
        chosen = [sql.column(sql.quoted_name(name, True)) for name in columns] or [sql.true()]
        digests = [xxhash.xxh3_128() for _ in chosen]
        for arrays in self.engine.batches(str(sql.select(*chosen).select_from(self._table))):
            for digest, cells in zip(digests, arrays, strict=True):
                digest.update(self._fingerprint(cells))
            yield arrays
        self._hashes[columns] = " ".join(digest.hexdigest() for digest in digests)

    def _fingerprint(self, cells: pa.Array) -> bytes:
        if pa.types.is_interval(cells.type):
            raise refusal(f"{self.place} has an interval column, whose months have no one length", "store it in days")
        return row_hashes(cells)
