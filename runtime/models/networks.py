"""`mlp` and `lstm`: networks for a flag outcome."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..dataset import Floats, Integers
from ..design import Design, Positions
from ..design.inputs import Dense, dense_inputs
from .machines import Lesson, Machine
from .neural import Examples, Network, Weights, hidden_layers, outputs, train
from .standardising import Scales, check_cells, in_chunks

_FILE = "network.npz"


@dataclass(frozen=True)
class Trained(Machine):
    """The options say what the network is, so this is all that there is to save."""

    scales: Scales
    weights: Weights

    @classmethod
    def check(cls, design: Design, rows: Positions) -> None:
        check_cells(design, rows)

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, *self.weights, means=self.scales.means, factors=self.scales.factors)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / _FILE) as saved:
            return cls(Scales(saved["means"], saved["factors"]), [saved[f"arr_{n}"] for n in range(len(saved) - 2)])


class Classifier(Trained):
    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        design, network = lesson.design, _network(lesson.design)
        columns, reads = _histories(design, lesson.rows, network.steps or 1)
        scales = Scales.learn(columns if len(columns) == len(reads) else columns[reads[:, -1]], lesson.weights)
        examples, targets = Examples(scales.apply(columns), reads), lesson.events[:, None].astype(np.float32)
        random, name = np.random.default_rng(lesson.seed), design.predictors.written.name
        return cls(scales, train(network, examples, targets, lesson.weights, lesson.options, random, name))

    def scores(self, design: Design, rows: Positions) -> Floats:
        network = _network(design)

        def of(chunk: Positions) -> Floats:
            columns, reads = _histories(design, chunk, network.steps or 1)
            return outputs(network, self.weights, Examples(self.scales.apply(columns), reads))[:, 0]

        return in_chunks(of, rows, design.width)


def _network(design: Design) -> Network:
    model = design.predictors.written.node
    units, activations = hidden_layers(model.options, design.predictors.written.name)
    return Network(design.width, (*units, 1), (*activations, "linear"), len(units), steps=model.options.get("steps"))


def _histories(design: Design, rows: Positions, steps: int) -> tuple[Dense, Integers]:
    """The columns of every row that is read, once, and `Examples.reads`.

    Which rows are read depends on no outcome and on no split: see docs/learning.md.
    """
    patient, earlier = design.predictors.patient, rows[:, None] - np.arange(steps)[::-1]
    earlier = np.where((earlier >= 0) & (patient[earlier.clip(0)] == patient[rows, None]), earlier, -1)
    needed = np.unique(earlier[earlier >= 0])
    columns, reads = dense_inputs(design, needed), np.searchsorted(needed, earlier).astype(np.int32)
    incomplete = np.isnan(columns.max(axis=1))
    columns[incomplete] = 0
    reads[(earlier < 0) | incomplete[reads]] = -1
    return columns, reads
