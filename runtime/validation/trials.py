"""One repeat of one plan on one model: fits that can run side by side, and the parts that they add up to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...compiler import StudyError
from ...compiler.plan import Named, Validation
from ..metrics import CutOffs
from ..metrics.summaries import Table, over_periods, over_sites
from ..models.interface import Fit, Prediction
from ..notices import quotable
from ..travel import Carried
from .held import periods
from .parts import Assessor, Group, Part, cut_offs_on
from .splits import Split
from .subject import Subject


@dataclass(frozen=True)
class Tried:
    """What a trial found. Only the first repeat has fits, a prediction and curves."""

    parts: list[Part]
    fits: tuple[Carried[Fit], ...] = ()  # one for each split
    prediction: Prediction | None = None  # of the last part


@dataclass(frozen=True)
class Trial:
    """Its tasks change nothing, so they may run anywhere; `combined` takes their results in order."""

    plan: Named[Validation]
    subject: Subject
    splits: list[Split]
    is_first: bool = True

    @property
    def tasks(self) -> list[Callable[[], Any]]:
        return [partial(self.run, split) for split in self.splits]

    def run(self, split: Split) -> Any:
        return self.assess(split, self.fit(split))

    def combined(self, results: Iterable[Any]) -> Tried:
        (tried,) = results
        return tried

    def whole(self) -> Tried:
        """All of it as one task."""
        return self.combined(map(self.run, self.splits))

    def fit(self, split: Split) -> Fit:
        """A figure from only the fits that succeed would flatter the model, so a failure stops the run."""
        try:
            return self.subject.fit_to(split)
        except StudyError as error:
            where = f"in {self.place(split)} of `{self.plan.name}`"
            raise StudyError(*(replace(d, message=f"{where}, {d.message}") for d in error.diagnostics)) from None

    def place(self, split: Split) -> str:
        return split.name

    def assess(self, split: Split, fit: Fit) -> Tried:
        """One fit on each part of its split."""
        subject, per = self.subject, self.plan.node.options.get("per")
        period, starts = periods(subject.context.plan, self.plan.node, subject.dataset) if per else (None, [])
        predictions = {name: subject.predict(fit, rows) for name, rows in split.parts.items()}
        evaluations = {name: subject.evaluate_among(predictions[name], own) for name, own in split.copies.items()}
        assessor = Assessor(subject, cut_offs_on(subject, evaluations["train"]), period, self.is_first)
        parts = [assessor.part(name, own, evaluations.pop(name)) for name, own in predictions.items()]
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
            parts[-1] = _grouped(parts[-1], groups, over_periods)
        return Tried(parts, (Carried(fit),), predictions[parts[-1].name]) if self.is_first else Tried(parts)


@dataclass(frozen=True)
class _Tested:
    fit: Carried[Fit] | None
    prediction: Prediction  # of the fold's test rows alone
    cut_offs: CutOffs
    group: Group | None


class Folds(Trial):
    """Splits that test each row once."""

    def run(self, split: Split) -> _Tested:
        subject, fit, cut_offs, rows = self.subject, self.fit(split), CutOffs(), split.test
        if subject.context.plan.report.specificity:
            cut_offs = cut_offs_on(subject, subject.evaluate(subject.predict(fit, split.train), errors=False))
        found = subject.predict(fit, rows)
        own = replace(found, score=found.score[rows], risks=None if found.risks is None else found.risks[:, rows])
        return _Tested(Carried(fit) if self.is_first else None, own, cut_offs, self.group(split, found, cut_offs))

    def group(self, split: Split, prediction: Prediction, cut_offs: CutOffs) -> Group | None:
        """A fold has no figures of its own."""

    def combined(self, results: Iterable[_Tested]) -> Tried:
        folds = list(results)
        pooled = _joined([fold.prediction for fold in folds], self.splits)
        cut_offs = CutOffs.of_folds([fold.cut_offs for fold in folds], self.splits[0].labels)
        assessor = Assessor(self.subject, cut_offs, in_full=self.is_first)
        part = self.part(assessor, pooled, [fold.group for fold in folds if fold.group])
        return Tried([part], tuple(fold.fit for fold in folds if fold.fit), pooled if self.is_first else None)

    def part(self, assessor: Assessor, pooled: Prediction, groups: list[Group]) -> Part:
        return assessor.part("test", pooled, self.subject.evaluate_folds(pooled, self.splits[0].labels))


class Sites(Folds):
    def place(self, split: Split) -> str:
        patients = len(np.unique(self.subject.dataset.patient[split.parts["test"]]))
        return f"the fit without the site {quotable(split.name, patients)}"

    def group(self, split: Split, prediction: Prediction, cut_offs: CutOffs) -> Group:
        return Group.of(self.subject, "site", split.name, self.subject.evaluate(prediction), cut_offs)

    def part(self, assessor: Assessor, pooled: Prediction, groups: list[Group]) -> Part:
        return _grouped(assessor.part("test", pooled), groups, over_sites)


def _joined(folds: list[Prediction], splits: list[Split]) -> Prediction:
    score = np.full(len(splits[0].labels), np.nan)
    risks = None if folds[0].risks is None else np.full((len(folds[0].risks), len(score)), np.nan)
    for fold, split in zip(folds, splits, strict=True):
        rows = split.test
        score[rows] = fold.score
        if risks is not None and fold.risks is not None:
            risks[:, rows] = fold.risks
    return Prediction(score, risks, sum(fold.averaged for fold in folds), sum(fold.dropped for fold in folds))


def _grouped(part: Part, groups: list[Group], summary: Callable[[Table, list[Table]], Table]) -> Part:
    return replace(part, figures=summary(part.figures, [group.figures for group in groups]), groups=groups)
