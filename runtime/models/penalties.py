"""Fits a lasso, ridge or elastic net, and chooses its strength from the training part alone."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.plan import Record, Step
from ..context import Context
from ..dataset import Floats, Mask
from ..design import Design, Positions
from ..design.matrix import Matrix
from ..notices import Notice
from .folds import inner_folds
from .interface import Training
from .responses import Response
from .rows import Rows
from .solver import Likelihood
from .solver.path import Path
from .solver.patterns import patterned
from .solver.penalised import NotConvergedError
from .solver.tuning import OneClassError, Walk, cross_validate, mean_deviances

_ALPHAS = {"lasso": 1.0, "ridge": 0.0}
_FIX_LAMBDA = "or give the penalty's strength, as in lasso(lambda = 0.01)"


class Tuning(Record):
    """The tuples are per step of the path."""

    lambdas: tuple[float, ...]
    nonzero: tuple[int, ...]
    deviances: tuple[float, ...]  # of a held-out row, on average
    errors: tuple[float, ...] | None  # over the inner folds; None on a `tune` part
    chosen: int

    def table(self) -> pl.DataFrame:
        steps = np.arange(len(self.lambdas))
        errors = pl.Series(self.errors or [None] * len(steps), dtype=pl.Float64)
        figures = {"lambda": self.lambdas, "nonzero": self.nonzero, "deviance": self.deviances, "se": errors}
        return pl.DataFrame(figures | {"chosen": steps == self.chosen})


class Shrinkage(Record):
    """The strength of a fit's penalty, and how it was found."""

    strength: float  # lambda
    tuning: Tuning | None = None

    def notices(self, model: str) -> list[Notice]:
        if self.tuning is None or 0 < self.tuning.chosen < len(self.tuning.lambdas) - 1:
            return []
        if self.tuning.chosen == 0:
            text = "Tuning chose the strongest penalty for the model `{model}`: its predictors did not help to predict."
            return [Notice(text, {"model": model})]
        text = "Tuning chose the weakest penalty on the path for the model `{model}`."
        return [Notice(text, {"model": model}, warning=False)]


@dataclass(frozen=True)
class Shrunk:
    coefficients: Floats
    constant: Mask  # the columns that do not vary, and so are left out
    predictor: Floats
    shrinkage: Shrinkage


def shrinks(penalty: Step | None) -> bool:
    return penalty is not None and penalty.kind != "firth"


class ElasticNet:
    def __init__(self, context: Context, rows: Rows, response: Response) -> None:
        self._context, self._rows, self._response = context, rows, response
        self._model, self._name = rows.written.node, rows.written.name
        penalty = self._model.options["penalty"]
        self._alpha = _ALPHAS[penalty.kind] if penalty.kind in _ALPHAS else penalty.options["alpha"]
        self._lambda = penalty.options["lambda"]

    def fit(self, design: Design, rows: Positions, likelihood: Likelihood, training: Training) -> Shrunk:
        matrix, intercept = design.matrix(rows), self._response.intercept
        means = _means(matrix, likelihood, intercept)
        centred = patterned(matrix.minus(means, overwrite=True))
        try:
            path = Path(centred, likelihood, intercept, self._alpha)
            shrinkage, start = self._strength(path, design, rows, training, means)
            coefficients = path.exactly(shrinkage.strength, start)
        except NotConvergedError:
            raise refusal(
                f"the penalised fit of the model `{self._name}` did not converge",
                "look for extreme values, and for predictors that nearly repeat each other",
                "or give a stronger penalty, as in lasso(lambda = 0.01)",
            ) from None
        predictor = centred.times(coefficients) + (0 if intercept else means @ coefficients)
        constant = path.scales == 0
        constant[:intercept] = False
        return Shrunk(_uncentred(coefficients, means, intercept), constant, predictor, shrinkage)

    def _strength(
        self, path: Path, design: Design, rows: Positions, training: Training, means: Floats
    ) -> tuple[Shrinkage, Floats | None]:
        """With coefficients near those that it gives, if tuning found them."""
        if self._lambda is not None:
            return Shrinkage(strength=self._lambda), None
        walk = Walk.down(path, training.copies[rows].sum())
        if not walk.lambdas.any():  # no column bears on the outcome, so every strength gives the same fit
            return Shrinkage(strength=0.0), walk[0]
        if training.tune is None:
            deviances, errors = self._over_folds(path, walk, rows, training)
        else:
            deviances, errors = self._on_tune_part(walk, design, training, means), None
        chosen = int(np.argmin(np.where(np.isfinite(deviances), deviances, np.inf)))
        tuning = Tuning(
            lambdas=tuple(walk.lambdas.tolist()),
            nonzero=tuple(int(np.count_nonzero(places >= path.intercept)) for places in walk.places),
            deviances=tuple(deviances.tolist()),
            errors=None if errors is None else tuple(errors.tolist()),
            chosen=chosen,
        )
        return Shrinkage(strength=tuning.lambdas[chosen], tuning=tuning), walk[chosen]

    def _over_folds(self, path: Path, walk: Walk, rows: Positions, training: Training) -> tuple[Floats, Floats]:
        copies = np.zeros(len(training.copies))
        copies[rows] = training.copies[rows]
        used, count = replace(training, copies=copies), self._model.options["folds"]
        folds = inner_folds(self._context, self._rows.dataset, self._model.outcome, used, count)
        try:
            # Resamples already share the cores among themselves.
            return cross_validate(path, walk.lambdas, folds[rows], self._context.jobs if training.final else 1)
        except OneClassError:
            raise refusal(
                f"the penalty of the model `{self._name}` cannot be tuned: without one of the inner folds, its "
                "training rows have no events, or nothing else",
                "train on more patients with and without the outcome",
                _FIX_LAMBDA,
            ) from None

    def _on_tune_part(self, walk: Walk, design: Design, training: Training, means: Floats) -> Floats:
        assert training.tune is not None
        response = self._response
        rows = self._rows.with_members(design.chosen, response.order[training.tune[response.order]])
        try:
            rows, likelihood = response.likelihood(design, rows, replace(training, copies=training.tune.astype(float)))
        except StudyError:
            raise refusal(
                f"the penalty of the model `{self._name}` cannot be tuned: the `tune` part has no events, or "
                "nothing else",
                "widen the `tune` part",
                _FIX_LAMBDA,
            ) from None
        scores = (design.combine(_uncentred(step, means, response.intercept), rows)[0] for step in walk)
        return mean_deviances(likelihood, scores)


def _means(matrix: Matrix, likelihood: Likelihood, intercept: bool) -> Floats:
    means = matrix.means(likelihood.weights)
    means[:intercept] = 0
    return means


def _uncentred(coefficients: Floats, means: Floats, intercept: bool) -> Floats:
    plain = coefficients.copy()
    plain[:intercept] -= means @ coefficients
    return plain
