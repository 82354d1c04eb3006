"""`reduce`: a model of a few components, which are learned from its columns in each training part."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import Call, Constant, Named, NamedModel, Type, Variable
from ..context import Context
from ..dataset import Dataset, Floats, Integers, Mask
from ..design.design import WITHOUT_COLUMNS
from ..notices import Notice
from .interface import Attributions, Fit, Prediction, Training
from .library import LibraryLearner
from .library_fit import LibraryFit
from .reducers import REDUCERS, count_components
from .wrapping import INNER, Bind, Load, Terms, narrowed, with_options, with_terms


def _components(written: NamedModel) -> list[Named[Variable]]:
    numbers = range(1, count_components(written.node.options["reduce"]) + 1)
    calls = (
        Call(type=Type.NUMBER, function="component", arguments=(Constant(type=Type.NUMBER, value=float(number)),))
        for number in numbers
    )
    return [Named[Variable](name=f"component {n}", node=Variable(value=call)) for n, call in enumerate(calls, 1)]


def _passed(written: NamedModel) -> Terms:
    """Strata and offsets."""
    return tuple(term for term in written.terms if term[0].node.basis in WITHOUT_COLUMNS)


def _outer(written: NamedModel) -> NamedModel:
    """The terms that are reduced. No reduction can keep a missing value as it is."""
    passed, missing = _passed(written), written.node.options["missing"]
    outer = with_terms(written, tuple(term for term in written.terms if term not in passed))
    return with_options(outer, missing="stop" if missing == "keep" else missing)


def _inner(written: NamedModel) -> NamedModel:
    terms = (*((named,) for named in _components(written)), *_passed(written))
    return with_options(with_terms(written, terms), reduce=None, min_patients=None)


def _holding(written: NamedModel, dataset: Dataset, components: Floats) -> Dataset:
    """`components` are rows by components, and NaN in a row that lacks a value."""
    columns = zip(_components(written), np.ascontiguousarray(components.T), strict=True)
    values = {named.node.value: dataset.values[named.node.value] for (named,) in _passed(written)}
    return replace(dataset, values=values | {named.node.value: column for named, column in columns})


def _reduced(reduction: LibraryFit, written: NamedModel, dataset: Dataset) -> Dataset:
    return _holding(written, dataset, reduction.machine_scores(np.arange(len(dataset))))


class ReducedLearner:
    def __init__(self, bind: Bind, context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._bind, self._written, self._dataset = bind, written, dataset
        reduce = written.node.options["reduce"]
        self._reducer = LibraryLearner(REDUCERS[reduce.kind], context, _outer(written), dataset)
        blank = _holding(written, dataset, np.zeros((len(dataset), count_components(reduce))))
        self._blank = bind(_inner(written), blank)  # it has the same rows and columns
        self.usable = self._reducer.usable & self._blank.usable

    def size(self, training: Training) -> tuple[Integers, int]:
        rows, _ = self._reducer.size(training := narrowed(training, self.usable))
        return self._blank.size(narrowed(training, np.bincount(rows, None, len(self.usable)) > 0))

    def fit(self, training: Training) -> "ReducedFit":
        reduction = self._reducer.fit(training := narrowed(training, self.usable))
        inner = self._bind(_inner(self._written), _reduced(reduction, self._written, self._dataset))
        return ReducedFit(reduction, inner.fit(training), self._written)


@dataclass(frozen=True)
class ReducedFit:
    reduction: LibraryFit
    inner: Fit
    written: NamedModel

    @classmethod
    def load(cls, load: Load, folder: Path, written: NamedModel, dataset: Dataset) -> "ReducedFit":
        reduction = LibraryFit.load(REDUCERS[written.node.options["reduce"].kind], folder, _outer(written), dataset)
        return cls(reduction, load(folder / INNER, _inner(written), _reduced(reduction, written, dataset)), written)

    def save(self, folder: Path) -> None:
        self.reduction.save(folder)
        self.inner.save(folder / INNER)

    def on(self, dataset: Dataset) -> "ReducedFit":
        reduction = self.reduction.on(dataset)
        return replace(self, reduction=reduction, inner=self.inner.on(_reduced(reduction, self.written, dataset)))

    def predict(self, rows: Mask) -> Prediction:
        places, averaged, dropped = self.reduction.predictable(rows)
        found = self.inner.predict(np.bincount(places, None, len(rows)) > 0)
        return replace(found, averaged=max(averaged, found.averaged), dropped=dropped + found.dropped)

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        raise refusal(
            f"the model `{written.name}` has no exact SHAP values, since `reduce` mixes its predictors",
            "explain it with importance(...) or contrast(...)",
        )

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        return self.inner.coefficients(_inner(written))

    def equation(self, written: NamedModel) -> pl.DataFrame:
        return pl.concat([self.reduction.equation(_outer(written)), self.inner.equation(_inner(written))])

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        return self.inner.details(_inner(written))

    def notices(self, written: NamedModel) -> list[Notice]:
        text = "The model `{model}` is fitted to components of its predictors. Its saved folder holds what makes them."
        notices = [Notice(text, {"model": written.name}, warning=False), *self.reduction.notices(_outer(written))]
        return notices + [notice for notice in self.inner.notices(_inner(written)) if notice not in notices]
