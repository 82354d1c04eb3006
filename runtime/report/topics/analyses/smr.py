"""The standardised mortality ratio."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from .....compiler.plan import NamedAnalysis
from ....results import Results
from ... import wording
from ...blocks import Block, Grid, Row
from ...disclosure import Policy, Table
from ...released import Released
from .kind import Kind

_METHODS = {
    "person_time": "Expected events are the population's rates applied to the time that each patient spent at each "
    "age. The interval is exact, for a Poisson count.",
    "headcount": "Expected events are one year's, for the people in each age band at the index, while observed events "
    "are those of all follow-up: the ratio is too high if that is longer than a year, and too low if it is shorter. "
    "The interval is a normal approximation.",
}


def tables(results: Results, named: NamedAnalysis) -> dict[str, Table]:
    method = named.node.options["method"]
    table = Table(
        results.analysed[named.name].tables[""].with_columns(method=pl.lit(method)),
        labels=("method",),
        counts=("observed",),
        figures=("expected", "person_years"),
        support=("with_event", "without_event"),
        before=_protect,
        after=partial(_with_ratio, method),
    )
    return {"": table}


def _protect(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Against the cohort's exact count of events, this one would give away those of a few rows that are left out."""
    telling = policy.is_small(pl.col("left_out")) & (not policy.rounds)
    return frame.with_columns(with_event=pl.when(telling).then(1).otherwise("with_event"))


def _with_ratio(method: str, released: pl.DataFrame) -> pl.DataFrame:
    """From the released count, since the exact ratio times `expected` is the exact count."""
    from ....analyses.smr import ratio  # imports scipy, which a study without it need not wait for

    observed, expected = released.select("observed", "expected").row(0)
    figures = (None,) * 3 if observed is None else ratio(observed, expected, method)
    columns = {name: pl.lit(x, pl.Float64) for name, x in zip(("estimate", "lower", "upper"), figures, strict=True)}
    return released.with_columns(**columns).select("observed", "expected", *columns, "person_years", "method", "hidden")


def blocks(released: Released, named: NamedAnalysis) -> Iterator[Block]:
    row = released.tables[named.name].row(0, named=True)
    expected = wording.HIDDEN if row["expected"] is None else wording.fixed(row["expected"], 1)
    cells = [
        wording.count(row["person_years"]),
        wording.count(row["observed"]),
        expected,
        wording.with_interval(row, 2),
    ]
    yield Grid(
        "Observed and expected events in the whole cohort, with a 95% confidence interval.",
        ["Outcome", "Person-years", "Observed", "Expected", "Standardised ratio"],
        [Row([f"`{named.name_of(named.node.options['outcome'])}`", *cells])],
        _METHODS[row["method"]] + (" The ratio comes from the rounded count." if released.policy.hides else ""),
    )


KIND = Kind("Standardised mortality ratio", tables, blocks)
