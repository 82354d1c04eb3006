"""Kinds of model."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Any

from ...dsl import syntax
from ...dsl.diagnostics import Span, StudyError, refusal
from ..faults import each
from ..formulas import outcome_of, terms_of
from ..meanings import Modelled, WrittenTerm
from ..plan import FlagOutcome, Model, Named, Outcome, Term, TimeOutcome, Variable, digest_of, in_hash_order
from ..plan.lazy import shared
from .kinds import AnyModel, Syntax, choice, instance, items_of
from .options import OF_EVERY_KIND, PENALTY
from .table import FUNCTIONS, Parameter, Site, function
from .traits import KINDS_OF_MODEL, KindOfModel, Traits, traits_of
from .tuning import alternatives, has_path, is_ranking, is_tuned

AnyFormula = Annotated[syntax.Formula, instance("a formula", syntax.Formula, hint="write outcome ~ a + b")]


def kind_of_model(
    name: str,
    english: str,
    manual: str,
    outcome: type[Outcome],
    options: Sequence[Parameter],
    traits: Traits,
) -> None:
    def build(site: Site, formula: AnyFormula, **options: Any) -> Modelled:
        return _modelled(site, name, formula, options)

    shared = [option for option in OF_EVERY_KIND if all(option.name != own.name for own in options)]
    KINDS_OF_MODEL[name] = KindOfModel(outcome, traits)
    function(english, name=name, manual=manual, options=(*options, *shared))(build)


kind_of_model(
    "logistic",
    "a logistic regression, fitted by maximum likelihood",
    "Logistic regression, for a flag outcome.",
    FlagOutcome,
    [PENALTY],
    Traits(special_terms=("offset",), additive=True, attributions=True),
)
kind_of_model(
    "cox",
    "a Cox proportional hazards regression, with {ties.name}'s method for tied times",
    "Cox regression, for a time-to-event outcome.",
    TimeOutcome,
    [Parameter("ties", choice("efron", "breslow"), "efron"), PENALTY],
    Traits(special_terms=("offset", "strata"), additive=True, attributions=True),
)


@function()
def update(site: Site, /, model: AnyModel, formula: AnyFormula | None = None, **options: Syntax) -> Modelled:
    """A model with other options, or an edited formula: `. ~ . + x` keeps its outcome and adds a term."""
    kind = FUNCTIONS[model.node.kind]
    if kind.name not in KINDS_OF_MODEL:
        raise site.refusal(f"`update` does not apply to `{kind.name}`", f"write another {kind.name}(...)")
    keywords = [argument.keyword for argument in site.call.arguments if argument.keyword]
    changed = each(
        (keyword for keyword in keywords if keyword.name in options),
        lambda keyword: (keyword.name, kind.parameter(keyword).kind.read(site.scope, options[keyword.name])),
    )
    return _modelled(site, kind.name, formula, model.node.options | dict(changed), model)


def _modelled(
    site: Site, kind: str, formula: syntax.Formula | None, options: dict[str, Any], old: Modelled | None = None
) -> Modelled:
    left = formula.left if formula else None
    outcome: Named[Outcome]
    if old and (left is None or isinstance(left, syntax.Dot)):
        outcome = old.outcome
    elif left is None:
        raise site.refusal("this formula has no outcome", "write outcome ~ a + b")
    else:
        outcome = outcome_of(site.scope, left)
    terms: tuple[WrittenTerm, ...] = old.terms if old else ()
    if formula:
        terms = terms_of(site.scope, formula.right, outcome.node, old.terms if old else None)
    if not isinstance(outcome.node, KINDS_OF_MODEL[kind].outcome):
        raise _wrong_outcome(kind, outcome, left.span if left else site.span)
    for term in terms:
        _check_term(site, kind, term)
    meant = in_hash_order(map(_meant, terms))
    if isinstance(select := options["select"], syntax.Expression):
        options = options | {"select": _groups(site, select, outcome.node)}
    if not all(set(group) <= set(meant) for group in options["select"] or ()):
        raise site.refusal("`select` names a term that is not in the formula", "add it there, or remove it here")
    node = Model(kind=kind, options=options, outcome=outcome.node, terms=meant)
    written = {argument.keyword.name for argument in site.call.arguments if argument.keyword}
    node = node.replace(options=options | {name: None for name in _idle_options(node) if name not in written})
    check_options(site, node)
    return Modelled(node, outcome, terms)


def check_options(site: Site, model: Model) -> None:
    """Refuses an option that would have no effect."""
    options, variables = model.options, [variable for term in model.terms for variable in term.variables]
    if options.get("min_patients") and not any(variable.value.families for variable in variables):
        raise site.refusal("`min_patients` chooses among a family's members, and no term is one", "remove it")
    if idle := _idle_options(model):
        use = "tuning and calibration, and this model has neither" if idle[0] == "folds" else "tune(...) and `select`"
        raise site.refusal(f"`{idle[0]}` is for {use}", "remove it")
    if options.get("metric") == ("harrell_c" if isinstance(model.outcome, FlagOutcome) else "auprc"):
        raise site.refusal(f'this outcome has no "{options["metric"]}"', 'write metric = "auc"')
    if options.get("scale_pos_weight", 1) != 1 and isinstance(model.outcome, TimeOutcome):
        raise site.refusal("`scale_pos_weight` is for a flag outcome, and this is a time to an event", "remove it")
    _check_tuning(site, model)
    for hidden, activation in product(alternatives(options.get("hidden")), alternatives(options.get("activation"))):
        if isinstance(activation, tuple) and len(activation) not in (
            1,
            len(hidden) if isinstance(hidden, tuple) else 1,
        ):
            raise site.refusal("give one `activation`, or one for each of the `hidden` layers")
    rules = alternatives(options["missing"])
    if traits_of(model).sequential and any(getattr(rule, "kind", None) == "mice" for rule in rules):
        raise site.refusal(
            f"`{model.kind}` cannot impute a patient's earlier rows by mice()", 'write missing = "indicator"'
        )
    if options.get("penalty") and all(variable.basis in ("offset", "strata") for variable in variables):
        raise site.refusal("there is no weight to penalise", "add a term, or remove `penalty`")
    if options["calibrate"] and isinstance(model.outcome, TimeOutcome) and not model.outcome.at:
        raise site.refusal("only a risk at a horizon can be calibrated", "give the outcome one: at = 5y")


def _check_tuning(site: Site, model: Model) -> None:
    metric, outcome = model.options.get("metric") or "deviance", model.outcome
    if not is_tuned(model):
        if metric != "deviance":
            repair = "remove `metric`, or search for the strength: lasso(lambda = tune(0.0001, 1, log = true))"
            raise site.refusal("a penalty's path is always judged by deviance", repair)
        return
    ranks = "harrell_c" if isinstance(outcome, TimeOutcome) else "auc"
    if metric in ("deviance", "brier") and is_ranking(model):
        raise site.refusal(f"this model gives a ranking, which has no {metric} to tune by", f'write metric = "{ranks}"')
    if metric in ("auc", "brier") and isinstance(outcome, TimeOutcome) and not outcome.at:
        raise site.refusal(
            f'"{metric}" needs a horizon', "give the outcome one: at = 5y", f'or write metric = "{ranks}"'
        )
    if len(ways := alternatives(model.options["missing"])) > 1 and {"stop", "complete"} & set(ways):
        raise site.refusal("trials must all be judged on the same rows", 'tune `missing` without "stop" and "complete"')


def _idle_options(model: Model) -> list[str]:
    options, tuned = model.options, is_tuned(model)
    searches = tuned or has_path(model)
    serves = {"folds": searches or options["calibrate"], "trials": tuned, "metric": searches}
    return [name for name, serving in serves.items() if options.get(name) and not serving]


def _meant(term: WrittenTerm) -> Term:
    return _term_of(*(variable.node for variable in term))


@shared
def _term_of(*variables: Variable) -> Term:
    return Term(variables=in_hash_order(variables))


def _groups(site: Site, select: syntax.Expression, outcome: Outcome) -> tuple[tuple[Term, ...], ...]:
    groups = each(items_of(site.scope, select), lambda group: terms_of(site.scope, group, outcome, None))
    return tuple(sorted({in_hash_order(map(_meant, group)) for group in groups}, key=digest_of))


def _check_term(site: Site, kind: str, term: WrittenTerm) -> None:
    if sum(bool(variable.node.value.families) for variable in term) > 1:
        raise site.refusal("two families cannot interact", 'choose a member of one: member(family, "value")')
    for basis in {variable.node.basis for variable in term} & {"offset", "strata"}:
        if basis not in KINDS_OF_MODEL[kind].traits.special_terms:
            raise site.refusal(f"`{kind}` takes no {basis}()", "make it an ordinary term, or use by =")
        if len(term) > 1:
            raise site.refusal(f"{basis}() cannot be part of an interaction", f"add it on its own: + {basis}(x)")


def _wrong_outcome(kind: str, outcome: Named[Outcome], span: Span) -> StudyError:
    if isinstance(outcome.node, FlagOutcome):
        hints = "define it with time_to(events) or Surv(time, event)", "or fit logistic(...)"
        return refusal(f"`{kind}` needs a time-to-event outcome", *hints, span=span, cause="this is a flag")
    hints = "define it with occurs(events, within = 1y)", "or fit cox(...)"
    return refusal(f"`{kind}` needs a flag outcome", *hints, span=span, cause="this is a time to an event")
