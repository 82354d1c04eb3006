"""A model under validation: how to fit it on some rows and evaluate a fit on others."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...compiler import StudyError
from ...compiler.plan import NamedModel, digest_of
from ...compiler.plan.lazy import lazy
from ..context import Context
from ..dataset import Dataset, Flags, Floats, Integers, Mask, Times
from ..metrics import CrossValidated, Evaluation, Predicted, Sample, sample_of
from ..models import Fit, Learner, Prediction, Training, learner, load, values_needed
from ..results import Fold, HeldOut
from ..travel import Carried, Resident
from .judging import censored
from .keeping import columns_of, content_of, kept
from .splits import Split

_PURGED = (
    "`temporal` purges each training and tuning row whose outcome window reaches the next part",
    "to keep more of them, start that part later, or shorten the outcome's window",
)
_CENSORED = (
    "`temporal` censors each training and tuning row where the next part starts, so later events do not count",
    "to keep more of them, start that part later",
)


@dataclass(frozen=True, eq=False)
class Subject(Resident):
    context: Context
    dataset: Dataset
    written: NamedModel
    learner: Learner
    split: Split  # the rows that it works within: the development rows, unless a plan's `on` names others

    @classmethod
    def bound(cls, context: Context, dataset: Dataset, written: NamedModel, split: Split) -> "Subject":
        return cls(context, dataset, written, learner(context, written, dataset), split)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process binds a learner of its own."""
        return Subject.bound, (self.context, self.dataset, self.written, self.split)

    @lazy
    def outcome(self) -> Flags | Times:
        """As figures may see it: a time to an event is censored where the next part starts."""
        outcome = self._observed
        horizon = self.split.horizon(self.dataset, outcome)
        if horizon is None or not isinstance(outcome, Times):
            return outcome
        return censored(outcome, horizon)

    @property
    def _observed(self) -> Flags | Times:
        return self.dataset.outcomes[self.written.node.outcome]

    @property
    def horizons(self) -> tuple[float | None, ...]:
        return self.outcome.horizons if isinstance(self.outcome, Times) else (None,)

    @lazy
    def usable(self) -> Mask:
        """The rows that the model can use and that are not purged."""
        return self.learner.usable & ~self.split.purged(self._observed)

    @lazy
    def development(self) -> Mask:
        return self.split.train & ~self.split.purged(self._observed)

    @lazy
    def key(self) -> str:
        """A hash of all that its fits and figures depend on, but for the plan that asks for them."""
        dataset, model = self.dataset, self.written.node
        shared = content_of([self.context.plan, dataset.ids, dataset.patient, dataset.index, self.split])
        return digest_of([model, shared, columns_of(dataset, values_needed(model), model)])

    @lazy
    def final(self) -> Fit:
        """The fit to all of its training rows."""
        return self.whole_fit(self.is_printed)

    @property
    def is_printed(self) -> bool:
        return not self.split.key

    def whole_fit(self, final: bool) -> Fit:
        return kept(
            self.context,
            lambda: self.purpose(final),
            lambda: self.fit_to(self.split, final),
            lambda fit, folder: fit.save(folder),
            self.loaded,
        )

    def fit_to(self, split: Split, final: bool = False) -> Fit:
        """A refusal says what a split by time took from the training rows, which the learner cannot know."""
        try:
            return self.learner.fit(replace(self.training(split), final=final))
        except StudyError as error:
            if type(error) is not StudyError or not (hints := self._lost_to_time(split)):
                raise
            raise StudyError(*(replace(d, hints=(*d.hints, *hints)) for d in error.diagnostics)) from None

    def _lost_to_time(self, split: Split) -> tuple[str, ...]:
        observed, horizon = self._observed, split.horizon(self.dataset, self._observed)
        if split.purged(observed).any():
            return _PURGED
        return (
            _CENSORED if isinstance(observed, Times) and horizon is not None and (observed.time > horizon).any() else ()
        )

    def purpose(self, final: bool) -> list[object]:
        return ["model", self.key, final]

    def loaded(self, folder: Path) -> Fit:
        return load(folder, self.written, self.dataset)

    def arrived(self, fit: Carried[Fit]) -> Fit:
        return self.loaded(fit.held) if isinstance(fit.held, Path) else fit.held

    def training(self, split: Split, usable: Mask | None = None) -> Training:
        return split.training(self.dataset, self._observed, self.learner.usable if usable is None else usable)

    def fit(self, copies: Floats | Mask, *key: object, clusters: Integers | None = None) -> Fit:
        """Made as the final fit is, on other copies of its rows."""
        usable = np.multiply(copies, self.usable, dtype=np.float64)
        return self.learner.fit(replace(self._training, copies=usable, key=key, clusters=clusters))

    @lazy
    def _training(self) -> Training:
        return self.training(self.split)

    def predict(self, fit: Fit, rows: Mask) -> Prediction:
        return fit.predict(rows & self.usable)

    def evaluate(self, prediction: Prediction, errors: bool = True, known: Sample | None = None) -> Evaluation:
        """On the rows that have a prediction. A `known` sample is used again if it has just those rows."""
        scored = ~np.isnan(prediction.score)
        if known is None or np.count_nonzero(scored) != len(known) or not scored[known.rows].all():
            known = sample_of(self.outcome, self.dataset.patient, scored, errors)
        return Evaluation(known, Predicted.of(prediction, known, self.horizons))

    def evaluate_among(self, prediction: Prediction, copies: Floats | Mask) -> Evaluation:
        sample = sample_of(self.outcome, self.dataset.patient, copies * ~np.isnan(prediction.score))
        return Evaluation(sample, Predicted.of(prediction, sample, self.horizons))

    def evaluate_folds(self, prediction: Prediction, fold: Integers) -> CrossValidated:
        pooled = self.evaluate(prediction)
        folds = (self.evaluate_among(prediction, fold == number) for number in range(fold.max() + 1))
        return CrossValidated(pooled.sample, pooled.predicted, tuple(folds))

    def apparent(self) -> HeldOut:
        fold = Fold(self.split, lambda: self.final)
        return HeldOut(None, "train", self, (fold,), self.predict(self.final, self.development))
