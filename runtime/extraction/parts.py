"""The data set's files, read back as the values that they were written from, or written again under other names."""

from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ...compiler.plan import DAY, FlagOutcome, Node, Plan, Type, Value
from ..context import Context
from ..dataset import Family, Floats, Integers
from ..results import Shape
from ..steps import link_all
from .output import write_table
from .runs import MOST_COLUMNS, Runs, differs, joined_families
from .vectors import Vector, texts_of

MAIN = "dataset.parquet"

Names = dict[str, str]  # the hash of the feature or outcome under each name, in the columns' order


def names_in(plan: Plan) -> Names:
    return {named.name: named.node.digest for named in (*plan.features, *plan.outcomes)}


@dataclass(frozen=True)
class Parts:
    """What an extraction wrote in a folder."""

    context: Context
    folder: Path
    names: Names
    shapes: dict[Value, Shape]

    def __contains__(self, node: Node) -> bool:
        return node.digest in self._name_of

    def patients(self) -> tuple[pl.Series, NDArray[np.int32]]:
        """Their ids, and each row's place among them."""
        ids = self._column("id")
        is_new = ids.ne_missing(ids.shift())
        return ids.filter(is_new), np.cumsum(is_new.to_numpy(), dtype=np.int32) - 1

    def index(self, kind: Type) -> Floats:
        return _numbers(self._column("index"), kind)

    def value(self, node: Value) -> Vector | Family:
        if node.families:
            return joined_families(list(self.context.map("Reading back", lambda p: self._family(node, p), self._parts)))
        column = self._column(self._name_of[node.digest])
        if node.type is not Type.TEXT:
            return _numbers(column, node.type)
        levels = column.drop_nulls().unique()
        return texts_of(_places(column, levels), levels.to_list())

    def write_renamed(self, plan: Plan, target: Path) -> None:
        """For a plan with the same features and outcomes."""
        keys = ["id", "index"] if plan.cohort.index else ["id"]
        old, new = list(keys), list(keys)
        for named in (*plan.features, *plan.outcomes):
            was = self._name_of[named.node.digest]
            if self._is_long(named.node):
                link_all(self.folder / f"dataset.{was}.parquet", target / f"dataset.{named.name}.parquet")
            else:
                old += self._columns(named.node, was)
                new += self._columns(named.node, named.name)

        def write(part: str) -> None:
            with pq.ParquetFile(self.folder / MAIN / part) as file:
                write_table(target / MAIN / part, file.read().select(old).rename_columns(new).combine_chunks())

        list(self.context.map("Renaming columns", write, self._parts))

    @cached_property
    def _name_of(self) -> dict[str, str]:
        return {digest: name for name, digest in self.names.items()}

    @cached_property
    def _parts(self) -> list[str]:
        return sorted((part.name for part in (self.folder / MAIN).iterdir()), key=lambda name: (len(name), name))

    def _is_long(self, node: Node) -> bool:
        return isinstance(node, Value) and node in self.shapes and len(self.shapes[node].members) > MOST_COLUMNS

    def _columns(self, node: Node, name: str) -> list[str]:
        if isinstance(node, Value):
            return [f"{name}[{member}]" for member in self.shapes[node].members] if node.families else [name]
        return [name] if isinstance(node, FlagOutcome) else [f"{name}_time", f"{name}_event"]

    def _column(self, name: str) -> pl.Series:
        place, chunks = self._column_numbers[name], []
        for path, footer in self._footers.items():
            with closing(pq.ParquetReader()) as reader:
                reader.open(path, metadata=footer)
                chunks += reader.read_column(place).chunks
        return pl.Series(name, pa.chunked_array(chunks))

    @cached_property
    def _footers(self) -> dict[str, pq.FileMetaData]:
        """Parsing them again for each column would cost more than reading it."""
        return {str(path): pq.read_metadata(path) for path in (self.folder / MAIN / part for part in self._parts)}

    @cached_property
    def _column_numbers(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(next(iter(self._footers.values())).schema.names)}

    def _family(self, node: Value, part: str) -> Family:
        name, shape, main = self._name_of[node.digest], self.shapes[node], self.folder / MAIN / part
        if self._is_long(node):
            cells = _read(self.folder / f"dataset.{name}.parquet" / part, None)
            rows = _read(main, keys := [key for key in ("id", "index") if key in cells.columns])
            row = cells.join(rows.with_row_index("row"), keys, maintain_order="left")["row"].to_numpy().astype(np.int64)
            member = _places(cells["member"], pl.Series(shape.members))
            order = np.argsort(member, kind="stable")
            member, row, values = member[order], row[order], _numbers(cells["value"], node.type)[order]
        else:
            rows = _read(main, ["id", *self._columns(node, name)])
            table = np.reshape([_numbers(column, node.type) for column in rows.get_columns()[1:]], (-1, len(rows)))
            member, row = np.nonzero(differs(table, shape.absent) | (np.signbit(table) != np.signbit(shape.absent)))
            values = table[member, row]
        return Runs(shape.members, shape.absent, len(rows), member, row, row + 1, values).family()


def _read(path: Path, columns: list[str] | None) -> pl.DataFrame:
    return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)


def _numbers(column: pl.Series, kind: Type) -> Floats:
    stored = column.cast(pl.UInt8) if kind is Type.FLAG else column.to_physical()
    numbers = stored.to_numpy().astype(np.float64)  # with missing values, Polars gives floats that hold them exactly
    return numbers * DAY if kind.is_time else numbers


def _places(column: pl.Series, levels: pl.Series) -> Integers:
    return column.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
