"""What every analysis is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import Analysis, NamedAnalysis, Plan
from ..context import Context
from ..dataset import Dataset, Mask
from ..notices import Notice
from ..results import Analysed, HeldOut, Validated
from ..sources import Root


@dataclass(frozen=True)
class Study:
    context: Context
    root_of: Callable[[Plan], Root]  # a variant of the study may have other data
    dataset: Dataset
    validated: Validated | None = None  # an analysis of no model runs before any is fitted
    kept: dict[Analysis, Any] = field(default_factory=dict)  # the work of one analysis that another builds on

    def held_out(self, named: NamedAnalysis, model: str, plan: str | None = None) -> HeldOut:
        """The rows on which an analysis judges a model, before `on`."""
        assert self.validated
        chosen = named.node.options.get("plan")
        return self.validated.held_out(model, named.name_of(chosen) if chosen else plan)

    def narrowed(self, named: NamedAnalysis, rows: Mask) -> Mask:
        if (on := named.node.options.get("on")) is None:
            return rows
        if not (kept := rows & (self.dataset.numbers(on) == 1)).any():
            raise refusal(f"`on` of `{named.name}` is true for none of its rows", "check the flag, or leave `on` out")
        return kept

    def notices(self, named: NamedAnalysis) -> Iterator[Notice]:
        on = named.node.options.get("on")
        if on is not None and (missing := int(np.isnan(self.dataset.numbers(on)).sum())):
            text = "`on` of `{analysis}` is missing for {rows} rows, which that analysis leaves out."
            yield Notice(text, {"analysis": named.name}, {"rows": missing})


def models_of(named: NamedAnalysis) -> list[str]:
    return [named.name_of(model) for model in named.node.models]


def stacked(each: list[Analysed]) -> Analysed:
    """What was found of several models, as one."""
    names = dict.fromkeys(name for found in each for name in found.tables)
    tables = {name: pl.concat(found.tables[name] for found in each if name in found.tables) for name in names}
    return Analysed(tables, [notice for found in each for notice in found.notices])
