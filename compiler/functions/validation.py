"""Validation plans."""

from collections.abc import Sequence
from typing import Any

from ..meanings import Modelled
from ..plan import Validation, in_hash_order
from .kinds import FLAG, MODEL, number, several
from .table import Parameter, Site, function

_MODELS = Parameter("models", several(MODEL), None)
_ON = Parameter("on", FLAG, None)


def _plan(name: str, english: str, manual: str, options: Sequence[Parameter]) -> None:
    def build(site: Site, *values: Any, **options: Any) -> Validation:
        models: tuple[Modelled, ...] | None = options.pop("models")
        nodes = None if models is None else in_hash_order(model.node for model in models)
        return Validation(kind=name, options=dict(zip(leading, values, strict=True)) | options, models=nodes)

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
    [Parameter("resamples", number(2, 100_000, whole=True), 500, positional=True), _ON],
)
_plan(
    "external",
    "a test in the {units} held out of development: those where {held_out}",
    "Holds the rows where a flag is true out of development, and tests the final fit on them.",
    [Parameter("held_out", FLAG, positional=True)],
)
