"""`tune(...)` and `select`: a model's options, chosen by rows that each trial did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.functions.tuning import DEFAULT_TRIALS, TUNING_FOLDS
from ...compiler.plan import NamedModel, Record
from ..context import Context
from ..dataset import Dataset, Floats, Integers, Mask
from ..notices import Notice
from ..travel import Resident
from .choices import Point, axes_of, chosen, in_words
from .folds import has_outcome, inner_folds
from .interface import Attributions, Fit, Learner, Prediction, Training
from .saving import read_state, write_state
from .search import grid, parzen
from .wrapping import INNER, Bind, Load, count_patients, with_options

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
        judge, faults = self._judge(training), list[StudyError]()
        losses = partial(self._losses, judge, faults)
        if points := grid(self._axes, self._trials):
            points = [point for point in points if _has_terms(self._written, point)]
            tried = list(zip(points, losses(points), strict=True))
        else:
            seed = int(self._context.random("tuning", *training.key).integers(2**31))
            tried = parzen(self._axes, self._trials, seed, losses)
        if not (ranked := [(loss, place) for place, (_, loss) in enumerate(tried) if loss is not None]):
            fault = faults[0].diagnostics[0]
            raise refusal(f"every trial in tuning `{self._written.name}` failed: {fault.message}", *fault.hints)
        judged = training.copies > 0 if training.tune is None else training.tune
        case = has_outcome(self._dataset, self._written.node.outcome, training.horizon)
        return Search(
            metric=self._metric,
            trials=tuple(Tried(point=point, score=loss and self._sign * loss) for point, loss in tried),
            best=min(ranked)[1],
            patients=min(count_patients(self._dataset, judged & side) for side in (case, ~case)),
        )

    def _judge(self, training: Training) -> "_Judge":
        folds, model = None, self._written.node
        if training.tune is None:
            count = model.options["folds"] or TUNING_FOLDS
            folds = inner_folds(self._context, self._dataset, model.outcome, training, count).astype(np.int32)
        return _Judge(self._bind, self._written, self._dataset, self._metric, training, folds)

    def _losses(self, judge: "_Judge", faults: list[StudyError], points: Sequence[Point]) -> list[float | None]:
        """Part by part, so that the trials follow each other on one prepared matrix."""
        context = replace(self._context, progress=lambda *_: None)
        tasks = list(product(range(judge.parts), [_Candidate(point) for point in points]))
        # Resamples already share the cores among themselves.
        found = list(context.spread("Tuning", judge.score, tasks) if judge.training.final else map(judge.score, tasks))
        losses: list[float | None] = []
        for scores in (found[place :: len(points)] for place in range(len(points))):
            failed = [score for score in scores if isinstance(score, StudyError)]
            faults += failed[:1]
            losses.append(None if failed else self._sign * float(np.mean(np.array(scores))))
        return losses


def _has_terms(written: NamedModel, point: Point) -> bool:
    return bool(chosen(written, point).terms) or not written.terms


@dataclass
class _Candidate:
    point: Point
    learner: Learner | None = None  # bound by the first of its fits in a process


@dataclass(frozen=True, eq=False)
class _Judge(Resident):
    """Scores a trial on the `tune` part, or on one of the inner folds."""

    bind: Bind
    written: NamedModel
    dataset: Dataset
    metric: str
    training: Training
    folds: Integers | None

    @property
    def parts(self) -> int:
        return 1 if self.folds is None else int(self.folds.max()) + 1

    def _part(self, n: int) -> tuple[Training, Floats]:
        """What a trial is fitted to, and the copies of the rows that judge that fit."""
        whole = replace(self.training, final=False)
        if whole.tune is not None:
            return whole, whole.tune.astype(float)
        judged = whole.copies * (self.folds == n)
        return replace(whole, copies=whole.copies - judged, key=(*whole.key, "tuning", n)), judged

    def score(self, task: tuple[int, _Candidate]) -> float | StudyError:
        (training, judged), trial = self._part(task[0]), task[1]
        if not _has_terms(self.written, trial.point):
            return refusal("`select` left no term", "allow more `trials`, or keep a term out of `select`")
        assert training.judge
        try:
            written = with_options(chosen(self.written, trial.point), calibrate=None)
            trial.learner = trial.learner or self.bind(written, self.dataset)
            prediction = trial.learner.fit(training).predict(judged > 0)
            return training.judge(self.written.node, self.metric, prediction, judged, training.horizon)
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
