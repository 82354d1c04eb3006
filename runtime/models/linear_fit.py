"""A fitted logistic or Cox model."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl

from ...compiler.plan import NamedModel, Record, Variable
from ..dataset import Dataset, Floats, Mask
from ..design import (
    INTERCEPT,
    Design,
    Item,
    Learned,
    Positions,
    Support,
    describe_columns,
    design_equation,
    design_notices,
)
from ..notices import Notice
from .attributing import linear_attributions
from .interface import COEFFICIENTS, EQUATION, Attributions, Prediction
from .links import Hazards, Odds
from .penalties import Shrinkage
from .proportionality import Proportionality
from .rows import Rows
from .saving import MODEL, read_state, require_same, write_state

_Z = NormalDist().inv_cdf(0.975)

_EMPTY = "left out: no training row has these levels together"
_ALIASED = "left out: constant, or determined by other columns (aliased)"
_INFINITE = "not estimable: it separates the outcome, so the estimate is infinite"
_NO_ERRORS = "errors are computed for the final fit only"
_SHRUNK = "penalised, so it has no Wald error, interval or p-value"
_NOTICES = {
    _EMPTY: "In the model `{model}`, some combinations of the levels in `{term}` have no "
    "training rows. Their columns are "
    "left out.",
    _ALIASED: "In the model `{model}`, `{term}` is wholly or partly aliased: a column is constant, or other columns "
    "determine it. Such columns are left out.",
    _INFINITE: "In the model `{model}`, `{term}` separates the outcome, as a level with no "
    "events does. Such coefficients "
    "are not estimable, and predictions are made at the limit. Pool rare levels with factor(x, min_count = ...), "
    "leave out rare members with min_patients, or keep the coefficients finite with penalty = firth() or ridge().",
}
_SEPARATES_COMPETING = (
    "In the model `{model}`, `{term}` separates the competing events, as a level with none does. Their hazard is "
    "predicted at the limit, and the equation holds a stand-in for an infinite coefficient. "
    "penalty = firth() or ridge() keeps it finite."
)
_UNTESTED = (
    "In the model `{model}`, proportional hazards cannot be tested for some terms: they have no estimable "
    "coefficient, or events at too few times."
)


class Estimates(Record):
    """A fit as data. The tuples are per column, in the design's order."""

    model: str  # its hash
    design: Learned
    coefficients: tuple[float, ...]
    aliased: tuple[bool, ...]
    infinite: tuple[bool, ...]
    link: Hazards | Odds
    competing: "Estimates | None" = None  # the model of the competing events
    shrinkage: Shrinkage | None = None  # of a lasso, ridge or elastic net
    centres: tuple[float, ...] | None = None  # of its attributions, once it is saved
    # Of a final fit only:
    errors: tuple[float, ...] | None = None
    robust: bool = False
    deviations: tuple[float, ...] | None = None  # of the columns, for standardised weights
    support: Support | None = None
    proportionality: Proportionality | None = None


