"""Models that exist already."""

from typing import Annotated, Any

from ...dsl import syntax
from ...dsl.diagnostics import StudyError
from ..faults import each
from ..formulas import outcome_of
from ..meanings import Modelled, as_written, described
from ..plan import (
    Constant,
    FlagOutcome,
    Index,
    Model,
    Named,
    NamedModel,
    Outcome,
    Saved,
    Shorthand,
    Term,
    TimeOutcome,
    Type,
    Value,
    Variable,
    in_hash_order,
    predictors_of,
    spell,
)
from ..plan.saved import ARITHMETIC, files_digest, read_description
from ..program import beside
from .kinds import SYNTAX, AnyModel, Words, choice, number, several, value_of
from .models import AnyFormula, check_options
from .options import CALIBRATE, FOLDS, OF_ROWS
from .table import Parameter, Site, function

_NUMBER = value_of("a number", Type.NUMBER, Type.FLAG)
_MISSING = Parameter("missing", choice("stop", "complete"), "stop")
_LINK = Parameter("link", choice("logit", "cloglog"), None)
_BASELINE = Parameter("baseline", several(number(0, 1, open_=True)), None)


@function("a fixed equation", options=(_LINK, _BASELINE, _MISSING, CALIBRATE, FOLDS))
def score(site: Site, formula: AnyFormula, **options: Any) -> Modelled:
    """A published equation or a clinical rule: the right of `~` is arithmetic. `link = "logit"` makes it a risk, and so
    does `"cloglog"` with the `baseline` survival at each horizon, in rising order. With no link it only ranks."""
    if formula.left is None:
        raise site.refusal("this formula has no outcome", "write outcome ~ 0.3 * a + 1.2 * b")
    outcome, value = outcome_of(site.scope, formula.left), _NUMBER.read(site.scope, formula.right)
    if value.families or isinstance(value, Constant):
        raise site.refusal("a score is one number, which differs between patients", "write it from their features")
    variable = Named[Variable](name=as_written(formula.right.span), node=Variable(value=value))
    node = Model(kind="score", options=options, outcome=outcome.node, terms=(Term(variables=(variable.node,)),))
    _check_link(site, node)
    check_options(site, node)
    return Modelled(node, outcome, ((variable,),))


def _check_link(site: Site, model: Model) -> None:
    link, baseline, outcome = model.options["link"], model.options["baseline"], model.outcome
    if link == "logit" and not isinstance(outcome, FlagOutcome):
        raise site.refusal('"logit" is for a flag outcome', 'for a time to an event, write link = "cloglog"')
    if (link == "cloglog") != (baseline is not None):
        raise site.refusal('`baseline` and link = "cloglog" go together', "give both, or neither")
    horizons = len(outcome.at) if isinstance(outcome, TimeOutcome) else 1
    if baseline is not None and len(baseline) != horizons:
        message = f"the outcome has {horizons} horizons, and `baseline` has {len(baseline)} values"
        raise site.refusal(message, "give the survival at each of the outcome's `at`")
    if baseline is not None and list(baseline) != sorted(baseline, reverse=True):
        raise site.refusal("survival cannot rise with time", "list `baseline` from the shortest horizon to the longest")


_METHOD = Parameter("method", choice("baseline", "slope"), "slope")


@function("a recalibration of the {method} of {model}", options=(_METHOD, *OF_ROWS))
def recalibrate(site: Site, model: AnyModel, **options: Any) -> Modelled:
    """Refits the `"baseline"` of another model, or that and its `"slope"`. It is validated like any other fit."""
    node = model.node.replace(kind="recalibrate", options=options | {"model": model.node})
    return Modelled(node, model.outcome, model.terms)


@function("a model that another run saved, of which nothing is fitted again", options=(_MISSING,))
def fitted(site: Site, folder: Words, outcome: Annotated[syntax.Expression, SYNTAX], **options: Any) -> Modelled:
    """A model that another run saved under `private/models/`, fed by this study's features and columns of the same
    names. The path is relative to the study. The model keeps its own options: `missing` is for the outcome."""
    path, target = beside(site.span, folder).resolve(), outcome_of(site.scope, outcome)
    try:
        description, files = read_description(path), files_digest(path)
    except StudyError as error:
        raise site.refusal(error.diagnostics[0].message, *error.diagnostics[0].hints) from None
    original = description.model
    _check_outcome(site, original.node.outcome, target.node)
    inputs = dict(each(description.inputs, lambda named: (named.node, _namesake(site, named))))
    fed = {value: _translated(site, original, value, inputs) for value in predictors_of(original.node)}
    terms = tuple(
        tuple(named.replace(node=named.node.replace(value=fed[named.node.value])) for named in term)
        for term in original.terms
    )
    nodes = in_hash_order(Term(variables=in_hash_order(named.node for named in term)) for term in terms)
    saved = Saved(folder=str(path), files=files, values=tuple(fed.values()))
    node = Model(kind="fitted", options=options | {"saved": saved}, outcome=target.node, terms=nodes)
    return Modelled(node, target, terms)


def _check_outcome(site: Site, old: Outcome, new: Outcome) -> None:
    if isinstance(old, TimeOutcome) != isinstance(new, TimeOutcome):
        message = f"the saved model predicts {described(old)}, and `outcome` is {described(new)}"
        raise site.refusal(message, "give it an outcome of the same kind")
    if isinstance(old, TimeOutcome) and isinstance(new, TimeOutcome) and old.at and not set(new.at) <= set(old.at):
        horizons = ", ".join(map(spell, old.at))
        message = f"the saved model gives risks only at these horizons (in days, if time has a unit): {horizons}"
        raise site.refusal(message, "choose the outcome's `at` among them")


def _namesake(site: Site, wanted: Named[Value]) -> Value:
    name, kind = wanted.name, described(wanted.node)
    if not site.scope.names.has(name):
        message = f"the saved model needs `{name}` ({kind}), which this study does not define"
        raise site.refusal(message, f"add it: features {{ {name} = ... }}")
    found = site.scope.names.meaning(name, site.span)
    if not isinstance(found, Value) or described(found) != kind or found.type is not wanted.node.type:
        message = f"the saved model needs `{name}` to be {kind}, and here it is {described(found)}"
        raise site.refusal(message, f"define `{name}` as the study that saved the model did")
    return found


def _translated(site: Site, original: NamedModel, root: Value, inputs: dict[Value, Value]) -> Value:
    """A value of the saved model, built from this study's inputs."""

    def translated(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(translated, part))
        if not isinstance(part, Value) or isinstance(part, Constant):
            return part
        if part in inputs:
            return inputs[part]
        if isinstance(part, Shorthand):
            return translated(part.value)
        if isinstance(part, ARITHMETIC):
            return type(part)(**{name: translated(field) for name, field in part.stated().items()})
        if isinstance(part, Index):
            return _namesake(site, Named[Value](name="index", node=part))
        name = next((v.name for term in original.terms for v in term if v.node.value == root), "by")
        message = f"the saved model works out `{name}` in place, so no feature of this study can stand for it"
        raise site.refusal(message, "in the study that saved it, name that value in `features`, and run it again")

    return translated(root)
