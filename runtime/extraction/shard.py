"""From some patients' data to their rows. Nothing here knows of other shards, threads or files."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...compiler.plan import Cohort, Events, Outcome, PatientColumn, Reduce, Value, in_hash_order
from ..dataset import Family, Flags, Floats, Integers, Times
from .codes import Descendants
from .families import Census, Families
from .findings import Finding, Findings
from .indexes import indexed
from .needs import Needs, needs_of
from .outcomes import observe
from .rows import RowData, Rows
from .runs import Runs
from .seeing import Streams
from .timeline import ShardEvents, Timeline
from .undefined import count_undefined
from .vectors import Vector


@dataclass(frozen=True)
class Request:
    cohort: Cohort
    values: tuple[Value, ...]
    outcomes: tuple[Outcome, ...]

    @cached_property
    def needs(self) -> Needs:
        times = [time for time in (self.cohort.index, self.cohort.death) if time]
        return needs_of([*times, *(labelled.rule for labelled in self.cohort.rules), *self.values, *self.outcomes])

    @cached_property
    def families(self) -> tuple[Reduce, ...]:
        return in_hash_order(family for value in self.values for family in value.families)

    @property
    def steps(self) -> list[str]:
        """The lines of the attrition table."""
        has_index = ["Has an index"] if self.cohort.index else []
        return ["All patients", *has_index, *(rule.label for rule in self.cohort.rules)]


@dataclass(frozen=True)
class Shard:
    patients: int
    columns: dict[PatientColumn, Vector]
    events: dict[Events, ShardEvents]
    descendants: Descendants


@dataclass(frozen=True)
class Swept:
    patient: Integers  # counted from the shard's first
    index: Floats | None
    values: Mapping[Value, Vector | Runs | Family]
    outcomes: dict[Outcome, Flags | Times]
    attrition: Integers  # per step: patients, rows, rows decided by a missing value
    findings: Findings
    undefined: Counter[Value]  # rows whose arithmetic has no result


def patients_of(shard: Shard) -> Rows:
    """One row for each patient, with no index."""
    timelines = {table: Timeline(table, events) for table, events in shard.events.items()}
    return Rows(
        RowData(shard.columns, Streams(timelines, shard.patients, shard.descendants)), np.arange(shard.patients)
    )


def sweep(request: Request, shard: Shard, census: Census) -> Swept:
    cohort, everyone = request.cohort, patients_of(shard)
    death = (
        (everyone.numbers(cohort.death), cohort.death.type) if cohort.death and not cohort.death.uses_index else None
    )
    findings: Findings = {
        table: timeline.oddities(death) for table, timeline in everyone.data.streams.timelines.items()
    }
    rows, attrition = eligible(cohort, everyone)
    families = Families(rows, census)
    values = {value: families.runs(value) if value.families else rows.vector(value) for value in request.values}
    outcomes = {o: observe(o, rows, cohort.index.type if cohort.index else None) for o in request.outcomes}
    for table, disputed in rows.disputed.items():
        findings[table] += Counter({Finding.DISPUTED: int(disputed.sum())})
    undefined = Counter({value: count_undefined(rows, value) for value in request.values if not value.families})
    return Swept(rows.patient, rows.index, values, outcomes, np.array(attrition), findings, undefined)


def eligible(cohort: Cohort, rows: Rows) -> tuple[Rows, list[tuple[int, int, int]]]:
    attrition = [_remaining(rows, 0)]
    if cohort.index:
        rows = indexed(cohort.index, rows)
        attrition.append(_remaining(rows, 0))
    for labelled in cohort.rules:
        condition = rows.numbers(labelled.rule.condition)
        kept = (condition == 1) == labelled.rule.include
        rows = rows if kept.all() else rows.at(np.flatnonzero(kept))
        attrition.append(_remaining(rows, int(np.isnan(condition).sum())))
    return rows, attrition


def _remaining(rows: Rows, undecided: int) -> tuple[int, int, int]:
    return int(np.count_nonzero(np.diff(rows.patient, prepend=-1))), rows.size, undecided
