"""Random parts that keep groups of rows together, and share out each stratum evenly."""

from collections.abc import Sequence

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Outcome
from ..context import Context
from ..dataset import Dataset, Flags, Floats, Integers, Mask
from .interface import Training

DEFAULT_FOLDS = 10


def split(
    random: np.random.Generator, groups: Integers, strata: Integers | Mask, parts: int | Sequence[float]
) -> Integers:
    """Per row, its part: one of so many equal folds, or of parts with these shares of the groups.

    A group's stratum is the highest of its rows'. Only the order of the groups' numbers matters. Folds differ by at
    most one group, overall and in each stratum. A part may be empty if groups are few.
    """
    _, group = np.unique(groups, return_inverse=True)
    stratum = np.zeros(group.max(initial=-1) + 1, np.int64)
    np.maximum.at(stratum, group, np.asarray(strata, np.int64))
    shuffled = random.permutation(len(stratum))
    order = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    part = np.empty(len(order), np.int64)
    part[order] = np.arange(len(order)) % parts if isinstance(parts, int) else _by_shares(np.bincount(stratum), parts)
    return part[group]


def _by_shares(sizes: Integers, shares: Sequence[float]) -> Integers:
    """Parts for groups sorted by stratum. Each stratum makes up for the rounding of those before it."""
    edges = np.cumsum(shares) / np.sum(shares)
    given, parts = np.zeros(len(edges), np.int64), [np.empty(0, np.int64)]
    for size in sizes:
        ends = np.floor((given[-1] + size) * edges + 0.5).astype(np.int64) - given
        ends = np.maximum.accumulate(np.clip(ends, 0, size))
        parts.append(np.repeat(np.arange(len(edges)), np.diff(ends, prepend=0)))
        given += ends
    return np.concatenate(parts)


def has_outcome(dataset: Dataset, outcome: Outcome, horizon: Floats | None = None) -> Mask:
    """Per row, whether the event happened: by `until`, and by the row's `Training.horizon`."""
    observed = dataset.outcomes[outcome]
    if isinstance(observed, Flags):
        return observed.happened == 1
    events = observed.cut(observed.until).status == 1
    return events if horizon is None else events & (observed.time <= horizon)


def inner_folds(context: Context, dataset: Dataset, outcome: Outcome, training: Training, k: int | None) -> Integers:
    """Per row of the data set, its fold from 0 to k - 1 (by default 10 folds); -1 for a row with no copies."""
    k = k or DEFAULT_FOLDS
    rows = np.flatnonzero(training.copies)
    groups = (dataset.patient if training.clusters is None else training.clusters)[rows]
    strata = has_outcome(dataset, outcome, training.horizon)[rows]
    folds = np.full(len(dataset), -1)
    folds[rows] = split(context.random("inner folds", *training.key), groups, strata, k)
    if (filled := folds.max(initial=-1) + 1) < k:
        units = "patients" if training.clusters is None else "clusters"
        raise refusal(f"{k} inner folds need as many {units}, and the training rows have {filled}", "lower `folds`")
    return folds
