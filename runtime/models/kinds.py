"""The kinds of model, and the steps that options put around any of them. A new one is one more entry."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...compiler.plan import Model, NamedModel, Plan, Step, Value, in_hash_order, predictors_of
from ...compiler.plan.saved import write_description
from ..context import Context
from ..dataset import Dataset
from ..design.members import without_events
from .bayes import NaiveBayes
from .boosting import Boosted
from .calibrating import CalibratedFit, CalibratedLearner
from .choices import axes_of
from .fitted import SavedFit, SavedLearner
from .forests import IsolationForest, RandomForest
from .grouping import GroupedFit, GroupedLearner
from .imputing import ImputedFit, ImputingLearner
from .interface import Fit, Learner
from .library import LibraryLearner
from .library_fit import LibraryFit
from .linear import LinearLearner
from .linear_fit import LinearFit
from .machines import Machine
from .narrowing import NarrowedFit, NarrowedLearner
from .networks import Classifier
from .recalibrating import RecalibratedFit, RecalibratedLearner
from .reducing import ReducedFit, ReducedLearner
from .responses import CoxResponse, LogisticResponse
from .scores import ScoreFit, ScoreLearner
from .tuning import TunedFit, TunedLearner
from .wrapping import Bind, Load


@dataclass(frozen=True)
class Kind:
    learner: Callable[[Context, NamedModel, Dataset], Learner]
    load: Load
    cell_bytes: int = 0  # the least that a cell of its matrix takes, to foresee a lack of memory; 0: not known


def learner(context: Context, written: NamedModel, dataset: Dataset) -> Learner:
    """Refuses rows that the model has no rule for. The names in `written` serve only in messages."""
    return _outermost(written.node).learner(context, written, dataset)


def load(folder: Path, written: NamedModel, dataset: Dataset) -> Fit:
    """What `Fit.save` wrote, ready to predict a data set, which need not hold the outcome."""
    return _outermost(written.node).load(folder, written, dataset)


def save(plan: Plan, written: NamedModel, fit: Fit, folder: Path) -> None:
    """With all that another study needs to use it."""
    folder.mkdir(parents=True, exist_ok=True)
    fit.save(folder)
    write_description(plan, written, folder)


def values_needed(model: Model) -> tuple[Value, ...]:
    """What a data set must hold to fit the model, beside its outcome."""
    values, sample = predictors_of(model), model.options.get("sample")
    others = [model.options.get("model"), sample.options["model"] if isinstance(sample, Step) else None]
    theirs = [value for other in others if other for value in values_needed(other)]
    return in_hash_order(filter(None, [*values, *map(without_events, values), model.options.get("train_on"), *theirs]))


def _around(
    make: Callable[[Bind, Context, NamedModel, Dataset], Learner],
    read: Callable[[Load, Path, NamedModel, Dataset], Fit],
) -> Kind:
    return Kind(lambda context, *bound: make(partial(learner, context), context, *bound), partial(read, load))


def _library(machine: type[Machine], cell_bytes: int = 0) -> Kind:
    return Kind(partial(LibraryLearner, machine), partial(LibraryFit.load, machine), cell_bytes)


KINDS = {
    "logistic": Kind(partial(LinearLearner, LogisticResponse), LinearFit.load, cell_bytes=8),
    "cox": Kind(partial(LinearLearner, CoxResponse), LinearFit.load, cell_bytes=8),
    "mlp": _library(Classifier, cell_bytes=4),
    "lstm": _library(Classifier),
    "xgboost": _library(Boosted, cell_bytes=4),
    "random_forest": _library(RandomForest, cell_bytes=4),
    "isolation_forest": _library(IsolationForest),
    "naive_bayes": _library(NaiveBayes),
    "score": Kind(ScoreLearner, ScoreFit.load),
    "fitted": Kind(partial(SavedLearner, load), partial(SavedFit.load, load)),
    "recalibrate": _around(RecalibratedLearner, RecalibratedFit.load),
}
# From the outside in, each with whether a model's options ask for it.
STEPS: tuple[tuple[Callable[[dict], object], Kind], ...] = (
    (lambda options: options.get("train_on") or options.get("sample"), _around(NarrowedLearner, NarrowedFit.load)),
    (lambda options: options.get("by"), _around(GroupedLearner, GroupedFit.load)),
    (axes_of, _around(TunedLearner, TunedFit.load)),
    (lambda options: options.get("calibrate"), _around(CalibratedLearner, CalibratedFit.load)),
    (lambda options: isinstance(options.get("missing"), Step), _around(ImputingLearner, ImputedFit.load)),
    (lambda options: options.get("reduce"), _around(ReducedLearner, ReducedFit.load)),
)


def _outermost(model: Model) -> Kind:
    steps = () if model.kind == "recalibrate" else STEPS  # its options go around its own fit, not the original's
    return next((step for asked, step in steps if asked(model.options)), KINDS[model.kind])
