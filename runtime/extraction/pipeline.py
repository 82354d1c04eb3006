"""Extraction on one machine: read the tables, sweep the shards on threads, and gather what later steps need."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import Events, Outcome, PatientColumn, Plan, Table, Value, in_hash_order
from ..context import Context
from ..dataset import Dataset, Flags, Floats, Integers, Times
from ..results import Extracted
from ..sources.interface import Root
from .findings import Finding, Findings, notices_of, quality_table
from .output import empty_parts_folder, write_part
from .patients import Patients, by_patient, find_patients, read_table
from .scan import Blocks, Scanned, scan
from .shard import Request, Shard, Swept, sweep
from .timeline import ShardEvents
from .vectors import Vector, joined, take

SHARD_EVENTS = 1 << 19
_EVENTS_PER_PATIENT = 4  # what a patient's row costs, when shards are balanced


@dataclass(frozen=True)
class _Tables:
    patients: Patients
    columns: dict[PatientColumn, Vector]
    events: dict[Events, Scanned]
    findings: Findings

    def shards(self, shard_events: int) -> list[tuple[int, int]]:
        """Runs of blocks with about that many events."""
        before = Blocks(len(self.patients)).edges * _EVENTS_PER_PATIENT
        for scanned in self.events.values():
            before += sum(batch.offsets for batch in scanned.batches)
        starts = np.flatnonzero(np.diff(before[:-1] // shard_events, prepend=-1))
        return list(pairwise([*starts.tolist(), len(before) - 1]))

    def shard(self, first_block: int, stop_block: int) -> tuple[int, Shard]:
        """With the position of its first patient."""
        first, stop = Blocks(len(self.patients)).edges[[first_block, stop_block]].tolist()
        events = {}
        for table, scanned in self.events.items():
            patient, columns = scanned.between(first_block, stop_block)
            events[table] = ShardEvents(patient - first, columns, scanned.selections)
        columns = {column: take(vector, slice(first, stop)) for column, vector in self.columns.items()}
        return first, Shard(stop - first, columns, events)


def extract(
    context: Context, root: Root, wanted: Iterable[Value], folder: Path | None, shard_events: int = SHARD_EVENTS
) -> Extracted:
    """Applies the cohort and writes `dataset.parquet` in the folder. Only `wanted` and the outcomes stay in memory."""
    plan, kept = context.plan, in_hash_order(wanted)
    outcomes = in_hash_order([*(o.node for o in plan.outcomes), *(model.node.outcome for model in plan.models)])
    request = Request(plan.cohort, in_hash_order([*kept, *(feature.node for feature in plan.features)]), outcomes)
    tables = _read(context, root, request)
    parts_folder = empty_parts_folder(folder) if folder else None

    def work(task: tuple[int, tuple[int, int]]) -> Swept:
        number, blocks = task
        first, shard = tables.shard(*blocks)
        swept = sweep(request, shard)
        if parts_folder and len(swept.patient):
            ids = tables.patients.ids.slice(first, shard.patients)
            write_part(parts_folder, number, plan, ids, swept)
        return replace(swept, patient=swept.patient + first, values={value: swept.values[value] for value in kept})

    parts = list(context.map("Extracting", work, list(enumerate(tables.shards(shard_events)))))
    attrition = _attrition(request, np.sum([part.attrition for part in parts], axis=0))
    dataset = _gathered(parts, tables.patients)
    _require_sound_times(plan, dataset)
    for part in parts:
        for table, found in part.findings.items():
            tables.findings[table].update(found)
    quality = quality_table(tables.findings, {t: plan.name_of(t) or t.source.name for t in tables.findings})
    return Extracted(dataset, attrition, quality, dict(root.inputs), root.synthetic, notices_of(quality))


def _read(context: Context, root: Root, request: Request) -> _Tables:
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
    events = {table: scan(context, root, table, needs.events[table], patients) for table in in_hash_order(needs.events)}
    findings.update((table, scanned.findings) for table, scanned in events.items())
    return _Tables(patients, columns, events, findings)


def _attrition(request: Request, counts: Integers) -> pl.DataFrame:
    patients, rows, undecided = counts.T
    if not rows[-1]:
        step = int(np.argmin(rows > 0))
        raise refusal(
            f'nobody is left in the cohort after "{request.steps[step]}"',
            "check that step against the data: its codes, dates and units",
            "it was missing for everyone, so look at the columns that it reads"
            if undecided[step] == rows[step - 1]
            else "",
        )
    return pl.DataFrame({"rule": request.steps, "patients": patients, "rows": rows, "undecided": undecided})


def _gathered(parts: Sequence[Swept], patients: Patients) -> Dataset:
    patient = np.concatenate([part.patient for part in parts])
    is_new = np.diff(patient, prepend=-1) > 0
    return Dataset(
        ids=patients.ids.gather(patient[is_new]).cast(pl.String).alias("id"),
        patient=np.cumsum(is_new, dtype=np.int32) - 1,
        index=_end_to_end([part.index for part in parts]),
        values={value: joined([part.values[value] for part in parts]) for value in parts[0].values},
        outcomes={outcome: _joined_outcome(outcome, parts) for outcome in parts[0].outcomes},
    )


def _joined_outcome(outcome: Outcome, parts: Sequence[Swept]) -> Flags | Times:
    first = parts[0].outcomes[outcome]
    arrays = [name for name, field in vars(first).items() if isinstance(field, np.ndarray)]
    return replace(first, **{n: np.concatenate([getattr(part.outcomes[outcome], n) for part in parts]) for n in arrays})


def _end_to_end(parts: Sequence[Floats | None]) -> Floats | None:
    arrays = [part for part in parts if part is not None]
    return np.concatenate(arrays) if arrays else None


def _require_sound_times(plan: Plan, dataset: Dataset) -> None:
    for outcome, observed in dataset.outcomes.items():
        if isinstance(observed, Times) and ((observed.time < 0) | np.isinf(observed.time)).any():
            models = (model.name for model in plan.models if model.node.outcome == outcome)
            name = plan.name_of(outcome) or next(models)
            raise refusal(
                f"the outcome of `{name}` has {'negative' if (observed.time < 0).any() else 'infinite'} times",
                "a time to an event counts forward from the moment of prediction: check its column and its arithmetic",
                'or leave those rows out with a cohort rule, such as: exclude "Negative time": TIME < 0',
            )
