"""Analyses that explain a model."""

from typing import TYPE_CHECKING, Any

from ...dsl import syntax
from ..faults import each
from ..meanings import Items, mismatch
from ..operators import alike
from ..plan import Analysis, Constant, Each, Every, Stream, TimeOutcome, Type, Value, walk
from .analyses import WHERE, Models, analysis_of, of_models
from .kinds import AnyModel, AnyStream, fixed, number, several
from .table import Kind, Parameter, Site, function
from .traits import traits_of

if TYPE_CHECKING:
    from ..scope import Scope

_SHARE = number(0, 1, open_=True)
_TOP = Parameter("top", number(1, 1000, whole=True), 20)


def _references(scope: "Scope", expression: syntax.Expression) -> tuple[tuple[Value, Constant], ...]:
    items = scope.meaning(expression)
    if not (isinstance(items, Items) and all(item.keyword for item in items.items)):
        raise mismatch("a list of features with values", items, expression.span, "write [age = 40]")

    def read(item: syntax.Argument) -> tuple[Value, Constant]:
        assert item.keyword
        feature = scope.operand(item.keyword).single()
        value = fixed("a value", Type.NUMBER, Type.FLAG, Type.TEXT).read(scope, item.value)
        alike([feature, value], item.value.span)
        return feature, value

    return tuple(sorted(each(items.items, read), key=lambda pair: pair[0].digest))


def _refers_to_inputs(site: Site, analysis: Analysis) -> None:
    if len(dict(analysis.options["reference"])) < len(analysis.options["reference"]):
        raise site.refusal("`reference` gives one feature two values", "keep one")
    inputs = set(walk(term for model in analysis.models for term in model.terms))
    if any(feature not in inputs for feature, _ in analysis.options["reference"]):
        raise site.refusal("`reference` names something that is in none of these models", "name their features")


def _has_attributions(site: Site, analysis: Analysis) -> None:
    for model in analysis.models:
        while model.kind == "recalibrate":
            model = model.options["model"]
        if not (model.kind == "fitted" or traits_of(model).attributions) or model.options.get("reduce"):
            which = "a model with `reduce`" if model.options.get("reduce") else f"`{model.kind}`"
            raise site.refusal(f"{which} has no exact attributions", "use `importance`, which works for any model")


of_models(
    "contrast",
    "the change in each patient's risk under {models} when flags are switched on",
    """For each row, its risk with a flag true less its risk with it false, with no refit; with `order = 2`, for pairs.
    Each patient's sentence names the fewest flags that move them across `threshold`.""",
    [Parameter("order", number(1, 2, whole=True), 1), Parameter("threshold", _SHARE, None)],
)
of_models(
    "effect_score",
    "the effect score of each feature of {models}",
    """The change in log odds from each feature's `reference`: unless given, false, the reference level, or the median
    of the training rows.""",
    [Parameter("reference", Kind("a list such as [age = 40]", _references), ())],
    _refers_to_inputs,
)
of_models(
    "importance",
    "the importance of each predictor of {models}, by {repeats} permutations",
    "The loss of discrimination when a predictor is shuffled, beside the library's own importance where there is one.",
    [Parameter("repeats", number(1, 1000, whole=True), 5)],
)
of_models(
    "shap",
    "the SHAP attributions of {models}",
    "Exact attributions of trees and linear models, which sum to each row's score.",
    [_TOP],
    _has_attributions,
)
of_models(
    "shap_stability",
    "the stability of the SHAP attributions of {models} over {samples} refits",
    "The cosine similarity of the `top` predictors' attributions, over refits to a `fraction` of the patients.",
    [Parameter("samples", number(2, 10_000, whole=True), 100), Parameter("fraction", _SHARE, 0.4), _TOP],
    _has_attributions,
)


@function("the standardised weights of {models}, side by side", options=(_TOP, *WHERE[:1]))
def associations(site: Site, first: AnyModel, second: AnyModel, **options: Any) -> Analysis:
    """Two models' standardised weights side by side, with the `top` of each and those that differ most."""
    if first.node == second.node:
        raise site.refusal("`associations` needs two different models", "write associations(first, second)")
    return analysis_of(site, [first, second], options)


@function(
    "the running score of {models} at each of {over} up to the index",
    options=(Parameter("specificity", several(_SHARE), (0.9,)), *WHERE),
)
def trajectory(site: Site, models: Models, /, *, over: AnyStream, **options: Any) -> Analysis:
    """The score at each earlier event, as if that were the index. A patient's score is the highest; cut-offs come from
    the training controls, and the lead time runs from the first crossing to the event."""
    index, clock = site.scope.names.meaning("index", site.span), site.scope.names.clock()
    if clock is None or isinstance(clock.definition, Each | Every):
        raise site.refusal("`trajectory` needs one index for each patient", "with several, each row has its own score")
    stream: Stream = over.node
    if stream.roles["time"] is not index.type or stream.uses_index:
        raise site.refusal(f"`over` must be events at a {index.type}, as the index is, with no window on the index")
    if any(isinstance(outcome := model.node.outcome, TimeOutcome) and not outcome.at for model in models):
        raise site.refusal("`trajectory` needs a horizon, to tell cases from controls", "give the outcome one: at = 5y")
    return analysis_of(
        site, models, options | {"over": stream, "specificity": tuple(sorted(set(options["specificity"])))}
    )
