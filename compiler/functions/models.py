"""Kinds of model."""

from collections.abc import Sequence
from typing import Annotated, Any

from ...dsl import syntax
from ...dsl.diagnostics import Span, StudyError, refusal
from ..faults import each
from ..formulas import outcome_of, terms_of
from ..meanings import Modelled, WrittenTerm
from ..plan import FlagOutcome, Model, Named, Outcome, Term, TimeOutcome, in_hash_order
from .kinds import AnyModel, Syntax, choice, instance, number
from .table import FUNCTIONS, Parameter, Site, function

AnyFormula = Annotated[syntax.Formula, instance("a formula", syntax.Formula, hint="write outcome ~ a + b")]

_EVERY_KIND = (
    Parameter("missing", choice("stop", "complete", "impute", "indicator"), "stop"),
    Parameter("unseen", choice("stop", "average", "drop"), "stop"),
    Parameter("min_patients", number(1, whole=True), None),
)
_OUTCOMES: dict[str, type[Outcome]] = {}


def _kind(name: str, english: str, manual: str, outcome: type[Outcome], options: Sequence[Parameter] = ()) -> None:
    def build(site: Site, formula: AnyFormula, **options: Any) -> Modelled:
        return _modelled(site, name, formula, options)

    _OUTCOMES[name] = outcome
    function(english, name=name, manual=manual, options=(*options, *_EVERY_KIND))(build)


_kind(
    "logistic",
    "a logistic regression, fitted by maximum likelihood",
    "Logistic regression, for a flag outcome.",
    FlagOutcome,
)
_kind(
    "cox",
    "a Cox proportional hazards regression, with {ties.name}'s method for tied times",
    "Cox regression, for a time-to-event outcome.",
    TimeOutcome,
    [Parameter("ties", choice("efron", "breslow"), "efron")],
)


@function()
def update(site: Site, /, model: AnyModel, formula: AnyFormula | None = None, **options: Syntax) -> Modelled:
    """A model with other options, or an edited formula: `. ~ . + x` keeps its outcome and adds a term."""
    kind = FUNCTIONS[model.node.kind]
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
    if not isinstance(outcome.node, _OUTCOMES[kind]):
        raise _wrong_outcome(kind, outcome, left.span if left else site.span)
    if options["min_patients"] and not any(variable.node.value.families for term in terms for variable in term):
        raise site.refusal("`min_patients` chooses among a family's members, and no term is one", "remove it")
    if any(sum(bool(variable.node.value.families) for variable in term) > 1 for term in terms):
        raise site.refusal("two families cannot interact", 'choose a member of one: member(family, "value")')
    meant = (Term(variables=in_hash_order(variable.node for variable in term)) for term in terms)
    return Modelled(Model(kind=kind, options=options, outcome=outcome.node, terms=in_hash_order(meant)), outcome, terms)


def _wrong_outcome(kind: str, outcome: Named[Outcome], span: Span) -> StudyError:
    if isinstance(outcome.node, FlagOutcome):
        hints = "define it with time_to(events) or Surv(time, event)", "or fit logistic(...)"
        return refusal(f"`{kind}` needs a time-to-event outcome", *hints, span=span, cause="this is a flag")
    hints = "define it with occurs(events, within = 1y)", "or fit cox(...)"
    return refusal(f"`{kind}` needs a flag outcome", *hints, span=span, cause="this is a time to an event")
