"""Machine learning models over hand-built cohorts."""

from types import SimpleNamespace

import numpy as np
from prespec.compiler.functions.table import FUNCTIONS
from prespec.runtime.context import Context
from prespec.runtime.models import Training, learner


def model(cohort, kind, /, *terms, **options):
    """With the language's own defaults."""
    written = cohort.model(*terms)
    defaults = {option.name: option.default for option in FUNCTIONS[kind].parameters if option.name != "formula"}
    return written.replace(node=written.node.replace(kind=kind, options=defaults | options))


def bound(cohort, written, jobs=1, dataset=None):
    return learner(Context(SimpleNamespace(seed=1), jobs), written, dataset or cohort.dataset)


def fitted(cohort, written, copies=None, jobs=1, **training):
    copies = np.asarray(cohort.everyone if copies is None else copies, float)
    return bound(cohort, written, jobs).fit(Training(copies, **{"final": True} | training))
