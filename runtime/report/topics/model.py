"""The full model: its weights, and all else that a risk needs."""

import math
from collections.abc import Iterator

import polars as pl

from ....compiler.plan import NamedModel, TimeOutcome
from ...context import Context
from ...results import Results
from .. import wording
from ..blocks import Block, Bullets, Grid, Paragraph, Row, Section
from ..disclosure import RARE_LEVEL, Policy, Table
from ..released import Released, Topic

INTERCEPT = "(Intercept)"
WITHHELD = "hidden: it rests on too few patients"
SPLINE = (
    Paragraph("A spline of x has k knots, t(1) to t(k). The last is L and the one before it K. Its columns are:"),
    Paragraph(
        "[1] = x\n"
        "[j+1] = (d(t(j)) − d(K) × (L − t(j)) / (L − K) + d(L) × (K − t(j)) / (L − K)) / (L − t(1))²\n"
        "for j = 1 to k − 2, where d(t) = max(x − t, 0)³",
        "equation",
    ),
)
# By the kind of model: what the exponential of a weight is, and how the weights give a risk.
FORMS = {
    "logistic": ("Odds ratio", "risk = 1 / (1 + exp(−LP))"),
    "cox": ("Hazard ratio", "risk by time t = 1 − S₀(t) ^ exp(LP)"),
}


def tables(_context: Context, results: Results) -> dict[str, Table]:
    if not results.validated:
        return {}
    fits = [(named, results.validated.fits[named.name]) for named in results.plan.models]
    weights = _stack({named.name: fit.coefficients(named) for named, fit in fits})
    equations = _stack({named.name: fit.equation(named) for named, fit in fits})
    fewest = pl.concat([frame.select("model", "patients") for frame in (weights, equations)], how="vertical_relaxed")
    fewest = fewest.filter(pl.col("patients") > 0).group_by("model").agg(fewest=pl.col("patients").min())
    return {
        "coefficients": Table(
            weights.join(fewest, on="model", how="left", maintain_order="left"),
            labels=("model", "term", "note"),
            counts=(),
            figures=("estimate", "se", "lower", "upper", "p"),
            support=("patients",),
            before=_protect_weights,
            after=_without_telling_notes,
        ),
        "equations": Table(
            equations.join(fewest, on="model", how="left", maintain_order="left"),
            labels=("model", "term", "item"),
            counts=(),
            figures=("value",),
            support=("fewest",),
            before=_protect_equations,
        ),
    }


