"""Warnings of options that are sound where they stand, and that the rest of the study leaves with nothing to do."""

import re

from .english import is_developed, is_updated
from .functions.tuning import has_path, is_ranking, is_tuned
from .names import Names
from .plan import Factor, Model, Node, Plan, Reduce, TimeOutcome, Type, Variable, predictors_of, walk

_OF_RISKS = ("thresholds", "calibration_bins")
_OF_CASES = (*_OF_RISKS, "specificity", "top")
_OF_MODELS = (*_OF_CASES, "expected_r2")
_HELD = ("temporal", "external", "split")  # they test the final fit, and make no other
_REPAIRS = {
    "min_count": "every level is kept here; to merge some, name them in case(...)",
    "min_patients": "every member is kept here; to keep fewer, filter the stream by a code list",
}


def idle_options(plan: Plan, names: Names) -> None:
    _settings(plan, names)
    _learned_outside_models(plan, names)
    for model in plan.models:
        span = names.program.definitions[model.name].expression.span
        for option, reason in (("unseen", _no_levels(model.node)), ("folds", _no_inner_folds(plan, model.node))):
            if reason and re.search(rf"\b{option}\s*=", span.text):
                names.program.faults.warn(
                    f"`{option}` of `{model.name}` has no effect: {reason}", "remove it", span=span
                )


def _settings(plan: Plan, names: Names) -> None:
    """Only in the study's own file: one that it uses serves other studies too."""
    program, idle = names.program, _idle_settings([named.node for named in plan.models])
    for key, binding in program.settings["report"].items():
        if key in idle and (span := binding.name.span).document is program.documents[0]:
            reason, *hints = idle[key]
            program.faults.warn(f"`{key}` has no effect: {reason}", "remove it", *hints, span=span)


def _idle_settings(models: list[Model]) -> dict[str, tuple[str, ...]]:
    """Each with the reason, and any further repair."""
    if not models:
        return dict.fromkeys(_OF_MODELS, ("the study has no model",))
    idle: dict[str, tuple[str, ...]] = {}
    classifying = [model for model in models if not isinstance(model.outcome, TimeOutcome) or model.outcome.at]
    if not classifying:
        idle |= dict.fromkeys(_OF_CASES, ("no outcome has a horizon", "or give the outcome one: at = 5y"))
    elif not any(map(_gives_risks, classifying)):
        idle |= dict.fromkeys(_OF_RISKS, ("no model gives a risk", 'or make one of it: calibrate = "logistic"'))
    if not any(is_developed(model) or is_updated(model) for model in models):
        idle["expected_r2"] = ("no model estimates a weight",)
    return idle


def _gives_risks(model: Model) -> bool:
    return bool(model.options.get("calibrate")) or not is_ranking(model) or is_tuned(model)


def _learned_outside_models(plan: Plan, names: Names) -> None:
    """Levels are pooled, and members chosen, from the training rows of a model that has them as a term."""
    terms = {node.value for node in plan.everything if isinstance(node, Variable)}
    served = terms | {family for value in terms for family in value.families}
    results = {named.node for named in plan.results}
    for named in (named for named in plan.results if named.name in names.program.definitions):
        own = [named.node, *walk(named.node.children, lambda node: node not in results)]
        users = [node for node in own if node is named.node or node not in results]
        pooled = [part for node in users if not isinstance(node, Variable) for part in node.children if _pools(part)]
        idle = {
            "min_count": pooled or (_pools(named.node) and named.node not in served),
            "min_patients": any(isinstance(n, Reduce) and n.min_patients and n not in served for n in users),
        }
        for option in (option for option, is_idle in idle.items() if is_idle):
            message = f"`{option}` has no effect in `{named.name}`: it acts only on a term of a model"
            names.program.faults.warn(message, _REPAIRS[option], span=names.program.definitions[named.name].span)


def _pools(node: Node) -> bool:
    return isinstance(node, Factor) and bool(node.min_count)


def _no_levels(model: Model) -> str:
    has_levels = any(value.type is Type.TEXT for value in predictors_of(model))
    return "" if has_levels or model.options.get("unseen") == "stop" else "it has no factor, `strata` or `by`"


def _no_inner_folds(plan: Plan, model: Model) -> str:
    """Where one learned step lies inside another, the inner one still needs folds."""
    plans = [named.node for named in plan.validations]
    if not any(own.options.get("tune") for own in plans) or any(own.kind not in _HELD for own in plans):
        return ""
    if sum(map(bool, (is_tuned(model), has_path(model), model.options.get("calibrate")))) != 1:
        return ""
    return "" if any(named.node.models for named in plan.analyses) else "the `tune` part takes the place of inner folds"
