"""Everything that a run found, before disclosure control."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from ..compiler.plan import Codes, Column, Concepts, Events, Plan, Table
from .dataset import Dataset, Mask
from .notices import Notice

if TYPE_CHECKING:
    from .models import Fit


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


@dataclass(frozen=True)
class Validated:
    fits: dict[str, "Fit"]  # each model's final fit
    parts: dict[str, dict[str, Mask]]  # per plan that holds rows out, each part's rows as a flag
    # `plan`, `model`, `part`, `metric`, `horizon`, `threshold`, `specificity` (the target that set it),
    # `estimate`, `se`, `lower`, `upper`, `note` (why a figure is null), `support` (the smallest non-zero count of
    # patients that the figure would give away, or null)
    metrics: pl.DataFrame
    # `plan`, `model`, `part`, `horizon`, `curve`, `x`, `y`, `lower`, `upper`, `patients`, `events`; see `metrics/`
    curves: pl.DataFrame
    # `id`, `index`, `plan`, `model`, `part`, `horizon`, `score`, `risk`
    predictions: pl.DataFrame
    notices: list[Notice]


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
