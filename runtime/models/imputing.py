"""`missing = mice(m)`: a fit to each of several imputations of the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import NamedModel, Record, Variable
from ..context import Context
from ..dataset import Dataset, Flags, Floats, Integers, Mask, Times
from ..design.splines import knot_shares, quantiles
from ..notices import Notice
from .attributing import blended
from .chained import Filler, Imputer, Layout
from .folds import has_outcome
from .incomplete import Coding, Incomplete
from .interface import COEFFICIENTS, Attributions, Fit, Prediction, Training
from .outcomes import known_outcomes
from .rows import Rows, counted
from .rubin import pooled_coefficients, pooled_equation
from .saving import read_state, write_state
from .wrapping import Bind, Load, count_patients, linked, unlinked, with_options, with_terms

_DONORS = "donors.npz"
Knots = dict[str, tuple[float, ...]]  # by the hash of a variable


class Imputation(Record):
    coding: Coding
    knots: Knots
    seeds: tuple[int, ...]
    units: int  # from which complete data would have their degrees of freedom: patients, or events


def _plain(written: NamedModel, knots: Knots) -> NamedModel:
    """Coefficients can be pooled only if every imputation has the same knots."""

    def fixed(variable: Variable) -> Variable:
        return variable.replace(knots=knots[variable.digest]) if variable.digest in knots else variable

    terms = tuple(tuple(named.replace(node=fixed(named.node)) for named in term) for term in written.terms)
    return with_options(with_terms(written, terms), missing="stop")


class ImputingLearner:
    def __init__(self, bind: Bind, context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._bind, self._context, self._written, self._dataset = bind, context, written, dataset
        self._data = Incomplete(written, dataset)
        self._singly = bind(with_options(written, missing="impute"), dataset)  # it has the same rows and columns
        self.usable = self._singly.usable

    def size(self, training: Training) -> tuple[Integers, int]:
        return self._singly.size(training)

    def fit(self, training: Training) -> "ImputedFit":
        data, model = self._data, self._written.node
        rows = np.flatnonzero(training.copies * self.usable)
        coding, copies = data.learn(rows), training.copies[rows].astype(float)
        table = data.table(coding, rows)
        imputer, outcome = Imputer(table, copies, Layout(table, data.factors(coding))), self._outcome(rows, training)
        seeds = self._context.random("mice", *training.key).integers(2**62, size=model.options["missing"].options["m"])
        fillers = [Filler(imputer, imputer.impute(outcome, np.random.default_rng(s)), s) for s in seeds.tolist()]
        knots = dict(self._knots(rows, copies))
        plain, fits = _plain(self._written, knots), []
        for filler in fillers:
            tune = [] if training.tune is None else [_filled(data, coding, filler, training.tune & self.usable)]
            fits.append(self._bind(plain, data.filled(coding, (rows, filler.completed()), *tune)).fit(training))
        is_timed = isinstance(self._dataset.outcomes[model.outcome], Times)
        counted_rows = rows[has_outcome(self._dataset, model.outcome, training.horizon)[rows]] if is_timed else rows
        units = count_patients(self._dataset, counted_rows)
        state = Imputation(coding=coding, knots=knots, seeds=tuple(seeds.tolist()), units=units)
        return ImputedFit(state, tuple(fillers), tuple(fits), data)

    def _knots(self, rows: Integers, copies: Floats) -> Iterator[tuple[str, tuple[float, ...]]]:
        """From the known values."""
        for variable in {variable for term in self._written.node.terms for variable in term.variables}:
            if isinstance(variable.knots, int) and not (known := ~self._data.missing[variable.value][rows]).all():
                distinct, slot = np.unique(self._dataset.numbers(variable.value)[rows[known]], return_inverse=True)
                tally = np.bincount(slot, copies[known]).astype(float)
                if len(knots := np.unique(quantiles(distinct, tally, knot_shares(variable.knots)))) >= 3:
                    yield variable.digest, tuple(knots.tolist())

    def _outcome(self, rows: Integers, training: Training) -> Floats:
        """Columns by rows: a flag; or each kind of event and its Nelson-Aalen hazard."""
        outcome = self._dataset.outcomes[self._written.node.outcome]
        if isinstance(outcome, Flags):
            return np.array([outcome.happened[rows] == 1, ~known_outcomes(outcome)[rows]], float)
        times, limit = outcome.cut(outcome.until), np.inf if training.horizon is None else training.horizon[rows]
        status, copies = np.where(times.time[rows] > limit, 0, times.status[rows]), training.copies[rows]
        _, slot = np.unique(np.minimum(times.time[rows], limit), return_inverse=True)
        at_risk = np.cumsum(np.bincount(slot, copies)[::-1])[::-1]
        hazards = [np.cumsum(np.bincount(slot, copies * (status == cause)) / at_risk)[slot] for cause in (1, 2)]
        return np.array([status == 1, status == 2, *hazards], float)


def _filled(data: Incomplete, coding: Coding, filler: Filler, rows: Mask) -> tuple[Integers, Floats]:
    lacking = np.flatnonzero(rows & data.lacking)
    return lacking, filler.fill(data.table(coding, lacking), data.keys[lacking])


@dataclass(frozen=True)
class ImputedFit:
    state: Imputation
    fillers: tuple[Filler, ...]
    fits: tuple[Fit, ...]
    data: Incomplete

    @classmethod
    def load(cls, load: Load, folder: Path, written: NamedModel, dataset: Dataset) -> "ImputedFit":
        state, data = read_state(folder, Imputation), Incomplete(written, dataset)
        try:
            with np.load(folder / _DONORS) as saved:
                table, copies, cells = saved["table"], saved["copies"], saved["cells"]
        except (OSError, ValueError, KeyError, BadZipFile) as error:
            raise refusal(f"{folder} holds no donors that can be read", "run the study again") from error
        imputer = Imputer(table, copies, Layout(table, data.factors(state.coding)))
        fillers = tuple(Filler(imputer, own, seed) for own, seed in zip(cells, state.seeds, strict=True))
        plain, blank = _plain(written, state.knots), data.filled(state.coding)
        return cls(state, fillers, tuple(load(folder / f"fit_{n}", plain, blank) for n in range(len(cells))), data)

    def save(self, folder: Path) -> None:
        write_state(folder, self.state)
        imputer, cells = self.fillers[0].imputer, np.array([filler.cells for filler in self.fillers])
        np.savez(folder / _DONORS, table=imputer.table, copies=imputer.copies, cells=cells)
        for n, fit in enumerate(self.fits):
            fit.save(folder / f"fit_{n}")

    def on(self, dataset: Dataset) -> "ImputedFit":
        return replace(self, data=Incomplete(self.data.written, dataset))

    def predict(self, rows: Mask) -> Prediction:
        """Risks are averaged on the scale of the link, so a complete row's is that of the pooled equation."""
        data, coding, outcome = self.data, self.state.coding, self.data.written.node.outcome
        each = [
            fit.on(data.filled(coding, _filled(data, coding, filler, rows))).predict(rows)
            for filler, fit in zip(self.fillers, self.fits, strict=True)
        ]
        linear = [linked(outcome, found.risks) for found in each if found.risks is not None]
        risks = unlinked(outcome, np.mean(linear, axis=0)) if linear else None
        score = np.mean([found.score for found in each], axis=0)
        return Prediction(score, risks, max(found.averaged for found in each), max(found.dropped for found in each))

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        data, coding, plain = self.data, self.state.coding, _plain(written, self.state.knots)
        each = (
            fit.on(data.filled(coding, _filled(data, coding, filler, rows))).attributions(rows, plain)
            for filler, fit in zip(self.fillers, self.fits, strict=True)
        )
        places = np.arange(np.count_nonzero(rows))
        return blended([(part, places, 1 / len(self.fits)) for part in each], len(places))

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        if written.node.options.get("reduce"):  # each imputation has components of its own
            return pl.DataFrame(schema=COEFFICIENTS)
        tables = [fit.coefficients(_plain(written, self.state.knots)) for fit in self.fits]
        return pooled_coefficients(tables, max(self.state.units - tables[0]["estimate"].count(), 1))

    def equation(self, written: NamedModel) -> pl.DataFrame:
        return pooled_equation([fit.equation(_plain(written, self.state.knots)) for fit in self.fits])

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        return self.fits[0].details(_plain(written, self.state.knots))

    def notices(self, written: NamedModel) -> list[Notice]:
        names = {"model": written.name}
        text = (
            "The model `{model}` pools {m} imputations by Rubin's rules; its tests and penalty paths are those of the "
            "first. Its saved folder holds training patients' values, as donors."
        )
        notices = [Notice(text, names | {"m": str(len(self.fits))}, warning=False)]
        rows = Rows(with_options(written, missing="impute"), self.data.dataset)
        for value, missing in self.data.missing.items():
            own, much = missing[rows.usable], bool(missing[rows.usable].mean() > 0.2)
            text = "In the model `{model}`, `{variable}` is missing in {rows} rows, which are imputed."
            text += " That is more than a fifth of its values." * much
            notices += counted(text, names | {"variable": rows.predictors.name_of(value)}, own, much)
        for fit in self.fits:
            notices += [n for n in fit.notices(_plain(written, self.state.knots)) if n not in notices]
        return notices
