"""The places that hold a study's tables: a folder, a database, or frames and paths by name."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl
import pyarrow as pa

from ...compiler import did_you_mean, refusal
from ...compiler.addresses import has_password, is_url, path_in
from ...compiler.delimited import folded
from ...compiler.plan import Column, Source, Synthetic, Type
from .files import digest_of_file, files_of, find, open_file, stem
from .frame import Frame
from .interface import Piece, Root
from .invented import MARK, foreign
from .joins import read_joined
from .stored import Stored
from .table import Field, Rows

if TYPE_CHECKING:
    import pandas as pd

_Tables: TypeAlias = Mapping[str, "pd.DataFrame | pl.DataFrame | Path | str"]
Data: TypeAlias = str | Path | Synthetic | _Tables

_LENGTH = Column(header="", type=Type.FLAG)


def open_root(data: Data) -> Root:
    if isinstance(data, Synthetic):
        from ..synthetic import generate

        return _Named(generate(data.patients, data.seed), synthetic=True)
    if isinstance(data, Mapping):
        return _Named(data)
    if isinstance(data, str | os.PathLike):
        return _open_place(os.fspath(data))
    raise refusal(
        f"the data are of type {type(data).__name__}", 'give a folder, or tables by name: {"patients": frame}'
    )


def _open_place(place: str) -> Root:
    written = path_in(place)
    path = None if written is None else Path(written).expanduser()
    if path is None or is_url(place) or path.is_file():
        return _Database(path or place)
    return _Folder(path)


class _Root:
    synthetic = False

    def __init__(self) -> None:
        self._tables: dict[str, Sequence[Stored]] = {}
        self._digests: dict[str, Callable[[], str]] = {}
        self._hasher = ThreadPoolExecutor(1)

    @property
    def inputs(self) -> dict[str, str]:
        return {name: digest() for name, digest in sorted(self._digests.items())}

    def pieces(self, source: Source, columns: Sequence[Column], id_column: Column | None) -> Iterator[Piece]:
        fields = [Field(column) for column in dict.fromkeys(columns) if column != id_column]
        if id_column is not None:
            fields.append(Field(id_column, is_id=True))

        def read(piece: Callable[[], Rows]) -> dict[Column, pa.Array]:
            rows = piece()
            arrays = {field.column: rows.arrays[field] for field in fields}
            if id_column is not None and id_column in columns:  # it must serve as text too
                arrays[id_column] = arrays[id_column].cast(pa.large_string()).dictionary_encode()
            return arrays or dict.fromkeys([_LENGTH], pa.nulls(rows.length))

        return (partial(read, piece) for piece in read_joined(self._table, source, fields))

    def _table(self, name: str) -> Sequence[Stored]:
        if name not in self._tables:
            self._tables[name] = self._open(name)
        return self._tables[name]

    def _open(self, name: str) -> Sequence[Stored]:
        raise NotImplementedError

    def _open_files(self, path: Path, label: Path) -> Sequence[Stored]:
        files = files_of(path)
        parts = [open_file(file) for file in files]
        for file in files:
            if (name := (label / file.relative_to(path)).as_posix()) not in self._digests:
                self._digests[name] = self._hasher.submit(digest_of_file, file).result
        return parts


class _Folder(_Root):
    def __init__(self, path: Path) -> None:
        super().__init__()
        if not path.is_dir():
            if has_password(str(path).replace(":/", "://")):  # a mistyped URL
                raise refusal("the data root is no folder or URL", "write postgresql://user@host:5432/database")
            nearby = [str(entry) for entry in path.parent.glob("*/")]
            raise refusal(
                f"there is no data folder {path}", did_you_mean(str(path), nearby), "set `root`, or give --data"
            )
        self.path = path
        self.synthetic = (path / MARK).is_file()

    def describe(self, source: Source) -> str:
        return str(find(self.path, source.name))

    def _open(self, name: str) -> Sequence[Stored]:
        path = find(self.path, name)
        if self.synthetic and (file := foreign(self.path, files_of(path))):
            raise refusal(
                f"{self.path} is marked as dummy data, but `simulate` did not write {file} as it now is",
                f"keep real data in another folder, or remove {MARK} to have these treated as real",
            )
        return self._open_files(path, path.relative_to(self.path))


class _Database(_Root):
    def __init__(self, place: Path | str) -> None:
        from .database import Catalogue
        from .engines import PostgreSQL, file_engine

        super().__init__()
        self.catalogue = Catalogue(file_engine(place) if isinstance(place, Path) else PostgreSQL(place))

    def describe(self, source: Source) -> str:
        return self.catalogue.table(source.name).place

    def _open(self, name: str) -> Sequence[Stored]:
        table = self.catalogue.table(name)
        self._digests[table.label] = table.digest
        return [table]


class _Named(_Root):
    def __init__(self, tables: _Tables, synthetic: bool = False) -> None:
        super().__init__()
        self.tables = tables
        self.synthetic = synthetic

    def describe(self, source: Source) -> str:
        key = self._key(source.name)
        table = self.tables[key]
        if isinstance(table, str | Path):
            return str(table)
        return f"the {'synthetic table' if self.synthetic else 'frame'} `{key}`"

    def _open(self, name: str) -> Sequence[Stored]:
        key = self._key(name)
        table = self.tables[key]
        if isinstance(table, str | Path):
            path = Path(table).expanduser()
            return self._open_files(path if path.exists() else find(path.parent, path.name), Path(key))
        frame = Frame(table, self.describe(Source(name=name)))
        if not self.synthetic:  # whose size and seed are in the plan
            self._digests[name] = frame.digest
        return [frame]

    def _key(self, name: str) -> str:
        found = [key for key in self.tables if folded(key) == folded(name)]
        found = found or [key for key in self.tables if folded(stem(key)) == folded(stem(name))]
        if len(found) > 1:
            raise refusal(f"the table `{name}` could be `{'` or `'.join(found)}`", "give only one of them")
        if not found:
            raise refusal(
                f"there is no table `{name}` in the {'synthetic ' * self.synthetic}data",
                did_you_mean(name, self.tables),
                f"the tables are: {', '.join(self.tables)}",
            )
        return found[0]
