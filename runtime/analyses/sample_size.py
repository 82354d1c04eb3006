"""How much each model had to learn from, and to be tested on."""

import numpy as np
import polars as pl

from ...compiler.plan import NamedModel
from ..dataset import Dataset, Flags, Integers, Times
from ..notices import Notice
from ..results import Validated

FEWEST_TEST_EVENTS = 100
COUNTS = ("rows", "events", "parameters", "patients", "with_event", "without_event")


def development_sizes(validated: Validated) -> pl.DataFrame:
    """Of each final fit: `COUNTS`, and for a time to an event the mean `follow_up` and the last `horizon`."""
    sizes = []
    for name, subject in validated.subjects.items():
        rows, parameters = subject.learner.size(subject.training(subject.split))
        size: dict[str, object] = {"model": name, "parameters": parameters}
        if isinstance(outcome := subject.outcome, Times):
            size["follow_up"] = float(outcome.cut(outcome.until).time[rows].mean())
            size["horizon"] = max(outcome.horizons, default=None)
        sizes.append(size | counts_of(subject.written, subject.dataset, rows))
    schema = {"model": pl.String, "follow_up": pl.Float64, "horizon": pl.Float64} | dict.fromkeys(COUNTS, pl.Int64)
    return pl.DataFrame(sizes, schema)


def counts_of(model: NamedModel, dataset: Dataset, rows: Integers) -> dict[str, int]:
    outcome = dataset.outcomes[model.node.outcome]
    happened = (outcome.happened if isinstance(outcome, Flags) else outcome.cut(outcome.until).status)[rows] == 1
    groups = {"patients": rows, "with_event": rows[happened], "without_event": rows[~happened]}
    counts = {name: int(np.count_nonzero(np.bincount(dataset.patient[chosen]))) for name, chosen in groups.items()}
    return counts | {"rows": len(rows), "events": int(happened.sum())}


def few_test_events(validated: Validated) -> list[Notice]:
    """One warning for each plan. It gives no count, which could be subtracted from another."""
    few = validated.metrics.filter(pl.col("estimate") < FEWEST_TEST_EVENTS, part="test", metric="events")
    text = (
        "`{plan}` tests {models} on fewer than {fewest} events, so the figures, above all calibration, are imprecise."
    )
    return [
        Notice(text, {"plan": plan, "models": ", ".join(f"`{m}`" for m in models), "fewest": str(FEWEST_TEST_EVENTS)})
        for plan, models in few.group_by("plan", maintain_order=True).agg("model").rows()
    ]
