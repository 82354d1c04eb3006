"""Naive Bayes classifiers. Both kinds add up a term for each column, and read their rows a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...compiler.plan import Type, Variable
from ..dataset import Floats, Mask
from ..design import Design, Positions, describe_columns
from ..design.inputs import batches, dense_inputs, sparse_inputs, suits_sparse, usual_values
from ..notices import Notice
from .machines import Lesson, Machine
from .solver import expit

_FILE = "bayes.npz"
_PATIENTS = 32_768  # in a batch
_SMOOTHING = 1e-9  # of the largest variance, added to each, as in scikit-learn
_PRESENCE = (
    "The model `{model}` sees only whether `{term}` is present (not 0; for a family, not its usual value), and not its "
    'size. To use that, band it with `case`, or write kind = "gaussian".'
)


@dataclass(frozen=True)
class NaiveBayes(Machine):
    """The score is `constant`, plus each column's `linear * z + quadratic * z^2`.

    For `odds`, z is 1 if the feature is present; otherwise it is the column less its `origin`.
    """

    odds: bool
    sparse: bool
    constant: float
    origin: Floats
    linear: Floats
    quadratic: Floats
    means: Floats  # of each column's term, in the training rows

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        return cls._by_odds(lesson) if lesson.options["kind"] == "odds" else cls._gaussian(lesson)

    @classmethod
    def _by_odds(cls, lesson: Lesson) -> Self:
        have, totals, means = _count_patients(lesson)
        shares = totals / totals.sum()
        log_odds = np.log(have + shares[:, None]) - np.log(np.maximum(totals[:, None] - have, 0) + shares[:, None])
        weights, zeros = np.where(have.any(axis=0), log_odds[1] - log_odds[0], 0), np.zeros(lesson.design.width)
        return cls(True, True, 0.0, zeros, weights, zeros, weights * means)

    @classmethod
    def _gaussian(cls, lesson: Lesson) -> Self:
        design, sparse = lesson.design, suits_sparse(lesson.design, len(lesson.rows))
        # Squares are taken about a typical row, where they lose no digits.
        origin = np.zeros(design.width)
        if not sparse:
            origin += np.median(dense_inputs(design, lesson.rows[:101]), axis=0)
        by_class = np.array([~lesson.events, lesson.events]) * lesson.weights
        totals, sums, squares, start = by_class.sum(axis=1), np.zeros((2, design.width)), np.zeros((2, design.width)), 0
        for z in _centred(design, lesson.rows, sparse, origin):
            weights = by_class[:, start : (start := start + z.shape[0])]
            sums, squares = sums + weights @ z, squares + weights @ (z * z)
        mean, square = sums.sum(axis=0) / totals.sum(), squares.sum(axis=0) / totals.sum()
        centres = sums / totals[:, None]
        least = _SMOOTHING * max(float((square - mean**2).max()), 0) or 1.0
        variances = np.maximum(squares / totals[:, None] - centres**2, 0) + least
        (linear,), (quadratic,) = np.diff(centres / variances, axis=0), np.diff(-0.5 / variances, axis=0)
        constant = (
            np.log(totals[1] / totals[0]) - 0.5 * np.diff(np.log(variances) + centres**2 / variances, axis=0).sum()
        )
        return cls(False, sparse, float(constant), origin, linear, quadratic, linear * mean + quadratic * square)

    def _columns(self, design: Design, rows: Positions) -> Iterator[Any]:
        if self.odds:
            return (_presence(design, x) for x in batches(design, rows, sparse=True))
        return _centred(design, rows, self.sparse, self.origin)

    def scores(self, design: Design, rows: Positions) -> Floats:
        # Not by BLAS, whose sum for a row depends on the rows beside it, and would break ties.
        def total(z: Any, by: Floats) -> Floats:
            return z @ by if self.sparse else (z * by).sum(axis=1)

        columns = self._columns(design, rows)
        terms = [total(z, self.linear) + (0 if self.odds else total(z * z, self.quadratic)) for z in columns]
        return self.constant + np.concatenate(terms)

    def risks(self, score: Floats) -> Floats | None:
        return None if self.odds else expit(score)

    def contributions(self, design: Design, rows: Positions) -> tuple[Floats, Floats]:
        z = np.concatenate([z.toarray() if self.sparse else z for z in self._columns(design, rows)])
        return np.full(len(rows), self.constant + self.means.sum()), z * (self.linear + z * self.quadratic) - self.means

    def tables(self) -> dict[str, tuple[str, Floats]]:
        return {"weights": ("weight", self.linear)} if self.odds else {}

    def notices(self, design: Design) -> Iterator[Notice]:
        if self.odds and (sized := _has_size(design)).any():
            for term in dict.fromkeys(column.term for column in describe_columns(design) if sized[column.place]):
                yield Notice(_PRESENCE, {"model": design.predictors.written.name, "term": term})

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, **vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / _FILE) as saved:
            arrays = (saved[name] for name in ("origin", "linear", "quadratic", "means"))
            return cls(bool(saved["odds"]), bool(saved["sparse"]), float(saved["constant"]), *arrays)


def _centred(design: Design, rows: Positions, sparse: bool, origin: Floats) -> Iterator[Any]:
    return (x.astype(float) if sparse else x - origin for x in batches(design, rows, sparse))


def _has_size(design: Design) -> Mask:
    """Per column: it is not made of flags and levels alone."""

    def is_number(variable: Variable) -> bool:
        return variable.basis is not None or variable.value.type is not Type.FLAG

    sized = np.zeros(design.width, bool)
    for block in design.blocks:
        sized[block.span] = any(is_number(v) for v in block.variables if v not in block.factors)
    return sized


def _presence(design: Design, x: Any) -> Any:
    """Of compressed rows. A level that training never saw keeps its mean coding."""
    usual = usual_values(design)
    if (compared := _has_size(design) | (usual != 0)).any():
        x.data = np.where(compared[x.indices], x.data != usual[x.indices], x.data)
    return x.astype(float, copy=False)


def _count_patients(lesson: Lesson) -> tuple[Floats, Floats, Floats]:
    """The controls and the cases who have each feature, and in all; and each feature's share of the rows.

    A patient is in each class that any of their rows is in, with those rows' mean weight and any of their features.
    """
    from scipy.sparse import csr_array

    design, keys = lesson.design, lesson.dataset.patient[lesson.rows] * np.int64(2) + lesson.events
    order = np.argsort(keys, kind="stable")
    rows, weights = lesson.rows[order], lesson.weights[order]
    edges = np.append(np.flatnonzero(np.diff(keys[order], prepend=-1)), len(order))
    cases = lesson.events[order[edges[:-1]]]
    by_class = np.array([~cases, cases]) * np.add.reduceat(weights, edges[:-1]) / np.diff(edges)
    have, sums, step = np.zeros((2, design.width)), np.zeros(design.width), max(1, _PATIENTS * len(cases) // len(rows))
    for first in range(0, len(cases), step):
        own = edges[first : first + step + 1]
        present = _presence(design, sparse_inputs(design, rows[own[0] : own[-1]]))
        sums += weights[own[0] : own[-1]] @ present
        if (size := own[-1] - own[0]) >= len(own):
            present = (csr_array((np.ones(size), np.arange(size), own - own[0])) @ present).sign()
        have += by_class[:, first : first + step] @ present
    return have, by_class.sum(axis=1), sums / weights.sum()
