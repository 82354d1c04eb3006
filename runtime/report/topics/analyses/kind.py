"""What the report needs of each kind of analysis, and the words that they share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from .....compiler.plan import NamedAnalysis, NamedModel, Plan
from ....results import Results
from ... import wording
from ...blocks import Block, Estimate, Paragraph
from ...disclosure import Policy, Table
from ...released import Released
from ..measures import figure_of


@dataclass(frozen=True)
class Kind:
    title: str
    tables: Callable[[Results, NamedAnalysis], dict[str, Table]]  # keyed as in `Analysed`
    blocks: Callable[[Released, NamedAnalysis], Iterable[Block]]
    items: tuple[str, ...] = ()  # of TRIPOD+AI


def model_called(plan: Plan, name: str) -> NamedModel:
    return next(model for model in plan.models if model.name == name)


def is_near_another(policy: Policy, *within: str) -> pl.Expr:
    """Whether two rows' counts of one kind differ by a small number, which exact counts would give away."""
    return policy.is_small(pl.col("count").sort().diff()).any().over("metric", *within)


def plotted(label: str, row: wording.Record) -> Estimate:
    return Estimate(label, row["estimate"], row["lower"], row["upper"], figure_of(row))


def narrowing(named: NamedAnalysis) -> str:
    on = named.node.options.get("on")
    return f" where `{named.name_of(on)}`" if on else ""


def rows_used(plan: Plan, named: NamedAnalysis, row: wording.Record) -> Paragraph:
    if row["part"] == "test":
        held = wording.title_of_plan(plan, row["plan"])
        return Paragraph(f"Measured on the rows held out by `{held}`{narrowing(named)}.")
    text = f"Measured on the training rows{narrowing(named)}. This flatters a model, and a larger one more."
    return Paragraph(text, "warning")
