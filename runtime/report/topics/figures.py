"""The tables of performance, overall and by site or period, with what protects them."""

from dataclasses import replace

import polars as pl

from ...context import Context
from ...results import Results
from ..disclosure import RARE_LEVEL, Policy, Table
from .sizes import PART, repeats_table_one, with_part_rules

FIGURES = ("estimate", "se", "lower", "upper")
SPREAD = ("spread_low", "spread_high")
VARIATION = (*SPREAD, "spread_over", "prediction_lower", "prediction_upper", "tau", "groups")
KEY = ("metric", "horizon", "threshold", "specificity")
IS_COUNT = pl.col("metric").is_in(["n", "events"])
LEARNED = pl.col("specificity").is_not_null()  # the threshold comes from the data, not the study


def tables(_context: Context, results: Results) -> dict[str, Table]:
    if not results.validated:
        return {}
    return {"metrics": _overall(results)} | (
        {"metrics_by_group": _by_group(results)} if len(results.validated.by_group) else {}
    )


def _overall(results: Results) -> Table:
    assert results.validated
    table = figures_table(results.validated.metrics, results, PART, VARIATION)
    return replace(
        table,
        grains=(*table.grains, *((name, "spread_grain") for name in SPREAD)),
        exact={"count": pl.col("repeated")},
        before=lambda frame, policy: _protect_spreads(table.before(frame, policy), policy).with_columns(
            repeated=repeats_table_one(results, policy, _sibling("n", *PART), _sibling("events", *PART))
        ),
    )


def _by_group(results: Results) -> Table:
    assert results.validated
    table = figures_table(results.validated.by_group, results, (*PART, "by", "group"))
    return replace(
        table,
        support=(*table.support, "patients"),
        sums=((*PART, "metric"),),
        before=lambda frame, policy: _without_rare_names(table.before(frame, policy), policy),
        after=lambda frame: table.after(frame).filter(
            pl.col("group").ne_missing(RARE_LEVEL) | pl.struct(*PART, "group", *KEY).is_first_distinct()
        ),
    )


def figures_table(metrics: pl.DataFrame, results: Results, place: tuple[str, ...], more: tuple[str, ...] = ()) -> Table:
    n, events = _sibling("n", *place), _sibling("events", *place)
    frame = metrics.with_columns(
        count=pl.when(IS_COUNT).then("estimate").round().cast(pl.Int64),
        part_events=pl.when(pl.col("metric") != "n").then(events),
        part_others=pl.when(pl.col("metric") != "n").then(n - events),
        grain=_grain(n, events, results.plan.report.top, place),
    )
    columns = (*place, "metric", "horizon", "threshold", *FIGURES, "specificity", *more, "note", "hidden")
    return Table(
        frame,
        labels=(*place, *KEY),
        counts=("count",),
        figures=(*FIGURES, *more, "note"),
        support=("support", "part_events", "part_others"),
        telling="telling",
        grains=tuple((name, "grain") for name in FIGURES),
        before=lambda frame, policy: _protect(with_part_rules(frame, results, policy)),
        after=lambda released: _tidy(released).select(columns),
    )


def _protect(frame: pl.DataFrame) -> pl.DataFrame:
    is_size = pl.col("metric") == "n"
    return frame.with_columns(
        # A cut-off set for a specificity is one patient's score.
        threshold=pl.when(LEARNED).then(pl.col("threshold").round_sig_figs(3)).otherwise("threshold"),
        support=pl.when(pl.col("small_part") & ~is_size).then(1).otherwise("support"),
        telling=IS_COUNT & pl.when(is_size).then("n_tells").otherwise("events_tell"),
    )


def _protect_spreads(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """An end of a spread is the figure of one fold or period, which rests on only a share of the part's patients."""
    over = pl.col("spread_over")
    # Periods differ in size, so only a period's own row knows how far to round its ratios.
    unsafe = (
        IS_COUNT | policy.is_small(pl.col("spread_support")) | ((over == "periods") & pl.col("grain").is_not_null())
    )
    return frame.with_columns(
        *(pl.when(~unsafe.fill_null(False)).then(name).alias(name) for name in SPREAD),
        spread_grain=pl.col("grain") * pl.when(over == "folds").then(pl.col("groups")).fill_null(1),
    )


def _without_rare_names(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Small sites go last, since a place in the order would hint at a name."""
    rare = (pl.col("by") == "site") & (pl.col("patients") <= policy.limit)
    frame = frame.sort(rare, maintain_order=True)
    return frame.with_columns(
        group=pl.when(rare).then(pl.lit(RARE_LEVEL)).otherwise("group"),
        patients=pl.when(rare).then(1).otherwise("patients"),
    )


def _tidy(released: pl.DataFrame) -> pl.DataFrame:
    return released.with_columns(
        estimate=pl.when(IS_COUNT).then(pl.col("count").cast(pl.Float64)).otherwise("estimate"),
        threshold=pl.when(~(LEARNED & pl.col("hidden"))).then("threshold"),
    )


def _sibling(metric: str, *keys: str) -> pl.Expr:
    return pl.when(pl.col("metric") == metric).then("estimate").max().over(keys)


def _grain(n: pl.Expr, events: pl.Expr, top: int | None, place: tuple[str, ...]) -> pl.Expr:
    """How far one patient moves each figure that is a ratio of counts."""
    estimate, cutoff = pl.col("estimate"), (*place, "horizon", "threshold")
    grains = {
        "sensitivity": 1 / events,
        "sensitivity_top": 1 / events,
        "specificity": 1 / (n - events),
        "ppv": estimate / (_sibling("sensitivity", *cutoff) * events),
        "npv": estimate / (_sibling("specificity", *cutoff) * (n - events)),
        "ppv_top": pl.lit(1 / (top or 1)),
        "net_benefit": 1 / n,
        "scaled_brier": 1 / n,  # with the Brier score, it gives the share who had the event
        "oe": estimate / events,
        "rate": estimate / events,
    }
    return pl.coalesce(pl.when(pl.col("metric") == metric).then(grain) for metric, grain in grains.items())
