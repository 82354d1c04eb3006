"""What the sections that explain a model share."""

from collections.abc import Iterator

import polars as pl

from .....compiler.plan import NamedAnalysis, NamedModel
from ... import wording
from ...blocks import Estimate, Paragraph
from ...disclosure import Policy
from ...released import Released
from .kind import model_called, narrowing

MOST_SHOWN = 30  # rows of a plot
RARE_LEFT_OUT = "Rare members and levels are left out."


def without_rare(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """`rarest` counts the patients of a name that comes from the data. Even its place in the order would hint at it."""
    return frame.filter((pl.col("rarest") > policy.limit).fill_null(True))


def of_model(released: Released, name: str, model: NamedModel) -> pl.DataFrame | None:
    """None if it has no rows there, or the table is private."""
    table = released.tables.get(name)
    return None if table is None or (own := table.filter(model=model.name)).is_empty() else own


def titled(released: Released, table: pl.DataFrame, column: str = "feature") -> pl.DataFrame:
    """With the `title` of each feature: its label, if the author gave one."""
    titles = [wording.title_of_feature(released.plan, name) for name in table[column]]
    return table.with_columns(title=pl.Series(titles, dtype=pl.String))


def models_in(released: Released, named: NamedAnalysis) -> Iterator[NamedModel]:
    return (model_called(released.plan, named.name_of(node)) for node in named.node.models)


def explained_on(released: Released, named: NamedAnalysis, model: NamedModel, row: wording.Record) -> Paragraph:
    rows = "its training rows"
    if row["part"] == "test":
        rows = f"the rows held out by `{wording.title_of_plan(released.plan, row['plan'])}`"
    rare = f" {RARE_LEFT_OUT}" if released.policy.hides else ""
    return Paragraph(f"`{model.title}` is explained on {rows}{narrowing(named)}, with no refit.{rare}")


def largest(table: pl.DataFrame, column: str = "estimate", most: int = MOST_SHOWN) -> pl.DataFrame:
    """By size, whatever the sign. Those that are hidden or not estimable go last."""
    return table.sort(pl.col(column).abs(), descending=True, nulls_last=True, maintain_order=True).head(most)


def cut_short(table: pl.DataFrame, most: int = MOST_SHOWN) -> str:
    return f" The largest {most} of {len(table):,} are shown." if len(table) > most else ""


def point(label: str, row: wording.Record, decimals: int, factor: float = 1) -> Estimate:
    value = None if row["estimate"] is None else factor * row["estimate"]
    text = wording.with_interval({"estimate": value, "lower": None, "upper": None, "hidden": row["hidden"]}, decimals)
    return Estimate(label, value, text=text)
