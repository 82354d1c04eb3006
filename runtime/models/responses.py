"""What differs between the logistic and the Cox model."""

from collections.abc import Iterator
from typing import ClassVar, Protocol

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Record, spell
from ..dataset import Flags, Floats, Times
from ..design import Item, Positions
from ..notices import Notice
from .outcomes import labels
from .rows import Rows
from .solver import Cox, Likelihood, Logistic, Solution, expit, latest_first, risk_from

_MORE_EVENTS = "check the outcome's codes and window, and which rows the validation plans hold out"


class Odds(Record):
    """Turns a logistic model's score into a risk."""

    def risks(self, score: Floats) -> Floats | None:
        return expit(score)[None]

    def equation(self) -> Iterator[Item]:
        return iter(())

    def notices(self, model: str) -> Iterator[Notice]:
        return iter(())


class Horizon(Record):
    time: float
    log_hazard: float | None  # cumulative, at a score of 0; None if no training row was followed that long
    patients: int  # who had an event by then


class Hazards(Record):
    """Turns a Cox model's score into risks."""

    horizons: tuple[Horizon, ...]
    in_days: bool

    def risks(self, score: Floats) -> Floats | None:
        log_hazards = np.array([horizon.log_hazard for horizon in self.horizons], float)
        return risk_from(score + log_hazards[:, None]) if self.horizons else None

    def equation(self) -> Iterator[Item]:
        for horizon in self.horizons:
            if horizon.log_hazard is not None:
                when, patients = self._spell(horizon), horizon.patients
                survival = 1 - float(risk_from(np.array(horizon.log_hazard)))
                yield Item("(Baseline)", f"survival at {when}", survival, patients)
                if patients:
                    yield Item("(Baseline)", f"log cumulative hazard at {when}", horizon.log_hazard, patients)

    def notices(self, model: str) -> Iterator[Notice]:
        for horizon in self.horizons:
            names = {"model": model, "horizon": self._spell(horizon)}
            if horizon.log_hazard is None:
                yield Notice(
                    "The model `{model}` gives no risk at {horizon}: no training row is followed so long.", names
                )
            elif not horizon.patients:
                yield Notice(
                    "The model `{model}` gives a risk of 0 at {horizon}: no training event is so early.", names
                )

    def _spell(self, horizon: Horizon) -> str:
        return f"{spell(horizon.time)} days" if self.in_days else f"time {spell(horizon.time)}"


class Response(Protocol):
    """A model's outcome in its usable rows."""

    intercept: ClassVar[bool]
    order: Positions  # the usable rows, as the likelihood takes them

    def __init__(self, rows: Rows) -> None: ...

    def likelihood(self, rows: Positions, copies: Floats) -> Likelihood:
        """Of some of `order`; `copies` is per row of the data set. It refuses rows that can teach nothing."""
        ...

    def link(self, rows: Positions, likelihood: Likelihood, solution: Solution) -> Odds | Hazards: ...


class LogisticResponse:
    intercept: ClassVar[bool] = True

    def __init__(self, rows: Rows) -> None:
        assert isinstance(rows.outcome, Flags)
        self._flags, self._name = rows.outcome, rows.written.name
        self.order = np.flatnonzero(rows.usable)

    def likelihood(self, rows: Positions, copies: Floats) -> Likelihood:
        happened, _, weights = labels(self._flags, copies)
        likelihood = Logistic(happened[rows], weights[rows])
        if likelihood.events.all() or not likelihood.events.any():
            which = "every" if likelihood.events.any() else "no"
            raise refusal(
                f"the model `{self._name}` has only one class to learn from: {which} training row has the outcome",
                _MORE_EVENTS,
            )
        return likelihood

    def link(self, rows: Positions, likelihood: Likelihood, solution: Solution) -> Odds:
        return Odds()


class CoxResponse:
    intercept: ClassVar[bool] = False

    def __init__(self, rows: Rows) -> None:
        assert isinstance(rows.outcome, Times)
        self._rows, self._times = rows, rows.outcome.cut(rows.outcome.until)
        self._events = self._times.status == 1
        usable = np.flatnonzero(rows.usable)
        self.order = usable[latest_first(self._times.time[usable], self._events[usable])]

    def likelihood(self, rows: Positions, copies: Floats) -> Likelihood:
        written, events, copies = self._rows.written, self._events[rows], copies[rows]
        if not events.any():
            raise refusal(f"the model `{written.name}` has no events in its training rows", _MORE_EVENTS)
        return Cox(self._times.time[rows], events, copies, copies, written.node.options["ties"])

    def link(self, rows: Positions, likelihood: Likelihood, solution: Solution) -> Hazards:
        assert isinstance(likelihood, Cox)
        baseline, longest = likelihood.baseline(solution.predictor()), likelihood.time[0]
        events = rows[likelihood.events]
        horizons = [
            Horizon(
                time=time,
                log_hazard=baseline.log_hazard(time) if time <= longest else None,
                patients=len(np.unique(self._rows.dataset.patient[events[self._times.time[events] <= time]])),
            )
            for time in self._times.horizons
        ]
        return Hazards(horizons=tuple(horizons), in_days=self._times.in_days)
