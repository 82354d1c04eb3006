"""How much each model has to learn from, and what would stop it, without a fit."""

import numpy as np
import polars as pl

from ...compiler import StudyError
from ...compiler.plan import NamedModel
from ..analyses.sample_size import COUNTS, counts_of
from ..context import Context
from ..dataset import Dataset
from ..models import Learner, learner
from ..models.rows import Rows
from ..notices import Notice
from ..report import Policy, Table
from ..validation import development_split

SCHEMA: dict = {"model": pl.String} | dict.fromkeys(COUNTS, pl.Int64)


def model_sizes(context: Context, dataset: Dataset) -> tuple[Table, list[StudyError]]:
    """Of the rows that each final fit would learn from."""
    development, sizes, stops = development_split(context.plan, dataset), [], []
    for model in context.plan.models:
        refusals: list[StudyError] = []
        if bound := _learner(context, model, dataset, refusals):
            training = development.training(dataset, dataset.outcomes[model.node.outcome], bound.usable, final=True)
            rows, parameters = np.flatnonzero(training.copies), None
            try:
                rows, parameters = bound.size(training)
            except StudyError as error:
                refusals.append(error)
            sizes.append({"model": model.name, "parameters": parameters} | counts_of(model, dataset, rows))
        stops += refusals
    table = Table(
        pl.DataFrame(sizes, SCHEMA),
        labels=("model", "parameters"),
        counts=("rows", "events"),
        figures=(),
        support=("patients",),
        exact={"rows": pl.col("rows") == len(dataset)},
        telling="telling",
        before=lambda frame, policy: _protect(frame, policy, len(dataset)),
        after=_with_ratio,
    )
    return table, stops


def filling_warnings(context: Context, dataset: Dataset) -> list[Notice]:
    """What a run would say of the models that fill in missing values."""
    notices: list[Notice] = []
    for model in context.plan.models:
        if model.node.options.get("missing") in ("impute", "indicator"):
            notices += Rows(model, dataset).notices({})
    return [notice for notice in notices if notice.warning]


def _learner(context: Context, model: NamedModel, dataset: Dataset, refusals: list[StudyError]) -> Learner | None:
    """A model that has no rule for its missing values is counted as if they were filled in."""
    filled = model.replace(node=model.node.replace(options=model.node.options | {"missing": "impute"}))
    for attempt in (model, filled) if model.node.options.get("missing") == "stop" else (model,):
        try:
            return learner(context, attempt, dataset)
        except StudyError as error:
            refusals.append(error)
    return None


def _protect(frame: pl.DataFrame, policy: Policy, cohort: int) -> pl.DataFrame:
    few = policy.is_small(pl.col("with_event")) | policy.is_small(pl.col("without_event"))
    near_another = [policy.is_small(pl.col(name).sort().diff()).any() for name in ("rows", "events")]
    telling = pl.any_horizontal(policy.is_small(cohort - pl.col("rows")), *near_another)
    return frame.with_columns(events=pl.when(few).then(1).otherwise("events"), telling=telling)


def _with_ratio(released: pl.DataFrame) -> pl.DataFrame:
    ratio = pl.when(pl.col("parameters") > 0).then(pl.col("events") / pl.col("parameters"))
    return released.select("model", "rows", "events", "parameters", ratio.alias("events_per_parameter"), "hidden")
