"""What the options of models can be."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from ...dsl import syntax
from ...dsl.diagnostics import refusal
from ..meanings import mismatch
from ..plan import Factor, Step, Type, Value
from .kinds import FLAG, SYNTAX, AnyModel, choice, number
from .table import Kind, Parameter, Site, function
from .tuning import option, tunable

if TYPE_CHECKING:
    from ..scope import Scope

Strength = Annotated[float | Step, tunable(number(0, open_=True))]
_TUNED = "Unless `lambda` is given, it is tuned by cross-validation inside each training part."


@function("a lasso penalty", manual=f"A `penalty` on the absolute values of the standardised weights. {_TUNED}")
def lasso(site: Site, lambda_: Strength | None = None) -> Step:
    return Step(kind="lasso", options={"lambda": lambda_})


@function("a ridge penalty", manual=f"A `penalty` on the squares of the standardised weights. {_TUNED}")
def ridge(site: Site, lambda_: Strength | None = None) -> Step:
    return Step(kind="ridge", options={"lambda": lambda_})


@function(
    "an elastic net penalty ({alpha.percent} lasso, and the rest ridge)",
    manual=f"A `penalty` that is `alpha` of the lasso's and the rest of ridge's. {_TUNED}",
)
def elastic_net(
    site: Site, alpha: Annotated[float | Step, tunable(number(0, 1))] = 0.5, lambda_: Strength | None = None
) -> Step:
    if alpha in (0, 1):
        return (lasso if alpha else ridge)(site, lambda_)
    return Step(kind="elastic_net", options={"alpha": alpha, "lambda": lambda_})


@function("Firth's penalty")
def firth(site: Site) -> Step:
    """A `penalty` that removes small-sample bias, and keeps weights finite under separation."""
    return Step(kind="firth", options={})


@function("multiple imputation by chained equations, with {m} imputations")
def mice(site: Site, m: Annotated[int, number(2, 1000, whole=True)] = 10) -> Step:
    """For `missing`: chained equations with predictive mean matching, inside each training part, pooled by Rubin's
    rules."""
    return Step(kind="mice", options={"m": m})


@function("as many patients as {model} is fitted to")
def size_of(site: Site, model: AnyModel) -> Step:
    """For `sample`: as many patients as another model has in the same training part."""
    return Step(kind="size_of", options={"model": model.node})


def step_or(kind: Kind | None, *steps: str) -> Kind:
    """A call to one of some functions, or else whatever another kind reads."""
    description = " or ".join([*([kind.description] if kind else []), *(f"{step}()" for step in steps)])

    def read(scope: "Scope", expression: syntax.Expression) -> Any:
        is_bare_word = isinstance(expression, syntax.Name) and not scope.names.has(expression.name)
        if (word := expression.span.text.strip('"')) in steps and (is_bare_word or isinstance(expression, syntax.Text)):
            raise refusal(f"expected {description}", f"write {word}()", span=expression.span)
        meaning = None if is_bare_word and kind else scope.meaning(expression)
        if isinstance(meaning, Step) and meaning.kind in steps:
            return meaning
        if kind is None or isinstance(meaning, Step):
            raise mismatch(description, meaning, expression.span)
        return kind.read(scope, expression)

    return Kind(description, read)


def _groups(scope: "Scope", expression: syntax.Expression) -> Value:
    value = scope.operand(expression).single()
    if value.type.is_time or not value.children:
        raise mismatch("text, a flag or a number", value, expression.span, "name a column or feature, without quotes")
    return value if value.type is Type.TEXT else Factor(type=Type.TEXT, value=value)


def missing_option(default: str) -> Parameter:
    words = dict.fromkeys((default, "stop", "complete", "impute", "indicator"))
    return option("missing", step_or(choice(*words), "mice"), default)


GROUPS = Kind("text, a flag or a number, whose values are the groups", _groups)
PENALTY = option("penalty", step_or(None, "lasso", "ridge", "elastic_net", "firth"))
FOLDS = Parameter("folds", number(2, 1000, whole=True), None)
CALIBRATE = Parameter("calibrate", choice("isotonic", "logistic"), None)
OF_ROWS = (
    Parameter("by", GROUPS, None),
    Parameter("train_on", FLAG, None),
    Parameter("sample", step_or(number(2, whole=True), "size_of"), None),
)
OF_EVERY_KIND = (
    missing_option("stop"),
    Parameter("unseen", choice("stop", "average", "drop"), "stop"),
    option("min_patients", number(1, whole=True)),
    option("reduce", step_or(None, "pca", "autoencoder")),
    *OF_ROWS,
    CALIBRATE,
    FOLDS,
    Parameter("trials", number(1, 100_000, whole=True), None),
    Parameter("metric", choice("deviance", "auc", "auprc", "brier", "harrell_c"), None),
    Parameter("select", replace(SYNTAX, description="a list of groups of terms"), None),
)
