"""One repeat of one plan on one model: fits that can run side by side, and the parts that they add up to."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...compiler import StudyError
from ...compiler.plan import Named, Validation
from ..metrics import CutOffs
from ..metrics.summaries import Table, over_periods, over_sites
from ..models.interface import Fit, Prediction
from ..notices import quotable
from ..results import Fold, HeldOut
from .held import periods
from .parts import Assessor, Group, Part, cut_offs_on
from .splits import Split
from .subject import Subject


@dataclass
class Trial:
    """A task for each split. Only the first repeat keeps its fits, predictions and curves."""

    plan: Named[Validation]
    subject: Subject
    splits: list[Split]
    is_first: bool = True
    parts: list[Part] = field(default_factory=list)
    work: HeldOut | None = None

    @property
    def tasks(self) -> list[Callable[[], None]]:
        return [partial(self.run, number) for number in range(len(self.splits))]

    def run(self, number: int) -> None:
        split = self.splits[number]
        self.assess(split, self.fit(split))

    def fit(self, split: Split) -> Fit:
        """A figure from only the fits that succeed would flatter the model, so a failure stops the run."""
        try:
            return self.subject.learner.fit(self.subject.training(split))
        except StudyError as error:
            where = f"in {self.place(split)} of `{self.plan.name}`"
            raise StudyError(*(replace(d, message=f"{where}, {d.message}") for d in error.diagnostics)) from None

    def place(self, split: Split) -> str:
        return split.name

    def assess(self, split: Split, fit: Fit) -> None:
        """One fit on each part of its split."""
        subject, per = self.subject, self.plan.node.options.get("per")
        period, starts = periods(subject.context.plan, self.plan.node, subject.dataset) if per else (None, [])
        predictions = {name: subject.predict(fit, rows) for name, rows in split.parts.items()}
        evaluations = {name: subject.evaluate_among(predictions[name], own) for name, own in split.copies.items()}
        assessor = Assessor(subject, cut_offs_on(subject, evaluations["train"]), period, self.is_first)
        self.parts = [assessor.part(name, own, evaluations.pop(name)) for name, own in predictions.items()]
        if period is not None:
            groups = [
                Group.of(
                    subject,
                    "period",
                    starts[n],
                    subject.evaluate_among(predictions["test"], period == n),
                    assessor.cut_offs,
                )
                for n in np.unique(period[split.test])
            ]
            self.parts[-1] = _grouped(self.parts[-1], groups, over_periods)
        if self.is_first:
            last = self.parts[-1].name
            fold = Fold(split if last == "test" else subject.split, fit)
            self.work = HeldOut(self.plan.name, last, subject, (fold,), predictions[last])


@dataclass
class Folds(Trial):
    """Splits that test each row once. The task that ends last assesses them all, so no core waits for another."""

    _folds: dict[int, tuple[Fold | None, CutOffs]] = field(default_factory=dict)
    _pooled: Prediction | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def run(self, number: int) -> None:
        subject, split = self.subject, self.splits[number]
        fit, cut_offs = self.fit(split), CutOffs()
        if subject.context.plan.report.specificity:
            cut_offs = cut_offs_on(subject, subject.evaluate(subject.predict(fit, split.train), errors=False))
        prediction = subject.predict(fit, split.test)
        self.tested(number, prediction, cut_offs)
        with self._lock:
            self._pooled = pooled = _joined(self._pooled, prediction, split)
            self._folds[number] = Fold(split, fit) if self.is_first else None, cut_offs
            if len(self._folds) < len(self.splits):
                return
        folds, own = zip(*(self._folds[n] for n in range(len(self.splits))), strict=True)
        self._pooled = None
        work = HeldOut(self.plan.name, "test", subject, folds if self.is_first else (), pooled)
        self.conclude(work, Assessor(subject, CutOffs.of_folds(own, split.labels), in_full=self.is_first))

    def tested(self, number: int, prediction: Prediction, cut_offs: CutOffs) -> None:
        """A fold has no figures of its own."""

    def conclude(self, work: HeldOut, assessor: Assessor) -> None:
        evaluation = self.subject.evaluate_folds(work.prediction, self.splits[0].labels)
        self.parts = [assessor.part("test", work.prediction, evaluation)]
        self.work = work if self.is_first else None


@dataclass
class Sites(Folds):
    _groups: dict[int, Group] = field(default_factory=dict)

    def place(self, split: Split) -> str:
        patients = len(np.unique(self.subject.dataset.patient[split.parts["test"]]))
        return f"the fit without the site {quotable(split.name, patients)}"

    def tested(self, number: int, prediction: Prediction, cut_offs: CutOffs) -> None:
        evaluation = self.subject.evaluate(prediction)
        self._groups[number] = Group.of(self.subject, "site", self.splits[number].name, evaluation, cut_offs)

    def conclude(self, work: HeldOut, assessor: Assessor) -> None:
        groups = [self._groups[number] for number in range(len(self.splits))]
        self.parts, self.work = [_grouped(assessor.part("test", work.prediction), groups, over_sites)], work


class Final(Trial):
    """The subject's own fit, on its training rows and on any that the plan keeps from it."""


def _joined(pooled: Prediction | None, fold: Prediction, split: Split) -> Prediction:
    if pooled is None:
        return replace(fold, score=fold.score.copy(), risks=None if fold.risks is None else fold.risks.copy())
    rows = split.test
    pooled.score[rows] = fold.score[rows]
    if pooled.risks is not None and fold.risks is not None:
        pooled.risks[:, rows] = fold.risks[:, rows]
    return replace(pooled, averaged=pooled.averaged + fold.averaged, dropped=pooled.dropped + fold.dropped)


def _grouped(part: Part, groups: list[Group], summary: Callable[[Table, list[Table]], Table]) -> Part:
    return replace(part, figures=summary(part.figures, [group.figures for group in groups]), groups=groups)
