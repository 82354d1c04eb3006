"""What a plan keeps together: patients, or the clusters, sites or parts that they belong to."""

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Named, Plan, Validation
from ..dataset import Dataset, Integers, Mask


def clusters_of(study: Plan, plan: Named[Validation], dataset: Dataset, rows: Mask) -> Integers | None:
    """Per row, its value of `by`, if the plan has that."""
    by = plan.node.options["by"]
    return None if by is None else groups_of(study, plan, dataset, dataset.texts(by).codes, rows, "cluster")


def groups_of(
    study: Plan, plan: Named[Validation], dataset: Dataset, codes: Integers, rows: Mask, noun: str
) -> Integers:
    """The codes, once it is known that among these rows each patient has just one."""
    own, patient = codes[rows], dataset.patient[rows]
    if (own < 0).any():
        raise refusal(
            f"some rows have no {noun} in `{plan.name}`: the value is missing",
            'give them one: coalesce(x, "unknown")',
            "or exclude them in `cohort`",
        )
    waived = any(plan.node in waiver.subjects for waiver in study.waivers)
    if not waived and np.any((np.diff(patient) == 0) & (np.diff(own) != 0)):
        raise refusal(
            f"a patient has rows in more than one {noun} of `{plan.name}`, and so could be on both sides of a split",
            f"use a {noun} that is fixed for each patient, such as their first",
        )
    return codes
