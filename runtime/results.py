"""Everything that a run found, before disclosure control."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ..compiler import refusal
from ..compiler.plan import Codes, Column, Concepts, Events, Outcome, Plan, Table, Value
from .dataset import Dataset, Family, Floats, Mask, Texts
from .notices import Notice

if TYPE_CHECKING:
    from .extraction.findings import Findings
    from .models import Fit, Prediction
    from .validation.splits import Split
    from .validation.subject import Subject

EXACT = "exact_"  # before the name of a curve that is not safe to release


@dataclass(frozen=True)
class Shape:
    """A family without its values."""

    members: tuple[str, ...]
    absent: float


@dataclass(frozen=True)
class Ledger:
    """What an extraction found beside its rows, before anything is named."""

    findings: "Findings" = field(default_factory=dict)
    undefined: Counter[Value] = field(default_factory=Counter)  # rows whose arithmetic has no result
    shapes: dict[Value, Shape] = field(default_factory=dict)


@dataclass(frozen=True)
class Extracted:
    dataset: Dataset
    # `rule`, `patients`, `rows` (what remains), `undecided` (rows that the rule decided by a missing value)
    attrition: pl.DataFrame
    # `table`, `finding`, `rows`: rows read; left out for no time or an unknown patient; repeated; after death; ...
    quality: pl.DataFrame
    inputs: dict[str, str]  # each file read, relative to the root, with a hash
    synthetic: bool  # nothing but the built-in health system was read
    notices: list[Notice]
    texts: dict[tuple[Table | Events, Column], tuple[str, ...]] = field(default_factory=dict)  # of each column read
    descendants: dict[Concepts, Codes] = field(default_factory=dict)
    sample: int | None = None  # of a trial
    ledger: Ledger = field(default_factory=Ledger)
    read_back: Callable[[Value], Floats | Texts | Family] | None = None  # a feature, from the data set's file

    def holding(self, node: Value | Outcome) -> Dataset:
        """The data set with that column, which is in memory only as long as the result."""
        if not isinstance(node, Value) or node in self.dataset.values:
            return self.dataset
        assert self.read_back
        return replace(self.dataset, values={node: self.read_back(node)})


@dataclass(frozen=True)
class Fold:
    split: "Split"  # its rows: `train`, `tune` and `test`. `Subject.training(split)` is what `fit` was given
    fetch: "Callable[[], Fit]"  # that of an earlier run is read only if an analysis needs it

    @cached_property
    def fit(self) -> "Fit":
        return self.fetch()


@dataclass(frozen=True)
class HeldOut:
    """The rows on which one plan judges one model, in its first repeat, and the fits that predict them."""

    plan: str | None  # None: the final fit on the development rows
    part: str  # "test"; or "train" if no row is held out, and then the one fold predicts its own training rows
    subject: "Subject"  # `subject.evaluate(prediction)` sees these rows' outcomes as the plan does
    folds: tuple[Fold, ...]  # no row is tested by two
    prediction: "Prediction"  # of each row by its own fold's fit; NaN in other rows

    @property
    def rows(self) -> Mask:
        """Those that have a prediction."""
        return ~np.isnan(self.prediction.score)

    def rows_of(self, fold: Fold) -> Mask:
        """Those that this fold's fit predicts."""
        return self.rows & (fold.split.test if self.part == "test" else fold.split.train)


@dataclass(frozen=True)
class Validated:
    fits: dict[str, "Fit"]  # each model's final fit
    parts: dict[str, dict[str, Mask]]  # per plan that keeps rows from the final fit, each part's rows as a flag
    # One row for each `plan`, `model`, `part`, `metric`, `horizon` and `threshold`. Then `specificity` (the target that
    # set the threshold, which is the median if each fold or repeat sets its own), `estimate`, `se`, `lower`, `upper`
    # (the 95% confidence interval), `note` (why a figure is null, or what it leaves out), `support` (the smallest
    # non-zero count of patients that the figure would give away, or null) and, null where they do not apply:
    # - `spread_low`, `spread_high`: the lowest and highest figure over `spread_over`, which is "folds", "repeats" or
    #   "periods". Never a confidence interval. `spread_support` is the `support` of those two.
    # - `prediction_lower`, `prediction_upper`, `tau`: for a figure pooled over sites by random effects, the 95%
    #   interval for a new site, and the deviation between sites on the scale of pooling (logit, log or plain).
    # - `groups`: how many sites or folds gave a figure to pool or average.
    metrics: pl.DataFrame
    # `plan`, `model`, `part`, `horizon`, `curve`, `x`, `y`, `lower`, `upper`, `patients`, `events`; see `metrics/`
    curves: pl.DataFrame
    # `id`, `index`, `plan`, `model`, `part`, `horizon`, `score`, `risk`; the `test` rows are those of the first repeat
    predictions: pl.DataFrame
    notices: list[Notice]
    # The figures of each site (`leave_one_out`) or period (`temporal(per =)`), in their order: the columns of
    # `metrics`, and `by` ("site" or "period"), `group` (as text: the site, which is a value from the data, or the
    # period's start) and `patients` (the group's). With no such plan it has no rows, and perhaps no columns.
    by_group: pl.DataFrame = field(default_factory=pl.DataFrame)
    subjects: dict[str, "Subject"] = field(default_factory=dict)  # by model: how to fit it again, and evaluate a fit
    work: dict[tuple[str, str], HeldOut] = field(default_factory=dict)  # by plan and model, in the plans' order
    keys: dict[tuple[str, str], str] = field(default_factory=dict)  # of each of those, if the run keeps its steps

    def held_out(self, model: str, plan: str | None = None) -> HeldOut:
        """The rows that `plan` holds out, else the model's first plan that holds any out, else the development rows.

        A `plan` that holds none out gives its training rows.
        """
        if plan is not None:
            if (plan, model) not in self.work:
                raise refusal(f"`{plan}` does not validate `{model}`", f"add `{model}` to the `models` of `{plan}`")
            return self.work[plan, model]
        tested = (work for (_, name), work in self.work.items() if name == model and work.part == "test")
        return next(tested, None) or self.subjects[model].apparent()


@dataclass(frozen=True)
class Analysed:
    """What one analysis found. Its table "" is written as `tables/<name>.csv`, and "x" as `tables/<name>_x.csv`."""

    tables: dict[str, pl.DataFrame]
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Results:
    plan: Plan
    extracted: Extracted
    validated: Validated | None  # None: the study has no model
    analysed: dict[str, Analysed] = field(default_factory=dict)
