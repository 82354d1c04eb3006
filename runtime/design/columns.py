"""A model's values in a data set, with the sorting that every training part shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...compiler.plan import Call, Model, NamedModel, Type, Value, Variable, in_hash_order, ordered_levels
from ..dataset import Dataset, Family, Floats, Integers, Mask, Texts
from .counting import patients_by
from .matrix import Positions
from .members import Members, without_events

Codes = NDArray[np.int32]


def _predictors_of(model: Model) -> tuple[Value, ...]:
    return in_hash_order(variable.value for term in model.terms for variable in term.variables)


def missing_flag(value: Value) -> Variable:
    return Variable(value=Call(type=Type.FLAG, function="missing", arguments=(value,)))


@njit(cache=True, nogil=True)
def look_up(tables: NDArray, codes: Codes, rows: Positions) -> NDArray:
    """`tables[:, codes[rows]]`, in one pass."""
    found = np.empty((len(tables), len(rows)), tables.dtype)
    for place in range(len(rows)):
        code = np.uint32(codes[np.uint64(rows[place])])
        for table in range(len(tables)):
            found[table, place] = tables[table, code]
    return found


@dataclass(frozen=True)
class Numbers:
    values: Floats

    @cached_property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    @cached_property
    def ranked(self) -> tuple[Floats, Codes]:
        """The distinct values, ascending and then NaN, and each row's position among them."""
        distinct, codes = np.unique(np.append(self.values, np.nan), return_inverse=True)
        return distinct, codes[:-1].astype(np.int32)


@dataclass(frozen=True)
class Levels:
    """Text as positions in `names`, which are in the model's order. The position after the last is missing."""

    names: list[str]
    codes: Codes

    @classmethod
    def of(cls, value: Value, texts: Texts) -> "Levels":
        used = np.flatnonzero(np.bincount(texts.codes + 1)[1:])
        names = ordered_levels(value, [texts.levels[code] for code in used])
        places = {name: place for place, name in enumerate(names)}
        recoded = np.array([*(places.get(level, len(names)) for level in texts.levels), len(names)], np.int32)
        return cls(names, recoded[texts.codes])

    @cached_property
    def missing(self) -> Mask:
        return self.codes == len(self.names)


class Predictors:
    """The author's names are here for messages alone."""

    def __init__(self, written: NamedModel, dataset: Dataset) -> None:
        self.written, self.patient = written, dataset.patient
        self.one_row_each = len(dataset.ids) == len(dataset) and bool(np.diff(dataset.patient).all())
        self.names = {variable.node: variable.name for term in written.terms for variable in term}
        self.families: dict[Value, Members] = {}
        self._columns: dict[Value, Numbers | Levels] = {}
        for value in _predictors_of(written.node):
            held = dataset.values[value]
            if isinstance(held, Family):
                absent = without_events(value)
                self.families[value] = Members.of(held, dataset.numbers(absent) if absent else None)
            else:
                self._columns[value] = Levels.of(value, held) if isinstance(held, Texts) else Numbers(held)
        self.values = tuple(self._columns)  # all but the families
        self.flags: dict[Value, Variable] = {}  # of missing values, where the model may need them
        if written.node.options["missing"] == "indicator":
            for value in _predictors_of(written.node):
                if not isinstance(column := self._columns.get(value), Levels):
                    self.flags[value] = flag = missing_flag(value)
                    self.names.setdefault(flag, f"missing({self.name_of(value)})")
                    if column:
                        self._columns[flag.value] = Numbers(column.missing.astype(float))

    def least_patients(self, family: Value) -> int:
        """How many training patients must have a member for the model to use it."""
        asked = self.written.node.options.get("min_patients"), *(part.min_patients for part in family.families)
        return max(least or 1 for least in asked)

    def __getitem__(self, value: Value) -> Numbers | Levels:
        return self._columns[value]

    def numbers(self, value: Value) -> Numbers:
        column = self[value]
        assert isinstance(column, Numbers)
        return column

    def levels(self, value: Value) -> Levels:
        column = self[value]
        assert isinstance(column, Levels)
        return column

    def name_of(self, value: Value) -> str:
        variable, name = next((variable, name) for variable, name in self.names.items() if variable.value == value)
        wrapped = name.startswith(f"{variable.basis}(")
        return name[name.index("(") + 1 : -1] if wrapped else name

    def patients_in(self, rows: Positions, groups: Integers, size: int, copies: Floats | None = None) -> Integers:
        """How many patients the rows of each group belong to. One who was drawn twice counts twice."""
        if self.one_row_each:
            return np.bincount(groups, copies, size).astype(np.int64)
        return patients_by(self.patient[rows], groups, size, copies)
