"""Keras's layers and optimizers, called without state inside functions that are compiled once and shared by threads."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .backend import jax, keras
from .network import Network, Singles, Weights

Arguments = ParamSpec("Arguments")
Made = TypeVar("Made")
State = tuple[list[Any], list[Any]]  # the weights, and the optimizer's variables

_BUILDING = Lock()  # Keras names its layers from global counters


def _once(build: Callable[Arguments, Made]) -> Callable[Arguments, Made]:
    cached: Any = cache(build)

    def locked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Made:
        with _BUILDING:
            return cached(*arguments, **keywords)

    return locked


def _zeros(shape: tuple[int, ...], dtype: Any = None) -> Singles:
    """The layers' own weights are never used, and Keras's initializers would each be compiled."""
    return np.zeros(shape, np.float32)


def _layers(network: Network) -> list[Any]:
    layers, shape, last = [], network.shape(1) if network.steps else (1, network.inputs), len(network.units) - 1
    for place, (units, activation) in enumerate(zip(network.units, network.activations, strict=True)):
        shared: dict[str, Any] = {"kernel_initializer": _zeros, "bias_initializer": _zeros, "dtype": "float32"}
        if network.steps and place < last:
            shared |= {"recurrent_initializer": _zeros, "unit_forget_bias": False, "use_cudnn": False, "seed": 0}
            layers.append(keras.layers.LSTM(units, activation, return_sequences=place < last - 1, **shared))
        else:
            layers.append(keras.layers.Dense(units, activation, **shared))
        layers[-1].build(shape)
        shape = layers[-1].compute_output_shape(shape)
    return layers


def _forward(layers: list[Any], weights: Weights, rows: Any, present: Any, thin: Callable[[Any, int], Any]) -> list:
    """Each layer's output. `thin` is applied between layers."""
    found, remaining = [], iter(weights)
    for place, layer in enumerate(layers):
        recurrent = isinstance(layer, keras.layers.LSTM)
        given = thin(found[-1], place) if found else rows if recurrent else rows[:, 0]
        own, fixed = [next(remaining) for _ in layer.trainable_variables], layer.non_trainable_variables
        masks = {"mask": present} if recurrent else {}
        found.append(layer.stateless_call(own, [variable.value for variable in fixed], given, **masks)[0])
    return found


def _losses(network: Network, last: Any, targets: Any) -> Any:
    if network.loss == "cross_entropy":
        return (jax.nn.softplus(last) - targets * last).mean(axis=1)
    return (((last if network.loss == "squared_error" else jax.nn.sigmoid(last)) - targets) ** 2).mean(axis=1)


def _variables(layers: list[Any]) -> list[Any]:
    return [variable for layer in layers for variable in layer.trainable_variables]


class Trainer:
    def __init__(self, network: Network, optimizer: str, drops: bool, batches: int, size: int) -> None:
        self._network, self._drops, self._layers = network, drops, _layers(network)
        self._optimizer: Any = keras.optimizers.get(optimizer)
        self._optimizer.build(variables := _variables(self._layers))
        rows, each = network.shape(batches, size), (batches, size)
        shapes = rows, rows[:-1], (*each, network.units[-1]), each, (batches,)
        parcel = tuple(map(jax.ShapeDtypeStruct, shapes, ("float32", "bool", "float32", "float32", "uint32")))
        state = self.start([_zeros(variable.shape) for variable in variables], 0.0)
        self._compiled = jax.jit(self._steps).lower(state, parcel, 0, _zeros((2,))).compile()

    def start(self, weights: Weights, rate: float) -> State:
        is_rate = (variable.name == "learning_rate" for variable in self._optimizer.variables)
        own = zip(self._optimizer.variables, is_rate, strict=True)
        return weights, [np.float32(rate) if is_rate else variable.numpy() for variable, is_rate in own]

    def advance(self, state: State, parcel: tuple, batches: int, penalties: Singles) -> State:
        """One step for each of the parcel's first batches. `penalties` are the rate of dropout and `l1`."""
        jax.block_until_ready(state)  # or else parcels would pile up in memory
        return self._compiled(state, parcel, batches, penalties)

    def _steps(self, state: State, parcel: tuple, batches: int, penalties: Singles) -> State:
        def step(place: int, state: State) -> State:
            gradients = jax.grad(self._loss)(state[0], [part[place] for part in parcel], *penalties)
            weights, own = self._optimizer.stateless_apply(state[1], gradients, state[0])
            return list(weights), list(own)

        return jax.lax.fori_loop(0, batches, step, state)

    def _loss(self, weights: Weights, batch: list, dropout: float, l1: float) -> Any:
        rows, present, targets, shares, seed = batch

        def thin(active: Any, place: int) -> Any:
            if not self._drops:
                return active
            key = jax.random.fold_in(jax.random.key(seed), place)
            return active * jax.random.bernoulli(key, 1 - dropout, active.shape) / (1 - dropout)

        found = _forward(self._layers, weights, rows, present, thin)
        return shares @ (_losses(self._network, found[-1], targets) + l1 * abs(found[self._network.shown]).sum(axis=1))


trainer = _once(Trainer)


@_once
def predictor(network: Network, size: int) -> Callable[[Weights, Singles, Any], Any]:
    layers, shape = _layers(network)[: network.shown + 1], network.shape(size)
    every = [_zeros(variable.shape) for variable in _variables(layers)]

    def predict(weights: Weights, rows: Any, present: Any) -> Any:
        return _forward(layers, weights, rows, present, lambda active, _: active)[-1]

    compiled = jax.jit(predict).lower(every, _zeros(shape), np.zeros(shape[:-1], bool)).compile()
    return lambda weights, rows, present: compiled(weights[: len(every)], rows, present)
