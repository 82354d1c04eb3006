"""`recalibrate`: a logistic or Cox model of another model's linear predictor."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler.plan import Call, Model, Named, NamedModel, Record, Term, TimeOutcome, Type, Variable
from ..context import Context
from ..dataset import Dataset, Floats, Integers, Mask
from ..notices import Notice
from .attributing import no_attributions
from .interface import EQUATION, Attributions, Fit, Prediction, Training
from .saving import read_state, write_state
from .wrapping import INNER, Bind, Load, linked, narrowed

_PREDICTOR = Call(type=Type.NUMBER, function="linear predictor", arguments=())
_ORIGINAL = "original"


class Recalibration(Record):
    of_risks: bool  # the original's risks are not its score on the usual link, so they stand in for it


def _original(written: NamedModel) -> NamedModel:
    return written.replace(node=written.node.options["model"])


def _update(written: NamedModel) -> NamedModel:
    """`by`, `train_on` and `sample` apply to this fit, and not to the original's."""
    model, options = written.node, written.node.options
    variable = Variable(value=_PREDICTOR, basis=None if options["method"] == "slope" else "offset")
    own = {option: options.get(option) for option in ("by", "train_on", "sample")}
    own |= {"missing": "complete", "unseen": options["model"].options.get("unseen", "stop"), "penalty": None}
    kind, own = ("cox", own | {"ties": "efron"}) if isinstance(model.outcome, TimeOutcome) else ("logistic", own)
    node = Model(kind=kind, options=own, outcome=model.outcome, terms=(Term(variables=(variable,)),))
    return written.replace(node=node, terms=((Named[Variable](name="original LP", node=variable),),))


def _from_risks(written: NamedModel, found: Prediction) -> Floats:
    return found.score if found.risks is None else linked(written.node.outcome, np.fmax.reduce(found.risks))


def _with_predictor(dataset: Dataset, predictor: Floats) -> Dataset:
    """Rows without one are never asked for."""
    return replace(dataset, values=dataset.values | {_PREDICTOR: np.nan_to_num(predictor)})


class RecalibratedLearner:
    def __init__(self, bind: Bind, _context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._bind, self._written, self._dataset = bind, written, dataset
        self._original = bind(_original(written), dataset)
        self._blank = bind(_update(written), _with_predictor(dataset, np.zeros(len(dataset))))
        self.usable = self._original.usable & self._blank.usable

    def size(self, training: Training) -> tuple[Integers, int]:
        rows, weights = self._blank.size(narrowed(training, self.usable))
        return rows, weights + self._original.size(training)[1]

    def fit(self, training: Training) -> "RecalibratedFit":
        original = self._original.fit(training)
        found = original.predict((training.copies > 0) & self.usable)
        linear = _from_risks(self._written, found)
        gaps = (linear - found.score)[(linear > -30) & (linear < 2.5)]  # beyond these, a risk has lost digits
        state = Recalibration(of_risks=bool(len(gaps) and np.ptp(gaps) > 1e-6))
        predictor = linear if state.of_risks else found.score
        learner = self._bind(_update(self._written), _with_predictor(self._dataset, predictor))
        update = learner.fit(narrowed(training, ~np.isnan(predictor)))
        return RecalibratedFit(state, original, update, self._written, self._dataset)


@dataclass(frozen=True)
class RecalibratedFit:
    state: Recalibration
    original: Fit
    update: Fit
    written: NamedModel
    dataset: Dataset

    @classmethod
    def load(cls, load: Load, folder: Path, written: NamedModel, dataset: Dataset) -> "RecalibratedFit":
        original = load(folder / _ORIGINAL, _original(written), dataset)
        update = load(folder / INNER, _update(written), _with_predictor(dataset, np.zeros(len(dataset))))
        return cls(read_state(folder, Recalibration), original, update, written, dataset)

    def save(self, folder: Path) -> None:
        write_state(folder, self.state)
        self.original.save(folder / _ORIGINAL)
        self.update.save(folder / INNER)

    def on(self, dataset: Dataset) -> "RecalibratedFit":
        return replace(self, original=self.original.on(dataset), dataset=dataset)

    def predict(self, rows: Mask) -> Prediction:
        first = self.original.predict(rows)
        predictor = _from_risks(self.written, first) if self.state.of_risks else first.score
        found = self.update.on(_with_predictor(self.dataset, predictor)).predict(~np.isnan(predictor))
        return replace(found, averaged=first.averaged + found.averaged, dropped=first.dropped + found.dropped)

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        if self.state.of_risks:
            raise no_attributions(written, "it recalibrates risks that do not follow from a sum")
        found, predictor = self.original.attributions(rows, _original(written)), np.zeros(len(rows))
        predictor[rows] = found.base
        updates = (self.update.on(_with_predictor(self.dataset, predictor + step)) for step in (0, 1))
        base, above = (update.predict(rows & ~np.isnan(predictor)).score[rows] for update in updates)
        return replace(found, base=base, contributions=found.contributions * (above - base)[:, None])

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        return self.update.coefficients(_update(written))

    def equation(self, written: NamedModel) -> pl.DataFrame:
        link = "cloglog at the last horizon" if isinstance(written.node.outcome, TimeOutcome) else "logit"
        source = f"the original model's risk, as its {link}" if self.state.of_risks else "the original model's score"
        first = pl.DataFrame([("original LP", source, None, None)], EQUATION, orient="row")
        return pl.concat([first, self.update.equation(_update(written))])

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        return self.update.details(_update(written))

    def notices(self, written: NamedModel) -> list[Notice]:
        return self.original.notices(_original(written)) + self.update.notices(_update(written))
