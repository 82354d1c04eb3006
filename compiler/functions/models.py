"""Kinds of model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from ...dsl import syntax
from ...dsl.diagnostics import Span, StudyError, refusal
from ..faults import each
from ..formulas import outcome_of, terms_of
from ..meanings import Modelled, WrittenTerm
from ..plan import FlagOutcome, Model, Named, Outcome, Term, TimeOutcome, in_hash_order
from .kinds import AnyModel, Syntax, choice, instance
from .options import OF_EVERY_KIND, PENALTY
from .table import FUNCTIONS, Parameter, Site, function

AnyFormula = Annotated[syntax.Formula, instance("a formula", syntax.Formula, hint="write outcome ~ a + b")]


@dataclass(frozen=True)
class _Takes:
    outcome: type[Outcome]
    special_terms: tuple[str, ...]


_TAKES: dict[str, _Takes] = {}


def kind_of_model(
    name: str,
    english: str,
    manual: str,
    outcome: type[Outcome],
    options: Sequence[Parameter] = (),
    special_terms: tuple[str, ...] = (),
) -> None:
    def build(site: Site, formula: AnyFormula, **options: Any) -> Modelled:
        return _modelled(site, name, formula, options)

    _TAKES[name] = _Takes(outcome, special_terms)
    function(english, name=name, manual=manual, options=(*options, *OF_EVERY_KIND))(build)


kind_of_model(
    "logistic",
    "a logistic regression, fitted by maximum likelihood",
    "Logistic regression, for a flag outcome.",
    FlagOutcome,
    [PENALTY],
    ("offset",),
)
kind_of_model(
    "cox",
    "a Cox proportional hazards regression, with {ties.name}'s method for tied times",
    "Cox regression, for a time-to-event outcome.",
    TimeOutcome,
    [Parameter("ties", choice("efron", "breslow"), "efron"), PENALTY],
    ("offset", "strata"),
)


@function()
def update(site: Site, /, model: AnyModel, formula: AnyFormula | None = None, **options: Syntax) -> Modelled:
    """A model with other options, or an edited formula: `. ~ . + x` keeps its outcome and adds a term."""
    kind = FUNCTIONS[model.node.kind]
    if kind.name not in _TAKES:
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
    if not isinstance(outcome.node, _TAKES[kind].outcome):
        raise _wrong_outcome(kind, outcome, left.span if left else site.span)
    for term in terms:
        _check_term(site, kind, term)
    meant = (Term(variables=in_hash_order(variable.node for variable in term)) for term in terms)
    node = Model(kind=kind, options=options, outcome=outcome.node, terms=in_hash_order(meant))
    if old and "folds" not in {argument.keyword.name for argument in site.call.arguments if argument.keyword}:
        node = node if _has_folds(node) else node.replace(options=options | {"folds": None})
    check_options(site, node)
    return Modelled(node, outcome, terms)


def check_options(site: Site, model: Model) -> None:
    """Refuses an option that would have no effect."""
    options, variables = model.options, [variable for term in model.terms for variable in term.variables]
    if options.get("min_patients") and not any(variable.value.families for variable in variables):
        raise site.refusal("`min_patients` chooses among a family's members, and no term is one", "remove it")
    if options["folds"] and not _has_folds(model):
        raise site.refusal("`folds` are for tuning and calibration, and this model has neither", "remove it")
    if options.get("penalty") and all(variable.basis in ("offset", "strata") for variable in variables):
        raise site.refusal("there is no weight to penalise", "add a term, or remove `penalty`")
    if options["calibrate"] and isinstance(model.outcome, TimeOutcome) and not model.outcome.at:
        raise site.refusal("only a risk at a horizon can be calibrated", "give the outcome one: at = 5y")


def _has_folds(model: Model) -> bool:
    penalty = model.options.get("penalty")
    return bool(model.options["calibrate"] or (penalty and penalty.options.get("lambda", 0) is None))


def _check_term(site: Site, kind: str, term: WrittenTerm) -> None:
    if sum(bool(variable.node.value.families) for variable in term) > 1:
        raise site.refusal("two families cannot interact", 'choose a member of one: member(family, "value")')
    for basis in {variable.node.basis for variable in term} & {"offset", "strata"}:
        if basis not in _TAKES[kind].special_terms:
            raise site.refusal(f"`{kind}` takes no {basis}()", "make it an ordinary term, or use by =")
        if len(term) > 1:
            raise site.refusal(f"{basis}() cannot be part of an interaction", f"add it on its own: + {basis}(x)")


def _wrong_outcome(kind: str, outcome: Named[Outcome], span: Span) -> StudyError:
    if isinstance(outcome.node, FlagOutcome):
        hints = "define it with time_to(events) or Surv(time, event)", "or fit logistic(...)"
        return refusal(f"`{kind}` needs a time-to-event outcome", *hints, span=span, cause="this is a flag")
    hints = "define it with occurs(events, within = 1y)", "or fit cox(...)"
    return refusal(f"`{kind}` needs a flag outcome", *hints, span=span, cause="this is a time to an event")
