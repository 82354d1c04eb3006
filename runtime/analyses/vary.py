"""The study again, for each combination of some `params`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import polars as pl

from ...compiler import StudyError
from ...compiler.functions.tuning import is_tuned
from ...compiler.plan import NamedAnalysis, Plan, Variant
from .. import validation
from ..context import Context
from ..dataset import Dataset
from ..extraction import extract
from ..machine import return_memory
from ..models import settled, values_needed
from ..notices import Notice
from ..results import Analysed
from ..validation.keeping import content_of
from .keeping import Kept, from_tables, rows_of
from .study import Study

_PLACE = "place of the variant"  # among a warning's names, until the variant is spelt out


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    """Each variant's `metrics`, with its settings as `variant` and, one by one, as `param_<name>`."""
    cohorts: dict[object, dict[int, Variant]] = {}
    for place, variant in enumerate(named.variants):
        own = variant.replace(plan=_settled(study, variant.plan))
        cohorts.setdefault((own.plan.root, own.plan.cohort), {})[place] = own
    tables: dict[int, pl.DataFrame] = {}
    warnings: list[tuple[Variant, Notice]] = []
    for variants in cohorts.values():
        found = _of_cohort(study, named, variants, len(tables))
        tables |= {place: _labelled(found.tables[str(place)], variant) for place, variant in variants.items()}
        for notice in found.notices:
            names = dict(notice.names)
            warnings.append((variants[int(names.pop(_PLACE))], replace(notice, names=names)))
        return_memory()
    study.context.progress(f"Varying {named.name}", len(tables), len(tables))
    frame = pl.concat([tables[place] for place in sorted(tables)], how="diagonal_relaxed")
    return Analysed({"": frame}, [*_new_warnings(study, named, warnings), *_about_tuning(named)])


def _labelled(metrics: pl.DataFrame, variant: Variant) -> pl.DataFrame:
    labels = {"variant": spelt(variant)} | {f"param_{name}": text for name, text in variant.settings.items()}
    return metrics.with_columns(**{name: pl.lit(text) for name, text in labels.items()})


def _of_cohort(study: Study, named: NamedAnalysis, variants: dict[int, Variant], done: int) -> Analysed:
    """The metrics and warnings of each, by its place. Each one's fits are steps; this one spares the extraction."""
    own, plans = study.context.plan, [variant.plan for variant in variants.values()]
    outcomes = tuple(outcome for plan in plans for outcome in plan.outcomes)
    together = plans[0].replace(features=(), outcomes=outcomes, models=tuple(m for plan in plans for m in plan.models))
    wanted = {value for model in together.models for value in values_needed(model.node)}
    wanted |= {value for plan in plans for value in validation.values_needed(plan)}
    observed = {*(model.node.outcome for model in together.models), *(outcome.node for outcome in outcomes)}
    is_own = (together.root, together.cohort) == (own.root, own.cohort)
    is_at_hand = is_own and wanted <= study.dataset.values.keys() and observed <= study.dataset.outcomes.keys()

    def afresh() -> Kept:
        if is_at_hand:
            return _validated(study, named, variants, done, study.dataset)
        with _naming(named.name, list(variants.values())):
            context = replace(study.context, plan=together, progress=_quiet)
            dataset = extract(context, study.root_of(together), wanted, None).dataset
        return _validated(study, named, variants, done, dataset)

    if together.root != own.root or (is_at_hand and not study.context.cluster):  # an executor keeps no steps
        return afresh().analysed
    return from_tables(study, lambda: ["analysis", list(variants), *map(_all_of, plans)], afresh)


def _all_of(plan: Plan) -> object:
    """With the names, which its table and warnings hold."""
    chosen = [[v.node.models is None or m.node in v.node.models for m in plan.models] for v in plan.validations]
    waived = [[waiver.kind for waiver in plan.waivers if v.node in waiver.subjects] for v in plan.validations]
    return [rows_of(plan), content_of([plan.outcomes, plan.models, plan.validations]), chosen, waived]


