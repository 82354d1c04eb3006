"""Grambsch and Therneau's score test of proportional hazards, on the Kaplan-Meier scale of time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ...compiler.plan import Record
from ..dataset import Floats, Mask
from ..design import Design, Positions, Support, describe_columns
from .solver import Cox, Solution

GLOBAL = "(Global)"
_SCHEMA = {"term": pl.String, "chisq": pl.Float64, "df": pl.Int64, "p": pl.Float64, "patients": pl.Int64}
_NONE = 1e-9  # of a column's information


class Trend(Record):
    """Whether some coefficients change with time. With no degree of freedom, it cannot be told."""

    chisq: float
    df: int


class Proportionality(Record):
    terms: tuple[Trend, ...]  # per block of the design
    overall: Trend
    patients: int  # who had an event

    def table(self, design: Design, support: Support) -> pl.DataFrame:
        from scipy.special import chdtrc  # a fit that is never reported does not pay for the import

        rows = [
            (term, trend.chisq, trend.df, float(chdtrc(trend.df, trend.chisq)), patients)
            if trend.df
            else (term, None, 0, None, patients)
            for term, trend, patients in self.named(design, support)
        ]
        return pl.DataFrame(rows, _SCHEMA, orient="row")

    def named(self, design: Design, support: Support) -> Iterator[tuple[str, Trend, int]]:
        blocks = {b.start: (b, trend) for b, trend in zip(design.blocks, self.terms, strict=True) if b.width}
        for column in describe_columns(design):
            if column.place in blocks:
                block, trend = blocks[column.place]
                yield column.term, trend, min(self.patients, *support.patients[block.span])
        yield GLOBAL, self.overall, self.patients


def proportionality(design: Design, rows: Positions, cox: Cox, solution: Solution) -> Proportionality:
    """Columns that are aliased or infinite are not tested."""
    matrix, free = design.matrix(rows), solution.estimable
    matrix = matrix.minus(matrix.means(cox.weights), overwrite=True)
    predictor, scale, block = solution.predictor(), _share_failed(cox), np.ix_(free, free)
    plain, once, twice = (cox.expand_scaled(matrix, predictor, scale**power) for power in range(3))
    units = np.sqrt(plain.information.diagonal()[free])
    own, crossed, trends = (part.information[block] / np.outer(units, units) for part in (plain, once, twice))
    # What is known of the trends, once the coefficients themselves have been estimated.
    information = trends - crossed @ np.linalg.pinv(own, hermitian=True) @ crossed
    score, places = once.gradient[free] / units, np.flatnonzero(free)
    terms = [_trend(score, information, (places >= b.span.start) & (places < b.span.stop)) for b in design.blocks]
    patients = len(np.unique(design.predictors.patient[rows[cox.events]]))
    return Proportionality(terms=tuple(terms), overall=_trend(score, information, places >= 0), patients=patients)


def _share_failed(cox: Cox) -> Floats:
    """Per row, 1 less the Kaplan-Meier curve of all strata together, just before its time. Its range is made 0 to 1."""
    _, slot = np.unique(cox.time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(slot, cox.copies)[::-1])[::-1]
    failed = 1 - np.append(1.0, np.cumprod(1 - np.bincount(slot, cox.copies * cox.events) / at_risk))[slot]
    return failed / (failed[cox.events].max() or 1.0)


def _trend(score: Floats, information: Floats, tested: Mask) -> Trend:
    sizes, directions = np.linalg.eigh(information[np.ix_(tested, tested)])
    known = sizes > _NONE
    return Trend(chisq=float(((score[tested] @ directions[:, known]) ** 2 / sizes[known]).sum()), df=int(known.sum()))
