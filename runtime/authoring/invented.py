"""Runs the study's tests: each invented patient goes through the engine that real ones do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.plan import DAY, Column, Constant, Expectation, InventedPatient, Outcome, Plan, Source, Table, Type
from ..context import Context
from ..dataset import Flags
from ..sources import open_root
from ..sources.interface import Piece
from .patient import NO_INDEX, Cell, Patient, cell, written

_ID = "1"  # which is also the number of the only row, in a table with no id
_Cells = dict[str, Constant]


@dataclass(frozen=True)
class Compared:
    name: str
    expected: str
    found: str

    @property
    def agrees(self) -> bool:
        return self.expected == self.found


@dataclass(frozen=True)
class Verdict:
    test: InventedPatient
    comparisons: list[Compared]
    notes: list[str]  # why the patient is not in the cohort, or what stopped the test

    @property
    def passed(self) -> bool:
        return bool(self.comparisons) and all(compared.agrees for compared in self.comparisons)


def run_tests(plan: Plan) -> Iterator[Verdict]:
    if not plan.tests:
        raise refusal("the study has no tests", "add one: tests { name = given(patients = [...], expect = [...]) }")
    for test in plan.tests:
        try:
            patient = Patient(Context(plan), _Invented(plan, test), _ID, (e.node for e in test.expectations if e.node))
            notes = (note for at in dict.fromkeys(e.at for e in test.expectations) for note in _exclusions(patient, at))
            yield Verdict(test, [_compared(patient, one) for one in test.expectations], list(dict.fromkeys(notes)))
        except StudyError as error:
            yield Verdict(test, [], str(error).splitlines())


def _rows_at(patient: Patient, at: Constant | None) -> list[int]:
    return [row for row in range(patient.rows.size) if at is None or patient.indexes[row] == at.value]


def _where(at: Constant | None) -> str:
    return f" at {written(at.value, at.type)}" if at else ""


def _exclusions(patient: Patient, at: Constant | None) -> list[str]:
    if not patient.rows.size:
        return [NO_INDEX]
    rows = _rows_at(patient, at)
    if not rows:
        return [f"there is no row{_where(at)}"]
    return [patient.standing(row) + _where(at) for row in rows] if all(map(patient.excluded_by, rows)) else []


def _compared(patient: Patient, expectation: Expectation) -> Compared:
    rows, node, expected = _rows_at(patient, expectation.at), expectation.node, expectation.value
    value, kind = expected.value, expected.type
    if node is None:
        found = written(not all(map(patient.excluded_by, rows)), kind)
    elif not rows:
        found = "missing" if expectation.part == "index" else "no row"
    elif isinstance(node, Outcome):
        kind = Type.NUMBER if expectation.part == "event" else kind
        found = written(_of_outcome(patient, node, expectation, rows[0]), kind)
    else:
        kind = node.type
        found = written(patient.value(node, rows[0]), kind)
    return Compared(expectation.name + _where(expectation.at), written(value, kind), found)


def _of_outcome(patient: Patient, outcome: Outcome, expectation: Expectation, row: int) -> Cell:
    observed = patient.outcome(outcome)
    if isinstance(observed, Flags):
        return cell(observed.happened, row)
    if expectation.part == "event":
        return None if cell(observed.time, row) is None else float(observed.status[row])
    return cell(observed.time * (DAY if expectation.value.type is Type.DURATION else 1), row)


class _Invented:
    """A root that has every table and column, and in them only what a test gives."""

    synthetic = True

    def __init__(self, plan: Plan, test: InventedPatient) -> None:
        self.inputs: dict[str, str] = {}
        self._rows: dict[str, list[_Cells]] = {}
        for row in test.rows:
            self._rows.setdefault(row.source, []).append(row.cells)
        # Tables that share a file share its rows, and a table of patients has exactly one.
        for name in {named.node.source.name for named in plan.definitions if isinstance(named.node, Table)}:
            self._rows[name] = [
                {header: value for cells in self._rows.get(name, []) for header, value in cells.items()}
            ]
        self._rows.setdefault("concept_ancestor", [{}])  # an empty one is refused; this relates no concept to another

    def describe(self, source: Source) -> str:
        return f"the test's `{source.name}`"

    def pieces(self, source: Source, columns: Sequence[Column], id_column: Column | None) -> Iterator[Piece]:
        rows = [self._with_parents(source, cells, id_column) for cells in self._rows.get(source.name, [])]
        cells = {column.header: [_stored(row.get(column.header)) for row in rows] for column in columns}
        cells[id_column.header if id_column else " "] = [_ID] * len(rows)
        frame = pl.DataFrame(cells, strict=False)
        return open_root({source.name: frame}).pieces(Source(name=source.name), columns, id_column)

    def _with_parents(self, source: Source, cells: _Cells, id_column: Column | None) -> _Cells:
        """A row takes what it leaves out from the parent that has its key. All rows have the same id."""
        for join in source.joins:
            keys = [key for key in join.by if not (id_column and key == id_column.header)]
            if all(key in cells and cells[key].value is not None for key in keys):
                parents = (row for row in self._rows.get(join.name, []) if all(row.get(k) == cells[k] for k in keys))
                cells = next(parents, {}) | cells
        return cells


def _stored(constant: Constant | None) -> object:
    if constant is None or not (constant.type.is_time and isinstance(constant.value, float)):
        return constant and constant.value
    length = timedelta(seconds=constant.value)
    return datetime(1970, 1, 1) + length if constant.type.is_calendar else length
