"""Models that only sort patients into a few groups, so that their figures are a table of counts in disguise."""

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ...dataset import Floats, Mask
from ...results import Results
from .describe import categories_of

if TYPE_CHECKING:
    from ...validation.subject import Subject

FEW_GROUPS = 8  # as three flags make
_GLANCE = 2_000  # rows
_SCORES: "WeakKeyDictionary[Subject, Floats | None]" = WeakKeyDictionary()  # many tables ask


def smallest_cells(results: Results) -> dict[tuple[str | None, str], int]:
    """The fewest patients with one score and one outcome, in each plan's held-out rows of each such model.

    The plan None stands for the development rows. Weights, errors and the AUC at full precision give those counts.
    """
    assert results.validated
    found = {}
    for name, subject in results.validated.subjects.items():
        if subject not in _SCORES:
            _SCORES[subject] = _few_scores(subject)
        if (scores := _SCORES[subject]) is None:
            continue
        found[None, name] = _fewest(subject, scores)
        for (plan, model), held in results.validated.work.items():
            if model == name and held.part == "test":
                # Folds are pooled, so their rows are grouped as the one final fit groups them.
                own = held.prediction if len(held.folds) == 1 else held.subject.predict(held.subject.final, held.rows)
                found[plan, name] = _fewest(subject, own.score)
    return found


def _few_scores(subject: "Subject") -> Floats | None:
    """Those of the development rows, if they are few or each has a weight of its own."""
    weights = subject.final.coefficients(subject.written)["estimate"]
    most = max(FEW_GROUPS, int((weights != 0).sum()) + 1)

    def among(rows: Mask) -> Floats | None:
        scores = subject.predict(subject.final, rows).score
        return scores if len(np.unique(scores[~np.isnan(scores)])) <= most else None

    rows = subject.development
    return None if among(rows & (np.cumsum(rows) <= _GLANCE)) is None else among(rows)


def _fewest(subject: "Subject", scores: Floats) -> int:
    outcome = categories_of(subject.dataset, subject.written.node.outcome).codes
    cells = pl.DataFrame({"score": scores, "outcome": outcome, "patient": subject.dataset.patient})
    cells = cells.filter(~np.isnan(scores) & (outcome >= 0))
    return min(cells.group_by("score", "outcome").agg(pl.col("patient").n_unique())["patient"], default=0)
