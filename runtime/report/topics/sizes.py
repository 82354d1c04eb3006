"""What the sizes of the parts forbid, in every table that describes a part."""

import polars as pl

from ...results import Results
from ..disclosure import Policy
from .characteristics import exact_sizes
from .cross_tables import smallest_cells

PART = ("plan", "model", "part")


def repeats_table_one(results: Results, policy: Policy, rows: pl.Expr, events: pl.Expr) -> pl.Expr:
    """Whether a model's counts are those of a column of Table 1, so that they tell nothing new."""
    models = () if policy.rounds else results.plan.models
    sizes = {outcome: exact_sizes(results, outcome, policy) for outcome in {model.node.outcome for model in models}}
    same = (
        (pl.col("model") == model.name) & (rows == size[0]) & (events == size[1])
        for model in models
        for size in sizes[model.node.outcome]
    )
    return pl.any_horizontal(pl.lit(False), *same)


def with_part_rules(frame: pl.DataFrame, results: Results, policy: Policy) -> pl.DataFrame:
    """Adds `small_part`, and whether the part's exact size or events would give away a small count by subtraction."""
    assert results.validated
    metric, n, events = pl.col("metric"), pl.col("n"), pl.col("events")
    parts = results.validated.metrics.group_by(PART).agg(
        *(pl.col("estimate").filter(metric == name).max().round().alias(name) for name in ("n", "events")),
        *(pl.col("support").filter(metric == name).min().alias(f"{name}_support") for name in ("n", "events")),
    )
    few = policy.is_small(n) | policy.is_small(pl.col("n_support"))
    small = few | pl.any_horizontal(map(policy.is_small, (events, n - events, pl.col("events_support"))))
    for (plan, model), fewest in smallest_cells(results).items():
        if policy.small(fewest):
            own = (
                pl.col("part") != "test"
                if plan is None
                else pl.col("plan").eq_missing(plan) & (pl.col("part") == "test")
            )
            small |= (pl.col("model") == model) & own
    cohort = len(results.extracted.dataset)
    left_out = policy.is_small(cohort - n) | policy.is_small(cohort - n.sum().over("plan", "model"))
    near_another_model = policy.is_small(n.sort().diff()).any().over("plan", "part")
    parts = parts.with_columns(small_part=small, telling=few | left_out | near_another_model).select(
        *PART,
        "small_part",
        # Plans share rows, so one plan's parts can complete the sum that hides another's.
        n_tells=pl.col("telling").any().over("model"),
        events_tell=(pl.col("telling") | pl.col("small_part")).any().over("model"),
    )
    return frame.join(parts, on=PART, how="left", nulls_equal=True, maintain_order="left").with_columns(
        pl.col("small_part", "n_tells", "events_tell").fill_null(False)
    )
