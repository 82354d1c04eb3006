"""Figures of cross-validation: discrimination is the mean over folds, and all else is of the pooled predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .estimate import Estimate, NotEstimable
from .evaluation import Evaluation, Figure

# Each fit has a scale of its own, so rows of different folds are never ranked against each other.
DISCRIMINATION = ("auc", "auprc", "harrell_c", "uno_c", "royston_d", "royston_r2")


@dataclass(frozen=True)
class FoldMean(Estimate):
    folds: tuple[tuple[float, int | None], ...] = ()  # the figure and support of each fold that has one
    note: str | None = None


@dataclass(frozen=True)
class CrossValidated(Evaluation):
    folds: tuple[Evaluation, ...]  # between them, they have just the rows of `sample`

    def figures(self) -> Iterator[Figure]:
        for pooled, *own in zip(super().figures(), *(fold.figures() for fold in self.folds), strict=True):
            yield replace(pooled, estimate=partial(self._mean, own)) if pooled.metric in DISCRIMINATION else pooled

    def _mean(self, figures: list[Figure]) -> FoldMean:
        influence = np.zeros(self.sample.rows.max(initial=0) + 1)
        found: list[tuple[Estimate, int | None]] = []
        reason = ""
        for fold, figure in zip(self.folds, figures, strict=True):
            try:
                found.append((estimate := figure.estimate(), figure.support()))
            except NotEstimable as why:
                reason = str(why)
            else:
                influence[fold.sample.rows] = 0 if estimate.influence is None else estimate.influence
        if not found:
            raise NotEstimable(f"no fold gives it: {reason}")
        notes = [f"the mean leaves out folds where {reason}"] if reason else []
        has_errors = all(estimate.influence is not None for estimate, _ in found)
        if self.sample.errors and not has_errors:
            notes.append("a fold is too small to give an interval")
        return FoldMean(
            float(np.mean([estimate.value for estimate, _ in found])),
            influence[self.sample.rows] / len(found) if has_errors else None,
            found[0][0].range,
            folds=tuple((float(estimate.value), support) for estimate, support in found),
            note="; ".join(notes) or None,
        )
