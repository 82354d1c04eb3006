"""Harrell's correction for optimism."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...compiler import StudyError, refusal
from ...compiler.plan import Named, Validation
from ...compiler.plan.lazy import lazy
from ..dataset import Floats, Integers, Mask
from ..metrics import Evaluation, Figure, NotEstimable, Row, Sample, sample_of
from ..notices import Notice
from ..results import HeldOut
from .groups import clusters_of
from .parts import Part
from .subject import Subject

CALIBRATION = ("oe", "cal_intercept", "cal_slope")
CORRECTED = ("auc", "harrell_c", "brier", "scaled_brier", *CALIBRATION)
FEWEST_FOR_INTERVAL = 20  # resamples
LARGE_OPTIMISM = 0.1  # of `auc` or `harrell_c`


@dataclass(frozen=True)
class _Resample:
    figures: Floats | None  # on the resample, then on the original rows, by figures; NaN where not estimable
    averaged: bool = False


@dataclass(frozen=True, eq=False)
class _Resampler:
    subject: Subject
    clusters: Integers | None
    scored: Mask  # the rows that the final fit predicts

    @lazy
    def original(self) -> Sample:
        return sample_of(self.subject.outcome, self.subject.dataset.patient, self.scored, errors=False)

    @lazy
    def rows(self) -> Mask:
        return self.subject.split.train

    @lazy
    def units(self) -> Integers:
        """Per training row, its patient or cluster, from 0 with no gaps."""
        groups = self.subject.dataset.patient if self.clusters is None else self.clusters
        return np.unique(groups[self.rows], return_inverse=True)[1]

    def __reduce__(self) -> tuple[object, ...]:
        """Without what it has worked out."""
        return _Resampler, (self.subject, self.clusters, self.scored)

    def resample(self, number: int) -> _Resample:
        subject, rows, count = self.subject, self.rows, int(self.units.max()) + 1
        drawn = subject.context.random("bootstrap", number).integers(count, size=count)
        copies = np.zeros(len(rows))
        copies[rows] = np.bincount(drawn, minlength=count)[self.units]
        try:
            prediction = subject.predict(subject.fit(copies, "bootstrap", number, clusters=self.clusters), rows)
        except StudyError:
            return _Resample(None)
        tested = subject.evaluate(prediction, errors=False, known=self.original)
        return _Resample(np.array([_values(tested.resampled(copies)), _values(tested)]), prediction.averaged > 0)


def corrected(plan: Named[Validation], work: HeldOut) -> Part:
    subject, resamples = work.subject, int(plan.node.options["resamples"])
    clusters = clusters_of(subject.context.plan, plan, subject.dataset, subject.split.train)
    resampler = _Resampler(subject, clusters, work.rows)
    if not resampler.units.any():
        raise refusal(f"`{plan.name}` has only one patient or cluster to draw", "check `by`, and the plan's rows")
    apparent = subject.evaluate(work.prediction, errors=False, known=resampler.original)
    done = list(subject.context.spread(f"Resampling {subject.written.name}", resampler.resample, range(resamples)))
    figures = _figures(apparent)
    fitted = np.array([one.figures for one in done if one.figures is not None]).reshape(-1, 2, len(figures))
    table = [_correct(figure, fitted[:, 0, n], fitted[:, 1, n]) for n, figure in enumerate(figures)]
    return Part("corrected", table, notices=[*_notices(done, fitted, table), *_if_overfitted(fitted, table)])


def _figures(evaluation: Evaluation) -> list[Figure]:
    return [figure for figure in evaluation.figures() if figure.metric in CORRECTED]


def _values(evaluation: Evaluation) -> list[float]:
    def value(figure: Figure) -> float:
        try:
            return figure.estimate().value
        except NotEstimable:
            return np.nan

    return [value(figure) for figure in _figures(evaluation)]


def _correct(figure: Figure, own: Floats, tested: Floats) -> Row:
    row = Row(figure.metric, figure.horizon)
    try:
        apparent = figure.estimate()
    except NotEstimable as reason:
        return row._replace(note=str(reason))
    both = ~np.isnan(own - tested)
    if not both.any():
        return row._replace(note="no resample could estimate it")
    optimisms = (own - tested)[both]
    # A fit is calibrated on its own rows by construction: only its calibration on the original rows varies.
    draws = apparent.value - optimisms if figure.metric in CALIBRATION else own[both] - optimisms.mean()
    figures = np.append(apparent.value - optimisms.mean(), np.quantile(draws, [0.025, 0.975]))
    estimate, lower, upper = np.clip(figures, *apparent.range.value).tolist()
    row = row._replace(estimate=estimate, support=figure.support())
    if len(draws) < FEWEST_FOR_INTERVAL or upper - lower < 1e-6 * max(abs(estimate), figure.metric == "cal_intercept"):
        return row
    return row._replace(se=float(np.std(draws, ddof=1)), lower=lower, upper=upper)


def _if_overfitted(fitted: Floats, table: list[Row]) -> list[Notice]:
    """Most original rows are in each resample, so a fit that memorises its rows still ranks the original ones well."""
    ranking = [n for n, row in enumerate(table) if row.metric in ("auc", "harrell_c") and row.estimate is not None]
    if not any(np.nanmean(fitted[:, 0, n] - fitted[:, 1, n]) > LARGE_OPTIMISM for n in ranking):
        return []
    text = "`{model}` is so overfitted that the corrected figures of `{plan}` are likely still too good. Use `kfold`."
    return [Notice(text)]


def _notices(done: list[_Resample], fitted: Floats, table: list[Row]) -> list[Notice]:
    """Resamples are not patients, so their counts go with the names, unrounded."""
    notices = []

    def tell(text: str, count: int, warning: bool = True, **names: str) -> None:
        if count:
            names |= {"count": str(count), "resamples": str(len(done))}
            notices.append(
                Notice("In {count} of the {resamples} resamples of `{plan}`, " + text, names, warning=warning)
            )

    tell("`{model}` could not be fitted; the correction rests on the others.", len(done) - len(fitted))
    averaged = sum(one.averaged for one in done)
    tell("`{model}` met a level that the resample lacked, and predicted it at the average.", averaged, warning=False)
    lost = Counter[str]()
    for row, count in zip(table, np.isnan(fitted).any(axis=1).sum(axis=0), strict=True):
        if row.estimate is not None:
            lost[row.metric] = max(lost[row.metric], int(count))
    for metric, count in lost.items():
        tell(
            "`{metric}` of `{model}` could not be estimated; its correction rests on the others.", count, metric=metric
        )
    return notices
