"""Columns that a table borrows from its parent rows, many to one."""

from collections.abc import Callable, Sequence

import polars as pl
import pyarrow as pa

from ...compiler import refusal
from ...compiler.delimited import absent_column, folded
from ...compiler.plan import Column, Join, Source, Type
from .stored import Stored
from .table import Field, Reading, Rows

Tables = Callable[[str], Sequence[Stored]]


def with_parents(tables: Tables, source: Source, fields: Sequence[Field]) -> tuple[Reading, list["_Parent"]]:
    """A column comes from the table itself if it is there, else from the first parent that has it."""
    own, *lent = _share_out(tables, source, fields) if source.joins else [fields]
    parents = [_Parent(join, tables(join.name), some) for join, some in zip(source.joins, lent, strict=True)]
    return Reading(tables(source.name), own), parents


def _share_out(tables: Tables, source: Source, fields: Sequence[Field]) -> list[list[Field]]:
    """The fields to read from the table, then from each parent. A key may itself be lent by an earlier parent."""
    keys = [_keys(join) for join in source.joins]
    wanted = {field.column.header for some in [fields, *keys] for field in some}
    places = [source.name, *(join.name for join in source.joins)]
    names = [[name for part in tables(place) for name in part.names(wanted)] for place in places]
    has = [set(map(folded, some)) for some in names]
    shares: list[dict[Field, None]] = [{} for _ in places]
    for reach, some in enumerate([*keys, fields], 1):
        for field in some:
            owner = next((i for i in range(reach) if folded(field.column.header) in has[i]), None)
            if owner is None:
                known = list(dict.fromkeys(name for some in names[:reach] for name in some))
                raise absent_column(field.column.header, known, " with ".join(f"`{p}`" for p in places[:reach]))
            shares[owner][field] = None
    return [list(share) for share in shares]


def _keys(join: Join) -> list[Field]:
    return [Field(Column(header=header, type=Type.TEXT, verbatim=True), is_id=True) for header in join.by]


class _Parent:
    def __init__(self, join: Join, parts: Sequence[Stored], fields: Sequence[Field]) -> None:
        self.keys = _keys(join)
        reading = Reading(parts, [*self.keys, *fields])
        pieces = [reading.convert(read) for read in reading.batches()] or [reading.no_rows()]
        self.arrays = {field: _stacked([piece.arrays[field] for piece in pieces], field) for field in fields}
        self.index = pl.concat(map(self._key_frame, pieces)).with_row_index("row").drop_nulls()
        repeats = self.index.filter(~pl.struct(pl.exclude("row")).is_first_distinct())
        if len(repeats):
            row = repeats["row"][0]
            raise refusal(
                f"{_locate(pieces, row)}: `{', '.join(join.by)}` repeats the value of an earlier row",
                f"a join needs one row of `{join.name}` for each key: remove the repeat, or add a column to `by`",
            )

    def lend(self, rows: Rows) -> dict[Field, pa.Array]:
        """Missing, for a row with no parent."""
        keys = self._key_frame(rows)
        found = keys.join(self.index, on=keys.columns, how="left", maintain_order="left")["row"].to_arrow()
        return {field: array.take(found) for field, array in self.arrays.items()}

    def _key_frame(self, rows: Rows) -> pl.DataFrame:
        return pl.DataFrame([pl.Series(f"key{i}", _plain_text(rows.arrays[key])) for i, key in enumerate(self.keys)])


def _stacked(arrays: list[pa.Array], field: Field) -> pa.Array:
    if field.column.type is Type.TEXT:
        return pa.concat_arrays([_plain_text(array) for array in arrays]).dictionary_encode()
    return pa.concat_arrays(arrays)


def _plain_text(array: pa.Array) -> pa.Array:
    return array.cast(pa.large_string())


def _locate(pieces: Sequence[Rows], row: int) -> str:
    first, *rest = pieces
    while row >= first.length:
        row -= first.length
        first, *rest = rest
    return first.locate(row)
