"""Why one patient has one value, as lines for the terminal. They hold patient data, and are written nowhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...compiler import did_you_mean, refusal
from ...compiler.english import English
from ...compiler.operators import duration
from ...compiler.plan import (
    CodeList,
    Constant,
    Filter,
    Node,
    Outcome,
    PatientColumn,
    Plan,
    Role,
    Stream,
    Table,
    TimeOutcome,
    Type,
    Value,
    walk,
)
from ...dsl import syntax
from ...dsl.diagnostics import Document, StudyError, printable
from ...dsl.parser import parse_expression
from ..context import Context
from ..dataset import Flags
from ..sources import Root
from .evidence import Evidence, evidence_for
from .patient import NO_INDEX, Patient, cell, written

MOST_LISTED = 12  # indexes, members or events
_STATUS = ("censored", "the event", "a competing event")


def explain(context: Context, root: Root, name: str, id_: str, at: str | None, everything: bool) -> list[str]:
    plan = context.plan
    node = _named(plan, name)
    subjects = [node, *filter(None, [plan.cohort.index]), *(rule.rule.condition for rule in plan.cohort.rules)]
    needed = [part for subject in subjects for part in _parts(plan, subject)]
    needed += [value for subject in subjects for found in _evidence(plan, subject) for value in found.needs]
    patient = Patient(context, root, id_.strip(), [node, *needed])
    lines = _Explanation(plan, English(plan), patient, everything).lines(name, node, _chosen(patient, at))
    return [printable(line) for line in (f"Patient {id_}", *lines)]


def _named(plan: Plan, name: str) -> Node:
    nodes: dict[str, Node] = {n.name: n.node for n in reversed((*plan.results, *plan.definitions, *plan.conditions))}
    for outcome in (named for named in plan.outcomes if isinstance(named.node, TimeOutcome)):
        nodes = {f"{outcome.name}_{part}": outcome.node for part in ("time", "event")} | nodes
    if plan.cohort.index:
        nodes["index"] = plan.cohort.index
    if name not in nodes:
        stem = name.partition("[")[0]
        hint = f"show the whole family: {stem}" if stem in nodes else did_you_mean(name, nodes)
        raise refusal(
            f"the study has no `{printable(name)}`", hint or "name a feature, an outcome, a stream or `index`"
        )
    node = nodes[name]
    is_index = node == plan.cohort.index
    if not (is_index or _is_of_row(node) or isinstance(node, Stream | Outcome | Table | CodeList)):
        raise refusal(f"`{name}` has no value for one patient", "name a feature, an outcome, a stream or `index`")
    return node


def _is_of_row(node: Node) -> bool:
    return isinstance(node, Value) and not node.per_event


def _parts(plan: Plan, node: Node) -> list[Value]:
    """The named values that a node is made of."""
    if isinstance(node, Table):
        return [n.node for n in plan.definitions if isinstance(n.node, PatientColumn) and n.node.table == node]
    named = (part for part in walk(node.children) if plan.name_of(part) and not isinstance(part, Constant))
    return [part for part in named if isinstance(part, Value) and _is_of_row(part)]


def _evidence(plan: Plan, node: Node) -> list[Evidence]:
    if not isinstance(node, CodeList):
        return evidence_for(plan, node)
    filters = (part for part in plan.everything if isinstance(part, Filter) and node in walk(part.conditions))
    return [evidence_for(plan, part)[0] for part in sorted(filters, key=lambda part: part.digest)]


def _chosen(patient: Patient, at: str | None) -> int | None:
    """The row at that time; else the first that is included, or the first."""
    rows, index = range(patient.rows.size), patient.cohort.index
    if at is None:
        return next((row for row in rows if not patient.excluded_by(row)), 0 if rows else None)
    if index is None or not rows:
        raise refusal(f"the {'patient' if index else 'study'} has no index", "leave out --at")
    seconds = _seconds(at, index.type)
    nearest = int(np.argmin(np.abs(np.array(patient.indexes) - seconds)))
    if abs(patient.indexes[nearest] - seconds) >= 1:  # times are shown to the second
        hint = f"the nearest is --at {written(patient.indexes[nearest], index.type)}"
        raise refusal(f"the patient has no index at {printable(at)}", hint)
    return nearest


def _seconds(text: str, kind: Type) -> float:
    try:
        time = parse_expression(Document("--at", text.removeprefix("-")))
    except StudyError:
        time = None
    if isinstance(time, syntax.Time) and kind.is_calendar:
        return time.seconds
    if isinstance(time, syntax.Duration) and not kind.is_calendar:
        return float(duration(time.amount, time.unit).value or 0) * (-1 if text.startswith("-") else 1)
    example = "2020-03-01 or 2020-03-01T14:30" if kind.is_calendar else "30d"
    raise refusal(f"`{printable(text)}` is no time of this study's index", f"write it as in a study: {example}")


@dataclass(frozen=True)
class _Explanation:
    plan: Plan
    english: English
    patient: Patient
    everything: bool

    def lines(self, name: str, node: Node, row: int | None) -> Iterator[str]:
        patient, index = self.patient, self.plan.cohort.index
        yield f"{name}: {self.english.describe(node)}."
        yield ""
        if index and len(patient.indexes) > 1 and row is not None:
            yield from self._overview(name, node, row, index.type)
        place = f"At the index {written(patient.indexes[row], index.type)}" if index and row is not None else "Cohort"
        yield f"{place}: {NO_INDEX if row is None else patient.standing(row)}"
        if isinstance(node, Value | Outcome):
            yield f"{name} = {self._value(node, row)}"
        yield from self._grounds(node, row)
        if row is None and index and index != node:
            yield from ("", f"The index: {self.english.describe(index)}.", *self._grounds(index, row))
        elif row is not None and (labelled := patient.excluded_by(row)):
            condition = labelled.rule.condition
            yield from ("", f'The rule "{labelled.label}" asks {self.english.describe(condition)}.')
            yield f"That is {self._value(condition, row)}."
            yield from self._grounds(condition, row)

    def _overview(self, name: str, node: Node, row: int, kind: Type) -> Iterator[str]:
        indexes, has_value = self.patient.indexes, isinstance(node, Value | Outcome)
        first = max(0, min(row - MOST_LISTED // 2, len(indexes) - MOST_LISTED))
        rows = range(len(indexes)) if self.everything else range(len(indexes))[first : first + MOST_LISTED]
        cells = [
            [written(indexes[n], kind), self.patient.standing(n), self._value(node, n) if has_value else ""]
            for n in rows
        ]
        yield f"{len(rows):,} of {len(indexes):,} indexes. Choose one with --at, or list them with --all."
        yield from (*_aligned([["index", "cohort", name if has_value else ""], *cells]), "")

    def _value(self, node: Node, row: int | None) -> str:
        if row is None and node == self.plan.cohort.index:
            return "missing"
        if isinstance(node, Outcome) and row is not None:
            observed = self.patient.outcome(node)
            if isinstance(observed, Flags):
                return written(cell(observed.happened, row), Type.FLAG)
            time = written(cell(observed.time, row), Type.NUMBER)
            return (
                time if time == "missing" else f"{_STATUS[observed.status[row]]} at {time}{' days' * observed.in_days}"
            )
        if not isinstance(node, Value) or (row is None and node.uses_index):
            return "no value, for want of an index"
        if not node.families:
            return written(self.patient.value(node, row), node.type)
        members = [f"[{name}] {written(v, node.type)}" for name, v in self.patient.members(node, row).items()]
        return ", ".join(self._few(members)) or "no member"

    def _grounds(self, node: Node, row: int | None) -> Iterator[str]:
        if parts := _parts(self.plan, node):
            yield from ("", "It is made of:")
            yield from _aligned([[self.plan.name_of(part) or "", self._value(part, row)] for part in parts])
        for evidence in _evidence(self.plan, node):
            if row is not None or not evidence.window.uses_index:
                yield from self._events(evidence, row)

    def _events(self, evidence: Evidence, row: int | None) -> Iterator[str]:
        rows = self.patient.unindexed if row is None else self.patient.rows.at(np.array([row]))
        before, within, after = evidence.events(rows)
        counted = sum(not event.remark for event in within)
        yield from ("", f"Events, {counted:,} counted: {self.english.refer(evidence.stream)}")
        if events := [*before, *within, *after]:
            names = [c.name if isinstance(c, Role) else self.plan.name_of(c) or "" for c in evidence.columns]
            head, *lines = _aligned([[*names, ""], *([*event.cells.values(), event.remark] for event in events)])
            start, stop = len(before), len(before) + len(within)
            yield from (head, *lines[:start], *self._few(lines[start:stop], "  "), *lines[stop:])

    def _few(self, items: list[str], indent: str = "") -> list[str]:
        half = MOST_LISTED // 2
        if self.everything or len(items) <= MOST_LISTED + 1:
            return items
        return [*items[:half], f"{indent}... {len(items) - 2 * half:,} more (--all lists them)", *items[-half:]]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)) for row in rows]
