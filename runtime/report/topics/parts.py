"""The parts of the data on which a model was measured: their names, and how far each can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from .. import wording
from ..released import Released

# From the most optimistic to the most honest.
MEANINGS = {
    "train": "Apparent: measured on the rows that the model was fitted to, so it is optimistic.",
    "tune": "Tuning: measured on the rows that chose the model's settings.",
    "corrected": "Corrected: the apparent figure less its optimism, estimated by refitting on resamples.",
    "test": "Held out: measured on rows that the model was not fitted to.",
}
NAMES = {"train": "Apparent", "tune": "Tuning", "corrected": "Corrected", "test": "Held out"}


class Key(NamedTuple):
    """Tells a part's figures apart. A cut-off set for a specificity is a result, and so no part of the key."""

    metric: str
    horizon: float | None = None
    threshold: float | None = None
    specificity: float | None = None


@dataclass(frozen=True)
class Part:
    plan: str
    name: str
    title: str
    metrics: dict[Key, wording.Record]

    @property
    def honesty(self) -> int:
        return list(MEANINGS).index(self.name)

    def count(self, metric: str) -> float | None:
        row = self.metrics.get(Key(metric))
        return row["estimate"] if row else None


def parts_of(released: Released, model: str) -> list[Part]:
    """From the most optimistic, with the apparent figures once where plans share them."""
    rows = released.tables["metrics"].filter(pl.col("model") == model).to_dicts()
    grouped: dict[tuple[str, str], dict] = {}
    for row in rows:
        stated = row["threshold"] if row["specificity"] is None else None
        key = Key(row["metric"], row["horizon"], stated, row["specificity"])
        grouped.setdefault((row["plan"], row["part"]), {})[key] = row
    apparent = {_estimates(metrics): key for key, metrics in reversed(grouped.items()) if key[1] == "train"}
    parts = []
    for (plan, name), metrics in grouped.items():
        if name != "train" or (plan, name) in apparent.values():
            shared = name == "train" and len(apparent) == 1
            title = NAMES[name] if shared else f"{NAMES[name]}: {wording.title_of_plan(released.plan, plan)}"
            parts.append(Part(plan, name, title, metrics))
    return sorted(parts, key=lambda part: part.honesty)


def _estimates(metrics: dict) -> frozenset:
    return frozenset((key, row["estimate"]) for key, row in metrics.items())