class LinearFit:
    def __init__(self, estimates: Estimates, rows: Rows, centres: Callable[[], Floats] | None = None) -> None:
        """Most fits are never explained or saved, so their `centres` are found only on demand."""
        self._estimates, self._rows = estimates, rows
        self._centres = centres or (lambda: np.array(estimates.centres))
        self._design = Design(estimates.design, rows.predictors)
        self._coefficients = np.array(estimates.coefficients)
        self._unseen = rows.written.node.options["unseen"]
        self._rival = LinearFit(estimates.competing, rows) if estimates.competing else None

    @property
    def estimates(self) -> Estimates:
        return self._estimates

    @property
    def design(self) -> Design:
        return self._design

    @classmethod
    def load(cls, folder: Path, written: NamedModel, dataset: Dataset) -> "LinearFit":
        estimates = read_state(folder, Estimates, MODEL)
        require_same(folder, estimates.model, written)
        return cls(estimates, Rows(written, dataset))

    def save(self, folder: Path) -> None:
        write_state(folder, self._estimates.replace(centres=tuple(self._centres().tolist())), MODEL)

    def on(self, dataset: Dataset) -> "LinearFit":
        """The same fit, predicting the rows of another data set."""
        return LinearFit(self._estimates, Rows(self._rows.written, dataset), self._centres)

    def predict(self, rows: Mask) -> Prediction:
        places = self._rows.with_members(self._design.chosen, np.flatnonzero(rows & self._rows.usable))
        combined, unseen = self._design.combine(self._coefficients, places)
        strata = self._strata(places, len(rows), unseen)
        if unseen and self._unseen == "stop" and self._estimates.support is not None:
            raise self._rows.unseen(unseen)
        score = np.full(len(rows), np.nan)
        score[places] = combined
        novel = places[np.logical_or.reduce(list(unseen.values()))] if unseen else places[:0]
        if self._unseen == "drop":
            score[novel] = np.nan
        averaged, dropped = (0, len(novel)) if self._unseen == "drop" else (len(novel), 0)
        return Prediction(score, self._risks(score, places, strata), averaged, dropped)

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        design, known = self._named(written)._design, ~np.isnan(self.predict(rows).score[rows])
        support = self._estimates.support
        return linear_attributions(design, self._coefficients, self._centres(), support, np.flatnonzero(rows), known)

    def _strata(self, places: Positions, length: int, unseen: dict[Variable, Mask]) -> Positions | None:
        """Per row of the data set. A new combination of known levels is added to what is unseen."""
        link, design = self._estimates.link, self._design
        if not (design.strata and isinstance(link, Hazards)):
            return None
        strata = np.zeros(length, np.int64)
        strata[places] = link.strata_of(design, places)
        if (novel := strata[places] == len(link.strata) - 1).any():
            unseen.update((variable, novel) for variable in design.strata)
        return strata

    def _risks(self, score: Floats, places: Positions, strata: Positions | None) -> Floats | None:
        link, rival = self._estimates.link, self._rival
        if isinstance(link, Odds):
            return link.risks(score)
        if rival is None:
            return link.risks(score, strata)
        assert isinstance(rival._estimates.link, Hazards)
        rival_score = np.zeros(len(score))
        rival_score[places], _ = rival._design.combine(rival._coefficients, places)
        strata = np.zeros(len(score), np.int64) if strata is None else strata
        return link.incidence(score, rival._estimates.link, rival_score, strata)

    def _named(self, written: NamedModel) -> "LinearFit":
        """Two names may stand for one model, with its terms in different orders."""
        return self if written is self._rows.written else LinearFit(self._estimates, Rows(written, self._rows.dataset))

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        support = self._estimates.support
        rows = [
            {"term": name, "patients": support.patients[place] if support else None, **self._figures(place)}
            for place, name, _ in describe_columns(self._named(written)._design)
        ]
        return pl.DataFrame(rows, schema=COEFFICIENTS)

    def _fault(self, place: int) -> str | None:
        estimates = self._estimates
        if estimates.aliased[place]:
            return _EMPTY if estimates.support and estimates.support.empty[place] else _ALIASED
        return _INFINITE if estimates.infinite[place] else None

    def _figures(self, place: int) -> dict[str, float | str]:
        if fault := self._fault(place):
            return {"note": fault}
        estimate, errors = self._estimates.coefficients[place], self._estimates.errors
        if errors is None:
            return {"estimate": estimate, "note": _SHRUNK if self._estimates.shrinkage else _NO_ERRORS}
        if not (se := errors[place]):
            return {"estimate": estimate, "note": "too few patients to estimate its error"}
        p = math.erfc(abs(estimate) / se / math.sqrt(2))
        return {"estimate": estimate, "se": se, "lower": estimate - _Z * se, "upper": estimate + _Z * se, "p": p}

    def equation(self, written: NamedModel) -> pl.DataFrame:
        fit = self._named(written)
        items = [*design_equation(fit._design, self._estimates.support), *self._estimates.link.equation(fit._design)]
        if fit._rival:
            items += fit._rival._as_competing()
        return pl.DataFrame([*map(tuple, items)], EQUATION, orient="row")

    def _as_competing(self) -> Iterator[Item]:
        estimates = self._estimates
        for place, name, _ in describe_columns(self._design):
            patients = estimates.support.patients[place] if estimates.support else None
            yield Item(name, "coefficient for competing events", estimates.coefficients[place], patients)
        assert isinstance(estimates.link, Hazards)
        yield from estimates.link.equation(self._design, " of competing events")

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        test, support, shrinkage = self._estimates.proportionality, self._estimates.support, self._estimates.shrinkage
        tables = {"hazards": test.table(self._named(written)._design, support)} if test and support else {}
        if self._estimates.deviations is not None:
            tables["weights"] = self._weights(written, self._estimates.deviations)
        return tables | ({"path": shrinkage.tuning.table()} if shrinkage and shrinkage.tuning else {})

    def _weights(self, written: NamedModel, deviations: tuple[float, ...]) -> pl.DataFrame:
        scales = pl.Series([deviations[column.place] for column in describe_columns(self._named(written)._design)])
        weights = self.coefficients(written).select("term", "patients", weight=pl.col("estimate") * scales)
        return weights.filter(pl.col("term") != INTERCEPT)

    def notices(self, written: NamedModel) -> list[Notice]:
        fit = self._named(written)
        return [
            *fit._rows.notices(fit._design.chosen),
            *design_notices(fit._design),
            *fit._own_notices(),
            *fit._survival_notices(),
            *self._estimates.link.notices(fit._design),
        ]

    def _survival_notices(self) -> Iterator[Notice]:
        names, test, support = (
            {"model": self._rows.written.name},
            self._estimates.proportionality,
            self._estimates.support,
        )
        if test and support and any(not trend.df for _, trend, _ in test.named(self._design, support)):
            yield Notice(_UNTESTED, names, warning=False)
        if rival := self._rival:
            terms = (c.term for c in describe_columns(self._design) if rival._estimates.infinite[c.place])
            yield from (Notice(_SEPARATES_COMPETING, names | {"term": term}) for term in dict.fromkeys(terms))

    def _own_notices(self) -> Iterator[Notice]:
        names = {"model": self._rows.written.name}
        columns = (column for column in describe_columns(self._design) if column.term != INTERCEPT)
        faults = dict.fromkeys((column.term, self._fault(column.place)) for column in columns)
        yield from (Notice(_NOTICES[fault], names | {"term": term}) for term, fault in faults if fault)
        if self._estimates.shrinkage:
            yield from self._estimates.shrinkage.notices(self._rows.written.name)
        if self._estimates.robust:
            yield Notice(
                "The standard errors of the model `{model}` are sandwich errors by patient.", names, warning=False
            )
        if self._unseen == "drop":
            usable = np.zeros_like(self._rows.usable)
            usable[self._rows.with_members(self._design.chosen, np.flatnonzero(self._rows.usable))] = True
            if dropped := self.predict(usable).dropped:
                yield self._rows.unpredicted(dropped)
