"""One model's predictions on one set of rows, and each figure that can be asked of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...compiler.plan.lazy import lazy
from ..dataset import Floats
from ..models.interface import Prediction
from . import calibration, discrimination
from .counts import rate
from .estimate import Estimate, NotEstimable
from .ranks import Scores
from .regression import linked, logistic, slope
from .sample import FlagSample, Sample, Status, TimeSample


@dataclass(frozen=True)
class Predicted:
    """Predictions in the order of a sample's rows. Resamples of those rows share it, and so share its ranks."""

    score: Scores
    risks: dict[float | None, Scores | None]  # by horizon, which is None for a flag; a ranking has no risks

    @classmethod
    def of(cls, prediction: Prediction, sample: Sample, horizons: tuple[float | None, ...]) -> "Predicted":
        def scores(values: Floats) -> Scores:
            return Scores(values[sample.rows], sample.events)

        risks = [None] * len(horizons) if prediction.risks is None else map(scores, prediction.risks)
        return cls(scores(prediction.score), dict(zip(horizons, risks, strict=bool(horizons))))


@dataclass(frozen=True)
class Figure:
    """Worked out only when asked for, so that a resample pays for just the figures that it needs."""

    metric: str
    horizon: float | None
    estimate: Callable[[], Estimate]  # raises NotEstimable
    support: Callable[[], int | None]
    threshold: float | None = None
    specificity: float | None = None  # that the threshold was set to reach


@dataclass(frozen=True)
class AtHorizon:
    sample: Sample
    horizon: float | None
    score: Scores
    risks: Scores | None

    @lazy
    def beyond_training(self) -> bool:
        """A model has no risks at a horizon that none of its training rows reached."""
        return self.risks is not None and bool(np.isnan(self.risks.values).any())

    @property
    def status(self) -> Status:
        if self.beyond_training:
            raise NotEstimable("the model gives no risk at the horizon: no training row was followed so long")
        return self.sample.at(self.horizon)

    @property
    def ranking(self) -> Scores:
        """With competing events or strata, risks by a horizon are not in the order of the linear predictor."""
        return self.risks or self.score

    @lazy
    def smooth(self) -> calibration.Smooth:
        return calibration.Smooth.fit(self.status, self.horizon, self.ranking)

    @lazy
    def _brier(self) -> Estimate:
        return calibration.brier(self.status, self.ranking.values)

    def figures(self) -> Iterator[Figure]:
        sample, horizon = self.sample, self.horizon

        def figure(metric: str, estimate: Callable[[], Estimate]) -> Figure:
            return Figure(metric, horizon, estimate, lambda: self.status.support)

        yield figure("auc", lambda: discrimination.auc(self.status, self.ranking))
        if isinstance(sample, TimeSample) and horizon is not None:
            concordance = partial(discrimination.uno_c, sample, self.score, horizon)
            yield Figure("uno_c", horizon, concordance, lambda: sample.patients(sample.line.events_by(horizon)))
        else:
            yield figure("auprc", lambda: discrimination.average_precision(self.status, self.ranking))
        if self.risks:
            yield from (figure(metric, estimate) for metric, estimate in self._calibration().items())

    def _calibration(self) -> dict[str, Callable[[], Estimate]]:
        risks = self.ranking.values

        def intercept() -> Estimate:
            return logistic(self.status, np.empty((len(risks), 0)), self._linked).coefficient(0)

        return {
            "brier": lambda: self._brier,
            "scaled_brier": lambda: calibration.scaled_brier(self.status, self._brier),
            "oe": lambda: calibration.observed_over_expected(self.status, risks),
            **({"cal_intercept": intercept} if isinstance(self.sample, FlagSample) else {}),
            "cal_slope": lambda: slope(self.status, self.horizon, self._linked),
            "ici": lambda: self.smooth.mean_gap(risks),
        }

    @lazy
    def _linked(self) -> Floats:
        return linked(self.status, self.ranking.values)


@dataclass(frozen=True)
class Evaluation:
    sample: Sample
    predicted: Predicted

    @lazy
    def horizons(self) -> list[AtHorizon]:
        predicted = self.predicted
        return [AtHorizon(self.sample, horizon, predicted.score, risks) for horizon, risks in predicted.risks.items()]

    def resampled(self, copies: Floats) -> "Evaluation":
        return replace(self, sample=self.sample.resampled(copies))

    def figures(self) -> Iterator[Figure]:
        """All that need no cut-off."""
        sample = self.sample
        timed = isinstance(sample, TimeSample)
        events = sample.line.events_by(sample.line.until) if timed else sample.events
        yield Figure("n", None, lambda: Estimate(len(sample)), lambda: sample.patients() or None)
        yield Figure("events", None, lambda: Estimate(len(events)), lambda: sample.patients(events) or None)
        if timed:
            for metric, estimate in self._over_follow_up(sample).items():
                yield Figure(metric, None, estimate, lambda: sample.patients(events) or None)
        for at in self.horizons:
            yield from at.figures()

    def _over_follow_up(self, sample: TimeSample) -> dict[str, Callable[[], Estimate]]:
        return {
            **({"rate": lambda: rate(sample)} if sample.line.in_days else {}),
            "harrell_c": lambda: discrimination.harrell_c(sample, self.predicted.score),
            "royston_d": lambda: self._royston_d,
            "royston_r2": lambda: discrimination.royston_r2(self._royston_d),
        }

    @lazy
    def _royston_d(self) -> Estimate:
        assert isinstance(self.sample, TimeSample)
        if not len(self.sample.events):
            raise NotEstimable("no row had the outcome")
        return discrimination.royston_d(self.sample, self.predicted.score)
