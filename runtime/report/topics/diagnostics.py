"""How each final fit's options and penalty were chosen, and whether its hazards are proportional."""

import math
from collections.abc import Iterator

import polars as pl

from ....compiler.plan import NamedModel
from ...context import Context
from ...results import Results
from .. import wording
from ..blocks import Chart, Figure, Grid, Row, Section, Series, span
from ..disclosure import Policy, Table
from ..released import Released, Topic
from . import tuning
from .model import UNNAMED, stack
from .overview import folded

_HAZARDS = (
    "A score test for a trend in each term's effect over Kaplan-Meier time (Grambsch and Therneau). A small P value "
    "suggests that the hazard ratio changes with time. The model is not altered."
)


def tables(_context: Context, results: Results) -> dict[str, Table]:
    fits = results.validated.fits if results.validated else {}
    details = {named.name: fits[named.name].details(named) for named in results.plan.models if fits}
    searches, paths, tests = (
        {name: own[key] for name, own in details.items() if key in own} for key in ("tuning", "path", "hazards")
    )
    found = {}
    if searches:
        labels, figures = ("model", "trial", "term", "metric"), ("value", "score", "chosen")
        found["tuning"] = Table(stack(searches), labels, (), figures, ("patients",), before=_without_rare_groups)
    if paths:
        figures = ("lambda", "nonzero", "deviance", "se", "chosen")
        found["penalty_path"] = Table(stack(paths), ("model",), counts=(), figures=figures, support=())
    if tests:
        figures = ("chisq", "df", "p")
        table = Table(stack(tests), ("model", "term"), (), figures, support=("patients",), before=_without_rare_groups)
        found["proportional_hazards"] = table
    return found


def _without_rare_groups(tests: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """The terms of a model with `by` bear the name of their group."""
    rare = pl.col("patients") <= policy.limit
    return tests.with_columns(
        term=pl.when(rare).then(UNNAMED).otherwise("term"), patients=pl.col("patients").clip(lower_bound=1)
    )


def sections(released: Released) -> Iterator[Section]:
    if searches := _by_model(released, "tuning"):
        yield Section("tuning", "Tuning", (), [*tuning.blocks(released, searches)])
    if paths := _by_model(released, "penalty_path"):
        caption = (
            "The deviance of held-out rows at each strength of penalty, for the final fit. The band is one standard "
            "error over the inner folds, if there are any. Numbers in brackets count the coefficients that are not 0."
        )
        figure = Figure("penalty-path", caption, [_path(model, steps) for model, steps in paths])
        yield Section("penalties", "Choice of penalty", (), [figure])
    if tests := _by_model(released, "proportional_hazards"):
        blocks = [block for model, rows in tests for block in folded(released, model, [_hazards(model, rows)])]
        yield Section("hazards", "Proportional hazards", (), blocks)


def _by_model(released: Released, name: str) -> list[tuple[NamedModel, pl.DataFrame]]:
    table = released.tables.get(name)
    found = ((model, table.filter(model=model.name)) for model in released.plan.models if table is not None)
    return [(model, rows) for model, rows in found if len(rows)]


def _path(model: NamedModel, steps: pl.DataFrame) -> Chart:
    x, y = tuple(steps["lambda"].log()), steps["deviance"]
    band = (tuple(y - steps["se"]), tuple(y + steps["se"])) if not steps["se"].has_nulls() else ((), ())
    curve = Series(x, tuple(y), "line", 0, "", *band)
    low, high = span((*curve.y, *curve.lower, *curve.upper))
    best = steps.row(by_predicate=pl.col("chosen"), named=True)
    label = f"Chosen: λ = {wording.significant(best['lambda'])} ({best['nonzero']:,})"
    chosen = Series((math.log(best["lambda"]),) * 2, (low, high), "dashed", label=label)
    marked = steps.gather_every(math.ceil(len(steps) / 3)).select("lambda", "nonzero").rows()
    ticks = tuple((math.log(strength), f"{strength:.2g} ({nonzero:,})") for strength, nonzero in marked)
    extent = (low, high + (high - low) / 8)
    return Chart(
        model.title, "λ (logarithmic scale)", "Mean deviance", span(x), extent, (curve, chosen), "upper left", ticks
    )


def _hazards(model: NamedModel, tests: pl.DataFrame) -> Grid:
    rows = [
        Row([f"`{row['term']}`", wording.fixed(row["chisq"], 2), str(row["df"]), wording.p_value(row["p"])])
        if row["chisq"] is not None
        else Row([f"`{row['term']}`", wording.HIDDEN if row["hidden"] else wording.NOT_ESTIMABLE, "", ""])
        for row in tests.to_dicts()
    ]
    headers = ["Term", "χ²", "Degrees of freedom", "P value"]
    return Grid(f"The test of proportional hazards in `{model.title}`.", headers, rows, _HAZARDS)


TOPIC = Topic(tables, sections, waivers=("lookahead", "future_selection"))
