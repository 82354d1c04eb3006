"""From a program to its plan."""

from pathlib import Path
from typing import Any

from ..dsl import syntax
from .advice import advise
from .cohort import cohort_of, root_of, written_root
from .faults import UnboundName
from .formulas import as_outcome
from .functions.tests import tests_of
from .meanings import Meaning, Modelled, Streamed, Tabled, Varied, as_written, node_of
from .names import ROLES
from .placement import check_column_names, check_homes, check_table_name, refuse_sequences
from .plan import (
    Analysis,
    Cohort,
    Each,
    Every,
    Factor,
    Filter,
    Model,
    Named,
    NamedAnalysis,
    NamedModel,
    NamedPart,
    Node,
    Outcome,
    Plan,
    Validation,
    Value,
)
from .program import Definition, Program
from .scope import Scope
from .settings import report_of, settings_of
from .variants import variants_of
from .waivers import check_waivers


def assemble(scope: Scope) -> Plan:
    """Raises `StudyError` with every fault that it finds."""
    program, faults = scope.names.program, scope.names.program.faults
    meanings = _meanings(scope)
    root, cohort, study, report = None, None, {}, {}
    with faults.noting():
        root = root_of(scope)
    with faults.noting():
        cohort = cohort_of(scope, meanings)
    with faults.noting():
        study = settings_of(scope, "study")
    with faults.noting():
        report = settings_of(scope, "report")
    _report_unbound(scope)
    check_homes(program, meanings)

    features = _named(meanings, "features", Value, lambda meaning: meaning)
    outcomes = _named(meanings, "outcomes", Outcome, as_outcome)
    models = tuple(
        _named_model(program, d, meaning) for d, meaning in meanings.items() if isinstance(meaning, Modelled)
    )
    validations = _named(meanings, "validation", Validation, lambda meaning: meaning)
    if validations and not any(program.in_block("models")):
        span = program.definitions[validations[0].name].span
        faults.error("there is no model to validate", "add one: models { main = ... }", span=span)
    if models and not validations:
        validations = (Named[Validation](name="apparent", node=Validation(kind="apparent", options={"on": None})),)
    analyses = _analyses(scope, meanings, models, validations)
    check_column_names(program, features, outcomes)
    if cohort and not isinstance(cohort.index, Each | Every):
        refuse_sequences(program, models)

    seed, reasons = study.pop("seed", 1), study.pop("deviations", ())
    predictors = [_predictor(program, variable) for model in models for term in model.terms for variable in term]
    plan = Plan(
        title=program.title or Path(program.documents[0].path).stem,
        prose=study,
        reasons=reasons,
        seed=seed,
        root=root,
        written_root=written_root(scope),
        cohort=cohort or Cohort(population=()),
        features=features,
        outcomes=outcomes,
        models=models,
        validations=validations,
        analyses=analyses,
        waivers=(),
        report=report_of(report, [*predictors, *features]),
        definitions=_other_names(
            meanings, {named.name for named in (*features, *outcomes, *models, *validations, *analyses)}
        ),
        conditions=tuple(Named[Filter](name=d.name, node=f) for d, f in scope.names.used_as_condition.items() if f),
        warnings=(),
        texts=program.texts(),
    )
    if program.is_draft:
        return plan
    waivers = check_waivers(plan, scope.names) if cohort else ()
    tests = tests_of(scope) if program.only is None else ()
    faults.stop_if_any()
    if program.only is not None:
        return plan.replace(waivers=waivers, texts={}, prose={})
    advise(plan, scope.names)
    return plan.replace(
        analyses=tuple(_with_variants(named, meanings[program.definitions[named.name]], scope) for named in analyses),
        waivers=waivers,
        tests=tests,
        warnings=tuple(warning.message for warning in faults.of("warning")),
    )


def _analyses(
    scope: Scope,
    meanings: dict[Definition, Meaning],
    models: tuple[NamedModel, ...],
    plans: tuple[Named[Validation], ...],
) -> tuple[NamedAnalysis, ...]:
    names, analyses = scope.names, []
    run = {named.node: named.name for named in (*reversed(models), *plans)}
    for definition, meaning in meanings.items():
        if isinstance(node := node_of(meaning), Analysis):
            arguments = []
            for part in dict.fromkeys(node.children):
                around = definition.expression.span
                span = names.written(part, around)
                if isinstance(part, Factor) and (span == around or span.text not in around.text):
                    span = names.written(part.value, around)  # the factor is implied here, whatever a formula says
                name = as_written(span)
                if isinstance(part, Model | Validation) and name not in run.values():
                    name = run.get(part, "")
                    if not name and not names.program.faults.of("error"):
                        hint = "give it a name in `models` or `validation`, and use that here"
                        names.program.faults.error("an analysis takes models and plans by name", hint, span=span)
                if isinstance(part, Analysis) and part not in map(node_of, meanings.values()):
                    hint = "give it a name in `analyses`, and use that here"
                    names.program.faults.error("`compare` takes a trajectory by name", hint, span=span)
                arguments.append(Named[Node](name=name, node=part))
            analyses.append(
                NamedAnalysis(name=definition.name, label=definition.label, node=node, arguments=tuple(arguments))
            )
            check_table_name(names.program, definition)
    return tuple(analyses)


