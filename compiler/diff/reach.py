"""The results that a change of a validation plan can alter."""

from collections.abc import Iterator

from ..plan import Analysis, Model, Named, Node, Plan, Validation, walk


def reach_of_plan(study: Plan, named: Named[Validation]) -> list[str]:
    """Its own figures, those of its models, and the analyses of its rows. Rows that it withholds alter every fit."""
    plan = named.node
    if plan.withholds:
        return [n.name for n in (*study.models, *study.validations, *(a for a in study.analyses if a.node.models))]
    analyses = (analysis.name for analysis in study.analyses if plan in _plans_used(study, analysis.node))
    return [named.name, *_models_of(study, plan), *analyses]


def reach_of_edit(old: Plan, before: Named[Validation], new: Plan, after: Named[Validation]) -> list[str]:
    """A plan that has only gained or lost models divides the rows as it did."""
    if before.node.replace(models=None) != after.node.replace(models=None):
        return [*reach_of_plan(old, before), *reach_of_plan(new, after)]
    moved = set(_models_of(old, before.node)) ^ set(_models_of(new, after.node))
    nodes = {model.node for study in (old, new) for model in study.models if model.name in moved}
    analyses = (named.name for named in (*old.analyses, *new.analyses) if nodes.intersection(named.node.models))
    return [after.name, *moved, *analyses]


def _models_of(study: Plan, plan: Validation) -> list[str]:
    return [model.name for model in study.models if _applies(plan, model.node)]


def _applies(plan: Validation, model: Model) -> bool:
    return plan.models is None or model in plan.models


def _plans_used(study: Plan, analysis: Analysis) -> Iterator[Node]:
    """Any that it names; else the first that tests each of its models, and the first that tests them all."""
    yield from (node for node in walk([analysis]) if isinstance(node, Validation))
    if analysis.kind == "vary":
        plans = (named.node for named in study.validations)
        yield from (plan for plan in plans if any(_applies(plan, model) for model in analysis.models))
    elif analysis.models and not analysis.options.get("plan"):
        for models in (analysis.models, *([model] for model in analysis.models)):
            yield from [plan for plan in study.judging_order if all(_applies(plan, model) for model in models)][:1]
