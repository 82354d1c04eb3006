"""What every kind of model offers. No validation plan or analysis asks which kind it has."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from ...compiler.plan import Model, NamedModel
from ..dataset import Dataset, Floats, Integers, Mask
from ..notices import Notice

_FIGURES = dict.fromkeys(("estimate", "se", "lower", "upper", "p"), pl.Float64)
COEFFICIENTS = {"term": pl.String, **_FIGURES, "note": pl.String, "patients": pl.Int64}
EQUATION = {"term": pl.String, "item": pl.String, "value": pl.Float64, "patients": pl.Int64}


@dataclass(frozen=True)
class Training:
    """The rows that a fit may learn from. Nothing about any other row may reach it."""

    copies: Floats  # per row of the data set: 0 leaves it out, k counts it as k repeated rows
    key: tuple[object, ...] = ()  # tells this fit's random choices from another's
    final: bool = False  # it is printed and saved, so it needs errors; otherwise it is one of many resamples
    tune: Mask | None = None  # other rows, on which to tune and calibrate in place of inner folds
    # Per row, the days after its index beyond which nothing may be learned: a time to an event is censored there.
    # It applies to the `tune` rows too. Rows of a flag outcome whose window reaches that far have no copies.
    horizon: Floats | None = None
    clusters: Integers | None = None  # per row, what inner folds keep together; None: its patient
    # For tuning: the model's `metric` of a prediction, in rows with these copies and within this `horizon`.
    judge: "Callable[[Model, str, Prediction, Floats, Floats | None], float] | None" = None


@dataclass(frozen=True)
class Prediction:
    """Per row of the data set; NaN in rows that were not asked for, or that the model does not use."""

    score: Floats  # higher is riskier: the linear predictor, where there is one
    risks: Floats | None  # horizons by rows (one horizon for a flag); None for a ranking
    averaged: int = 0  # rows with a level that training never saw
    dropped: int = 0  # the same, where they get no prediction

    def stacked(self) -> Floats:
        """The score and then each risk, by rows."""
        return self.score[None] if self.risks is None else np.vstack([self.score, self.risks])


@dataclass(frozen=True)
class Attributions:
    """Exact SHAP values of the rows asked for, in their order. `base` plus a row's `contributions` is its score."""

    names: tuple[str, ...]  # of the columns: distinct, and the same for any rows. A level or a member is in brackets
    patients: Integers  # per column, as in `Fit.coefficients`; 0 if the fit has not counted them, as it is not final
    base: Floats  # per row; NaN where the model makes no prediction
    contributions: Floats  # rows by columns
    values: Floats  # rows by columns; NaN where one is missing, or is not one number


class Fit(Protocol):
    def predict(self, rows: Mask) -> Prediction: ...

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        """Dense, so ask for a chunk of rows at a time, or for none to learn the columns. A kind with none refuses."""
        ...

    def on(self, dataset: Dataset) -> "Fit":
        """The same fit, predicting the rows of another data set, which need not hold the outcome."""
        ...

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        """In the author's order: `term`, `estimate`, `se`, `lower`, `upper`, `p`, `note`, `patients`.

        `note` says why a figure is null. `patients` is the fewest training patients whom the weight rests on (a
        level's and its reference's, a flag's rarer value), which decides whether it may be released.
        """
        ...

    def equation(self, written: NamedModel) -> pl.DataFrame:
        """All else that a risk needs (references, knots, fills, baselines): `term`, `item`, `value`, `patients`."""
        ...

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        """Tables that only some fits have.

        "hazards" is the test of proportional hazards: `term` (the last is "(Global)"), `chisq`, `df`, `p`, `patients`.
        Where `df` is 0 nothing could be tested, and `chisq` and `p` are null.
        "weights" has each `term`'s `weight`, on a scale that terms share, and its `patients`.
        "path" is a tuned penalty's, strongest first: `lambda`, `nonzero` coefficients, the mean `deviance` of a
        held-out row, its `se` over the inner folds (null on a `tune` part), and whether it was `chosen`.
        "tuning" has a row for each `trial` and option (`term`): its `value` in words, the `metric`, the trial's `score`
        (null if it failed), whether it was `chosen`, and the `patients` whom the score rests on.
        """
        ...

    def notices(self, written: NamedModel) -> list[Notice]: ...

    def save(self, folder: Path) -> None:
        """As data, with no pickle and no names."""
        ...


class Learner(Protocol):
    """A model bound to a data set. It may keep what no training part changes, and is used from several threads."""

    usable: Mask  # the rows that it can use: not those that `missing = "complete"` or `incomplete = "drop"` removes

    def size(self, training: Training) -> tuple[Integers, int]:
        """The rows that `fit` would use, and its weights beside a constant. It refuses what it can without a fit."""
        ...

    def fit(self, training: Training) -> Fit:
        """Raises `StudyError`, in plain words, if it cannot."""
        ...