def _validated(study: Study, named: NamedAnalysis, variants: dict[int, Variant], done: int, dataset: Dataset) -> Kept:
    def progress(step: str, count: int, _total: int) -> None:
        study.context.progress(step, done + count, len(named.variants))

    context, tables, warnings, inner = replace(study.context, progress=progress), {}, [], []
    step, work = f"Varying {named.name}", partial(_figures, study.context, named.name, dataset)
    # Too few to fill the cores go one by one, and each spreads its own fits.
    each = context.spread if len(variants) >= 2 * context.width else replace(context, jobs=1).map
    for place, (table, notices, steps) in zip(variants, each(step, work, list(variants.values())), strict=True):
        tables[str(place)] = table
        warnings += [replace(one, names=one.names | {_PLACE: str(place)}) for one in notices if one.warning]
        inner += steps
    return Kept(Analysed(tables, warnings), inner)


def _figures(
    context: Context, name: str, dataset: Dataset, variant: Variant
) -> tuple[pl.DataFrame, list[Notice], list[Sequence[object]]]:
    with _naming(name, [variant]):
        return validation.figures_of(replace(context, plan=variant.plan, progress=_quiet, jobs=context.cores), dataset)


def _settled(study: Study, plan: Plan) -> Plan:
    """With the options that the study's own final fits chose."""
    assert study.validated
    own, fits = {model.name: model for model in study.context.plan.models}, study.validated.fits
    models = tuple(settled(fits[m.name], own[m.name], m) if m.name in own else m for m in plan.models)
    nodes = {old.node: new.node for old, new in zip(plan.models, models, strict=True)}
    validations = tuple(
        v.replace(node=v.node.replace(models=v.node.models and tuple(nodes.get(m, m) for m in v.node.models)))
        for v in plan.validations
    )
    return plan.replace(models=models, validations=validations)


def _about_tuning(named: NamedAnalysis) -> Iterator[Notice]:
    kinds = {plan.node.kind for variant in named.variants for plan in variant.plan.validations}
    if any(map(is_tuned, named.node.models)) and kinds - {"apparent", "external", "split", "temporal"}:
        text = (
            "`{varied}` reuses the options that were tuned in all the development rows, so its figures from "
            "resampling those rows may be slightly optimistic."
        )
        yield Notice(text, {"varied": named.name})


def spelt(variant: Variant) -> str:
    return ", ".join(f"{name} = {text}" for name, text in variant.settings.items())


def _quiet(_step: str, _done: int, _total: int) -> None:
    """Progress is counted in variants."""


@contextmanager
def _naming(name: str, variants: list[Variant]) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        others = " or a variant with the same cohort" if len(variants) > 1 else ""
        where = f"in `{name}`, with {spelt(variants[0])}{others}"
        raise StudyError(
            *(replace(fault, message=f"{where}: {fault.message}") for fault in error.diagnostics)
        ) from None


def _new_warnings(study: Study, named: NamedAnalysis, warnings: list[tuple[Variant, Notice]]) -> Iterator[Notice]:
    """Each that the study itself does not give, once."""

    def subject(notice: Notice) -> object:
        return notice.text, frozenset(notice.names.items()), frozenset(level for level, _ in notice.levels.values())

    assert study.validated
    known = {subject(notice) for notice in study.validated.notices}
    alike: dict[object, list[tuple[Variant, Notice]]] = {}
    for variant, notice in warnings:
        if subject(notice) not in known:
            alike.setdefault(subject(notice), []).append((variant, notice))
    for (variant, notice), *others in alike.values():
        where = spelt(variant) + (f" (and likewise {len(others)} more)" if others else "")
        names = notice.names | {"varied": named.name, "variant": where}
        yield replace(notice, text="In `{varied}`, with {variant}: " + notice.text, names=names)
