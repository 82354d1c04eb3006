"""A network as plain data."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ....compiler import refusal

Singles = NDArray[np.float32]
Weights = list[NDArray]  # in Keras's order: each layer's kernel, an LSTM's recurrent kernel, and the bias


@dataclass(frozen=True)
class Network:
    """All that changes the compiled code. The last layer is linear: a sigmoid is left to the loss."""

    inputs: int
    units: tuple[int, ...]
    activations: tuple[str, ...]
    shown: int  # the layer whose output is wanted, and whose activity `l1` penalises
    loss: Literal["cross_entropy", "squared_error", "squared_error_of_sigmoid"] = "cross_entropy"
    steps: int | None = None  # if set, every layer but the last is an LSTM

    def shape(self, *rows: int) -> tuple[int, ...]:
        return (*rows, self.steps or 1, self.inputs)


def hidden_layers(options: dict[str, Any], name: str) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Their units and activations. Tuning may pair options that the compiler never saw together."""
    units, activations = tuple(options["hidden"]), tuple(options["activation"])
    if len(activations) not in (1, len(units)):
        raise refusal(f"the model `{name}` needs one `activation`, or one for each of the `hidden` layers")
    return units, activations * (len(units) // len(activations))
