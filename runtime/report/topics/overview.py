"""Several models at a glance."""

from collections.abc import Sequence

from ....compiler.plan import NamedModel
from .. import wording
from ..blocks import Block, Folded, Grid, Row
from ..released import Released
from .deviations import tag
from .flow import unit_of
from .measures import HEADLINES, cell
from .parts import most_honest, parts_of

MOST_IN_FULL = 3  # with more models, each one's detail is folded away


def has_many_models(released: Released) -> bool:
    return len(released.plan.models) > MOST_IN_FULL


def folded(released: Released, model: NamedModel, blocks: Sequence[Block]) -> Sequence[Block]:
    return [Folded(f"Model `{model.title}`", blocks)] if blocks and has_many_models(released) else blocks


def overview(released: Released) -> Grid:
    """Each model on its most honest part, under the models that it can be compared with."""
    groups: dict[str, list[Row]] = {}
    notes: dict[str, None] = {}
    for model in released.plan.models:
        for part in most_honest(parts_of(released, model.name)):
            rows = [part.first_of(metrics) for metrics, _ in HEADLINES]
            when = wording.horizon(model, max(row["horizon"] or 0 if row else 0 for row in rows) or None)
            heading = f"`{wording.outcome_of(released.plan, model)}`. {part.title}{when and ', calibration'}{when}"
            sizes = (wording.count(part.count(name)) if part.first_of([name]) else "" for name in ("n", "events"))
            groups.setdefault(heading, []).append(
                Row([f"`{model.title}`{tag(released, model)}", *sizes, *map(cell, rows)], "indented")
            )
            notes |= dict.fromkeys(part.notes)
    headers = [
        "Model",
        unit_of(released).capitalize(),
        "Events",
        "C or AUC",
        "Observed / expected",
        "Calibration slope",
    ]
    rows = [row for heading, members in groups.items() for row in (Row([heading], "heading"), *members)]
    readings = (f"{name}: {text[0].lower()}{text[1:]}" for name, (_, text) in zip(headers[3:], HEADLINES, strict=True))
    note = " ".join(
        ["Brackets hold 95% confidence intervals. C is Harrell's, for a time to an event.", *readings, *notes]
    )
    return Grid("The models side by side, each on its most honest part.", headers, rows, note)
