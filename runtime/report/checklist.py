"""Where the report answers each TRIPOD+AI item, or that it does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...compiler.english import is_developed
from ...compiler.plan import Plan
from ...compiler.tripod import ITEMS, Item
from .blocks import Section

# Items about something that a study need not do: sites, updating, rebalancing, and separate evaluation data.
OPTIONAL = {"12d", "12f", "13", "16", "20c", "23b", "24"}
# Items that mean nothing without a model, beyond those for development or evaluation alone.
ABOUT_MODELS = {"8a", "8b", "8c", "10", "11", "12e", "14", "21", "23a"}


@dataclass(frozen=True)
class Entry:
    item: Item
    status: Literal["generated", "author", "not applicable", "missing"]
    sections: list[Section]  # where it is answered

    @property
    def advice(self) -> str:
        """What to do about a missing row."""
        if self.status != "missing":
            return ""
        return f"Write `{self.item.key}` in the `study` block" if self.item.key else "The study does not record this"


def checklist(plan: Plan, sections: Sequence[Section]) -> list[Entry]:
    evaluates = any("20c" in section.items or "12g" in section.items for section in sections)
    entries = []
    for item in ITEMS:
        if found := [section for section in sections if item.number in section.items]:
            by_author = item.source == "author" or all(section.key == f"author-{item.key}" for section in found)
            entries.append(Entry(item, "author" if by_author else "generated", found))
        else:
            entries.append(Entry(item, "missing" if _applies(item, plan, evaluates) else "not applicable", []))
    return entries


def _applies(item: Item, plan: Plan, evaluates: bool) -> bool:
    if item.number in OPTIONAL:
        return False
    if not plan.models:
        return item.applies == "both" and item.number not in ABOUT_MODELS
    if item.applies == "development":
        return any(is_developed(model.node) for model in plan.models)
    return evaluates or item.applies != "evaluation"
