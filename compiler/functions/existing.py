"""Models that exist already."""

from typing import Any

from ..formulas import outcome_of
from ..meanings import Modelled, as_written
from ..plan import Constant, FlagOutcome, Model, Named, Term, TimeOutcome, Type, Variable
from .kinds import AnyModel, choice, number, several, value_of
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
