"""The tables that a request needs, read into a store and cut into shards."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from ...compiler.plan import (
    Column,
    Events,
    PatientColumn,
    Table,
    in_hash_order,
)
from ..context import Context, Done
from ..dataset import Floats, Texts
from ..sources.interface import Root
from .codes import Descendants
from .concepts import read_descendants
from .findings import Finding, Findings
from .needs import Needs
from .patients import Patients, SomePatients, by_patient, chosen_patients, find_patients, read_table, require_shared_ids
from .rows import Rows
from .scan import Blocks, Scanned, Scanner
from .shard import Request, patients_of
from .spilling import LocalStore
from .store import Pass, Span, Store, Work
from .vectors import Vector, take

_EVENTS_PER_PATIENT = 4  # what a patient's row costs, when shards are balanced


@dataclass(frozen=True)
class Tables:
    patients: Patients
    columns: dict[PatientColumn, Vector]
    events: dict[Events, Scanned]
    findings: Findings
    descendants: Descendants
    store: Store

    def texts(self) -> dict[tuple[Table | Events, Column], tuple[str, ...]]:
        of_patients = {(c.table, c.column): v.levels for c, v in self.columns.items() if isinstance(v, Texts)}
        of_events = {(t, c): v.levels for t, read in self.events.items() for c, v in read.texts.items()}
        return dict(chain(of_patients.items(), of_events.items()))

    def shards(self, shard_events: int, extra: Floats | None = None) -> list[Span]:
        """Runs of blocks that cost about as much as that many events. `extra` is a further cost of each patient."""
        edges = Blocks(len(self.patients)).edges
        before = edges * _EVENTS_PER_PATIENT
        if extra is not None:
            before += np.append(0, np.cumsum(extra))[edges].astype(np.int64)
        for scanned in self.events.values():
            before += scanned.offsets
        starts = np.flatnonzero(np.diff(before[:-1] // shard_events, prepend=-1))
        spans = []
        for number, blocks in enumerate(pairwise([*starts.tolist(), len(before) - 1])):
            own = slice(*edges[list(blocks)].tolist())
            columns = {column: take(vector, own) for column, vector in self.columns.items()}
            spans.append(Span(number, *blocks, own.start, self.patients.ids[own], columns))
        return spans

    def map(self, step: str, shards: list[Span], work: Work[Done], folder: Path | None = None) -> Iterator[Done]:
        return self.store.map(Pass(step, self.events, self.descendants), shards, work, folder)

    def survey(self, step: str, needs: Needs, shards: list[Span], work: Callable[[Rows], Done]) -> Iterator[Done]:
        """A pass over the patients of each shard, with only the events that it needs."""
        events = {
            table: self.events[table].narrowed(table, own, self.descendants) for table, own in needs.events.items()
        }
        tables = replace(self, events=events)
        return tables.map(step, shards, lambda _span, shard, _folder: work(patients_of(shard)))


@contextmanager
def read_tables(context: Context, root: Root, request: Request, id_: str | None = None) -> Iterator[Tables]:
    cohort, needs = request.cohort, request.needs
    listed = in_hash_order([*needs.tables, *(part for part in cohort.population if isinstance(part, Table))])
    read = {table: read_table(context, root, table, needs.tables.get(table, set())) for table in listed}
    patients = find_patients(context, root, read)
    columns: dict[PatientColumn, Vector] = {}
    findings: Findings = {}
    for table, rows in read.items():
        vectors, unknown = by_patient(table, rows, patients)
        columns |= {PatientColumn(type=c.type, table=table, column=c): vector for c, vector in vectors.items()}
        findings[table] = Counter({Finding.READ: len(rows.ids), Finding.UNKNOWN_PATIENT: unknown})
    if (chosen := chosen_patients(context, patients, id_)) is not None:
        patients, columns = SomePatients(patients, chosen), {c: take(vector, chosen) for c, vector in columns.items()}
    descendants = read_descendants(context, root, needs.concepts)
    with closing(context.cluster.store(context) if context.cluster else LocalStore(context)) as store:
        events: dict[Events, Scanned] = {}
        for table in in_hash_order(needs.events):
            events[table] = store.fill(root, Scanner(table, needs.events[table], patients, descendants))
            found = findings[table] = events[table].findings
            known = found[Finding.READ] - found[Finding.UNKNOWN_PATIENT]
            require_shared_ids(root.describe(table.source), table.id, found[Finding.READ], known)
        yield Tables(patients, columns, events, findings, descendants, store)
