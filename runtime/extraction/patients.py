"""Who exists, in what order, and the tables that have one row for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from ...compiler import refusal
from ...compiler.plan import Column, Events, Table, Type, in_hash_order
from ..context import Context
from ..dataset import Integers, Texts
from ..sources.interface import Root
from .finders import NumberFinder, TextFinder, as_numbers
from .kernels import UNDATED, UNKNOWN
from .reading import Arrays, Vocabulary, entries_of, floats_of, read_pieces
from .vectors import Vector, run_starts, texts_of

_NOT_CHOSEN = UNDATED - 1  # in place of an event's patient
_TRIED = 1024  # rows, which show whether ids come in runs


class Patients:
    """Ordered by the length of the id and then its text, which for whole numbers is by size."""

    def __init__(self, ids: pl.Series) -> None:
        """Ids may repeat or be missing. They are held as numbers if all can be."""
        ids = ids.drop_nulls()
        if (numbers := as_numbers(ids)).min(initial=0) >= 0:
            numbers = numbers if (numbers[1:] >= numbers[:-1]).all() else np.sort(numbers)
            self.ids = pl.Series(numbers[run_starts(numbers)])
        else:
            texts = ids.cast(pl.String).unique().to_frame("id")
            self.ids = texts.sort(pl.col("id").str.len_bytes(), "id").to_series()

    def __getstate__(self) -> dict[str, object]:
        """The finder is quicker to build than to send."""
        return {name: own for name, own in vars(self).items() if name != "_finder"}

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, ids: pl.Series) -> Integers:
        """The position of each id, or UNKNOWN, in a new array."""
        return self._finder.find(ids)

    def find_stored(self, ids: pa.Array) -> Integers:
        if isinstance(ids, pa.DictionaryArray):
            return np.append(self.find(pl.Series(ids.dictionary)), np.int32(UNKNOWN))[entries_of(ids)]
        if runs := _runs_of(ids):
            return np.repeat(self.find(runs[0]), runs[1])
        return self.find(pl.Series(ids))

    @cached_property
    def _finder(self) -> NumberFinder | TextFinder:
        return TextFinder(self.ids) if self.ids.dtype == pl.String else NumberFinder(self.ids.to_numpy())


class SomePatients(Patients):
    """Those at some rising positions. The others are known, so their events are dropped without being counted."""

    def __init__(self, everyone: Patients, positions: Integers) -> None:
        self.ids, self._everyone = everyone.ids.gather(positions), everyone
        self._places = np.full(len(everyone) + 1, _NOT_CHOSEN, np.int32)
        self._places[positions], self._places[UNKNOWN] = np.arange(len(positions)), UNKNOWN

    def find(self, ids: pl.Series) -> Integers:
        return self._places[self._everyone.find(ids)]


def chosen_patients(context: Context, patients: Patients, id_: str | None) -> Integers | None:
    """The position of the one with that id, or those of a trial's sample; None for everyone."""
    if id_ is not None:
        if (positions := patients.find(pl.Series([id_])))[0] == UNKNOWN:
            hint = "ids are compared as text: check leading zeros, case and any prefix"
            raise refusal(f"there is no patient with the id {id_!r}", hint, "or give the data that hold them: --data")
        return positions
    if context.sample is None:
        return None
    return np.sort(context.random("trial").permutation(len(patients))[: context.sample])


@dataclass(frozen=True)
class TableRows:
    """A table as it was read."""

    place: str
    ids: pl.Series
    columns: dict[Column, Vector]


def read_table(context: Context, root: Root, table: Table, wanted: set[Column]) -> TableRows:
    columns = in_hash_order(wanted)
    vocabularies = {column: Vocabulary() for column in columns if column.type is Type.TEXT}

    def convert(arrays: Arrays) -> tuple[pl.Series, list[np.ndarray]]:
        ids = _ids_of(arrays[table.id]) if table.id else pl.Series(pa.nulls(len(next(iter(arrays.values())))))
        return ids, [
            vocabularies[c].numbers(arrays[c])[entries_of(arrays[c])]
            if c in vocabularies
            else floats_of(arrays[c], c.type)
            for c in columns
        ]

    pieces = list(read_pieces(context, root, table.source, columns, table.id, convert))
    vectors: dict[Column, Vector] = {}
    for place, column in enumerate(columns):
        parts = [arrays[place] for _, arrays in pieces]
        if column in vocabularies:
            vectors[column] = texts_of(np.concatenate([np.empty(0, np.int32), *parts]), vocabularies[column].words)
        else:
            vectors[column] = np.concatenate([np.empty(0), *parts])
    ids = _end_to_end([ids for ids, _ in pieces])
    rows = TableRows(
        root.describe(table.source), ids if table.id else pl.int_range(1, len(ids) + 1, eager=True), vectors
    )
    if table.id and ids.has_nulls():
        raise refusal(
            f"{rows.place}, row {ids.is_null().arg_true()[0] + 1}: the id in column `{table.id.header}` is empty",
            "give every row of this table an id, or remove the rows that have none",
        )
    return rows