def _with_variants(named: NamedAnalysis, meaning: Meaning, scope: Scope) -> NamedAnalysis:
    if not isinstance(meaning, Varied):
        return named
    varied, outcomes = [named.name_of(m) for m in named.node.models], scope.names.program.in_block("outcomes")
    # An outcome that is written inside another model stratifies the splits too, and may depend on the params.
    others = [
        d.name
        for d in scope.names.program.in_block("models")
        if isinstance(model := scope.names.defined(d), Modelled)
        and model.outcome.name not in {o.name for o in outcomes}
    ]
    variants = variants_of(scope.names, meaning.grid, {*varied, *others}, lambda own: _narrowed(assemble(own), varied))
    node = named.node.replace(options={"variants": tuple(sorted(variant.plan.digest for variant in variants))})
    return named.replace(node=node, variants=variants)


def _narrowed(plan: Plan, models: list[str]) -> Plan:
    """With only these models, and the same strata."""
    own = plan.replace(models=tuple(model for model in plan.models if model.name in models))
    lost = [outcome for outcome in plan.strata if outcome not in own.strata and plan.splits_at_random]
    return own.replace(outcomes=(*own.outcomes, *(Named[Outcome](name=node.digest, node=node) for node in lost)))


def _meanings(scope: Scope) -> dict[Definition, Meaning]:
    """Of every definition that has one on its own. A named window has none until it is used on a stream."""
    names, meanings = scope.names, {}
    definitions = names.program.wanted()
    for definition in sorted(definitions, key=lambda definition: definition.name != "index"):
        with names.program.faults.noting():
            try:
                meanings[definition] = names.defined(definition)
            except UnboundName:
                continue
    return {definition: meanings[definition] for definition in definitions if definition in meanings}


def _report_unbound(scope: Scope) -> None:
    names = scope.names
    for definition in names.program.wanted():
        if definition not in names.used_as_condition:
            with names.program.faults.noting():
                try:
                    names.defined(definition)
                except UnboundName as error:
                    if not names.could_be_condition(definition, error):
                        raise


def _named(meanings: dict[Definition, Meaning], block: str, kind: Any, convert: Any) -> tuple[Named[Any], ...]:
    nodes = {definition: convert(meaning) for definition, meaning in meanings.items() if definition.block == block}
    return tuple(Named[kind](name=d.name, label=d.label, node=n) for d, n in nodes.items() if isinstance(n, kind))


def _named_model(program: Program, definition: Definition, model: Modelled) -> NamedModel:
    terms = " + ".join(":".join(variable.name for variable in term) for term in model.terms)
    formula = f"{model.outcome.name} ~ {terms or 1}"
    return NamedModel(
        name=definition.name,
        label=definition.label,
        node=model.node,
        terms=model.terms,
        formula=formula,
        missing_is_default=not _writes_missing(program, definition.expression),
    )


def _writes_missing(program: Program, model: syntax.Expression) -> bool:
    """Itself, or in the model that it is made from."""
    match model:
        case syntax.Name() if model.name in program.definitions:
            return _writes_missing(program, program.definitions[model.name].expression)
        case syntax.Call(arguments=(first, *_)):
            keywords = [argument.keyword.name for argument in model.arguments if argument.keyword]
            return "missing" in keywords or _writes_missing(program, first.value)
    return False


def _predictor(program: Program, variable: Named[Any]) -> Named[Value]:
    name = variable.name.partition("(")[2][:-1] if variable.node.basis and "(" in variable.name else variable.name
    definition = program.definitions.get(name)
    return Named[Value](name=name, label=definition.label if definition else None, node=variable.node.value)


def _other_names(meanings: dict[Definition, Meaning], taken: set[str]) -> tuple[Named[Node], ...]:
    """Definitions first, then the columns of tables, then outcomes that are written inside a formula."""
    own, parts = [], []
    for definition, meaning in meanings.items():
        node = node_of(meaning)
        if isinstance(node, Node) and definition.name not in taken and definition.name != "root":
            own.append(Named[Node](name=definition.name, label=definition.label, node=node))
        if isinstance(meaning, Streamed | Tabled):
            parts += [(name, column) for name, column in meaning.columns.items() if name not in ROLES]
        if isinstance(meaning, Modelled):
            parts.append((meaning.outcome.name, meaning.outcome.node))
    return (*own, *(NamedPart(name=name, node=node) for name, node in dict.fromkeys(parts)))
