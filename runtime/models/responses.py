"""What differs between the logistic and the Cox model."""

from collections.abc import Callable
from typing import ClassVar, Protocol

import numpy as np

from ...compiler import refusal
from ..dataset import Flags, Floats, Times
from ..design import Design, Positions, patients_by
from .interface import Training
from .links import Hazards, Horizon, Odds, Steps, Stratum
from .outcomes import labels
from .rows import Rows
from .solver import Cox, Likelihood, Logistic, latest_first

_MORE_EVENTS = "check the outcome's codes and window, and which rows the validation plans hold out"


class Response(Protocol):
    """A model's outcome in its usable rows."""

    intercept: ClassVar[bool]
    order: Positions  # the usable rows, as `likelihood` takes them

    def __init__(self, rows: Rows) -> None: ...

    def likelihood(self, design: Design, rows: Positions, training: Training) -> tuple[Positions, Likelihood]:
        """Of some of `order`: those of them that have weight, in the likelihood's own order, and the likelihood.

        It holds the offset and the strata. Rows that can teach nothing are refused.
        """
        ...

    def link(
        self, design: Design, rows: Positions, training: Training, likelihood: Likelihood, scores: Callable[[], Floats]
    ) -> Odds | Hazards: ...


class LogisticResponse:
    intercept: ClassVar[bool] = True

    def __init__(self, rows: Rows) -> None:
        assert isinstance(rows.outcome, Flags)
        self._flags, self._name = rows.outcome, rows.written.name
        self.order = np.flatnonzero(rows.usable)

    def likelihood(self, design: Design, rows: Positions, training: Training) -> tuple[Positions, Likelihood]:
        copies = np.zeros(len(training.copies))  # censoring weights come from these rows alone
        copies[rows] = training.copies[rows]
        happened, known, weights = labels(self._flags, copies)
        if not len(rows := rows[known[rows]]):
            raise refusal(f"no training row of the model `{self._name}` has a known outcome", _MORE_EVENTS)
        likelihood = Logistic(happened[rows], weights[rows], design.offset(rows))
        if likelihood.events.all() or not likelihood.events.any():
            which = "every" if likelihood.events.any() else "no"
            raise refusal(
                f"the model `{self._name}` has only one class to learn from: {which} training row has the outcome",
                _MORE_EVENTS,
            )
        return rows, likelihood

    def link(
        self, design: Design, rows: Positions, training: Training, likelihood: Likelihood, scores: Callable[[], Floats]
    ) -> Odds:
        return Odds()


class CoxResponse:
    """Of one cause: 1 is the outcome, and 2 the competing events. The other is censored."""

    intercept: ClassVar[bool] = False

    def __init__(self, rows: Rows, cause: int = 1) -> None:
        assert isinstance(rows.outcome, Times)
        self._rows, self._times = rows, rows.outcome.cut(rows.outcome.until)
        self._events = self._times.status == cause
        others = (self._times.status != 0) & ~self._events
        self._others = others if others.any() else None
        usable = np.flatnonzero(rows.usable)
        self.order = usable[latest_first(self._times.time[usable], self._events[usable])]

    def likelihood(self, design: Design, rows: Positions, training: Training) -> tuple[Positions, Likelihood]:
        written, time, events, strata = self._rows.written, self._times.time[rows], self._events[rows], None
        if training.horizon is not None:
            events &= time <= training.horizon[rows]
            time = np.minimum(time, training.horizon[rows])
            order = latest_first(time, events)
            rows, time, events = rows[order], time[order], events[order]
        if design.strata:
            _, strata = design.strata_of(rows)
            order = np.argsort(strata, kind="stable")
            rows, time, events, strata = rows[order], time[order], events[order], strata[order]
        if not events.any():
            raise refusal(f"the model `{written.name}` has no events in its training rows", _MORE_EVENTS)
        copies = np.asarray(training.copies[rows], float)
        ties = written.node.options.get("ties", "breslow")
        return rows, Cox(time, events, copies, copies, ties, design.offset(rows), strata)

    def link(
        self, design: Design, rows: Positions, training: Training, likelihood: Likelihood, scores: Callable[[], Floats]
    ) -> Hazards:
        assert isinstance(likelihood, Cox)
        competing, predictor, strata = self._competes(rows, training), scores(), []
        if likelihood.strata is not None:
            (found, _), (firsts, log_steps) = design.strata_of(rows), likelihood.steps(predictor)
            edges = np.searchsorted(likelihood.strata, np.arange(len(found) + 1))
            ends = np.searchsorted(firsts, edges)
            patients = design.predictors.patients_in(rows, likelihood.strata, len(found))
            for place, levels in enumerate(found):
                span, steps = slice(*edges[place : place + 2]), slice(*ends[place : place + 2])
                stratum = self._stratum(rows, likelihood, span, firsts[steps], log_steps[steps], competing)
                strata.append(stratum.replace(levels=levels, patients=int(patients[place])))
            order, likelihood = likelihood.unstratified()
            rows, predictor = rows[order], predictor[order]
        strata.append(self._stratum(rows, likelihood, slice(None), *likelihood.steps(predictor), competing))
        return Hazards(strata=tuple(strata), in_days=self._times.in_days, competing=competing)

    def _competes(self, rows: Positions, training: Training) -> bool:
        if self._others is None:
            return False
        rows = rows[self._others[rows]]
        return bool(len(rows) if training.horizon is None else (self._times.time[rows] <= training.horizon[rows]).any())

    def _stratum(
        self, rows: Positions, cox: Cox, span: slice, firsts: Positions, log_steps: Floats, competing: bool
    ) -> Stratum:
        """Of a span of the likelihood's rows, and its steps."""
        times, log_steps, events = cox.time[firsts][::-1], log_steps[::-1], cox.events[span]
        event_times, patient = cox.time[span][events], self._rows.dataset.patient[rows[span][events]]
        horizons = [
            Horizon(
                time=time,
                log_hazard=_log_sum(log_steps[times <= time]),
                followed=bool(time <= cox.time[span][0]),
                patients=len(np.unique(patient[event_times <= time])),
            )
            for time in self._times.horizons
        ]
        steps = Steps()
        if competing:
            kept = times <= max(self._times.horizons, default=-np.inf)
            patients = patients_by(patient, np.searchsorted(times, event_times), len(times))
            steps = Steps(
                times=times[kept].tolist(), log_hazards=log_steps[kept].tolist(), patients=patients[kept].tolist()
            )
        return Stratum(levels=(), patients=0, events=len(patient), horizons=tuple(horizons), steps=steps)


def _log_sum(logs: Floats) -> float | None:
    return float(logs.max() + np.log(np.exp(logs - logs.max()).sum())) if len(logs) else None
