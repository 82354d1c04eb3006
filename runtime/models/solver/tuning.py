"""Chooses a penalty's strength by the deviance of rows that the fit did not see."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ...dataset import Floats, Integers, Mask
from ...design.matrix import Positions
from .cox import Cox
from .likelihood import Likelihood
from .path import Path


class OneClassError(ValueError):
    """Without one of the folds, no events are left, or only events."""


@dataclass(frozen=True)
class Walk:
    """The default path as far as its early stop. Only the coefficients that are not 0 are kept."""

    lambdas: Floats
    places: list[Positions]
    values: list[Floats]
    width: int

    @classmethod
    def down(cls, path: Path, rows: float) -> "Walk":
        lambdas, places, values = path.lambdas(rows), [], []
        for point in path.until_flat(lambdas, saturated(path.likelihood)):
            places.append(np.flatnonzero(point.coefficients))
            values.append(point.coefficients[places[-1]])
        return cls(lambdas[: len(places)], places, values, path.matrix.width)

    def __getitem__(self, step: int) -> Floats:
        coefficients = np.zeros(self.width)
        coefficients[self.places[step]] = self.values[step]
        return coefficients

    def __iter__(self) -> Iterator[Floats]:
        return (self[step] for step in range(len(self.lambdas)))


def saturated(likelihood: Likelihood) -> float:
    """The highest log likelihood that any predictor approaches, from which deviance is measured."""
    if not isinstance(likelihood, Cox):
        return 0.0
    rows = np.flatnonzero(likelihood.events)
    time, strata = likelihood.time[rows], np.zeros(len(rows)) if likelihood.strata is None else likelihood.strata[rows]
    # At best, each time's events are alone in their risk set.
    alone = np.cumsum((np.diff(time, prepend=np.inf) != 0) | (np.diff(strata, prepend=-1) != 0))
    weights, copies = likelihood.weights[rows], likelihood.copies[rows]
    apart = Cox(time, likelihood.events[rows], weights, copies, likelihood.ties, strata=alone)
    return apart.value(np.zeros(len(rows)))


def mean_deviances(likelihood: Likelihood, predictors: Iterable[Floats]) -> Floats:
    values = np.array([likelihood.value(predictor) for predictor in predictors])
    return 2 * (saturated(likelihood) - values) / likelihood.weights.sum()


def cross_validate(path: Path, lambdas: Floats, folds: Integers, threads: int = 1) -> tuple[Floats, Floats]:
    """Per lambda, the mean deviance of a held-out row, and its standard error over the folds."""
    held_out = [folds == fold for fold in np.flatnonzero(np.bincount(folds))]
    if len(held_out) < 2:
        raise OneClassError
    with ThreadPoolExecutor(threads) as pool:
        deviances = np.array(list(pool.map(lambda rows: _held_out_deviances(path, lambdas, rows), held_out)))
    weights = [path.likelihood.weights[rows].sum() for rows in held_out]
    mean = np.average(deviances, axis=0, weights=weights)
    return mean, np.sqrt(np.average((deviances - mean) ** 2, axis=0, weights=weights) / (len(held_out) - 1))


def _held_out_deviances(path: Path, lambdas: Floats, held_out: Mask) -> Floats:
    matrix, whole = path.matrix, path.likelihood
    kept, rest = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    events = whole.events[kept]
    if not events.any() or (path.intercept and events.all()):
        raise OneClassError
    training = whole.on(kept, whole.weights[kept])
    points = Path(matrix.take(kept), training, path.intercept, path.alpha).along(lambdas)
    if not isinstance(whole, Cox):
        times = matrix.take(rest).times
        return mean_deviances(whole.on(rest, whole.weights[rest]), (times(point.coefficients) for point in points))
    # A fold's own risk sets are too thin, so its deviance is what it adds to the others' (Verweij and van Houwelingen).
    added = np.array([whole.value(matrix.times(point.coefficients)) - point.value for point in points])
    return 2 * (saturated(whole) - saturated(training) - added) / whole.weights[rest].sum()
