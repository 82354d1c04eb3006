"""The kinds of model. A new kind is one more entry."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...compiler.plan import Model, NamedModel, Value
from ..context import Context
from ..dataset import Dataset
from ..design import values_of
from .interface import Fit, Learner
from .linear import LinearLearner
from .linear_fit import LinearFit
from .responses import CoxResponse, LogisticResponse


@dataclass(frozen=True)
class Kind:
    learner: Callable[[Context, NamedModel, Dataset], Learner]
    load: Callable[[Path, NamedModel, Dataset], Fit]
    values: Callable[[Model], Iterable[Value]] = values_of


KINDS = {
    "logistic": Kind(partial(LinearLearner, LogisticResponse), LinearFit.load),
    "cox": Kind(partial(LinearLearner, CoxResponse), LinearFit.load),
}


def learner(context: Context, written: NamedModel, dataset: Dataset) -> Learner:
    """Refuses rows that the model has no rule for. The names in `written` serve only in messages."""
    return KINDS[written.node.kind].learner(context, written, dataset)


def load(folder: Path, written: NamedModel, dataset: Dataset) -> Fit:
    """What `Fit.save` wrote, ready to predict a data set, which need not hold the outcome."""
    return KINDS[written.node.kind].load(folder, written, dataset)


def values_needed(model: Model) -> Iterable[Value]:
    """What a data set must hold for the model, beside its outcome."""
    return KINDS[model.kind].values(model)
