"""What a kind of machine learning model supplies. `library.py` does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ...compiler import refusal
from ..context import Context
from ..dataset import Dataset, Floats, Mask
from ..design import Design, Positions
from ..notices import Notice
from .interface import Training
from .solver import expit


@dataclass(frozen=True)
class Lesson:
    """What one fit learns from. The arrays follow `rows`, and every row has some weight."""

    context: Context
    dataset: Dataset
    training: Training
    design: Design  # no constant, and a column for every level: see `design/inputs.py`
    rows: Positions  # ascending; for a time to an event, the latest first
    copies: Floats
    weights: Floats  # copies times censoring weights
    events: Mask  # all false for a kind that never sees the outcome
    time: Floats | None
    cause: int  # 2 for the model of the competing events
    # Makes a thing once for all the fits that differ only in their options: its key, how to make it, and its bytes.
    shared: Callable[[Hashable, Callable[[], Any], Callable[[Any], int]], Any]

    @property
    def options(self) -> dict[str, Any]:
        return self.design.predictors.written.node.options

    @property
    def seed(self) -> int:
        """The same whatever the options, so that the trials of a tuning differ in those alone."""
        kind = self.design.predictors.written.node.kind
        return int(self.context.random(kind, self.cause, *self.training.key).integers(2**31 - 1))

    def repeated(self) -> Positions:
        """Positions in `rows`, each as often as it has copies."""
        return np.repeat(np.arange(len(self.rows)), np.rint(self.copies).astype(np.int64))

    def censoring_weights(self, order: Positions) -> Floats | None:
        """Of each copy, at some positions in `rows`; None if all are 1."""
        return None if np.array_equal(self.weights, self.copies) else (self.weights / self.copies)[order]


class Machine(ABC):
    """A fitted function of a design's columns. It is used from several threads, and holds no data set."""

    supervised: ClassVar[bool] = True

    @classmethod
    def check(cls, design: Design, rows: Positions) -> None:
        """Refuses what it can without a fit."""
        return None

    @classmethod
    @abstractmethod
    def fit(cls, lesson: Lesson) -> Self: ...

    @abstractmethod
    def scores(self, design: Design, rows: Positions) -> Floats:
        """Of one row or more: log odds, or log hazard ratios, unless `risks` says otherwise."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """As data, in files other than model.json. The folder exists."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Raises `OSError`, `ValueError` or `KeyError` if it cannot."""

    def risks(self, score: Floats) -> Floats | None:
        """Of a flag outcome; None for a ranking. Scores may be NaN."""
        return expit(score)

    def training_scores(self, lesson: Lesson) -> Floats:
        """Asked for once, straight after the fit, and only for a baseline hazard."""
        return self.scores(lesson.design, lesson.rows)

    def contributions(self, design: Design, rows: Positions) -> tuple[Floats, Floats]:
        """Exact SHAP values of one row or more: each row's base, and rows by columns."""
        raise refusal(
            f"the model `{design.predictors.written.name}` is of a kind that has no exact SHAP values",
            "explain it with `importance`, `contrast` or `effect_score`",
        )

    def notices(self, design: Design) -> Iterator[Notice]:
        return iter(())

    def tables(self) -> dict[str, tuple[str, Floats]]:
        """By the name of each table of `Fit.details`: the name of its figure, and that figure for each column."""
        return {}
