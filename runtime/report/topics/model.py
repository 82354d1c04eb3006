"""The full model: its weights, and all else that a risk needs."""

import math
from collections.abc import Iterator
from itertools import compress

import polars as pl

from ....compiler.english import is_developed, is_updated
from ....compiler.plan import NamedModel, Plan
from ...context import Context
from ...results import Results
from .. import wording
from ..blocks import Block, Bullets, Estimate, Figure, Forest, Grid, Paragraph, Row, Section
from ..disclosure import RARE_LEVEL, Policy, Table
from ..released import Released, Topic
from .calculator import calculator, calculators
from .cross_tables import smallest_cells
from .overview import folded, has_many_models
from .recipe import has_basis, recipe

INTERCEPT = "(Intercept)"
IS_INTERCEPT = pl.col("term").str.contains(INTERCEPT, literal=True)  # of the model, or of one of its groups
HAS_RATIO = ~IS_INTERCEPT & ~pl.col("term").str.contains("rcs(", literal=True)
UNNAMED = pl.col("term").str.replace(r"(?s)\[.*", f"[{RARE_LEVEL}]")
WITHHELD = "hidden: it rests on too few patients"
RATIOS = {"logistic": "Odds ratio", "cox": "Hazard ratio"}  # what the exponential of a weight is
MOST_ROWS = 60  # of a table on the page
MOST_IN_A_SERIES = 3  # of rows that differ only in a number
LARGEST = "numbers and flags first, and then the levels or members with the largest coefficients"
MOST_DRAWN = 30  # in a forest plot


def tables(_context: Context, results: Results) -> dict[str, Table]:
    if not results.validated:
        return {}
    fits = [(named, results.validated.fits[named.name]) for named in results.plan.models]
    weights = stack({named.name: fit.coefficients(named) for named, fit in fits})
    equations = stack({named.name: fit.equation(named) for named, fit in fits})
    fewest = pl.concat([frame.select("model", "patients") for frame in (weights, equations)], how="vertical_relaxed")
    fewest = fewest.filter(pl.col("patients") > 0).group_by("model").agg(fewest=pl.col("patients").min())
    return {
        "coefficients": Table(
            weights.join(fewest, on="model", how="left", maintain_order="left"),
            labels=("model", "term", "note"),
            counts=(),
            figures=("estimate", "se", "lower", "upper", "p"),
            support=("patients", "cell"),
            before=lambda frame, policy: _protect_weights(_with_outcomes(frame, results), policy),
            after=_without_telling_notes,
        ),
        "equations": Table(
            equations.join(fewest, on="model", how="left", maintain_order="left"),
            labels=("model", "term", "item"),
            counts=(),
            figures=("value",),
            support=("fewest",),
            before=lambda frame, policy: _protect_equations(_with_outcomes(frame, results), policy),
        ),
        "calculators": calculators(results),
    }


def _with_outcomes(frame: pl.DataFrame, results: Results) -> pl.DataFrame:
    """An intercept gives back a fit's few events. If the model has only a few groups, every weight gives a `cell`."""
    assert results.validated
    model, metric = pl.col("model"), pl.col("metric")
    fitted = model.is_in(
        [named.name for named in results.plan.models if is_developed(named.node) or is_updated(named.node)]
    )
    n, events = (pl.col("estimate").filter(metric == name).max().round().cast(pl.Int64) for name in ("n", "events"))
    rarer = results.validated.metrics.filter(part="train").group_by("model").agg(pl.min_horizontal(events, n - events))
    cells = {name: patients for (plan, name), patients in smallest_cells(results).items() if plan is None}
    outcome, cell = (
        pl.when(fitted).then(model.replace_strict(counts, default=None, return_dtype=pl.Int64).replace(0, None))
        for counts in (dict(rarer.rows()), cells)
    )
    return frame.with_columns(cell=cell, fewest=pl.min_horizontal("fewest", outcome, cell))


