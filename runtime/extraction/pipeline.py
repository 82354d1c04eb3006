"""Extraction on one machine: read the tables, sweep the shards on threads, and gather what later steps need."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import (
    Ancestors,
    Column,
    Each,
    Events,
    Every,
    Index,
    Outcome,
    PatientColumn,
    Plan,
    Reduce,
    Role,
    Stream,
    Table,
    Value,
    in_hash_order,
    rewritten,
)
from ..context import Context, Done
from ..dataset import Dataset, Family, Flags, Floats, Integers, Mask, Texts, Times
from ..results import Extracted, Ledger, Shape
from ..sources.interface import Root
from .census import depends_on_rows, is_of_codes, keys_of_codes, keys_seen, members_of, without_rows
from .codes import Descendants
from .concepts import Ancestry, read_descendants
from .families import Census, Families
from .findings import Finding, Findings, reported
from .indexes import UpTo, indexed, require_few_rows, row_counts
from .members import Key, Lineage, Members
from .needs import Needs, needs_of, read_by
from .output import remove_parts, write_part
from .patients import Patients, SomePatients, by_patient, chosen_patients, find_patients, read_table
from .queries import query_of
from .rows import Rows
from .runs import MOST_COLUMNS, Runs, joined_families
from .scan import Blocks, Scanned, scan
from .shard import Request, Shard, Swept, eligible, patients_of, sweep
from .timeline import ShardEvents
from .times import not_later
from .vectors import Vector, joined, take

SHARD_EVENTS = 1 << 19
_EVENTS_PER_PATIENT = 4  # what a patient's row costs, when shards are balanced


@dataclass(frozen=True)
class _Tables:
    patients: Patients
    columns: dict[PatientColumn, Vector]
    events: dict[Events, Scanned]
    findings: Findings
    descendants: Descendants

    def texts(self) -> dict[tuple[Table | Events, Column], tuple[str, ...]]:
        of_patients = {(c.table, c.column): v.levels for c, v in self.columns.items() if isinstance(v, Texts)}
        of_events = {(t, c): v.levels for t, read in self.events.items() for c, v in read.texts.items()}
        return dict(chain(of_patients.items(), of_events.items()))

    def shards(self, shard_events: int, extra: Floats | None = None) -> list[tuple[int, int]]:
        """Runs of blocks that cost about as much as that many events. `extra` is a further cost of each patient."""
        edges = Blocks(len(self.patients)).edges
        before = edges * _EVENTS_PER_PATIENT
        if extra is not None:
            before += np.append(0, np.cumsum(extra))[edges].astype(np.int64)
        for scanned in self.events.values():
            before += sum(batch.offsets for batch in scanned.batches)
        starts = np.flatnonzero(np.diff(before[:-1] // shard_events, prepend=-1))
        return list(pairwise([*starts.tolist(), len(before) - 1]))

    def survey(
        self, context: Context, step: str, needs: Needs, shards: list[tuple[int, int]], work: Callable[[Rows], Done]
    ) -> Iterator[Done]:
        """A pass over the patients of each shard, with only the events that it needs."""
        tables = replace(self, events={table: self.events[table] for table in needs.events})
        return context.map(step, lambda blocks: work(patients_of(tables.shard(*blocks)[1])), shards)

    def shard(self, first_block: int, stop_block: int) -> tuple[int, Shard]:
        """With the position of its first patient."""
        first, stop = Blocks(len(self.patients)).edges[[first_block, stop_block]].tolist()
        events = {}
        for table, scanned in self.events.items():
            patient, columns = scanned.between(first_block, stop_block)
            events[table] = ShardEvents(patient - first, columns, scanned.selections)
        columns = {column: take(vector, slice(first, stop)) for column, vector in self.columns.items()}
        return first, Shard(stop - first, columns, events, self.descendants)


def request_of(plan: Plan, wanted: Iterable[Value]) -> Request:
    of_steps = [part for step in (*plan.models, *plan.analyses) for part in step.node.children]
    outcomes = in_hash_order([*(o.node for o in plan.outcomes), *(o for o in of_steps if isinstance(o, Outcome))])
    return Request(plan.cohort, in_hash_order([*wanted, *(feature.node for feature in plan.features)]), outcomes)


def extract(
    context: Context, root: Root, wanted: Iterable[Value], folder: Path | None, shard_events: int = SHARD_EVENTS
) -> Extracted:
    """Applies the cohort and writes `dataset.parquet` in the folder. Only `wanted` and the outcomes stay in memory."""
    plan, kept = context.plan, in_hash_order(wanted)
    request, shapes = request_of(plan, kept), dict[Value, Shape]()
    tables = _read(context, root, request)
    rows = _row_counts(context, tables, shard_events)
    census = _census(context, root, request, tables, tables.shards(shard_events, rows * _row_cost(request, {})))
    shards = tables.shards(shard_events, rows * _row_cost(request, census.members))
    if folder:
        remove_parts(folder)

    def work(task: tuple[int, tuple[int, int]]) -> Swept:
        number, blocks = task
        first, shard = tables.shard(*blocks)
        swept = sweep(request, shard, census)
        if folder and len(swept.patient):
            write_part(folder, number, plan, tables.patients.ids.slice(first, shard.patients), swept)
        shapes.update({v: Shape(own.names, own.absent) for v, own in swept.values.items() if isinstance(own, Runs)})
        values = {value: own.family() if isinstance(own := swept.values[value], Runs) else own for value in kept}
        return replace(swept, patient=swept.patient + first, values=values)

    parts = list(context.map("Extracting", work, list(enumerate(shards))))
    attrition = _attrition(request, np.sum([part.attrition for part in parts], axis=0))
    dataset = _gathered(parts, tables.patients)
    _require_sound_times(plan, dataset)
    for part in parts:
        for table, found in part.findings.items():
            tables.findings[table].update(found)
    ledger = Ledger(tables.findings, sum((part.undefined for part in parts), Counter[Value]()), shapes)
    quality, notices = reported(plan, ledger)
    inputs, texts = dict(root.inputs), tables.texts()
    return Extracted(
        dataset, attrition, quality, inputs, root.synthetic, notices, texts, tables.descendants, context.sample, ledger
    )


def revisit(
    context: Context,
    root: Root,
    dataset: Dataset,
    chosen: Mask,
    over: Stream,
    values: Collection[Value],
    spelt: Collection[Value],
    work: Callable[[Integers, Floats, Mapping[Value, Vector | Runs]], Done],
) -> list[Done]:
    """The values of some rows of a data set with one index each, as if each event up to that index were the index.

    `work` is given one shard at a time: each moment's row and time, and the values. It may spell out the families in
    `spelt`, for which shards leave room.
    """
    cohort, kind = context.plan.cohort, over.roles["time"]
    assert dataset.index is not None
    index = Each(type=kind, stream=over, value=Role(type=kind, name="time"))
    moved = {v: rewritten(v, lambda node: Index(type=kind) if node == cohort.index else node) for v in values}
    request = Request(cohort.replace(index=index, rules=(), death=None), in_hash_order(moved.values()), ())
    context = replace(context, plan=context.plan.replace(cohort=request.cohort))
    tables, places = _read(context, root, request), np.flatnonzero(chosen)
    ids = tables.patients.ids.cast(pl.String)
    row = ids.replace_strict(dataset.ids.gather(places), places, default=-1, return_dtype=pl.Int64).to_numpy()
    counts, last = _row_counts(context, tables, SHARD_EVENTS), dataset.index[row]
    census = _census(context, root, request, tables, tables.shards(SHARD_EVENTS, counts * _row_cost(request, {})))
    cost = _row_cost(request, {moved[value]: census.members[moved[value]] for value in spelt if value.families})

    def visit(blocks: tuple[int, int]) -> list[Done]:
        first, shard = tables.shard(*blocks)
        if not len(wanted := np.flatnonzero(row[first : first + shard.patients] >= 0)):
            return []
        rows = indexed(index, patients_of(shard).at(wanted))
        rows = rows.at(np.flatnonzero(not_later(rows.numbers(index), kind, last[rows.patient + first], kind)))
        if not rows.size:
            return []
        families = Families(rows, census)
        found = {value: families.runs(own) if own.families else rows.vector(own) for value, own in moved.items()}
        return [work(row[rows.patient + first], rows.numbers(index), found)]

    shards = tables.shards(SHARD_EVENTS, counts * (row >= 0) * cost)
    return list(chain.from_iterable(context.map("Scoring earlier times", visit, shards)))


def read_patient(context: Context, root: Root, request: Request, id_: str) -> tuple[Rows, Census]:
    """One patient, with no index yet, and the members of their families whether or not the rules keep them."""
    tables = _read(context, root, request, id_)
    _row_counts(context, tables, SHARD_EVENTS)  # refuses an index with no end
    shards, unruled = tables.shards(SHARD_EVENTS), replace(request, cohort=request.cohort.replace(rules=()))
    return patients_of(tables.shard(*shards[0])[1]), _census(context, root, unruled, tables, shards)


def _read(context: Context, root: Root, request: Request, id_: str | None = None) -> _Tables:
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
    events = {
        table: scan(context, root, table, needs.events[table], patients, descendants)
        for table in in_hash_order(needs.events)
    }
    findings.update((table, scanned.findings) for table, scanned in events.items())
    return _Tables(patients, columns, events, findings, descendants)


def _row_counts(context: Context, tables: _Tables, shard_events: int) -> Floats:
    """Of each patient, at most."""
    index = context.plan.cohort.index
    if not isinstance(index, Each | Every | UpTo):
        return np.ones(len(tables.patients))
    shards, count = tables.shards(shard_events), partial(row_counts, index)
    counts = np.concatenate(list(tables.survey(context, "Counting rows", needs_of([index]), shards, count)))
    require_few_rows(counts)
    return counts


def _row_cost(request: Request, members: dict[Value, Members]) -> float:
    """In events, by the memory that each takes while its shard is swept."""
    sizes = [len(members[value].names) for value in request.values if value in members]
    cells = sum(size if size <= MOST_COLUMNS else MOST_COLUMNS // 4 for size in sizes)
    return 1 + len(request.values) / 10 + cells / 30


def _census(context: Context, root: Root, request: Request, tables: _Tables, shards: list[tuple[int, int]]) -> Census:
    lineage = _lineage(context, root, request, tables)
    keys: dict[Reduce, set[Key]] = {family: set() for family in request.families}
    of_events: dict[Reduce, Reduce] = {}
    of_rows: list[Reduce] = []
    for family in request.families:
        query = query_of(family.stream, read_by(family))
        if is_of_codes(family, query):
            keys[family].update(
                keys_of_codes(family, query, tables.events[query.tables[0]], lineage, tables.descendants)
            )
        elif plain := without_rows(family, query):
            of_events[family] = plain
        if depends_on_rows(family, query):
            of_rows.append(family)

    def find(patients: Rows) -> list[tuple[Reduce, set[Key]]]:
        rows = eligible(request.cohort, patients)[0] if of_rows else patients
        found = [(family, keys_seen(plain, patients, lineage)) for family, plain in of_events.items()]
        return found + [(family, keys_seen(family, rows, lineage)) for family in of_rows]

    if of_events or of_rows:
        values = (*of_events.values(), *of_rows)
        needs = Request(request.cohort, values, ()).needs if of_rows else needs_of(values)
        for family, found in chain.from_iterable(tables.survey(context, "Finding members", needs, shards, find)):
            keys[family] |= found
    return Census(members_of(request.values, keys), lineage)


def _lineage(context: Context, root: Root, request: Request, tables: _Tables) -> Lineage:
    if any(isinstance(column, Ancestors) for family in request.families for column in family.by):
        return Ancestry(context, root, chain.from_iterable(tables.texts().values()))
    return lambda concepts: [[concept] for concept in concepts]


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
        values={value: _joined_value([part.values[value] for part in parts]) for value in parts[0].values},
        outcomes={outcome: _joined_outcome(outcome, parts) for outcome in parts[0].outcomes},
    )


def _joined_value(parts: Sequence[Vector | Runs | Family]) -> Vector | Family:
    if families := [part for part in parts if isinstance(part, Family)]:
        return joined_families(families)
    return joined([part for part in parts if not isinstance(part, Runs | Family)])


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
            steps = (step.name for step in (*plan.models, *plan.analyses) if outcome in step.node.children)
            name = plan.name_of(outcome) or next(steps)
            raise refusal(
                f"the outcome of `{name}` has {'negative' if (observed.time < 0).any() else 'infinite'} times",
                "a time to an event counts forward from the moment of prediction: check its column and its arithmetic",
                'or leave those rows out with a cohort rule, such as: exclude "Negative time": TIME < 0',
            )
