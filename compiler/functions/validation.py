"""Validation plans."""

from collections.abc import Callable, Sequence
from typing import Any

from ..meanings import Modelled
from ..nodes import amount
from ..operators import alike, arithmetic
from ..plan import Type, Validation, in_hash_order
from .kinds import FLAG, MODEL, fixed, length, number, several
from .options import GROUPS
from .table import Parameter, Site, function

_MODELS = Parameter("models", several(MODEL), None)
_ON = Parameter("on", FLAG, None)
_BY = Parameter("by", GROUPS, None)
_REPEATS = Parameter("repeats", number(1, 10_000, whole=True), 1)
_TIME = fixed("a time", Type.DATE, Type.DATETIME, Type.DURATION, hint="write a date without quotes: 2018-07-01")


def _plan(
    name: str,
    english: str,
    manual: str,
    options: Sequence[Parameter],
    check: Callable[[Site, dict[str, Any]], None] | None = None,
) -> None:
    def build(site: Site, *values: Any, **options: Any) -> Validation:
        models: tuple[Modelled, ...] | None = options.pop("models")
        if models == ():
            raise site.refusal("this plan applies to no model", "name some in `models`, or leave it out for all")
        nodes = None if models is None else in_hash_order(model.node for model in models)
        options |= zip(leading, values, strict=True)
        if check:
            check(site, options)
        return Validation(kind=name, options=options, models=nodes)

    leading = [option.name for option in options if option.positional]
    function(english, name=name, manual=manual, options=(*options, _MODELS))(build)


_plan(
    "apparent",
    "a measurement of apparent performance, in the data that each model is fitted to",
    "Performance on the rows that the model was fitted to.",
    [_ON],
)
_plan(
    "bootstrap",
    "a bootstrap correction of apparent performance for optimism, with {resamples} resamples",
    "Apparent performance less its optimism, with every learned step repeated in each resample of patients.",
    [Parameter("resamples", number(2, 100_000, whole=True), 500, positional=True), _BY, _ON],
)
_plan(
    "external",
    "a test in the {units} held out of development: those where {held_out}",
    "Holds the rows where a flag is true out of development, and tests the final fit on them.",
    [Parameter("held_out", FLAG, positional=True)],
)
_plan(
    "kfold",
    "{folds}-fold cross-validation",
    "Each fold of patients, or of the clusters in `by`, is predicted by a fit to the others.",
    [Parameter("folds", number(2, 1000, whole=True), 10, positional=True), _REPEATS, _BY, _ON],
)


def _leaves_training_rows(site: Site, options: dict[str, Any]) -> None:
    if options["test"] + options["tune"] >= 1:
        raise site.refusal("`test` and `tune` leave nothing to train on", "they are shares: together, less than 1")
    if options["oversample_first"] and options["by"]:
        raise site.refusal("`oversample_first` splits copies of rows, so it keeps no cluster together", "remove `by`")


_plan(
    "holdout",
    "a random split, with {test.percent} held out for testing",
    """A random split of patients, or of the clusters in `by`, into shares for training, tuning and testing.
    `oversample_first` draws that many rows with replacement and splits those, which needs a waiver.""",
    [
        Parameter("test", number(0, 1, open_=True), 0.25, positional=True),
        Parameter("tune", number(0, 1), 0.0),
        Parameter("oversample_first", number(2, 100_000_000, whole=True), None),
        _REPEATS,
        _BY,
        _ON,
    ],
    _leaves_training_rows,
)


def _is_in_order(site: Site, options: dict[str, Any]) -> None:
    index, tune, test = site.scope.names.meaning("index", site.span), options["tune"], options["test"]
    alike([index, test, tune or test], site.span)
    if tune and (amount(tune) or 0) >= (amount(test) or 0):
        raise site.refusal("the `tune` period must start before the `test` period", "swap the two dates")
    if options["per"]:
        arithmetic("+", test, options["per"], site.span)  # refuses a period that the times cannot take


_plan(
    "temporal",
    "a test in the {units} whose index is {test} or later",
    """A split by index: each part starts at its time. A row whose outcome window reaches the next part is purged, and
    a time to an event is censored there. `per` also gives figures for each period of the test part.""",
    [Parameter("test", _TIME, positional=True), Parameter("tune", _TIME, None), Parameter("per", length(), None)],
    _is_in_order,
)
_plan(
    "split",
    "the split into training, tuning and test parts that {column} supplies",
    'A split that the data supply: "train", "tune" (or "tuning", "validation") and "test" (or "held_out").',
    [Parameter("column", GROUPS, positional=True)],
)
_plan(
    "leave_one_out",
    "a test in each value of {site} in turn, of a fit to all the others",
    "Each site is predicted by a fit to the others, and the figures are pooled by random effects.",
    [Parameter("site", GROUPS, positional=True), _ON],
)
