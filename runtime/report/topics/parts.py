"""The parts of the data on which a model was measured: their names, and how far each can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from ....compiler.english import is_developed, is_updated
from ....compiler.plan import Plan
from .. import wording
from ..released import Released


class Standing(NamedTuple):
    name: str
    honesty: int  # the higher, the better a guide to new patients
    meaning: str


_NEW = Standing("Held out", 7, "measured on rows that the model was not fitted to")
_UNFITTED = Standing("Evaluation", 3, "measured on the development rows, to which this study did not fit the model")
_COPIED = Standing("Oversampled split", 1, "measured on copies of the rows that it was fitted to, so it is optimistic")
# By the part and its kind of plan, or by the part alone.
_STANDINGS = {
    "train": Standing("Apparent", 0, "measured on the rows that the model was fitted to, so it is optimistic"),
    "tune": Standing("Tuning", 1, "measured on the rows set aside to choose the model's settings"),
    "corrected": Standing("Corrected", 2, "the apparent figure less its optimism, estimated by refitting on resamples"),
    "test": _NEW,
    "test.holdout": Standing("Random split", 4, "measured on a random share that was kept out of a fit to the rest"),
    "test.kfold": Standing("Cross-validated", 5, "each fold is predicted by a fit to the others"),
    "test.leave_one_out": Standing(
        "Pooled over sites", 6, "each site is predicted by a fit to the others, and the sites are pooled"
    ),
}
NAMES = {part: standing.name for part, standing in _STANDINGS.items()}
_VARIATION = {
    "spread_low": "“Folds”, “repeats” and “periods” give the lowest and highest figure among them: a spread, and not "
    "a confidence interval.",
    "prediction_lower": "“New site” is the 95% prediction interval for the figure in another site.",
}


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
    standing: Standing

    @property
    def notes(self) -> list[str]:
        rows = self.metrics.values()
        kinds = (text for column, text in _VARIATION.items() if any(row[column] is not None for row in rows))
        return [f"{self.standing.name}: {self.standing.meaning}.", *kinds]

    def first_of(self, metrics: Iterable[str]) -> wording.Record | None:
        """The first of these that the part has, at its longest horizon."""
        found = ([row for key, row in self.metrics.items() if key.metric == metric] for metric in metrics)
        return max(next(filter(None, found), []), key=lambda row: row["horizon"] or 0, default=None)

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
            standing = _standing(released.plan, plan, model, name)
            title = title_of_part(released.plan, None if shared else plan, model, name)
            parts.append(Part(plan, name, title, metrics, standing))
    return sorted(parts, key=lambda part: part.standing.honesty)


def most_honest(parts: list[Part]) -> list[Part]:
    """Several if they are equally so, as two external tests are."""
    return [part for part in parts if part.standing.honesty == parts[-1].standing.honesty]


def title_of_part(study: Plan, plan: str | None, model: str, part: str) -> str:
    name = _standing(study, plan, model, part).name
    return f"{name}: {wording.title_of_plan(study, plan)}" if plan else name


def _standing(study: Plan, plan: str | None, model: str, part: str) -> Standing:
    node = next(named.node for named in study.models if named.name == model)
    if part == "train" and not (is_developed(node) or is_updated(node)):
        return _UNFITTED
    validation = next((named.node for named in study.validations if named.name == plan), None)
    if part == "test" and validation and validation.options.get("oversample_first"):
        return _COPIED
    return _STANDINGS.get(f"{part}.{validation and validation.kind}") or _STANDINGS[part]


def _estimates(metrics: dict) -> frozenset:
    return frozenset((key, row["estimate"]) for key, row in metrics.items())
