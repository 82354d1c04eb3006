"""`score`: an equation of which nothing is fitted."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler.plan import NamedModel, TimeOutcome, spell
from ..context import Context
from ..dataset import Dataset, Integers, Mask
from ..notices import Notice
from .attributing import no_attributions
from .interface import COEFFICIENTS, EQUATION, Attributions, Prediction, Training
from .rows import Rows
from .solver import expit, risk_from


class ScoreLearner:
    def __init__(self, _context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._rows = Rows(written, dataset)
        self.usable = self._rows.usable

    def size(self, training: Training) -> tuple[Integers, int]:
        return np.flatnonzero(training.copies * self.usable), 0

    def fit(self, training: Training) -> "ScoreFit":
        return ScoreFit(self._rows)


@dataclass(frozen=True)
class ScoreFit:
    rows: Rows

    @classmethod
    def load(cls, _folder: Path, written: NamedModel, dataset: Dataset) -> "ScoreFit":
        return cls(Rows(written, dataset))

    def save(self, folder: Path) -> None:
        """The model's description is all that there is to it."""

    def on(self, dataset: Dataset) -> "ScoreFit":
        return ScoreFit(Rows(self.rows.written, dataset))

    def predict(self, rows: Mask) -> Prediction:
        model = self.rows.written.node
        score = np.where(rows & self.rows.usable, self.rows.dataset.numbers(model.terms[0].variables[0].value), np.nan)
        if model.options["link"] == "cloglog":
            return Prediction(score, risk_from(score + np.log(-np.log(model.options["baseline"]))[:, None]))
        return Prediction(score, expit(score)[None] if model.options["link"] else None)

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        raise no_attributions(written, "it is an equation, with no training rows to measure from")

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        return pl.DataFrame(schema=COEFFICIENTS)

    def equation(self, written: NamedModel) -> pl.DataFrame:
        outcome, baseline = written.node.outcome, written.node.options["baseline"] or ()
        whens = [f" at {spell(time)}" for time in outcome.at] if isinstance(outcome, TimeOutcome) else [""]
        items = [("(Baseline)", f"survival{when}", value, None) for when, value in zip(whens, baseline, strict=False)]
        return pl.DataFrame(items, EQUATION, orient="row")

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        return {}

    def notices(self, written: NamedModel) -> list[Notice]:
        return list(Rows(written, self.rows.dataset).notices({}))