def stack(frames: dict[str, pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([frame.with_columns(model=pl.lit(name)) for name, frame in frames.items()], how="diagonal_relaxed")


def _without_telling_notes(released: pl.DataFrame) -> pl.DataFrame:
    note = pl.when(~pl.col("hidden") | (pl.col("note") == WITHHELD)).then("note")
    return released.select(pl.exclude("note", "hidden"), note, "hidden")


def _protect_weights(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """A level's name goes with its weight. So does the intercept, which is the log odds of a rare reference level."""
    patients = pl.when(IS_INTERCEPT).then("fewest").otherwise("patients")
    # A column that no training patient has may still bear the name of a rare level.
    frame = frame.with_columns(patients=patients.clip(lower_bound=1))
    rare = policy.is_small(pl.col("patients"))
    frame = frame.with_columns(
        term=pl.when(rare).then(UNNAMED).otherwise("term"), note=pl.when(rare).then(pl.lit(WITHHELD)).otherwise("note")
    )
    frame = frame.filter(~rare | pl.struct("model", "term").is_first_distinct()).with_row_index("place")
    return frame.sort(pl.col("place").min().over("model"), rare & ~IS_INTERCEPT, maintain_order=True)


def _protect_equations(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """If any part of a model is hidden, its equation is one hidden row."""
    rare = policy.is_small(pl.col("fewest"))
    frame = frame.filter(~rare | pl.col("model").is_first_distinct())
    return frame.with_columns(pl.when(~rare).then(name).alias(name) for name in ("term", "item"))


def sections(released: Released) -> Iterator[Section]:
    blocks = [block for model in released.plan.models for block in folded(released, model, [*_model(released, model)])]
    if released.facts:
        blocks.append(Bullets(released.facts))
    if blocks:
        updates = any(is_updated(model.node) for model in released.plan.models)
        yield Section("full-model", "The full model", ("22", "24") if updates else ("22",), blocks)


def _model(released: Released, model: NamedModel) -> Iterator[Block]:
    weights = released.tables["coefficients"].filter(model=model.name)
    equation = released.tables["equations"].filter(model=model.name)
    if len(released.plan.models) > 1 and not has_many_models(released):
        yield Paragraph(f"Model `{model.title}`", "heading")
    yield Paragraph(model.formula, "equation")
    if len(weights):
        yield _weights(model, weights)
        yield from _forest(released.plan, model, weights)
    if weights["hidden"].any() or equation["hidden"].any():
        yield Paragraph("Part of this model rests on too few patients, so its equation is in the private report only.")
        yield from calculator(released, model, withheld=True)
        return
    yield from recipe(model.node, equation["item"].str.ends_with("for competing events").any())
    if len(equation):
        yield _equation(model, equation)
    yield from calculator(released, model, withheld=False)


def _largest(weights: pl.DataFrame, most: int) -> pl.DataFrame:
    """In their own order. Levels and members are left out first: the weight of a number is small if its unit is."""
    is_level = pl.col("term").str.contains("[", literal=True) & HAS_RATIO
    size = pl.col("estimate").abs().fill_null(0)
    ranked = weights.with_row_index("place").sort(~IS_INTERCEPT, is_level, -size, maintain_order=True)
    return ranked.head(most).sort("place").drop("place")


def _weights(model: NamedModel, weights: pl.DataFrame) -> Grid:
    is_long = len(weights) > MOST_ROWS
    used = weights.filter(pl.col("estimate").ne_missing(0) | IS_INTERCEPT) if is_long else weights
    shown, ratio = _largest(used, MOST_ROWS), RATIOS.get(model.node.kind)
    has_errors = bool(shown["se"].count())
    columns = {
        "Term": True,
        "Coefficient": True,
        "Standard error": has_errors,
        f"{ratio}{' (95% CI)' if has_errors else ''}": ratio is not None,
        "P value": has_errors,
    }
    rows = [
        Row(list(compress(_weight(row), columns.values())))
        for row in shown.with_columns(has_ratio=HAS_RATIO).to_dicts()
    ]
    explained = shown.filter(pl.col("note").is_not_null(), ~pl.col("hidden")).select("note", "term")
    shared = len(explained) == (~shown["hidden"]).sum() > 1 and explained["note"].n_unique() == 1
    notes = [
        f"{len(weights) - len(used):,} of {len(weights):,} coefficients are 0, and are left out."
        if len(used) < len(weights)
        else "",
        f"{MOST_ROWS} of {len(used):,} are shown: {LARGEST}." if len(shown) < len(used) else "",
        "All are in `tables/coefficients.csv`, at full precision.",
        wording.reasons((note, "Every term" if shared else f"`{term}`") for note, term in explained.rows()),
        "A spline's columns mean something only together, so they have no ratio."
        if ratio and has_basis(model.node, "rcs")
        else "",
    ]
    fitted = ", fitted on the development rows" if is_developed(model.node) or is_updated(model.node) else ""
    caption = f"Coefficients of `{model.title}`{fitted}."
    return Grid(caption, list(compress(columns, columns.values())), rows, " ".join(filter(None, notes)))


def _forest(plan: Plan, model: NamedModel, weights: pl.DataFrame) -> Iterator[Figure]:
    drawn = weights.filter(HAS_RATIO, pl.col("estimate") != 0)
    if (ratio := RATIOS.get(model.node.kind)) and len(drawn) > 1:
        rows = tuple(_estimate(plan, row) for row in _largest(drawn, MOST_DRAWN).to_dicts())
        intervals = ", with 95% confidence intervals" if drawn["lower"].count() else ""
        some = f" {MOST_DRAWN} of {len(drawn):,} are drawn: {LARGEST}." if len(drawn) > MOST_DRAWN else ""
        caption = (
            f"{ratio}s of `{model.title}`{intervals}. That of a number is for one unit of it. Splines, and "
            f"coefficients that are 0, hidden or not estimable, are left out.{some}"
        )
        yield Figure(f"coefficients-{model.name}", caption, [Forest(model.title, ratio, rows, 1, log=True)])


def _estimate(plan: Plan, row: wording.Record) -> Estimate:
    ratios = _ratios(row)
    title = wording.title_of_feature(plan, row["term"])
    return Estimate(title, ratios["estimate"], ratios["lower"], ratios["upper"], _ratio(row))


def _equation(model: NamedModel, equation: pl.DataFrame) -> Grid:
    """A baseline hazard at every event time, or a long calibration map, is for a program to read."""
    series = pl.col("item").str.replace_all(r"[-+]?\d[\d.,e+-]*", "")
    opening = equation.filter(pl.int_range(pl.len()).over("term", series) < MOST_IN_A_SERIES)
    shown = equation if len(equation) <= MOST_ROWS else opening.head(MOST_ROWS)
    rows = [
        Row([f"`{term}`" if term else "", item, "" if value is None else f"{value:.7g}"])
        for term, item, value in shown["term", "item", "value"].rows()
    ]
    more = f"{len(shown):,} of {len(equation):,} rows are shown. " if len(shown) < len(equation) else ""
    note = f"{more}All are in `tables/equations.csv`, at full precision."
    return Grid(
        f"What else is needed to compute a risk from `{model.title}`.", ["Term", "Item", "Value"], rows, note, 2
    )


def _weight(row: wording.Record) -> list[str]:
    term = f"`{row['term']}`"
    if row["estimate"] is None:
        return [term, wording.HIDDEN if row["hidden"] else wording.NOT_ESTIMABLE, "", "", ""]
    error = "" if row["se"] is None else wording.significant(row["se"])
    ratio = _ratio(row) if row["has_ratio"] else ""
    return [term, wording.significant(row["estimate"], 4), error, ratio, wording.p_value(row["p"])]


def _ratios(row: wording.Record) -> dict[str, float | None]:
    logs = {name: row[name] for name in ("estimate", "lower", "upper")}
    return {name: None if log is None else math.exp(log) if log < 16 else math.inf for name, log in logs.items()}


def _ratio(row: wording.Record) -> str:
    # A ratio per unit of a large quantity is close to 1, and a protective one may be close to 0.
    scale = min(row["se"] or abs(row["estimate"]) or 1, math.exp(min(row["estimate"], 0)) / 10)
    return wording.with_interval({**row, **_ratios(row)}, min(max(2, wording.decimals_for(scale, 1)), 6))


TOPIC = Topic(tables, sections, waivers=("lookahead", "future_selection"))
