"""How well each model did, on each part of the data."""

import math
from collections.abc import Iterator

from ....compiler.english import is_updated
from ....compiler.plan import NamedModel
from .. import wording
from ..blocks import Block, Grid, Paragraph, Row, Section
from ..released import Released, Topic
from .figures import tables
from .measures import MEASURES, cell, measure_of
from .overview import folded, overview
from .parts import Key, Part, parts_of

COARSE = (
    "Ratios of counts (rates, observed / expected, the scaled Brier score and the classification figures) are rounded "
    "to a step of a few patients, and their intervals outwards, so their last digits are not exact."
)
MOST_PARTS = 4  # side by side in one table


def sections(released: Released) -> Iterator[Section]:
    if "metrics" not in released.tables:
        return
    parts = {model.name: parts_of(released, model.name) for model in released.plan.models}
    blocks: list[Block] = [Paragraph(COARSE)] if released.policy.hides else []
    if len(parts) > 1:
        blocks.append(overview(released))
    for model in released.plan.models:
        blocks += folded(released, model, list(_performance(model, parts[model.name])))
    updates = any(is_updated(model.node) for model in released.plan.models)
    yield Section("performance", "Performance", ("23a", "24") if updates else ("23a",), blocks)


def _performance(model: NamedModel, parts: list[Part]) -> Iterator[Grid]:
    order = {metric: place for place, metric in enumerate(MEASURES)}
    keys = sorted(
        dict.fromkeys(key for part in parts for key in part.metrics),
        key=lambda key: (key.specificity or 0, key.threshold or 0, order.get(key.metric, len(order)), key.horizon or 0),
    )
    subjects = {False: f"Performance of `{model.title}`", True: f"Classification by `{model.title}` at each cut-off"}
    for at_cut_offs, subject in subjects.items():
        own = [key for key in keys if _has_cut_off(key) == at_cut_offs]
        having = [part for part in parts if any(key in part.metrics for key in own)]
        count = math.ceil(len(having) / MOST_PARTS)
        for number in range(count):
            some = having[number * len(having) // count : (number + 1) * len(having) // count]
            caption = f"{subject}{' (continued)' if number else ''}, with 95% confidence intervals in brackets."
            yield _grid(caption, model, some, [key for key in own if any(key in part.metrics for part in some)])


def _has_cut_off(key: Key) -> bool:
    return key.threshold is not None or key.specificity is not None


def _grid(caption: str, model: NamedModel, parts: list[Part], keys: list[Key]) -> Grid:
    groups: dict[str, list[Row]] = {}
    reasons = []
    for key in keys:
        found = [part.metrics.get(key) for part in parts]
        group, name = _names(model, key)
        members = groups.setdefault(group, [])
        if key.specificity is not None and not members:
            cut_offs = (row["threshold"] if row else None for row in found)
            members.append(
                Row(["Cut-off", *("" if c is None else wording.significant(c) for c in cut_offs)], "indented")
            )
        members.append(Row([name, *map(cell, found)], "indented"))
        reasons += [(row["note"], name) for row in found if row and row["note"] and not row["hidden"]]
    rows = [row for group, members in groups.items() for row in (Row([group], "heading"), *members)]
    note = " ".join([*dict.fromkeys(note for part in parts for note in part.notes), wording.reasons(reasons)])
    return Grid(caption, ["Measure", *(part.title for part in parts)], rows, note)


def _names(model: NamedModel, key: Key) -> tuple[str, str]:
    """The heading that a figure stands under, and its own name."""
    measure, when = measure_of(key.metric), wording.horizon(model, key.horizon)
    if key.specificity is not None:
        return f"Cut-off for a specificity of {wording.percent(key.specificity)}{when}", measure.name
    if key.threshold is not None:
        return f"Flagged if the risk{when} is {wording.percent(key.threshold)} or more", measure.name
    return measure.group, measure.name + when


TOPIC = Topic(tables, sections)
