"""An analysis as a step. Its tables hold names, so its key does too; fits are steps of their own, with none."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from ...compiler.plan import Analysis, NamedAnalysis, Node, Plan, Value, walk
from ..results import Analysed, HeldOut
from ..sources import Root
from ..sources.interface import Provable
from ..validation.keeping import columns_of, content_of, kept, notices_from, plain_notices
from . import overriding
from .study import Study

_FILE, _PROOF = "analysed.json", "proof.json"
_READ_TABLES = ("smr", "trajectory")


@dataclass(frozen=True)
class Kept:
    analysed: Analysed
    inner: list[Sequence[object]] = field(default_factory=list)  # the purposes of steps that must stay with it

    def save(self, folder: Path) -> None:
        tables, notices = self.analysed.tables, plain_notices(self.analysed.notices)
        for number, table in enumerate(tables.values()):
            table.write_ipc(folder / f"{number}.arrow", compression="lz4")
        (folder / _FILE).write_text(json.dumps({"tables": list(tables), "notices": notices, "inner": self.inner}))

    @classmethod
    def load(cls, folder: Path) -> "Kept":
        held = json.loads((folder / _FILE).read_bytes())
        tables = {name: pl.read_ipc((folder / f"{n}.arrow").read_bytes()) for n, name in enumerate(held["tables"])}
        return cls(Analysed(tables, notices_from(held["notices"])), held["inner"])


def as_a_step(analyse: Callable[[Study, NamedAnalysis], Analysed], study: Study, named: NamedAnalysis) -> Analysed:
    def purpose() -> list[object]:
        return ["analysis", _all_it_reads(study, named)]

    if any(isinstance(node, Analysis) and node.kind in _READ_TABLES for node in _beneath(named)):
        return from_tables(study, purpose, lambda: Kept(analyse(study, named)))
    closed = replace(study, root_of=_no_root)
    return kept(study.context, purpose, lambda: Kept(analyse(closed, named)), Kept.save, Kept.load).analysed


def _no_root(_plan: Plan) -> Root:
    raise AssertionError("an analysis that reads tables belongs in _READ_TABLES, or it could be served stale")


def from_tables(study: Study, purpose: Callable[[], Sequence[object]], make: Callable[[], Kept]) -> Analysed:
    """A step that reads the study's own root, and stands while the tables that it read are unchanged."""
    context, root = study.context, study.root_of(study.context.plan)
    if (steps := context.steps) is None or not isinstance(root, Provable):
        return make().analysed

    def save(found: Kept, folder: Path) -> None:
        found.save(folder)
        (folder / _PROOF).write_text(json.dumps(root.proof(root.inputs)))

    def load(folder: Path) -> Kept | None:
        return Kept.load(folder) if root.is_unchanged(json.loads((folder / _PROOF).read_bytes())) else None

    key = [*purpose(), rows_of(context.plan), root.proof(root.inputs)]
    found = kept(context, lambda: key, make, save, load)
    for inner in found.inner:
        steps.find(inner, lambda _: True)  # only what a run asks for is left for the next
    return found.analysed


def rows_of(plan: Plan) -> object:
    """What decides a plan's rows, for a step that has no data set to tell by."""
    return [content_of(plan), plan.cohort.nodes]


def refits(
    study: Study, named: NamedAnalysis, held: HeldOut, make: Callable[[], list[Any]], *more: object
) -> list[Any]:
    """What an analysis found by refitting one model, as plain data. Neither that nor its key holds a name."""

    def purpose() -> list[object]:
        assert study.validated
        own = named.node.replace(models=(), options=named.node.options | {"plan": None})
        work = held.plan and study.validated.keys[held.plan, held.subject.written.name]
        return ["analysis", own, held.subject.key, work, columns_of(study.dataset, _own_values(own)), *more]

    def save(found: list[Any], folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(found))

    return kept(study.context, purpose, make, save, lambda folder: json.loads((folder / _FILE).read_bytes()))


def _own_values(analysis: Analysis) -> list[Value]:
    return [child for child in analysis.children if isinstance(child, Value)]


def _beneath(named: NamedAnalysis) -> list[Node]:
    """But for the other models of a plan that it names."""
    node = content_of(named.node)
    assert isinstance(node, Node)
    return list(walk([node]))


def _all_it_reads(study: Study, named: NamedAnalysis) -> object:
    plan, dataset, nodes = study.context.plan, study.dataset, _beneath(named)
    known = set(nodes)
    analyses = [one for one in plan.analyses if content_of(one.node) in known]
    models = [model for model in plan.models if model.node in known]
    values = [value for one in analyses for value in _own_values(one.node)]
    values += overriding.values_needed(plan.replace(analyses=tuple(analyses)))
    defined = [(one.name, one.node) for one in (*plan.definitions, *plan.features) if one.node in known]
    names = [named.name, analyses, models, defined, [plan.name_of(node) for node in nodes]]
    rows = [plan, dataset.ids, dataset.patient, dataset.index]
    own = [content_of([names, rows]), columns_of(dataset, values, nodes[0])]
    if (validated := study.validated) is None:
        return own
    ours = [model.name for model in models]
    work = [(*which, key) for which, key in validated.keys.items() if which[1] in ours]
    return [*own, [validated.subjects[name].key for name in ours], work]