def find_patients(context: Context, root: Root, tables: dict[Table, TableRows]) -> Patients:
    population = context.plan.cohort.population
    ids = [tables[part].ids if isinstance(part, Table) else _event_ids(context, root, part) for part in population]
    patients = Patients(_end_to_end(ids))
    if not len(patients):
        places = ", ".join(root.describe(part.source) for part in population)
        raise refusal(f"there are no patients in {places}", "check that `root` or --data names the right data")
    return patients


def by_patient(table: Table, rows: TableRows, patients: Patients) -> tuple[dict[Column, Vector], int]:
    """The table's columns in the order of the patients, and how many rows belong to no patient."""
    found = patients.find(rows.ids)
    known = np.flatnonzero(found != UNKNOWN)
    require_shared_ids(rows.place, table.id, len(found), len(known))
    row_of = np.full(len(patients), -1)
    row_of[found[known]] = known
    if np.count_nonzero(row_of >= 0) < len(found):
        _require_distinct_ids(table, rows)
    return {column: _spread(vector, row_of) for column, vector in rows.columns.items()}, len(found) - len(known)


def require_shared_ids(place: str, id_column: Column | None, rows: int, known: int) -> None:
    if rows and not known:
        ids = f"id in column `{id_column.header}`" if id_column else "row number, which stands in for an id,"
        raise refusal(
            f"{place}: no {ids} belongs to a patient",
            "check that `id =` names the patient's identifier",
            "ids are compared as text: look for lost leading zeros, a prefix or a trailing .0",
        )


def _require_distinct_ids(table: Table, rows: TableRows) -> None:
    again = (~rows.ids.is_first_distinct()).arg_true()
    if table.id and len(again):
        first = (rows.ids == rows.ids[again[0]]).arg_true()[0]
        raise refusal(
            f"{rows.place}, row {again[0] + 1}: the id in column `{table.id.header}` repeats that of row {first + 1}",
            "a `table` has one row per patient: remove the repeats, or declare it with `events`",
        )


def _spread(vector: Vector, row_of: Integers) -> Vector:
    if isinstance(vector, Texts):
        return Texts(np.append(vector.codes, np.int32(-1))[row_of], vector.levels)
    return np.append(vector, np.nan)[row_of]


def _event_ids(context: Context, root: Root, events: Events) -> pl.Series:
    def distinct(arrays: Arrays) -> pl.Series:
        ids = arrays[events.id]
        return (runs[0] if (runs := _runs_of(ids)) else _ids_of(ids)).unique()

    if context.cluster:
        return context.cluster.folded(context, root, events, distinct, lambda ids: _end_to_end(ids).unique())
    return _end_to_end(list(read_pieces(context, root, events.source, (), events.id, distinct)))


def _runs_of(ids: pa.Array) -> tuple[pl.Series, Integers] | None:
    """Each run's id and length, where ids are text, which is slow to look up, and a patient's rows come together."""

    def runs(some: pa.Array) -> pa.RunEndEncodedArray:
        return pc.call_function("run_end_encode", [some])

    if ids.type != pa.large_string() or len(runs(first := ids[:_TRIED]).values) * 2 >= len(first):
        return None
    found = runs(ids)
    return pl.Series(found.values), np.diff(pl.Series(found.run_ends).to_numpy(), prepend=0)


def _ids_of(array: pa.Array) -> pl.Series:
    return pl.Series(array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array)


def _end_to_end(ids: Sequence[pl.Series]) -> pl.Series:
    kind = pl.String if any(part.dtype == pl.String for part in ids) else pl.Int64
    return pl.concat([pl.Series(dtype=kind), *(part.cast(kind) for part in ids)], rechunk=True)
