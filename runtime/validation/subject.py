"""A model under validation: how to fit it on some rows and evaluate a fit on others."""

from dataclasses import dataclass

import numpy as np

from ...compiler.plan import NamedModel
from ..context import Context
from ..dataset import Dataset, Flags, Floats, Mask, Times
from ..metrics import Evaluation, Predicted, Sample, sample_of
from ..models.interface import Fit, Learner, Prediction, Training


@dataclass(frozen=True)
class Subject:
    context: Context
    dataset: Dataset
    written: NamedModel
    learner: Learner
    development: Mask
    final: Fit

    @property
    def outcome(self) -> Flags | Times:
        return self.dataset.outcomes[self.written.node.outcome]

    @property
    def horizons(self) -> tuple[float | None, ...]:
        return self.outcome.horizons if isinstance(self.outcome, Times) else (None,)

    def fit(self, copies: Floats | Mask, *key: object) -> Fit:
        return self.learner.fit(Training(np.multiply(copies, self.learner.usable, dtype=np.float64), key))

    def fit_on(self, rows: Mask) -> Fit:
        """The final fit, if these are its rows."""
        return self.final if np.array_equal(rows, self.development) else self.fit(rows, "on")

    def predict(self, fit: Fit, rows: Mask) -> Prediction:
        return fit.predict(rows & self.learner.usable)

    def evaluate(self, prediction: Prediction, errors: bool = True, known: Sample | None = None) -> Evaluation:
        """On the rows that have a prediction. A `known` sample is used again if it has just those rows."""
        scored = ~np.isnan(prediction.score)
        if known is None or np.count_nonzero(scored) != len(known) or not scored[known.rows].all():
            known = sample_of(self.outcome, self.dataset.patient, scored, errors)
        return Evaluation(known, Predicted.of(prediction, known, self.horizons))
