"""The two sides of disclosure control: a topic makes tables from results, and its sections from what was released."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from ...compiler.deviations import amended
from ...compiler.english.waivers import PERMITS
from ...compiler.plan import Plan
from ...compiler.plan.lazy import lazy
from ..context import Context
from ..results import Results
from .blocks import Section
from .disclosure import Policy, Table


@dataclass(frozen=True)
class Released:
    """All that a page or a figure may be made from."""

    plan: Plan
    policy: Policy
    tables: dict[str, pl.DataFrame]
    warnings: list[str]
    facts: list[str]
    synthetic: bool
    sample: int | None = None  # of a trial

    @lazy
    def amended(self) -> set[str]:
        return amended(self.plan)


@dataclass(frozen=True)
class Topic:
    tables: Callable[[Context, Results], dict[str, Table]]  # by file name
    sections: Callable[[Released], Iterable[Section]]
    waivers: tuple[str, ...] = tuple(PERMITS)  # the kinds that bear on its figures, and so head each section
