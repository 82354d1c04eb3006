"""The passes over all shards: count the rows, find the members, sweep, and gather what later steps need."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import (
    Ancestors,
    Each,
    Every,
    Index,
    Outcome,
    Plan,
    Reduce,
    Role,
    Stream,
    Value,
    in_hash_order,
    rewritten,
)
from ..context import Context, Done
from ..dataset import Dataset, Floats, Integers, Mask, Times
from ..machine import return_memory
from ..results import Extracted, Ledger, Shape
from ..sources.interface import Root
from .census import depends_on_rows, is_of_codes, keys_of_codes, keys_seen, members_of, without_rows
from .concepts import Ancestry
from .families import Census, Families
from .findings import reported
from .gathering import Gathering
from .indexes import UpTo, indexed, require_few_rows, row_counts
from .members import Key, Lineage, Members
from .needs import needs_of, read_by
from .output import remove_parts, write_part
from .queries import query_of
from .room import Matrices, is_in_doubt, no_matrices, require_room_for_shards
from .rows import Rows
from .runs import MOST_COLUMNS, Runs
from .shard import Request, Shard, Swept, eligible, patients_of, sweep
from .store import Span, Work
from .tables import Tables, read_tables
from .times import not_later
from .vectors import Vector

SHARD_EVENTS = 1 << 19


def request_of(plan: Plan, wanted: Iterable[Value]) -> Request:
    of_steps = [part for step in (*plan.models, *plan.analyses) for part in step.node.children]
    outcomes = in_hash_order([*(o.node for o in plan.outcomes), *(o for o in of_steps if isinstance(o, Outcome))])
    return Request(plan.cohort, in_hash_order([*wanted, *(feature.node for feature in plan.features)]), outcomes)


def extract(
    context: Context,
    root: Root,
    wanted: Iterable[Value],
    folder: Path | None,
    shard_events: int = SHARD_EVENTS,
    matrices: Matrices = no_matrices,
) -> Extracted:
    """Applies the cohort and writes `dataset.parquet` in the folder. Only `wanted` and the outcomes stay in memory."""
    plan, kept = context.plan, in_hash_order(wanted)
    request = request_of(plan, kept)
    with read_tables(context, root, request) as tables:
        rows = _row_counts(context, tables, shard_events)
        census = _census(context, root, request, tables, tables.shards(shard_events, rows * _row_cost(request, {})))
        shards = tables.shards(shard_events, rows * _row_cost(request, census.members))
        work = partial(_extracted, plan, request, census, kept)
        members = {value: len(census.members[value].names) if value.families else 1 for value in kept}
        if is_in_doubt(rows.sum(), members):
            counts = np.add.reduceat(rows, [span.first for span in shards])
            require_room_for_shards(counts, partial(_apart, tables, shards, work), matrices)
        if folder:
            remove_parts(folder)
        gathering, shapes = Gathering(len(shards)), dict[Value, Shape]()
        for part, own in tables.map("Extracting", shards, work, folder):
            gathering.add(part)
            shapes = shapes or own
    return_memory()
    attrition = _attrition(request, np.sum(gathering.attrition, axis=0))
    dataset = gathering.dataset(tables.patients.ids)
    _require_sound_times(plan, dataset)
    for table, found in gathering.findings.items():
        tables.findings[table].update(found)
    ledger = Ledger(tables.findings, gathering.undefined, shapes)
    quality, notices = reported(plan, ledger, dataset)
    inputs, texts = dict(root.inputs), tables.texts()
    return Extracted(
        dataset, attrition, quality, inputs, root.synthetic, notices, texts, tables.descendants, context.sample, ledger
    )


def _apart(
    tables: Tables, shards: list[Span], work: Work[tuple[Swept, dict[Value, Shape]]], chosen: list[int]
) -> Iterator[Dataset]:
    """Some shards, each as a data set of its own."""
    for part, _ in tables.map("Estimating memory", [shards[number] for number in chosen], work):
        (gathering := Gathering(1)).add(part)
        yield gathering.dataset(tables.patients.ids)


def _extracted(
    plan: Plan, request: Request, census: Census, kept: Sequence[Value], span: Span, shard: Shard, folder: Path | None
) -> tuple[Swept, dict[Value, Shape]]:
    swept = sweep(request, shard, census)
    if folder and len(swept.patient):
        write_part(folder, span.number, plan, span.ids, swept)
    shapes = {v: Shape(own.names, own.absent) for v, own in swept.values.items() if isinstance(own, Runs)}
    values = {value: own.family() if isinstance(own := swept.values[value], Runs) else own for value in kept}
    return replace(swept, patient=swept.patient + span.first, values=values), shapes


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
    places = np.flatnonzero(chosen)

    def visit(span: Span, shard: Shard, _folder: Path | None) -> list[Done]:
        first = span.first
        if not len(wanted := np.flatnonzero(row[first : first + shard.patients] >= 0)):
            return []
        rows = indexed(index, patients_of(shard).at(wanted))
        rows = rows.at(np.flatnonzero(not_later(rows.numbers(index), kind, last[rows.patient + first], kind)))
        if not rows.size:
            return []
        families = Families(rows, census)
        found = {value: families.runs(own) if own.families else rows.vector(own) for value, own in moved.items()}
        return [work(row[rows.patient + first], rows.numbers(index), found)]

    with read_tables(context, root, request) as tables:
        ids = tables.patients.ids.cast(pl.String)
        row = ids.replace_strict(dataset.ids.gather(places), places, default=-1, return_dtype=pl.Int64).to_numpy()
        counts, last = _row_counts(context, tables, SHARD_EVENTS), dataset.index[row]
        census = _census(context, root, request, tables, tables.shards(SHARD_EVENTS, counts * _row_cost(request, {})))
        cost = _row_cost(request, {moved[value]: census.members[moved[value]] for value in spelt if value.families})
        shards = tables.shards(SHARD_EVENTS, counts * (row >= 0) * cost)
        return list(chain.from_iterable(tables.map("Scoring earlier times", shards, visit)))


def read_patient(context: Context, root: Root, request: Request, id_: str) -> tuple[Rows, Census]:
    """One patient, with no index yet, and the members of their families whether or not the rules keep them."""
    with read_tables(context, root, request, id_) as tables:
        _row_counts(context, tables, SHARD_EVENTS)  # refuses an index with no end
        shards, unruled = tables.shards(SHARD_EVENTS), replace(request, cohort=request.cohort.replace(rules=()))
        (rows,) = tables.survey("Finding the patient", request.needs, shards, lambda rows: rows)
        return rows, _census(context, root, unruled, tables, shards)


def _row_counts(context: Context, tables: Tables, shard_events: int) -> Floats:
    """Of each patient, at most."""
    index = context.plan.cohort.index
    if not isinstance(index, Each | Every | UpTo):
        return np.ones(len(tables.patients))
    shards, count = tables.shards(shard_events), partial(row_counts, index)
    counts = np.concatenate(list(tables.survey("Counting rows", needs_of([index]), shards, count)))
    require_few_rows(counts)
    return counts


def _row_cost(request: Request, members: dict[Value, Members]) -> float:
    """In events, by the memory that each takes while its shard is swept."""
    sizes = [len(members[value].names) for value in request.values if value in members]
    cells = sum(size if size <= MOST_COLUMNS else MOST_COLUMNS // 4 for size in sizes)
    return 1 + len(request.values) / 10 + cells / 50


def _census(context: Context, root: Root, request: Request, tables: Tables, shards: list[Span]) -> Census:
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
        for family, found in chain.from_iterable(tables.survey("Finding members", needs, shards, find)):
            keys[family] |= found
    return Census(members_of(request.values, keys), lineage)


def _lineage(context: Context, root: Root, request: Request, tables: Tables) -> Lineage:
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
