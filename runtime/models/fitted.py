"""`fitted`: a model that another run saved, fed by this study's values."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.plan import NamedModel, TimeOutcome
from ...compiler.plan.saved import Saved, files_digest, predictors_of, read_description
from ..context import Context
from ..dataset import Dataset, Integers, Mask
from ..design.members import without_events
from ..notices import Notice
from .interface import Attributions, Fit, Prediction, Training
from .rows import Rows, counted
from .wrapping import INNER, Load


def _fed(original: NamedModel, saved: Saved, dataset: Dataset) -> Dataset:
    """This study's values, where the saved model looks for its own."""
    values = {}
    for old, new in zip(predictors_of(original.node), saved.values, strict=True):
        values[old] = dataset.values[new]
        if absent := without_events(old):
            own = without_events(new)
            values[absent] = dataset.values[own] if own else np.full(len(dataset), np.nan)
    return replace(dataset, values=values, outcomes={})


@dataclass(frozen=True)
class SavedFit:
    inner: Fit
    original: NamedModel
    folder: Path
    written: NamedModel
    dataset: Dataset

    @classmethod
    def read(cls, load: Load, folder: Path, written: NamedModel, dataset: Dataset) -> "SavedFit":
        saved = written.node.options["saved"]
        if files_digest(folder) != saved.files:
            raise refusal(f"the model in {folder} has changed or gone since the study was compiled", "compile it again")
        original = read_description(folder).model.replace(name=written.name)
        try:
            return cls(load(folder, original, _fed(original, saved, dataset)), original, folder, written, dataset)
        except StudyError as error:
            repairs = "recode such values in `features`, or exclude those rows by a rule in `cohort`"
            raise refusal(error.diagnostics[0].message, f"a saved model keeps its options: {repairs}") from None

    @classmethod
    def load(cls, load: Load, folder: Path, written: NamedModel, dataset: Dataset) -> "SavedFit":
        return cls.read(load, folder / INNER, written, dataset)

    def save(self, folder: Path) -> None:
        shutil.copytree(self.folder, folder / INNER, dirs_exist_ok=True)

    def on(self, dataset: Dataset) -> "SavedFit":
        fed = _fed(self.original, self.written.node.options["saved"], dataset)
        return replace(self, inner=self.inner.on(fed), dataset=dataset)

    @cached_property
    def usable(self) -> Mask:
        """The rows that have the outcome, and that it can predict."""
        known = Rows(self.written.replace(node=self.written.node.replace(terms=()), terms=()), self.dataset).usable
        return known & ~np.isnan(self.predict(known).score)

    def predict(self, rows: Mask) -> Prediction:
        found, old, new = self.inner.predict(rows), self.original.node.outcome, self.written.node.outcome
        if found.risks is None or not (isinstance(old, TimeOutcome) and isinstance(new, TimeOutcome)):
            return found
        return replace(found, risks=found.risks[[old.at.index(time) for time in new.at]] if new.at else None)

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        return self.inner.attributions(rows, self.original)

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        return self.inner.coefficients(self.original)

    def equation(self, written: NamedModel) -> pl.DataFrame:
        return self.inner.equation(self.original)

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        return {}

    def notices(self, written: NamedModel) -> list[Notice]:
        text = "The model `{model}` leaves out {rows} rows that lack the outcome, or that it cannot predict."
        return list(counted(text, {"model": written.name}, ~self.usable))


class SavedLearner:
    def __init__(self, load: Load, _context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._fit = SavedFit.read(load, Path(written.node.options["saved"].folder), written, dataset)
        self.usable = self._fit.usable

    def size(self, training: Training) -> tuple[Integers, int]:
        return np.flatnonzero(training.copies * self.usable), 0

    def fit(self, training: Training) -> SavedFit:
        return self._fit
