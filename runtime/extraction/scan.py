"""One pass over a table of events, which keeps what the plan needs, grouped by blocks of patients."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Lock
from typing import Protocol

import numpy as np

from ...compiler.plan import Column, Events, Type, in_hash_order
from ..dataset import Integers, Mask, Texts
from .codes import Descendants
from .findings import Finding
from .kernels import UNDATED, UNKNOWN, route
from .needs import Conditions, EventNeeds
from .patients import Patients
from .reading import Arrays, Vocabulary, entries_of, floats_of, is_missing
from .scope import DistinctCodes
from .vectors import Levels, texts_of

_BLOCK_BITS = 10  # there are about this many bits of blocks, until a block has as many of patients


@dataclass(frozen=True)
class Blocks:
    """Runs of `2 ** shift` patients. Events are grouped by block before it is known how many shards they need."""

    patients: int

    @property
    def shift(self) -> int:
        return min(max(0, self.patients.bit_length() - _BLOCK_BITS), _BLOCK_BITS)

    @property
    def edges(self) -> Integers:
        return np.append(np.arange(0, self.patients, 1 << self.shift), self.patients)

    def grouped(self, patient: Integers, sieve: tuple[Integers, Mask] | None = None) -> tuple[Integers, Integers]:
        """Each block's offset, and the rows of known patients by block. A sieve is codes, and which are needed."""
        codes, needed = sieve or (np.zeros(len(patient), np.int32), np.ones(1, np.bool_))
        codes.flags.writeable = False  # as Arrow's are, so that one compiled kernel serves both
        offsets = np.zeros(len(self.edges), np.int64)
        return offsets, route(patient, codes, needed, self.shift, offsets)

    def merged(self, batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        columns = list(zip(*(batch.arrays for batch in batches), strict=True))
        offsets, rows = self.grouped(np.concatenate(columns[0]))
        return Batch(offsets, [np.concatenate(parts).take(rows) for parts in columns])


@dataclass(frozen=True)
class Selections:
    """Which sets of conditions each code meets: code `c` has `members[offsets[c + 1] : offsets[c + 2]]`."""

    conditions: list[Conditions]
    offsets: Integers
    members: Integers


class Held(Protocol):
    def between(self, first_block: int, stop_block: int) -> list[np.ndarray]:
        """The blocks' part of each of a `Batch`'s arrays."""
        ...


@dataclass(frozen=True)
class Batch:
    """Some kept events, by block."""

    offsets: Integers  # per block
    arrays: list[np.ndarray]  # the patient, then each column. Text is a vocabulary's numbers

    @property
    def bytes(self) -> int:
        return sum(array.nbytes for array in (self.offsets, *self.arrays))

    def between(self, first_block: int, stop_block: int) -> list[np.ndarray]:
        rows = slice(self.offsets[first_block], self.offsets[stop_block])
        return [array[rows] for array in self.arrays]


@dataclass(frozen=True)
class Tally:
    """What a scanner has met. It tells of no single event."""

    offsets: Integers  # how many events were kept before each block
    findings: Counter[Finding]
    words: dict[Column, list[str | None]]  # what each vocabulary's numbers mean
    kept_codes: set[str | None]


@dataclass(frozen=True)
class Scanned:
    """All that is known of a table without its events."""

    columns: tuple[Column, ...]
    offsets: Integers
    findings: Counter[Finding]
    texts: dict[Column, Texts]  # what each vocabulary's numbers mean
    kept_codes: set[str | None]
    selections: Selections
    sieve: tuple[Column, Mask] | None = None  # the codes' column, and which of its vocabulary's numbers a pass needs

    def narrowed(self, table: Events, needs: EventNeeds, descendants: Descendants) -> "Scanned":
        """For a pass that needs only some of what was kept."""
        if () in needs.selections or table.code not in self.texts:
            return self
        codes = self.texts[table.code]
        selections = _selections(needs, codes.levels, descendants)
        return replace(
            self, selections=selections, sieve=(table.code, np.diff(selections.offsets)[codes.codes + 1] > 0)
        )

    def sifted(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """Some of a `Batch`'s rows, less those that the pass does not need."""
        if not self.sieve:
            return arrays
        code, needed = self.sieve
        rows = np.flatnonzero(needed.take(arrays[1 + self.columns.index(code)]))
        return [array.take(rows) for array in arrays]

    @property
    def no_events(self) -> list[np.ndarray]:
        kinds = (np.int32 if column in self.texts else np.float64 for column in self.columns)
        return [np.empty(0, kind) for kind in (np.int32, *kinds)]


def _selections(needs: EventNeeds, levels: Levels, descendants: Descendants) -> Selections:
    codes = DistinctCodes(levels, descendants)
    sets = list(needs.selections - {()})
    met = np.array([codes.all_true(conditions) for conditions in sets]).reshape(len(sets), codes.size)
    offsets = np.append(0, np.cumsum(met.sum(axis=0), dtype=np.int64))
    return Selections(sets, offsets, np.nonzero(met.T)[1].copy())


class Scanner:
    """Sifts the pieces of one table, on any number of threads."""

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
        self._lock, self._findings = Lock(), Counter({Finding.READ: 0})
        self._offsets, self._kept_codes = np.zeros(len(self.blocks.edges), np.int64), np.zeros(0, np.int64)

    def __reduce__(self) -> tuple[type, tuple]:
        """A copy has met nothing yet."""
        return Scanner, (self.table, self.needs, self.patients, self.descendants)

    def _wanted(self, levels: Levels) -> Mask:
        codes = DistinctCodes(levels, self.descendants)
        return np.logical_or.reduce([codes.all_true(conditions) for conditions in self.needs.selections])

    def _judge(self, words: list[str]) -> None:
        self.needed = np.append(self.needed, self._wanted(tuple(words))[1:])

    def keep(self, arrays: Arrays) -> Batch:
        patient, findings = self._owners(arrays)
        numbers = {column: vocabulary.numbers(arrays[column]) for column, vocabulary in self.vocabularies.items()}
        entries = {column: entries_of(arrays[column]) for column in numbers}
        sieve = (entries[self.sifted_by], self.needed[numbers[self.sifted_by]]) if self.sifted_by else None
        offsets, rows = self.blocks.grouped(patient, sieve)
        columns = {
            c: numbers[c].take(entries[c].take(rows)) if c in numbers else floats_of(arrays[c], c.type, rows)
            for c in self.columns
        }
        kept_codes = np.flatnonzero(np.bincount(columns[self.table.code]) if self.table.code in numbers else [])
        with self._lock:
            self._offsets += offsets
            self._findings.update(findings)
            self._kept_codes = np.flatnonzero(np.bincount(np.append(self._kept_codes, kept_codes)))
        return Batch(offsets, [patient.take(rows), *columns.values()])

    def _owners(self, arrays: Arrays) -> tuple[Integers, dict[Finding, int]]:
        patient = self.patients.find_stored(arrays[self.table.id])
        findings = {Finding.READ: len(patient), Finding.UNKNOWN_PATIENT: int(np.count_nonzero(patient == UNKNOWN))}
        if (time := arrays[self.table.time]).null_count:
            undated = is_missing(time) & (patient >= 0)
            findings[Finding.STATIC if self.table.undated_are_static else Finding.NO_TIME] = int(undated.sum())
            if not self.table.undated_are_static:
                patient[undated] = UNDATED
        if (known := self.table.known) and arrays[known].null_count:
            unentered = is_missing(arrays[known]) & (patient >= 0)
            findings[Finding.NEVER_ENTERED] = int(unentered.sum())
        return patient, findings

    def tally(self) -> Tally:
        words = {column: vocabulary.words for column, vocabulary in self.vocabularies.items()}
        codes = words.get(self.table.code, []) if self.table.code else []
        return Tally(self._offsets, self._findings, words, {codes[number] for number in self._kept_codes.tolist()})

    def scanned(self, tally: Tally) -> Scanned:
        """From the tally of the whole table."""
        texts = {column: texts_of(np.arange(len(words)), words) for column, words in tally.words.items()}
        levels = texts[self.table.code].levels if self.table.code in texts else ()
        selections = _selections(self.needs, levels, self.descendants)
        return Scanned(self.columns, tally.offsets, tally.findings, texts, tally.kept_codes, selections)
