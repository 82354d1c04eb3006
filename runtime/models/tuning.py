"""`tune(...)` and `select`: a model's options, chosen by rows that each trial did not learn from."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.functions.tuning import DEFAULT_TRIALS, TUNING_FOLDS
from ...compiler.plan import NamedModel, Record
from ..context import Context
from ..dataset import Dataset, Floats, Integers, Mask
from ..notices import Notice
from .choices import Point, axes_of, chosen, in_words
from .folds import has_outcome, inner_folds
from .interface import Attributions, Fit, Learner, Prediction, Training
from .search import grid, parzen
from .wrapping import INNER, Bind, Load, count_patients, read_state, with_options, write_state

_LOSSES = ("deviance", "brier")  # more is better of every other metric
_TABLE = {
    "trial": pl.Int64,
    "term": pl.String,
    "value": pl.String,
    "metric": pl.String,
    "score": pl.Float64,
    "chosen": pl.Boolean,
    "patients": pl.Int64,
}


class Tried(Record):
    point: Point
    score: float | None  # None: it failed


class Search(Record):
    metric: str
    trials: tuple[Tried, ...]
    best: int
    patients: int  # the fewer of those with and without the outcome, among the rows that judged the trials
    left_out: int = 0  # rows that lack only what `select` switched off

    @property
    def point(self) -> Point:
        return self.trials[self.best].point


class TunedLearner:
    """Trials are uncalibrated, and only the best is calibrated: a calibration's folds do not multiply the search."""

    def __init__(self, bind: Bind, context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._bind, self._context, self._written, self._dataset = bind, context, written, dataset
        options = written.node.options
        self._axes, self._trials = axes_of(options), options["trials"] or DEFAULT_TRIALS
        self._metric = options["metric"] or "deviance"
        self._sign = 1 if self._metric in _LOSSES else -1
        # It has every term, so the rows that it can use are those that every trial can.
        self._whole = bind(chosen(written, {axis.name: axis.low for axis in self._axes}), dataset)
        self.usable = self._whole.usable

    def size(self, training: Training) -> tuple[Integers, int]:
        return self._whole.size(training)

    def fit(self, training: Training) -> "TunedFit":
        tune = None if training.tune is None else training.tune & self.usable
        training = replace(training, copies=training.copies * self.usable, tune=tune)
        search = self._search(training)
        best = self._bind(chosen(self._written, search.point), self._dataset)
        left_out = int(np.count_nonzero(best.usable & ~self.usable))
        return TunedFit(search.replace(left_out=left_out), best.fit(training))

    def _search(self, training: Training) -> Search:
        parts, faults = self._parts(training), list[StudyError]()
        # Resamples already share the cores among themselves.
        losses = partial(self._losses, parts, faults, self._context.jobs if training.final else 1)
        if points := grid(self._axes, self._trials):
            points = [point for point in points if self._has_terms(point)]
            tried = list(zip(points, losses(points), strict=True))
        else:
            seed = int(self._context.random("tuning", *training.key).integers(2**31))
            tried = parzen(self._axes, self._trials, seed, losses)
        if not (ranked := [(loss, place) for place, (_, loss) in enumerate(tried) if loss is not None]):
            fault = faults[0].diagnostics[0]
            raise refusal(f"every trial in tuning `{self._written.name}` failed: {fault.message}", *fault.hints)
        judged = np.any([copies > 0 for _, copies in parts], axis=0)
        case = has_outcome(self._dataset, self._written.node.outcome, training.horizon)
        return Search(
            metric=self._metric,
            trials=tuple(Tried(point=point, score=loss and self._sign * loss) for point, loss in tried),
            best=min(ranked)[1],
            patients=min(count_patients(self._dataset, judged & side) for side in (case, ~case)),
        )

    def _has_terms(self, point: Point) -> bool:
        return bool(chosen(self._written, point).terms) or not self._written.terms

    def _parts(self, training: Training) -> list[tuple[Training, Floats]]:
        """What every trial is fitted to, each with the copies of the rows that judge that fit."""
        if training.tune is not None:
            return [(replace(training, final=False), training.tune.astype(float))]
        model, copies = self._written.node, training.copies
        count = model.options["folds"] or TUNING_FOLDS
        folds = inner_folds(self._context, self._dataset, model.outcome, training, count)
        return [
            (
                replace(training, copies=copies * (folds != n), key=(*training.key, "tuning", n), final=False),
                copies * (folds == n),
            )
            for n in range(count)
        ]

    def _losses(
        self, parts: list[tuple[Training, Floats]], faults: list[StudyError], threads: int, points: Sequence[Point]
    ) -> list[float | None]:
        """Part by part, so that the trials follow each other on one prepared matrix."""
        learners = [self._learner(point) for point in points]
        with ThreadPoolExecutor(threads) as pool:
            found = [list(pool.map(partial(self._score, *part), learners)) for part in parts]
        losses: list[float | None] = []
        for scores in zip(*found, strict=True):
            failed = [score for score in scores if isinstance(score, StudyError)]
            faults += failed[:1]
            losses.append(None if failed else self._sign * float(np.mean(np.array(scores))))
        return losses

    def _learner(self, point: Point) -> Learner | StudyError:
        if not self._has_terms(point):
            return refusal("`select` left no term", "allow more `trials`, or keep a term out of `select`")
        try:
            return self._bind(with_options(chosen(self._written, point), calibrate=None), self._dataset)
        except StudyError as error:
            return error

    def _score(self, training: Training, judged: Floats, learner: Learner | StudyError) -> float | StudyError:
        if isinstance(learner, StudyError):
            return learner
        assert training.judge
        try:
            prediction = learner.fit(training).predict(judged > 0)
            return training.judge(self._written.node, self._metric, prediction, judged, training.horizon)
        except StudyError as error:
            return error.with_traceback(None)  # or it would keep the fit's arrays


@dataclass(frozen=True)
class TunedFit:
    state: Search
    inner: Fit

    @classmethod
    def load(cls, load: Load, folder: Path, written: NamedModel, dataset: Dataset) -> "TunedFit":
        state = read_state(folder, Search)
        return cls(state, load(folder / INNER, chosen(written, state.point), dataset))

    def save(self, folder: Path) -> None:
        write_state(folder, self.state)
        self.inner.save(folder / INNER)

    def on(self, dataset: Dataset) -> "TunedFit":
        return TunedFit(self.state, self.inner.on(dataset))

    def predict(self, rows: Mask) -> Prediction:
        return self.inner.predict(rows)

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        return self.inner.attributions(rows, chosen(written, self.state.point))

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        return self.inner.coefficients(chosen(written, self.state.point))

    def equation(self, written: NamedModel) -> pl.DataFrame:
        return self.inner.equation(chosen(written, self.state.point))

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        state = self.state
        rows = [
            (place + 1, option, value, state.metric, trial.score, place == state.best, state.patients)
            for place, trial in enumerate(state.trials)
            for option, value in in_words(written, trial.point).items()
        ]
        return self.inner.details(chosen(written, state.point)) | {"tuning": pl.DataFrame(rows, _TABLE, orient="row")}

    def notices(self, written: NamedModel) -> list[Notice]:
        notices, names = [*self.inner.notices(chosen(written, self.state.point))], {"model": written.name}
        if failed := sum(trial.score is None for trial in self.state.trials):
            text = "In tuning the model `{model}`, {failed} of {trials} trials failed. The best of the rest was chosen."
            notices.append(Notice(text, names | {"failed": str(failed), "trials": str(len(self.state.trials))}))
        if self.state.left_out:
            text = "The model `{model}` also leaves out {rows} rows that lack a term which `select` switched off."
            notices.append(Notice(text, names, {"rows": self.state.left_out}))
        return notices
