"""Analyses of fitted models, and of the cohort."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Annotated, Any

from ...dsl.diagnostics import did_you_mean, refusal
from ..meanings import Modelled, Varied
from ..plan import Analysis, Rates, Surv, TimeOutcome, Type, Validation
from .kinds import FLAG, MODEL, Number, Syntax, Text, choice, instance, items_of, number, several
from .options import GROUPS
from .table import Parameter, Site, function

MOST_VARIANTS = 1_000
Models = Annotated[tuple[Modelled, ...], several(MODEL)]
WHERE = (Parameter("plan", instance("a validation plan", Validation), None), Parameter("on", FLAG, None))


def analysis_of(site: Site, models: Sequence[Modelled], options: dict[str, Any]) -> Analysis:
    nodes, plan = tuple(dict.fromkeys(model.node for model in models)), options.get("plan")
    if not nodes:
        raise site.refusal("this analysis has no model", "name one")
    if len(nodes) < len(models):
        raise site.refusal("this analysis needs different models, and two of these are the same", "remove one")
    if plan and plan.models is not None and not set(nodes) <= set(plan.models):
        raise site.refusal("this `plan` does not apply to all of these models", "add them to its `models`")
    return Analysis(kind=site.call.function.name, options=options, models=nodes)


def of_models(
    name: str,
    english: str,
    manual: str,
    options: Sequence[Parameter] = (),
    check: Callable[[Site, Analysis], None] | None = None,
) -> None:
    """Enters an analysis that takes a model or a list of them, and works on held-out rows."""

    def build(site: Site, models: Models, /, **options: Any) -> Analysis:
        analysis = analysis_of(site, models, options)
        if check:
            check(site, analysis)
        return analysis

    function(english, name=name, manual=manual, options=(*options, *WHERE))(build)


Compared = Annotated[tuple[Modelled | Analysis, ...], several(instance("a model or a trajectory", Modelled, Analysis))]


@function("a paired comparison of the discrimination of {models}", options=WHERE)
def compare(site: Site, *models: Compared, **options: Any) -> Analysis:
    """The difference in AUC or C for each pair of models, on the rows that they share, with false-discovery control.
    Given a `trajectory`, it compares the highest running scores of its models."""
    given = [item for group in models for item in group]
    if trajectories := [item for item in given if isinstance(item, Analysis)]:
        if len(given) > 1 or trajectories[0].kind != "trajectory" or any(options.values()):
            raise site.refusal("`compare` takes models, or one `trajectory` with nothing else")
        analysis = Analysis(kind="compare", options=options | {"of": trajectories[0]}, models=trajectories[0].models)
    else:
        analysis = analysis_of(site, [item for item in given if isinstance(item, Modelled)], options)
    if len(analysis.models) < 2:
        raise site.refusal("`compare` needs two different models", "write compare(first, second)")
    if len({model.outcome for model in analysis.models}) > 1:
        raise site.refusal("these models predict different outcomes", "compare models of one outcome")
    return analysis


of_models(
    "subgroups",
    "the performance of {models} within each group of {by}",
    "Performance within the groups of each value in `by`. Rows where it is missing are a group too.",
    [Parameter("by", several(GROUPS))],
)
of_models(
    "learning_curve",
    "the performance of {models} when fitted to {sizes} patients, drawn {repeats} times",
    "Training and held-out performance for each number of training patients.",
    [Parameter("sizes", several(number(2, whole=True))), Parameter("repeats", number(1, 10_000, whole=True), 10)],
)


@function("the standardised mortality ratio of {outcome} against {rates}")
def smr(
    site: Site,
    outcome: Annotated[TimeOutcome, instance("a time-to-event outcome", TimeOutcome, hint="write time_to(death)")],
    *,
    rates: Annotated[Rates, instance("a table of rates", Rates, hint="declare it in `data` with rates(...)")],
    age: Number,
    sex: Text | None = None,
    method: Annotated[str, choice("person_time", "headcount")] = "person_time",
) -> Analysis:
    """Observed over expected events in the whole cohort. `age` is in years at the index. `"headcount"` is a published
    shortcut: the people in each age band at the index, times its rate."""
    if isinstance(outcome, Surv) and outcome.time.type is not Type.DURATION:
        raise site.refusal("annual rates need a time with a unit", "declare it: duration(unit = 1d)")
    if sex and not rates.sex:
        raise site.refusal("these rates are not by sex", "remove `sex`, or declare it in rates(...)")
    if rates.sex and not sex and method == "person_time":
        raise site.refusal("these rates are by sex", "give each patient's: sex = ...")
    clock = site.scope.names.clock()
    if rates.year and not (clock and clock.type.is_calendar):
        raise site.refusal(
            "these rates are by year, which needs an `index` that is a date", "set one, or remove `year`"
        )
    options = {"outcome": outcome, "rates": rates, "age": age, "sex": sex, "method": method}
    return Analysis(kind="smr", options=options)


@function("the performance of {models} under other definitions")
def vary(site: Site, models: Models, /, **params: Syntax) -> Varied:
    """The study again, for these models, with every combination of values of the named `params`."""
    names = site.scope.names
    declared = [definition.name for definition in names.program.in_block("params")]
    for name, values in params.items():
        if name not in declared:
            hints = did_you_mean(name, declared), f"declare it: params {{ {name} = ... }}"
            raise refusal(f"`{name}` is not among the study's `params`", *hints, span=values.span)
    grid = {name: items_of(site.scope, values) for name, values in params.items()}
    if not grid or not 0 < prod(map(len, grid.values())) <= MOST_VARIANTS:
        raise site.refusal(f"`vary` needs from 1 to {MOST_VARIANTS:,} combinations", "write vary(model, name = [...])")
    return Varied(analysis_of(site, models, {}), grid)
