"""One pass over a table of events, which keeps what the plan needs, grouped by blocks of patients."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...compiler.plan import Column, Events, Type, in_hash_order
from ..context import Context
from ..dataset import Integers, Mask, Texts
from ..sources.interface import Root
from .codes import Descendants
from .findings import Finding
from .kernels import UNDATED, UNKNOWN, route
from .needs import Conditions, EventNeeds
from .patients import Patients, require_shared_ids
from .reading import Arrays, Vocabulary, entries_of, floats_of, read_pieces
from .scope import DistinctCodes
from .vectors import Levels, Vector, take, texts_of

_BLOCK_BITS = 10


@dataclass(frozen=True)
class Blocks:
    """Runs of `2 ** shift` patients. Events are grouped by block before it is known how many shards they need."""

    patients: int

    @property
    def shift(self) -> int:
        return max(0, self.patients.bit_length() - _BLOCK_BITS)

    @property
    def edges(self) -> Integers:
        return np.append(np.arange(0, self.patients, 1 << self.shift), self.patients)


@dataclass(frozen=True)
class Selections:
    """Which sets of conditions each code meets: code `c` has `members[offsets[c + 1] : offsets[c + 2]]`."""

    conditions: list[Conditions]
    offsets: Integers
    members: Integers


@dataclass(frozen=True)
class Batch:
    """What is kept of one piece. Text is a vocabulary's numbers."""

    offsets: Integers  # per block
    patient: Integers
    columns: dict[Column, np.ndarray]
    findings: dict[Finding, int]


@dataclass(frozen=True)
class Scanned:
    batches: list[Batch]
    texts: dict[Column, Texts]  # what each vocabulary's numbers mean
    selections: Selections
    findings: Counter[Finding]

    def between(self, first_block: int, stop_block: int) -> tuple[Integers, dict[Column, Vector]]:
        """The patient and columns of the blocks' events, in no order."""
        parts = [(batch, slice(batch.offsets[first_block], batch.offsets[stop_block])) for batch in self.batches]
        columns: dict[Column, Vector] = {}
        for column in self.batches[0].columns:
            stored = np.concatenate([batch.columns[column][rows] for batch, rows in parts])
            columns[column] = take(self.texts[column], stored) if column in self.texts else stored
        return np.concatenate([batch.patient[rows] for batch, rows in parts]), columns


def scan(
    context: Context, root: Root, table: Events, needs: EventNeeds, patients: Patients, descendants: Descendants
) -> Scanned:
    scanner = _Scanner(table, needs, patients, descendants)
    batches = list(read_pieces(context, root, table.source, scanner.columns, table.id, scanner.keep))
    findings: Counter[Finding] = Counter({Finding.READ: 0})
    for batch in batches:
        findings.update(batch.findings)
    rows = findings[Finding.READ]
    require_shared_ids(root.describe(table.source), table.id, rows, rows - findings[Finding.UNKNOWN_PATIENT])
    texts = {c: texts_of(np.arange(len(v.words)), v.words) for c, v in scanner.vocabularies.items()}
    selections = _selections(needs, texts[table.code].levels if table.code in texts else (), descendants)
    return Scanned(batches or [scanner.nothing()], texts, selections, findings)


def _selections(needs: EventNeeds, levels: Levels, descendants: Descendants) -> Selections:
    codes = DistinctCodes(levels, descendants)
    sets = list(needs.selections - {()})
    met = np.array([codes.all_true(conditions) for conditions in sets]).reshape(len(sets), codes.size)
    offsets = np.append(0, np.cumsum(met.sum(axis=0), dtype=np.int64))
    return Selections(sets, offsets, np.nonzero(met.T)[1].copy())


class _Scanner:
    def __init__(self, table: Events, needs: EventNeeds, patients: Patients, descendants: Descendants) -> None:
        self.table, self.needs, self.patients, self.descendants = table, needs, patients, descendants
        self.blocks = Blocks(len(patients))
        # In the order that breaks ties.
        roles = (table.time, table.code, table.value, table.end, table.system, table.known)
        self.columns = tuple(dict.fromkeys(column for column in (*roles, *in_hash_order(needs.columns)) if column))
        self.vocabularies = {column: Vocabulary() for column in self.columns if column.type is Type.TEXT}
        self.sifted_by = table.code if () not in needs.selections else None
        if self.sifted_by:
            self.needed = self._wanted(())  # by the vocabulary's numbers
            self.vocabularies[self.sifted_by] = Vocabulary(self._judge)

    def _wanted(self, levels: Levels) -> Mask:
        codes = DistinctCodes(levels, self.descendants)
        return np.logical_or.reduce([codes.all_true(conditions) for conditions in self.needs.selections])

    def _judge(self, words: list[str]) -> None:
        self.needed = np.append(self.needed, self._wanted(tuple(words))[1:])

    def keep(self, arrays: Arrays) -> Batch:
        patient, findings = self._owners(arrays)
        numbers = {column: vocabulary.numbers(arrays[column]) for column, vocabulary in self.vocabularies.items()}
        entries = {column: entries_of(arrays[column]) for column in numbers}
        if self.sifted_by:
            codes, needed = entries[self.sifted_by], self.needed[numbers[self.sifted_by]]
        else:
            codes, needed = np.zeros(len(patient), np.int32), np.ones(1, np.bool_)
            codes.flags.writeable = False  # as Arrow's are, so that one compiled kernel serves both
        offsets = np.zeros(len(self.blocks.edges), np.int64)
        rows = route(patient, codes, needed, self.blocks.shift, offsets)
        columns = {
            c: numbers[c].take(entries[c].take(rows)) if c in numbers else floats_of(arrays[c], c.type, rows)
            for c in self.columns
        }
        return Batch(offsets, patient.take(rows), columns, findings)

    def _owners(self, arrays: Arrays) -> tuple[Integers, dict[Finding, int]]:
        patient = self.patients.find_stored(arrays[self.table.id])
        findings = {Finding.READ: len(patient), Finding.UNKNOWN_PATIENT: int(np.count_nonzero(patient == UNKNOWN))}
        if (time := arrays[self.table.time]).null_count:
            undated = np.isnan(floats_of(time, self.table.time.type)) & (patient >= 0)
            findings[Finding.STATIC if self.table.undated_are_static else Finding.NO_TIME] = int(undated.sum())
            if not self.table.undated_are_static:
                patient[undated] = UNDATED
        if (known := self.table.known) and arrays[known].null_count:
            unentered = np.isnan(floats_of(arrays[known], known.type)) & (patient >= 0)
            findings[Finding.NEVER_ENTERED] = int(unentered.sum())
        return patient, findings

    def nothing(self) -> Batch:
        columns = {c: np.empty(0, np.int32 if c in self.vocabularies else np.float64) for c in self.columns}
        return Batch(np.zeros(len(self.blocks.edges), np.int64), np.empty(0, np.int32), columns, {})
