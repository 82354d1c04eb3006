"""Options whose values are chosen from the training rows."""

from typing import TYPE_CHECKING, Any

from ...dsl import syntax
from ...dsl.diagnostics import refusal
from ..faults import each
from ..meanings import Tuning
from ..plan import Model, Node, Step, digest_of, walk
from .kinds import Switch, Syntax, items_of
from .table import Kind, Parameter, Site, function
from .traits import traits_of

if TYPE_CHECKING:
    from ..scope import Scope

DEFAULT_TRIALS = 25
TUNING_FOLDS = 5


@function("a tuned value")
def tune(site: Site, low: Syntax, high: Syntax | None = None, *, log: Switch = False) -> Tuning:
    """For an option of a model: `tune(low, high)`, on a `log` scale if asked, or `tune([choices])`. It is chosen inside
    each training part, over a grid if that has no more points than `trials`, and else by a Parzen search."""
    if high is None and log:
        raise site.refusal("`log` is for a range", "write tune(low, high, log = true)")
    return Tuning(low, high, log)


def tunable(kind: Kind) -> Kind:
    """Reads `tune(...)` as a step whose options are `choices`, or `low`, `high` and `log`.

    The ends of a range are whole numbers if the option is, and in a list of one if it takes a list.
    """

    def read(scope: "Scope", expression: syntax.Expression) -> Any:
        may_be = isinstance(expression, syntax.Call) or (
            isinstance(expression, syntax.Name) and scope.names.has(expression.name)
        )
        if not (may_be and isinstance(tuning := scope.meaning(expression), Tuning)):
            return kind.read(scope, expression)
        written = [tuning.low, tuning.high] if tuning.high else items_of(scope, tuning.low)
        values = each(written, lambda value: kind.read(scope, value))
        if tuning.high is None:
            choices = {digest_of(value): value for value in values}
            if len(choices) < 2:
                hint = "write tune(low, high) or tune([a, b])"
                raise refusal("there is only one value to choose", hint, span=expression.span)
            return Step(kind="tune", options={"choices": tuple(choices[key] for key in sorted(choices))})
        low, high = (value[0] if isinstance(value, tuple) and len(value) == 1 else value for value in values)
        if not (isinstance(low, int | float) and isinstance(high, int | float) and low < high):
            hint = "give two numbers, the lower first; for other values, write tune([a, b])"
            raise refusal("this is not a range", hint, span=expression.span)
        if type(low) is not type(high):
            hint = "give two shares, up to 1, or two counts, from 2"
            raise refusal("this range runs from a share to a count", hint, span=expression.span)
        if tuning.log and low <= 0:
            raise refusal("a `log` scale needs a range above 0", "raise its lower end", span=expression.span)
        return Step(kind="tune", options={"low": values[0], "high": values[1], "log": tuning.log})

    return Kind(kind.description, read)


def option(name: str, kind: Kind, default: Any = None) -> Parameter:
    """An option that may be tuned."""
    return Parameter(name, tunable(kind), default)


def alternatives(option: Any) -> tuple[Any, ...]:
    """Each value of an option that is tuned among choices, or else its only one."""
    return option.options.get("choices", (option,)) if isinstance(option, Step) else (option,)


def is_ranking(model: Model) -> bool:
    """Whether it may give no risk, before any calibration."""
    return not model.options["link"] if model.kind == "score" else traits_of(model).ranks(model.options)


def has_path(model: Model) -> bool:
    """Whether the strength of its penalty is chosen along a path."""
    return bool(penalty := model.options.get("penalty")) and penalty.options.get("lambda", 0) is None


def is_tuned(model: Step) -> bool:
    def is_own(node: Node) -> bool:
        return node is model or type(node) is Step

    steps = (node for node in walk([model], is_own) if type(node) is Step)
    return bool(model.options.get("select")) or any(step.kind == "tune" for step in steps)
