"""`pca` and `autoencoder`. They never see the outcome, and their scores are rows by components."""

from typing import Any, Self

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Step
from ..dataset import Floats
from ..design import Design, Positions
from ..design.inputs import Dense, dense_inputs
from .machines import Lesson
from .networks import Trained
from .neural import Examples, Network, hidden_layers, outputs, train
from .standardising import Scales, chunks, in_chunks

_NO_VARIANCE = 1e-10  # of a standardised column's: what rounding to 32 bits leaves


def count_components(reduce: Step) -> int:
    return reduce.options["n"] if reduce.kind == "pca" else reduce.options["hidden"][-1]


def _options(design: Design) -> dict[str, Any]:
    return design.predictors.written.node.options["reduce"].options


class Principal(Trained):
    """Its one array of weights is columns by components."""

    supervised = False

    @classmethod
    def check(cls, design: Design, rows: Positions) -> None:
        super().check(design, rows)
        if _options(design)["n"] > design.width:
            raise refusal(
                f"`pca` of the model `{design.predictors.written.name}` asks for more components than it has columns",
                "ask for fewer",
            )

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        columns, count = dense_inputs(lesson.design, lesson.rows), _options(lesson.design)["n"]
        scales = Scales.learn(columns, lesson.copies)
        variances, axes = _axes(scales.apply(columns), lesson.copies / lesson.copies.sum())
        axes = axes[:, :count][:, variances[:count] > _NO_VARIANCE]
        # The largest loading is positive. Of two that differ only by rounding, as a factor's two levels do, the first.
        axes *= np.sign(axes[np.abs(axes).round(6).argmax(axis=0), np.arange(axes.shape[1])])
        return cls(scales, [np.pad(axes, ((0, 0), (0, count - axes.shape[1])))])

    def scores(self, design: Design, rows: Positions) -> Floats:
        axes: Floats = self.weights[0]
        return in_chunks(lambda chunk: np.dot(self.scales.inputs(design, chunk), axes), rows, design.width)


def _axes(columns: Dense, shares: Floats) -> tuple[Floats, Floats]:
    """The variances along the principal axes, the largest first, and those axes as columns."""
    roots, (rows, width) = np.sqrt(shares)[:, None], columns.shape
    if width > rows:
        _, singular, axes = np.linalg.svd(columns * roots, full_matrices=False)
        return singular**2, axes.T
    covariance = np.zeros((width, width))
    for part in chunks(rows, width):
        weighted = columns[part] * roots[part]
        covariance += weighted.T @ weighted
    variances, axes = np.linalg.eigh(covariance)
    return variances[::-1], axes[:, ::-1]


class Autoencoder(Trained):
    supervised = False

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        design, options = lesson.design, _options(lesson.design)
        columns = dense_inputs(design, lesson.rows)
        scales = Scales.learn(columns, lesson.copies)
        scales.apply(columns)
        targets = _between_0_and_1(columns) if options["output"] == "sigmoid" else columns
        random, name = np.random.default_rng([lesson.seed, 1]), design.predictors.written.name  # not the inner model's
        return cls(scales, train(_network(design), _singly(columns), targets, lesson.copies, options, random, name))

    def scores(self, design: Design, rows: Positions) -> Floats:
        def of(chunk: Positions) -> Floats:
            columns = self.scales.inputs(design, chunk)
            codes = outputs(_network(design), self.weights, _singly(columns))
            return np.where(np.isnan(columns).any(axis=1, keepdims=True), np.nan, codes)

        return in_chunks(of, rows, design.width)


def _network(design: Design) -> Network:
    """The decoder mirrors the encoder."""
    options = _options(design)
    units, activations = hidden_layers(options, design.predictors.written.name)
    squashed = options["loss"] == "squared_error" and options["output"] == "sigmoid"
    return Network(
        design.width,
        (*units, *units[-2::-1], design.width),
        (*activations, *activations[-2::-1], "linear"),
        shown=len(units) - 1,
        loss="squared_error_of_sigmoid" if squashed else options["loss"],
    )


def _singly(columns: Dense) -> Examples:
    return Examples(columns, np.arange(len(columns))[:, None])


def _between_0_and_1(columns: Dense) -> Dense:
    shifted = columns - columns.min(axis=0)
    return np.divide(shifted, spans := shifted.max(axis=0), out=shifted, where=spans > 0)


REDUCERS: dict[str, type[Trained]] = {"pca": Principal, "autoencoder": Autoencoder}
