"""What the steps around a model share. Each works on any `Learner`, and on the model without its own options."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

import numpy as np
import polars as pl

from ...compiler.plan import Named, NamedModel, Outcome, Term, TimeOutcome, Variable, in_hash_order
from ..dataset import Dataset, Floats, Integers, Mask
from .interface import Attributions, Fit, Learner, Training
from .saving import State, read_state, write_state
from .solver import expit, risk_from

Bind = Callable[[NamedModel, Dataset], Learner]
Load = Callable[[Path, NamedModel, Dataset], Fit]
Terms = tuple[tuple[Named[Variable], ...], ...]

INNER = "inner"  # the folder of the fit inside a step
_NEAREST = 1e-15  # a risk of 0 or 1 is moved this far inside, where it has a logit


def with_options(written: NamedModel, **options: Any) -> NamedModel:
    return written.replace(node=written.node.replace(options=written.node.options | options))


def with_terms(written: NamedModel, terms: Terms) -> NamedModel:
    nodes = in_hash_order(Term(variables=in_hash_order(named.node for named in term)) for term in terms)
    return written.replace(node=written.node.replace(terms=nodes), terms=terms)


def narrowed(training: Training, rows: Mask, *key: object) -> Training:
    """Learning, tuning included, from these rows alone."""
    tune = None if training.tune is None else training.tune & rows
    return replace(training, copies=training.copies * rows, tune=tune, key=(*training.key, *key))


def count_patients(dataset: Dataset, rows: Mask | Integers) -> int:
    return int(np.count_nonzero(np.bincount(dataset.patient[rows])))


def logit(risks: Floats) -> Floats:
    risks = risks.clip(_NEAREST, 1 - _NEAREST)
    return np.log(risks) - np.log1p(-risks)


def linked(outcome: Outcome, risks: Floats) -> Floats:
    """Risks on the scale of a linear predictor: logit for a flag, cloglog for a time to an event."""
    if isinstance(outcome, TimeOutcome):
        return np.log(-np.log1p(-risks.clip(_NEAREST, 1 - _NEAREST)))
    return logit(risks)


def unlinked(outcome: Outcome, predictor: Floats) -> Floats:
    return risk_from(predictor) if isinstance(outcome, TimeOutcome) else expit(predictor)


@dataclass(frozen=True)
class WrappedFit(Generic[State]):
    """A step's own state around one fit, which answers whatever the step does not."""

    STATE: ClassVar[type[Any]]
    OPTIONS: ClassVar[tuple[str, ...]]  # the step's, which the fit inside goes without

    state: State
    inner: Fit

    @classmethod
    def plain(cls, written: NamedModel) -> NamedModel:
        return with_options(written, **dict.fromkeys(cls.OPTIONS))

    @classmethod
    def load(cls, load: Load, folder: Path, written: NamedModel, dataset: Dataset) -> Self:
        return cls(read_state(folder, cls.STATE), load(folder / INNER, cls.plain(written), dataset))

    def save(self, folder: Path) -> None:
        write_state(folder, self.state)
        self.inner.save(folder / INNER)

    def on(self, dataset: Dataset) -> Self:
        return replace(self, inner=self.inner.on(dataset))

    def attributions(self, rows: Mask, written: NamedModel) -> Attributions:
        return self.inner.attributions(rows, self.plain(written))

    def coefficients(self, written: NamedModel) -> pl.DataFrame:
        return self.inner.coefficients(self.plain(written))

    def equation(self, written: NamedModel) -> pl.DataFrame:
        return self.inner.equation(self.plain(written))

    def details(self, written: NamedModel) -> dict[str, pl.DataFrame]:
        return self.inner.details(self.plain(written))
