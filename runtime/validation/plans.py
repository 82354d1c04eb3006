"""The kinds of validation plan. A new kind is one entry in `KINDS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...compiler.plan import Named, Plan, Validation, Value
from ..context import Context
from ..dataset import Dataset
from ..results import HeldOut
from . import held, partitions
from .bootstrap import corrected
from .parts import Part
from .splits import Split
from .trials import Folds, Sites, Trial


@dataclass(frozen=True)
class Kind:
    # The parts that it keeps from the final fit, if it does.
    hold_out: Callable[[Plan, Named[Validation], Dataset], Split] | None = None
    # The splits of its own rows, if it makes further fits, and what runs one repeat of them.
    divide: Callable[[Context, Named[Validation], Dataset, Split], partitions.Repeats] | None = None
    trial: type[Trial] = Trial
    reports_final: bool = True  # its part `train` is that of the fit to all its rows
    # A further part, which needs that fit's predictions.
    afterwards: Callable[[Named[Validation], HeldOut], Part] | None = None


KINDS = {
    "apparent": Kind(),
    "bootstrap": Kind(afterwards=corrected),
    "external": Kind(held.external),
    "split": Kind(held.supplied),
    "temporal": Kind(held.temporal),
    "kfold": Kind(divide=partitions.kfold, trial=Folds),
    "leave_one_out": Kind(divide=partitions.leave_one_out, trial=Sites),
    "holdout": Kind(divide=partitions.holdout, reports_final=False),
}


def values_needed(plan: Plan) -> Iterable[Value]:
    """A temporal plan's times are constants, which need no column."""
    validations = (named.node for named in plan.validations if named.node.kind != "temporal")
    return [child for node in validations for child in node.children if isinstance(child, Value)]