def _stack(frames: dict[str, pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([frame.with_columns(model=pl.lit(name)) for name, frame in frames.items()], how="diagonal_relaxed")


def _without_telling_notes(released: pl.DataFrame) -> pl.DataFrame:
    note = pl.when(~pl.col("hidden") | (pl.col("note") == WITHHELD)).then("note")
    return released.select(pl.exclude("note", "hidden"), note, "hidden")


def _protect_weights(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """A level's name goes with its weight. So does the intercept, which is the log odds of a rare reference level."""
    patients = pl.when(pl.col("term") == INTERCEPT).then("fewest").otherwise("patients")
    # A column that no training patient has may still bear the name of a rare level.
    frame = frame.with_columns(patients=patients.clip(lower_bound=1))
    rare = policy.is_small(pl.col("patients"))
    unnamed = pl.col("term").str.replace(r"(?s)\[.*", f"[{RARE_LEVEL}]")
    frame = frame.with_columns(
        term=pl.when(rare).then(unnamed).otherwise("term"), note=pl.when(rare).then(pl.lit(WITHHELD)).otherwise("note")
    )
    frame = frame.filter(~rare | pl.struct("model", "term").is_first_distinct()).with_row_index("place")
    return frame.sort(pl.col("place").min().over("model"), rare & (pl.col("term") != INTERCEPT), maintain_order=True)


def _protect_equations(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """If any part of a model is hidden, its equation is one hidden row."""
    rare = policy.is_small(pl.col("fewest"))
    frame = frame.filter(~rare | pl.col("model").is_first_distinct())
    return frame.with_columns(pl.when(~rare).then(name).alias(name) for name in ("term", "item"))


def sections(released: Released) -> Iterator[Section]:
    blocks = [block for model in released.plan.models for block in _model(released, model)]
    if released.facts:
        blocks.append(Bullets(released.facts))
    if blocks:
        yield Section("full-model", "The full model", ("22",), blocks)


def _model(released: Released, model: NamedModel) -> Iterator[Block]:
    weights = released.tables["coefficients"].filter(model=model.name)
    equation = released.tables["equations"].filter(model=model.name)
    ratio, risk = FORMS.get(model.node.kind, ("Exponential", ""))
    if len(released.plan.models) > 1:
        yield Paragraph(f"Model `{model.title}`", "heading")
    yield Paragraph(model.formula, "equation")
    if len(weights):
        headers = ["Term", "Coefficient", "Standard error", f"{ratio} (95% CI)", "P value"]
        notes = weights.filter(pl.col("note").is_not_null(), ~pl.col("hidden")).select("term", "note").rows()
        note = "Full precision is in `tables/coefficients.csv`. " + wording.reasons((n, f"`{t}`") for t, n in notes)
        if any(variable.node.basis == "rcs" for term in model.terms for variable in term):
            note += " A spline's columns mean something only together, so they have no ratio."
        caption = f"Coefficients of `{model.title}`, fitted on the development rows."
        yield Grid(caption, headers, [_weight(row) for row in weights.to_dicts()], note)
    if weights["hidden"].any() or equation["hidden"].any():
        yield Paragraph("Part of this model rests on too few patients, so its equation is in the private report only.")
        return
    if risk:
        yield from _recipe(model, risk)
    if len(equation):
        rows = [
            Row([f"`{t}`" if t else "", item, "" if v is None else f"{v:.7g}"])
            for t, item, v in equation["term", "item", "value"].rows()
        ]
        caption = f"What else is needed to compute a risk from `{model.title}`."
        yield Grid(caption, ["Term", "Item", "Value"], rows, "Full precision is in `tables/equations.csv`.", words=2)


def _recipe(model: NamedModel, risk: str) -> Iterator[Block]:
    baseline = " S₀(t) is the baseline survival, at an LP of 0." if isinstance(model.node.outcome, TimeOutcome) else ""
    yield Paragraph(
        "The linear predictor LP is the sum of each coefficient times its column. A flag or a level is 1 where it "
        f"holds and 0 elsewhere, and an interaction is the product of its parts.{baseline}"
    )
    yield Paragraph(risk, "equation")
    if any(variable.node.basis == "rcs" for term in model.terms for variable in term):
        yield from SPLINE


def _weight(row: wording.Record) -> Row:
    term = f"`{row['term']}`"
    if row["estimate"] is None:
        return Row([term, wording.HIDDEN if row["hidden"] else wording.NOT_ESTIMABLE, "", "", ""])
    error = "" if row["se"] is None else wording.significant(row["se"])
    ratio = "" if row["term"] == INTERCEPT or "rcs(" in row["term"] else _ratio(row)
    return Row([term, wording.significant(row["estimate"], 4), error, ratio, wording.p_value(row["p"])])


def _ratio(row: wording.Record) -> str:
    logs = {name: row[name] for name in ("estimate", "lower", "upper")}
    ratios = {name: None if log is None else math.exp(log) if log < 16 else math.inf for name, log in logs.items()}
    # A ratio per unit of a large quantity is close to 1, and a protective one may be close to 0.
    scale = min(row["se"] or 1, math.exp(min(row["estimate"], 0)) / 10)
    return wording.with_interval({**row, **ratios}, min(max(2, wording.decimals_for(scale, 1)), 6))


TOPIC = Topic(tables, sections, waivers=("lookahead", "future_selection"))
