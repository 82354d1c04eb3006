"""`calibrate`: a map from a model's predictions to risks, learned on rows that the model did not see."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import NamedModel, Record, spell
from ..context import Context
from ..dataset import Dataset, Flags, Floats, Integers, Mask, Times
from ..notices import Notice
from .folds import inner_folds
from .interface import EQUATION, Fit, Prediction, Training
from .outcomes import labels
from .solver import expit, fit_logistic
from .wrapping import Bind, WrappedFit, count_patients, logit

_MORE_ROWS = "give it more rows with and without the outcome, or remove `calibrate`"


class Line(Record):
    intercept: float
    slope: float
    patients: int

    def risks(self, x: Floats) -> Floats:
        return expit(self.intercept + self.slope * x)

    def items(self, of: str) -> Iterator[tuple[str, float, int]]:
        yield "intercept of the log odds", self.intercept, self.patients
        yield f"slope on {of}", self.slope, self.patients


class Steps(Record):
    """Linear between its points, and level beyond them."""

    x: tuple[float, ...]
    y: tuple[float, ...]

    def risks(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), np.nan, np.interp(x, self.x, self.y))

    def items(self, of: str) -> Iterator[tuple[str, float, int]]:
        """Each point is one patient's prediction."""
        return ((f"risk where {of} is {x!r}", y, 1) for x, y in zip(self.x, self.y, strict=True))


class Calibration(Record):
    maps: dict[str, Line | Steps]  # per horizon, in words; "" for a flag
    rising: tuple[int, ...]  # their places, from the shortest horizon
    of_risks: bool


def _inputs(found: Prediction, horizons: int) -> Floats:
    """Horizons by rows. Risks mean the same in every fold, which a Cox model's scores do not."""
    return np.tile(found.score, (horizons, 1)) if found.risks is None else logit(found.risks)


