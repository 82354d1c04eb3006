"""Rubin's rules, over the tables of a model's fits to several imputations."""

import math

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from ..dataset import Floats
from .interface import COEFFICIENTS


def pooled(estimates: Floats, errors: Floats, freedom: float) -> dict[str, float]:
    """With Barnard and Rubin's degrees of freedom. `freedom` is what complete data would have."""
    m, estimate = len(estimates), float(estimates.mean())
    between = (1 + 1 / m) * estimates.var(ddof=1)
    total = np.mean(errors**2) + between
    lost, se = between / total, math.sqrt(total)
    observed = (freedom + 1) / (freedom + 3) * freedom * (1 - lost)
    degrees = 1 / (lost**2 / (m - 1) + 1 / observed)
    margin, p = se * stdtrit(degrees, 0.975), 2 * stdtr(degrees, -abs(estimate) / se)
    return {"estimate": estimate, "se": se, "lower": estimate - margin, "upper": estimate + margin, "p": p}


def pooled_coefficients(tables: list[pl.DataFrame], freedom: float) -> pl.DataFrame:
    rows = []
    for (term,), own in pl.concat(tables).group_by("term", maintain_order=True):
        row = {"term": term, "patients": own["patients"].min(), "note": own["note"].drop_nulls().first()}
        if len(own) != len(tables):
            row["note"] = "not estimable: only some imputations have this column"
        elif not own["se"].has_nulls():
            row |= pooled(own["estimate"].to_numpy(), own["se"].to_numpy(), freedom)
        elif not own["estimate"].has_nulls():
            row["estimate"] = own["estimate"].mean()
        rows.append(row)
    return pl.DataFrame(rows, schema=COEFFICIENTS)


def pooled_equation(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Means; of a survival, on the scale on which risks are pooled."""
    value, is_survival = pl.col("value"), pl.col("item").first().str.starts_with("survival")
    mean = pl.when(is_survival).then((-(-value.log()).log().mean().exp()).exp()).otherwise(value.mean())
    return pl.concat(tables).group_by("term", "item", maintain_order=True).agg(value=mean, patients=pl.min("patients"))
