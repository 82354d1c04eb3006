"""The places that hold a study's tables: a folder, a database, or frames and paths by name."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from ...compiler import StudyError, did_you_mean, refusal
from ...compiler.addresses import has_password, is_url, path_in
from ...compiler.delimited import folded
from ...compiler.plan import Column, Source, Synthetic
from .excel_file import is_workbook
from .files import files_of, find, open_file, stem
from .frame import Frame
from .interface import Piece
from .invented import MARK, foreign
from .reader import Reader
from .stored import Stored
from .watch import Watched

if TYPE_CHECKING:
    import pandas as pd

_Tables: TypeAlias = Mapping[str, "pd.DataFrame | pl.DataFrame | Path | str"]
Data: TypeAlias = str | Path | Synthetic | _Tables

CATALOG = "catalog://"  # how a root names a database of Spark's catalog


def open_root(data: Data) -> "BaseRoot":
    if isinstance(data, Synthetic):
        from ..synthetic import generate

        return _Named(generate(data.patients, data.seed), data)
    if isinstance(data, Mapping):
        return _Named(data)
    if isinstance(data, str | os.PathLike):
        return _open_place(os.fspath(data))
    raise refusal(
        f"the data are of type {type(data).__name__}", 'give a folder, or tables by name: {"patients": frame}'
    )


def _open_place(place: str) -> "BaseRoot":
    if place.startswith(CATALOG):
        raise refusal(f"{place} is in Spark's catalog", "only `prespec run --engine spark` can read it")
    written = path_in(place)
    path = None if written is None else Path(written).expanduser()
    if path is None or is_url(place) or (path.is_file() and not is_workbook(path)):
        return Database(path or place)
    return _Folder(path)


class BaseRoot:
    synthetic = False

    def __init__(self) -> None:
        self._tables: dict[str, Sequence[Stored]] = {}
        self._digests: dict[str, Callable[[], str]] = {}
        self.paths: dict[str, list[Path]] = {}  # of the open tables that are files

    @property
    def inputs(self) -> dict[str, str]:
        return {name: digest() for name, digest in sorted(self._digests.items())}

    def pieces(self, source: Source, columns: Sequence[Column], id_column: Column | None) -> Iterator[Piece]:
        reader = Reader(self.table, source, columns, id_column)
        return (partial(reader.arrays, read) for read in reader.reading.batches())

    def table(self, name: str) -> Sequence[Stored]:
        if name not in self._tables:
            self._tables[name] = self._open(name)
        return self._tables[name]

    def _open(self, name: str) -> Sequence[Stored]:
        raise NotImplementedError

    def describe(self, source: Source) -> str:
        raise NotImplementedError


class Local(BaseRoot):
    """Files and frames, whose hashes take far less time than reading them does."""

    origin = ""  # what decides the tables that have no hash

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, Watched] = {}
        self._labels: dict[str, list[str]] = {}  # of each table's files
        self.hasher: Executor = ThreadPoolExecutor(1)

    def proof(self, inputs: dict[str, str]) -> Any:
        """The place counts too, since a sheet's name and a partition's values are there alone."""
        tables: dict[str, Any] = {name: {"place": self.describe(Source(name=name))} for name in self._tables}
        for name, (first, *_) in self._tables.items():
            if isinstance(first, Frame):
                tables[name] |= {"columns": list(first.names(())), "used": sorted(first.used)}
        return {"origin": self.origin, "tables": tables, "inputs": inputs}

    def is_unchanged(self, proof: Any) -> bool:
        try:
            for name, table in proof["tables"].items():
                first = self.table(name)[0]
                if isinstance(first, Frame) and list(first.names(())) == table.get("columns"):
                    first.used.update(table["used"])
            return self.proof(self.inputs) == proof
        except StudyError:  # reading the tables will say what is wrong
            return False

    def table(self, name: str) -> Sequence[Stored]:
        for label in self._labels.get(name, ()):
            self._files[label].was_read = True
        return super().table(name)

    def _open_files(self, name: str, path: Path, label: Path) -> Sequence[Stored]:
        files = {(label / file.relative_to(path)).as_posix(): file for file in files_of(path)}
        for own, file in files.items():
            if own not in self._files:
                self._files[own] = Watched(file, self.hasher)
                self._digests[own] = self._files[own].digest
            self._files[own].was_read = True
        self._labels[name], self.paths[name] = list(files), list(files.values())
        return [open_file(file) for file in files.values()]


class _Folder(Local):
    """Or a workbook, whose sheets are its tables."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        if not path.is_dir() and not is_workbook(path):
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
        return self._open_files(name, path, path.relative_to(self.path))


class Database(BaseRoot):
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


class _Named(Local):
    def __init__(self, tables: _Tables, synthetic: Synthetic | None = None) -> None:
        super().__init__()
        self.tables = tables
        self.synthetic, self.origin = synthetic is not None, synthetic.digest if synthetic else ""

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
            return self._open_files(name, path if path.exists() else find(path.parent, path.name), Path(key))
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
