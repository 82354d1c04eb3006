"""Read-only connections to each kind of database."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from ...compiler import refusal
from ...dsl.text import unreadable

BATCH_ROWS = 2**16  # few, since a driver holds each cell as a Python object


class Engine:
    place: str  # for messages, so never with a password
    tables_query: str  # each schema and table, and whether the table's bare name means it
    columns_query: str  # given a table and its schema
    faults: type[Exception]
    repair = "check that the file is a whole database, and that no other program is writing to it"

    def rows(self, query: str, *parameters: str) -> list[Any]:
        with self._connection() as connection:
            return connection.execute(query, parameters).fetchall()

    def batches(self, query: str) -> Iterator[list[pa.Array]]:
        with self._connection() as connection:
            yield from self._fetch(connection, query)

    def _connect(self) -> Any:
        raise NotImplementedError

    def _fetch(self, connection: Any, query: str) -> Iterator[list[pa.Array]]:
        raise NotImplementedError

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        try:
            with closing(self._connect()) as connection:
                yield connection
        except (self.faults, OSError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise refusal(f"{self.place} cannot be read: {cause}", self.repair) from None


class SQLite(Engine):
    tables_query = """select 'main', name, 1 from sqlite_master
        where type in ('table', 'view') and name not glob 'sqlite_*'"""
    columns_query = "select name from pragma_table_xinfo(?, ?)"
    faults = sqlite3.Error

    def __init__(self, path: Path) -> None:
        self.path, self.place = path, str(path)

    def _connect(self) -> Any:
        return sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False)

    def _fetch(self, connection: Any, query: str) -> Iterator[list[pa.Array]]:
        return _fetched(connection.execute(query))


class DuckDB(Engine):
    tables_query = """select table_schema, table_name, table_schema = 'main' from information_schema.tables
        where table_catalog = current_database()"""
    columns_query = """select column_name from information_schema.columns
        where table_name = ? and table_schema = ? and table_catalog = current_database() order by ordinal_position"""

    def __init__(self, path: Path) -> None:
        self.path, self.place = path, str(path)
        self.driver = _driver("duckdb", "DuckDB")
        self.faults = self.driver.Error

    def _connect(self) -> Any:
        # A view may not reach other files or the network, and no patient's data may spill to disk.
        config = {
            "max_temp_directory_size": "0B",
            "autoinstall_known_extensions": False,
            "enable_external_access": False,
        }
        connection = self.driver.connect(str(self.path.resolve()), read_only=True, config=config)
        return connection.execute("set TimeZone = 'UTC'")

    def _fetch(self, connection: Any, query: str) -> Iterator[list[pa.Array]]:
        return (batch.columns for batch in connection.sql(query).to_arrow_reader(BATCH_ROWS))


class PostgreSQL(Engine):
    tables_query = """select nspname, relname, pg_table_is_visible(c.oid)
        from pg_class c join pg_namespace n on n.oid = relnamespace
        where relkind in ('r', 'p', 'v', 'm', 'f') and nspname not in ('pg_catalog', 'information_schema')"""
    columns_query = """select attname
        from pg_attribute join pg_class c on c.oid = attrelid join pg_namespace n on n.oid = relnamespace
        where relname = %s and nspname = %s and attnum > 0 and not attisdropped order by attnum"""
    repair = "check the URL, that the server is running, the user's rights, and the password in PGPASSWORD or --data"

    def __init__(self, url: str) -> None:
        self._settings = _settings_in(url)
        name = self._settings.get("dbname")
        self.place = f"the PostgreSQL database `{name}`" if name else "the PostgreSQL database"
        self.driver = _driver("psycopg", "PostgreSQL")
        self.faults = self.driver.Error

    def _connect(self) -> Any:
        connection = self.driver.connect(self.driver.conninfo.make_conninfo(**self._settings))
        connection.read_only = True
        # Neither the values nor their order may depend on the server's settings or on its other users.
        connection.execute(
            "set timezone = 'UTC'; set datestyle = 'ISO'; set extra_float_digits = 3; set synchronize_seqscans = off"
        )
        return connection

    def _fetch(self, connection: Any, query: str) -> Iterator[list[pa.Array]]:
        with connection.cursor("prespec") as cursor:  # the server keeps the rows of a named cursor
            yield from _fetched(cursor.execute(query))


def file_engine(path: Path) -> Engine:
    """By its first bytes, since both kinds are often named `.db`."""
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise unreadable(path, error) from None
    if start == b"SQLite format 3\0":
        return SQLite(path)
    if start[8:12] == b"DUCK":
        return DuckDB(path)
    raise refusal(
        f"the data root {path} is a file, and no SQLite or DuckDB database or workbook",
        f"give the folder that holds the tables: {path.parent}",
    )


def _settings_in(url: str) -> dict[str, Any]:
    """A faulty URL is never shown, since any part of it might be the password."""
    faulty = refusal(
        "the database's URL is not one that prespec reads",
        "write postgresql://user@host:5432/database, sqlite:///file or duckdb:///file",
        "within a name or password, write @ as %40 and ? as %3F",
    )
    try:
        parts = make_url(url.strip())
    except (ArgumentError, ValueError):
        raise faulty from None
    is_ambiguous = url.count("@") > 1 or "@" in url.partition("?")[2]
    if is_ambiguous or parts.get_backend_name().lower() not in ("postgresql", "postgres"):
        raise faulty
    named = parts.translate_connect_args(username="user", database="dbname")
    return {"connect_timeout": 10, "client_encoding": "utf8", **named, **parts.query}


def _driver(module: str, kind: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise refusal(
            f"reading {kind} needs `{module}`, which is not installed", 'install it: pip install "prespec[databases]"'
        ) from None


def _fetched(cursor: Any) -> Iterator[list[pa.Array]]:
    while rows := cursor.fetchmany(BATCH_ROWS):
        yield [_array(cells) for cells in zip(*rows, strict=True)]


def _array(cells: Sequence[object]) -> pa.Array:
    """SQLite lets a column mix kinds. Those, and the kinds that Arrow might alter, are read as they are written."""
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and kinds <= {bool, int, float, str, bytes}:
        return pa.array(cells)
    return pa.array([None if cell is None else _written(cell) for cell in cells], pa.large_string())


def _written(cell: object) -> str:
    if isinstance(cell, Decimal):
        return format(cell, ".0f" if cell == cell.to_integral_value() else "f")
    if isinstance(cell, bytes):
        raise refusal("a column of the database mixes binary values with others", "store all its values as text")
    return str(cell).removesuffix(".0") if isinstance(cell, float) and abs(cell) < 2**53 else str(cell)
