"""Feeds rows to a network, to train it or to read its outputs.

Rows reach the compiled code in parcels of one size, so it is compiled once however many rows each fit has. Every random
choice comes from the fit's own generator.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....compiler import refusal
from ...dataset import Floats, Integers
from .network import Network, Singles, Weights

# Keras's own, but for Adadelta, which hardly moves at Keras's 0.001 and was published without a rate.
_RATES = {"adam": 0.001, "rmsprop": 0.001, "sgd": 0.01, "adadelta": 1.0}
_PARCEL_CELLS = 1 << 21
_MOST_BATCHES = 128  # in a parcel
_PREDICTED_ROWS = 512


@dataclass(frozen=True)
class Examples:
    columns: Singles  # rows by inputs
    reads: Integers  # examples by steps: rows of `columns`, the oldest first, and -1 before the first

    def gather(self, examples: Integers) -> tuple[Singles, NDArray[np.bool_]]:
        reads = self.reads[examples]
        return self.columns.take(reads.clip(0), axis=0), reads >= 0


def train(
    network: Network,
    examples: Examples,
    targets: Singles,
    weights: Floats,
    options: dict[str, Any],
    random: np.random.Generator,
    name: str,
) -> Weights:
    """`targets` are examples by outputs."""
    from .compiled import trainer

    size = min(options["batch_size"], 1 << (len(targets) - 1).bit_length())
    per_parcel = int(np.clip(_PARCEL_CELLS // np.prod(network.shape(size)), 1, _MOST_BATCHES))
    dropout, optimizer = options.get("dropout") or 0.0, options["optimizer"]
    compiled = trainer(network, optimizer, bool(dropout), per_parcel, size)
    start = _first_weights(network, random)
    if network.loss != "squared_error":  # starting at the mean spares the epochs that a rare outcome would take
        mean = np.average(targets, 0, weights).clip(1e-4, 1 - 1e-4)
        start[-1][:] = np.log(mean / (1 - mean))
    state = compiled.start(start, options["learning_rate"] or _RATES[optimizer])
    penalties = np.array([dropout, options.get("l1") or 0.0], np.float32)
    weights, batches = (weights / weights.mean()).astype(np.float32), _batches(len(targets), size, options, random)
    while found := list(islice(batches, per_parcel)):
        chosen = np.full((per_parcel, size), -1)
        for place, batch in enumerate(found):
            chosen[place, : len(batch)] = batch
        real = chosen >= 0
        shares = weights[chosen] * real / real.sum(1, np.float32, keepdims=True).clip(1)
        seeds = random.integers(2**32, size=per_parcel, dtype=np.uint32)
        state = compiled.advance(
            state, (*examples.gather(chosen), targets[chosen], shares, seeds), len(found), penalties
        )
    learned = [np.array(array) for array in state[0]]
    if not all(np.isfinite(array).all() for array in learned):
        raise refusal(f"the network of the model `{name}` diverged", "lower its `learning_rate`")
    return learned


def outputs(network: Network, weights: Weights, examples: Examples) -> Floats:
    """Of the shown layer: examples by units."""
    from .compiled import predictor

    predict, count = predictor(network, _PREDICTED_ROWS), len(examples.reads)
    found = np.empty((count, network.units[network.shown]))
    for start in range(0, count, _PREDICTED_ROWS):
        parcel = examples.gather(np.arange(start, start + _PREDICTED_ROWS).clip(max=count - 1))
        found[start : start + _PREDICTED_ROWS] = np.asarray(predict(weights, *parcel))[: count - start]
    return found


def _batches(count: int, size: int, options: dict[str, Any], random: np.random.Generator) -> Iterator[Integers]:
    """Of nearly equal size, so that no step is taken on the few rows that are left over."""
    number = -(-count // size)
    for _ in range(options["epochs"]):
        order = random.permutation(count)
        yield from (order[first::number] for first in range(number))


def _first_weights(network: Network, random: np.random.Generator) -> Weights:
    """As Keras draws them: Glorot's uniform kernels, orthogonal recurrent ones, and forget gates that start open."""
    arrays = []
    for place, (inputs, units) in enumerate(zip((network.inputs, *network.units), network.units, strict=False)):
        recurrent = bool(network.steps) and place < len(network.units) - 1
        width = 4 * units if recurrent else units
        arrays.append(random.uniform(-1, 1, (inputs, width)) * np.sqrt(6 / (inputs + width)))
        if recurrent:
            orthogonal, triangle = np.linalg.qr(random.normal(size=(width, units)))
            arrays.append((orthogonal * np.sign(triangle.diagonal())).T)
        arrays.append(np.repeat([0, 1, 0, 0], units) if recurrent else np.zeros(units))
    return [np.ascontiguousarray(array, np.float32) for array in arrays]
