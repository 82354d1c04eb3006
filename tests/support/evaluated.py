"""Figures for plain arrays."""

import numpy as np
from prespec.compiler.plan import ReportSettings
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.metrics import Evaluation, Predicted, metrics_table, sample_of
from prespec.runtime.models.interface import Prediction


def flags(happened):
    return Flags(np.asarray(happened, float))


def times(time, status, horizon, until=None):
    return Times(np.asarray(time, float), np.asarray(status, np.int8), until, (horizon,), True)


def evaluation(outcome, risk=None, score=None, patient=None, weights=None):
    score = np.asarray(risk if score is None else score, float)
    patient = np.arange(len(score)) if patient is None else np.asarray(patient)
    sample = sample_of(outcome, patient, np.ones(len(score)) if weights is None else np.asarray(weights, float))
    prediction = Prediction(score, None if risk is None else np.array([risk], float))
    horizons = outcome.horizons if isinstance(outcome, Times) else (None,)
    return Evaluation(sample, Predicted.of(prediction, sample, horizons))


def figures(evaluated, training=None, **settings):
    """Each metric's row; ask for one threshold at a time."""
    table = metrics_table(evaluated, ReportSettings(**settings), training or evaluated)
    return {row["metric"]: row for row in table.to_dicts()}


def invented(kind, size, seed):
    """An outcome, with tied times, and risks near the true ones."""
    random = np.random.default_rng(seed)
    x = random.normal(size=size)
    risk = -np.expm1(-0.4 * np.exp(0.8 * x))
    if kind == "flag":
        return flags(random.random(size) < risk), risk
    onset = np.ceil(random.exponential(25 * np.exp(-0.8 * x)))
    death = np.ceil(random.exponential(50, size)) if kind == "competing" else np.inf
    time = np.minimum(np.minimum(onset, death), random.integers(1, 30, size))
    return times(time, np.select([onset == time, death == time], [1, 2]), 10, 15), risk