class CalibratedLearner:
    def __init__(self, bind: Bind, context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._context, self._written, self._dataset = context, written, dataset
        self._inner = bind(CalibratedFit.plain(written), dataset)
        self._outcome = dataset.outcomes[written.node.outcome]
        self._horizons = self._outcome.horizons if isinstance(self._outcome, Times) else (0.0,)
        self.usable = self._inner.usable

    def size(self, training: Training) -> tuple[Integers, int]:
        return self._inner.size(training)

    def fit(self, training: Training) -> "CalibratedFit":
        training = replace(training, copies=training.copies * self.usable)
        inner = self._inner.fit(training)
        copies = training.copies if training.tune is None else (training.tune & self.usable).astype(float)
        x, scored, of_risks = np.zeros((len(self._horizons), len(copies))), np.zeros(len(copies), bool), False
        for fit, rows in self._folds(training) if training.tune is None else [(inner, copies > 0)]:
            found = fit.predict(rows)
            x[:, rows], of_risks = _inputs(found, len(x))[:, rows], found.risks is not None
            scored |= ~np.isnan(found.score)
        maps = {
            self._spell(horizon): self._map(own, *self._status(horizon, copies * scored, training.horizon))
            for horizon, own in zip(self._horizons, x, strict=True)
        }
        rising = tuple(np.argsort(self._horizons).tolist())
        return CalibratedFit(Calibration(maps=maps, rising=rising, of_risks=of_risks), inner)

    def _folds(self, training: Training) -> Iterator[tuple[Fit, Mask]]:
        model = self._written.node
        folds = inner_folds(self._context, self._dataset, model.outcome, training, model.options.get("folds"))
        for fold in range(folds.max() + 1):
            key = (*training.key, "calibrate", fold)
            rest = replace(training, copies=training.copies * (folds != fold), key=key, final=False)
            yield self._inner.fit(rest), folds == fold

    def _spell(self, horizon: float) -> str:
        if isinstance(self._outcome, Flags):
            return ""
        return f" at {spell(horizon)} days" if self._outcome.in_days else f" at time {spell(horizon)}"

    def _status(self, horizon: float, copies: Floats, limits: Floats | None) -> tuple[Mask, Floats]:
        outcome = self._outcome
        happened, _, weights = labels(
            _by(outcome, horizon, copies, limits) if isinstance(outcome, Times) else outcome, copies
        )
        return happened > 0, weights

    def _map(self, x: Floats, case: Mask, weights: Floats) -> Line | Steps:
        rows, cannot = np.flatnonzero(weights), f"the model `{self._written.name}` cannot be calibrated"
        x, case, weights = x[rows], case[rows], weights[rows]
        if np.isnan(x).any():
            raise refusal(f"{cannot}: too few rows are followed to a horizon", "choose an earlier one with `at`")
        if case.all() or not case.any():
            raise refusal(
                f"{cannot}: its calibration rows have only one class", _MORE_ROWS, "or choose another horizon"
            )
        if self._written.node.options["calibrate"] == "isotonic":
            return _isotonic(x, case, weights)
        fit = fit_logistic(x[:, None], case, weights)
        if not (fit.estimable | fit.solution.aliased).all():
            raise refusal(f"{cannot}: its predictions separate the outcomes", _MORE_ROWS)
        patients = min(count_patients(self._dataset, rows[side]) for side in (case, ~case))
        return Line(intercept=fit.coefficients[0], slope=fit.coefficients[1], patients=patients)


def _by(times: Times, horizon: float, copies: Floats, limits: Floats | None) -> Flags:
    """Whether the event came by the horizon, as a flag whose censoring weights are those of the time-dependent AUC."""
    limit = np.inf if limits is None else limits
    time, status = np.minimum(times.time, limit), np.where(times.time > limit, 0, times.status)
    # Follow-up that stops at the horizon itself still shows who was free of the event then.
    followed = time > horizon if (time[copies > 0] > horizon).any() else time == horizon
    happened = np.where((status > 0) & (time <= horizon), status == 1, np.where(followed, 0.0, np.nan))
    return Flags(happened, "weight", time.clip(max=np.nextafter(horizon, np.inf)))


def _isotonic(x: Floats, case: Mask, weights: Floats) -> Steps:
    from scipy.optimize import isotonic_regression

    distinct, slot = np.unique(x, return_inverse=True)
    totals = np.bincount(slot, weights)
    found = isotonic_regression(np.bincount(slot, weights * case) / totals, weights=totals)
    ends = np.union1d(found.blocks[:-1], found.blocks[1:] - 1)
    return Steps(x=tuple(distinct[ends].tolist()), y=tuple(found.x[ends].clip(0, 1).tolist()))


class CalibratedFit(WrappedFit[Calibration]):
    STATE, OPTIONS = Calibration, ("calibrate",)

    def predict(self, rows: Mask) -> Prediction:
        found, maps, rising = self.inner.predict(rows), self.state.maps.values(), list(self.state.rising)
        risks = np.array([own.risks(x) for own, x in zip(maps, _inputs(found, len(maps)), strict=True)])
        risks[rising] = np.maximum.accumulate(risks[rising])  # a risk cannot fall as its horizon grows
        return replace(found, risks=risks)

    def equation(self, written: NamedModel) -> pl.DataFrame:
        of = "the log odds before calibration" if self.state.of_risks else "the score"
        items = [(f"(Calibration{when})", *item) for when, own in self.state.maps.items() for item in own.items(of)]
        return pl.concat([super().equation(written), pl.DataFrame(items, EQUATION, orient="row")])

    def notices(self, written: NamedModel) -> list[Notice]:
        names = {"model": written.name}
        text = "The risks of the model `{model}` are calibrated as a last step, by the items under (Calibration)."
        notices = [*self.inner.notices(self.plain(written)), Notice(text, names, warning=False)]
        if any(isinstance(own, Line) and own.slope < 0 for own in self.state.maps.values()):
            text = "Calibration reverses the model `{model}`: in rows that it did not see, higher scores were safer."
            notices.append(Notice(text, names))
        return notices
