"""Extraction as a step: the data set's own files, and beside them only what they do not hold exactly."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...compiler.plan import (
    Call,
    Codes,
    Constant,
    Factor,
    PatientColumn,
    Plan,
    Shorthand,
    Type,
    Value,
    in_hash_order,
    walk,
)
from ..context import Context
from ..dataset import Dataset, Entries, Family
from ..results import Extracted, Ledger, Shape
from ..sources.interface import Provable, Root
from ..steps import Steps, link_all
from .arrays import load_column, save_column
from .findings import Finding, reported
from .output import is_exact
from .parts import Parts, names_in
from .pipeline import extract, request_of
from .room import Matrices, Members, is_in_doubt, no_matrices, require_room_for_columns, require_room_for_models
from .scope import Scope
from .shard import Request
from .undefined import count_undefined
from .vectors import Vector, joined

_ABOUT = "about.json"
_EXACT_INDEXES = (Type.DATE, Type.NUMBER)


def extract_or_reuse(
    context: Context, root: Root, wanted: Iterable[Value], folder: Path, matrices: Matrices = no_matrices
) -> tuple[Extracted, Callable[[], None]]:
    """As `extract`, on a root that nothing has read yet. The function keeps the step, and may run on any thread."""
    if context.steps is None or not isinstance(root, Provable):
        return _readable(context, extract(context, root, wanted, folder, matrices=matrices), folder), lambda: None
    step = _Step(context, context.steps, root, in_hash_order(wanted), folder)
    if found := context.steps.find(step.purpose, step.load):
        extracted, about = found
        if is_in_doubt(len(extracted.dataset), step.members(extracted.ledger.shapes)):
            require_room_for_models(extracted.dataset, matrices)
        if about["names"] == [list(pair) for pair in names_in(context.plan).items()]:
            return step.as_wanted(extracted), lambda: None
        proof = about["proof"]
    else:
        extracted = extract(context, root, [*step.wanted, *step.spare], folder, matrices=matrices)
        proof = root.proof(extracted.inputs)
    return step.as_wanted(extracted), partial(step.keep, extracted, proof)


def not_in_file(plan: Plan, values: Iterable[Value]) -> list[Value]:
    """The others can be left to `Extracted.holding`."""
    features = {named.node for named in plan.features}
    return [value for value in values if not (value in features and is_exact(value))]


def _readable(context: Context, extracted: Extracted, folder: Path) -> Extracted:
    return replace(extracted, read_back=Parts(context, folder, names_in(context.plan), extracted.ledger.shapes).value)


class _NotHeldError(Exception):
    """A step lacks a value that only the tables can give."""


class _Held(Scope):
    """The values of a step, and any function of them."""

    def __init__(self, size: int, step: Path, parts: Parts) -> None:
        super().__init__(size)
        self._step, self._parts = step, parts

    def holds(self, value: Value) -> bool:
        return (self._step / value.digest).is_dir() or (value in self._parts and is_exact(value))

    def column(self, value: Value) -> Vector | Family:
        return self._read(value) if value.families else self.vector(value)

    def compute(self, value: Value) -> Vector:
        if self.holds(value) or not _is_function(value):
            vector = self._read(value)
            assert not isinstance(vector, Family)
            return vector
        return joined([super().compute(value)])

    def _read(self, value: Value) -> Vector | Family:
        if not self.holds(value):
            raise _NotHeldError
        own = self._step / value.digest
        return load_column(own) if own.is_dir() else self._parts.value(value)


@dataclass(frozen=True)
class _Step:
    context: Context
    steps: Steps
    root: Provable
    wanted: tuple[Value, ...]
    folder: Path

    @cached_property
    def request(self) -> Request:
        return request_of(self.context.plan, self.wanted)

    @cached_property
    def features(self) -> frozenset[Value]:
        return frozenset(named.node for named in self.context.plan.features)

    @cached_property
    def spare(self) -> list[Value]:
        """Features that the file rounds, in case a model comes to use them. A family would cost too much."""
        return [v for v in self.features if self.context.plan.models and not v.families and not is_exact(v)]

    @cached_property
    def purpose(self) -> list[object]:
        """All that decides the rows, the file and what is counted about the data. It holds no name or label."""
        plan, cohort = self.context.plan, self.request.cohort
        return [
            "extraction",
            [cohort.population, cohort.index, [own.rule for own in cohort.rules], cohort.death, cohort.follow_up],
            in_hash_order([*self.features, *(named.node for named in plan.outcomes)]),
            [value for value in self.wanted if not self._reads_no_more(value)],
            self.request.outcomes,
        ]

    def members(self, shapes: dict[Value, Shape]) -> Members:
        """A family that is no feature has no shape in a step, and counts as nothing."""
        return {v: len(shapes[v].members) if v in shapes else int(not v.families) for v in self.wanted}

    def as_wanted(self, extracted: Extracted) -> Extracted:
        values = {value: extracted.dataset.values[value] for value in self.wanted}
        if self.context.plan.models or self.context.plan.analyses:
            for column in values.values():
                _with_one_nan(column)
        narrowed = replace(extracted, dataset=replace(extracted.dataset, values=values))
        return _readable(self.context, narrowed, self.folder)

    def keep(self, extracted: Extracted, proof: object) -> None:
        self.steps.forget(self.purpose)  # one with other names would hold the data set a second time
        self.steps.keep(self.purpose, partial(self._save, extracted, proof))

    def load(self, step: Path) -> tuple[Extracted, dict[str, Any]] | None:
        """Also puts the data set's files in place."""
        about, plan = json.loads((step / _ABOUT).read_bytes()), self.context.plan
        if not self.root.is_unchanged(about["proof"]):
            return None
        shapes = {v: Shape(tuple(own[0]), own[1]) for v in self.features if (own := about["shapes"].get(v.digest))}
        parts = Parts(self.context, step, dict(about["names"]), shapes)
        try:
            extracted = self._restored(step, about, parts)
        except _NotHeldError:
            return None
        if list(parts.names.items()) == list(names_in(plan).items()):
            _link_data(step, self.folder)
        else:
            parts.write_renamed(plan, self.folder)
        return extracted, about

    def _reads_no_more(self, value: Value) -> bool:
        """Whether the same tables and events are read with it as without it."""
        known, listed = self.features, self.request.cohort.population
        return all(
            node in known or _is_function(node) or (isinstance(node, PatientColumn) and node.table in listed)
            for node in walk([value], lambda node: node not in known and _is_function(node))
        )

    def _save(self, extracted: Extracted, proof: object, step: Path) -> None:
        dataset, ledger, index = extracted.dataset, extracted.ledger, self.request.cohort.index
        _link_data(self.folder, step)
        for node, column in (*dataset.values.items(), *dataset.outcomes.items()):
            if not (node in self.features and is_exact(node)):
                save_column(column, step / node.digest)
        if index and index.type not in _EXACT_INDEXES:
            save_column(dataset.index, step / "index")
        about = {
            "proof": proof,
            "inputs": extracted.inputs,
            "names": list(names_in(self.context.plan).items()),
            "attrition": extracted.attrition.drop("rule").to_dict(as_series=False),
            "findings": {table.digest: found for table, found in ledger.findings.items()},
            "undefined": {v.digest: ledger.undefined[v] for v in (*self.features, *dataset.values)},
            "shapes": {v.digest: [own.members, own.absent] for v, own in ledger.shapes.items() if v in self.features},
            "texts": sorted([table.digest, column.digest, texts] for (table, column), texts in extracted.texts.items()),
            "descendants": {concepts.digest: codes.patterns for concepts, codes in extracted.descendants.items()},
        }
        (step / _ABOUT).write_text(json.dumps(about, sort_keys=True), "utf-8")

    def _restored(self, step: Path, about: dict[str, Any], parts: Parts) -> Extracted:
        request, (ids, patient) = self.request, parts.patients()
        require_room_for_columns(len(patient), self.members(parts.shapes))
        held, clock, index = _Held(len(patient), step, parts), request.cohort.index, None
        values = {value: held.column(value) for value in (*self.wanted, *filter(held.holds, self.spare))}
        if clock:
            index = parts.index(clock.type) if clock.type in _EXACT_INDEXES else load_column(step / "index")
        outcomes = {outcome: load_column(step / outcome.digest) for outcome in request.outcomes}
        roots = [*request.cohort.nodes, *filter(None, [request.cohort.death]), *request.values, *request.outcomes]
        nodes: dict[str, Any] = {node.digest: node for node in walk(roots)}
        ledger = self._ledger(about, nodes, held, parts.shapes)
        dataset = Dataset(ids, patient, index, values, outcomes)
        quality, notices = reported(self.context.plan, ledger, dataset)
        return Extracted(
            dataset,
            pl.DataFrame(
                {"rule": request.steps} | {n: about["attrition"][n] for n in ("patients", "rows", "undecided")}
            ),
            quality,
            about["inputs"],
            self.root.synthetic,
            notices,
            {(nodes[t], nodes[c]): tuple(texts) for t, c, texts in about["texts"] if c in nodes},
            {nodes[c]: Codes(system="exact", patterns=tuple(found)) for c, found in about["descendants"].items()},
            self.context.sample,
            ledger,
        )

    def _ledger(self, about: dict[str, Any], nodes: dict[str, Any], held: _Held, shapes: dict[Value, Shape]) -> Ledger:
        findings = {nodes[t]: Counter({Finding(f): n for f, n in own.items()}) for t, own in about["findings"].items()}
        counted = {nodes[digest]: rows for digest, rows in about["undefined"].items() if digest in nodes}
        sound = [value for value, rows in counted.items() if not rows]
        undefined = {v: counted[v] if v in counted else count_undefined(held, v, sound) for v in self.request.values}
        return Ledger(findings, Counter(undefined), shapes)


def _is_function(node: object) -> bool:
    """Of a row's other values, and of nothing else."""
    return isinstance(node, Call | Constant | Factor | Shorthand) and not node.families


def _with_one_nan(column: object) -> None:
    """Later steps are keyed by the bytes of their columns, and the file keeps no sign of a missing value."""
    if isinstance(column, Family | Entries):
        _with_one_nan(column.values)
    elif isinstance(column, np.ndarray):
        column[np.isnan(column)] = np.nan


def _link_data(source: Path, target: Path) -> None:
    for name in (entry.name for entry in source.glob("dataset*.parquet")):
        link_all(source / name, target / name)
