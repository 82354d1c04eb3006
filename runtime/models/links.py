"""From a model's score to its risks."""

from collections.abc import Iterator

import numpy as np

from ...compiler.english.wording import length
from ...compiler.plan import Record, spell
from ..dataset import Floats
from ..design import Design, Item, Positions, stratum_name
from ..notices import Notice
from .incidence import advance
from .solver import expit, risk_from


class Odds(Record):
    """Turns a logistic model's score into a risk."""

    def risks(self, score: Floats) -> Floats:
        return expit(score)[None]

    def equation(self, design: Design) -> Iterator[Item]:
        return iter(())

    def notices(self, design: Design) -> Iterator[Notice]:
        return iter(())


class Horizon(Record):
    time: float
    log_hazard: float | None  # cumulative, at a score of 0; None if there was no event by then
    followed: bool  # some training row was, that long
    patients: int  # who had an event by then


class Steps(Record):
    """A baseline hazard at each event time up to the last horizon, ascending."""

    times: tuple[float, ...] = ()
    log_hazards: tuple[float, ...] = ()
    patients: tuple[int, ...] = ()


class Stratum(Record):
    levels: tuple[int, ...]  # none: all the training rows together
    patients: int
    events: int
    horizons: tuple[Horizon, ...]
    steps: Steps  # kept only where risks compete


class Hazards(Record):
    """Turns a Cox model's score into risks. The last stratum is all the rows together, which an unseen one takes."""

    strata: tuple[Stratum, ...]
    in_days: bool
    competing: bool  # some training row ends in an event of the other cause

    def strata_of(self, design: Design, rows: Positions) -> Positions:
        """Positions in `strata`."""
        found, places = design.strata_of(rows)
        known = {stratum.levels: place for place, stratum in enumerate(self.strata)}
        return np.array([known.get(levels, len(self.strata) - 1) for levels in found], np.int64)[places]

    def risks(self, score: Floats, strata: Positions | None = None) -> Floats | None:
        """Without competing events."""
        if not self.strata[-1].horizons:
            return None
        table = np.array([[_log_hazard(horizon) for horizon in stratum.horizons] for stratum in self.strata]).T
        return risk_from(score + (table[:, -1:] if strata is None else table[:, strata]))

    def incidence(self, score: Floats, rival: "Hazards", rival_score: Floats, strata: Positions) -> Floats | None:
        """The cumulative incidence, by the product limit."""
        if not (horizons := self.strata[-1].horizons):
            return None
        risks = np.full((len(horizons), len(score)), np.nan)
        scored = np.flatnonzero(~np.isnan(score))
        scored = scored[np.argsort(strata[scored], kind="stable")]
        places, starts = np.unique(strata[scored], return_index=True)
        for place, rows in zip(places, np.split(scored, starts[1:]), strict=False):
            risks[:, rows] = _incidence(self.strata[place], score[rows], rival.strata[place], rival_score[rows])
        return risks

    def equation(self, design: Design, cause: str = "") -> Iterator[Item]:
        for stratum in self._in_use(design):
            term = (
                f"(Baseline{cause}) {stratum_name(design, stratum.levels)}" if stratum.levels else f"(Baseline{cause})"
            )
            if self.competing:
                steps = stratum.steps
                for time, value, patients in zip(steps.times, steps.log_hazards, steps.patients, strict=True):
                    yield Item(term, f"log hazard at {self._spell(time)}", value, patients)
            for horizon in (horizon for horizon in stratum.horizons if horizon.followed):
                when, patients = self._spell(horizon.time), horizon.patients or stratum.patients
                if not self.competing:
                    yield Item(
                        term, f"survival at {when}", 1 - float(risk_from(np.array(_log_hazard(horizon)))), patients
                    )
                if horizon.log_hazard is not None:
                    yield Item(term, f"log cumulative hazard at {when}", horizon.log_hazard, patients)

    def notices(self, design: Design) -> Iterator[Notice]:
        names, own = {"model": design.predictors.written.name}, self.strata[:-1] or self.strata
        where, pool = "", ""
        if design.strata:
            where, pool = " in some strata", " Pool small strata: strata(factor(x, min_count = ...))."
            yield Notice(_ACROSS_STRATA, names, warning=False)
            if not all(stratum.events for stratum in own):
                text = "The model `{model}` has strata with no training event. They add nothing to its coefficients."
                yield Notice(text + pool, names)
        if self.competing:
            yield Notice(_COMPETING, names, warning=False)
        for horizons in zip(*(stratum.horizons for stratum in own), strict=True):
            time = horizons[0].time
            named = names | {"horizon": length(time) if self.in_days else self._spell(time)}
            if not all(horizon.followed for horizon in horizons):
                text = (
                    "The model `{model}` gives no risk at {horizon}" + where + ": no training row is followed so long."
                )
                yield Notice(text + pool, named)
            if any(horizon.followed and not horizon.patients for horizon in horizons):
                text = "The model `{model}` gives a risk of 0 at {horizon}" + where + ": no training event is so early."
                yield Notice(text, named)

    def _in_use(self, design: Design) -> tuple[Stratum, ...]:
        averages = design.predictors.written.node.options["unseen"] == "average"
        return self.strata[:-1] if design.strata and not averages else self.strata

    def _spell(self, time: float) -> str:
        return f"{spell(time)} days" if self.in_days else f"time {spell(time)}"


_ACROSS_STRATA = (
    "The model `{model}` has a baseline hazard for each stratum. Its risks use them. Its concordance is that of the "
    "linear predictor over all pairs of rows, and so gives the strata no credit."
)
_COMPETING = (
    "The model `{model}` allows for competing events with a second Cox model on the same terms. Its risks are "
    "cumulative incidences; its hazard ratios and concordance are those of the outcome, with competing events censored."
)


def _log_hazard(horizon: Horizon) -> float:
    if not horizon.followed:
        return np.nan
    return -np.inf if horizon.log_hazard is None else horizon.log_hazard


def _incidence(own: Stratum, score: Floats, rival: Stratum, rival_score: Floats) -> Floats:
    times = np.union1d(own.steps.times, rival.steps.times)
    steps, state = np.zeros((2, len(times))), np.zeros((4, len(score)))
    for cause, (held, predictor) in enumerate(((own.steps, score), (rival.steps, rival_score))):
        largest = max(held.log_hazards, default=0.0)  # a score of 0 may be far off
        steps[cause, np.searchsorted(times, held.times)] = np.exp(np.array(held.log_hazards) - largest)
        state[cause] = np.exp(np.minimum(predictor + largest, 700))
    state[2] = 1
    risks, passed = np.full((len(own.horizons), len(score)), np.nan), 0
    for place, horizon in sorted(enumerate(own.horizons), key=lambda pair: pair[1].time):
        if horizon.followed:
            span = slice(passed, passed := int(np.searchsorted(times, horizon.time, "right")))
            advance(steps[:, span], state)
            risks[place] = np.minimum(state[3], 1)
    return risks
