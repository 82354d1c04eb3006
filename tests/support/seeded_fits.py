"""Fits of hand-built models that make random choices."""

from types import SimpleNamespace

from prespec.runtime.context import Context
from prespec.runtime.models import Training, learner

CONTEXT = Context(SimpleNamespace(seed=1, models=(), analyses=(), name_of=lambda _: None))


def fit(data, model, copies=None, final=True, **training):
    copies = data.everyone if copies is None else copies
    return learner(CONTEXT, model, data.dataset).fit(Training(copies.astype(float), final=final, **training))
