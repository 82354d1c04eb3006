"""What two run folders read and found. Only released files are opened."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...dsl.diagnostics import refusal
from ..english.outcomes import horizon
from ..english.wording import listing
from ..manifest import read_manifest
from ..plan import Plan, TimeOutcome

_HEADLINES = {
    "n": "rows",
    "events": "events",
    "auc": "area under the ROC curve",
    "harrell_c": "Harrell's C",
    "cal_slope": "calibration slope",
    "oe": "observed / expected",
    "brier": "Brier score",
}
_Key = tuple[str, ...]


@dataclass(frozen=True)
class Grid:
    """Released figures, as text. The first column holds words, and the rest numbers."""

    name: str  # its key in JSON
    title: str
    headers: tuple[str, ...]
    rows: list[tuple[str, ...]]
    note: str = ""


def inputs_between(old: Path, new: Path) -> Iterator[str]:
    before, after = _inputs(old), _inputs(new)
    if changed := [f"“{name}”" for name in after if before.get(name, after[name]) != after[name]]:
        yield f"The runs read different data: the hashes of {listing(changed)} differ."
    for side, own, other in (("old", before, after), ("new", after, before)):
        if only := [f"“{name}”" for name in own if name not in other]:
            yield f"Only the {side} run read {listing(only)}."
    if before and before == after:
        yield "The runs read the same data."


def figures_between(old: Path, old_plan: Plan, new: Path, new_plan: Plan) -> Iterator[Grid]:
    before, after = _figures(old, old_plan), _figures(new, new_plan)
    rows = [
        (", ".join(filter(None, key)), before.get(key, "–"), after.get(key, "–"))
        for key in after | before
        if before.get(key) != after.get(key)
    ]
    note = "Other headline figures are the same" if rows else "No headline figure moved"
    yield Grid("figures", "Headline figures", ("Figure", "Old", "New"), rows, f"{note}, as released, to 3 decimals.")


def _inputs(run: Path) -> dict[str, str]:
    return read_manifest(run, f"or compare {run / 'plan.json'} alone")["inputs"]


def _figures(run: Path, plan: Plan) -> dict[_Key, str]:
    outcomes = {model.name: model.node.outcome for model in plan.models}
    try:
        steps = _records(run / "tables" / "attrition.csv")
        figures: dict[_Key, str] = {("Patients in the cohort",): _spelt(steps[-1]["patients"], 0)}
        for row in _records(run / "tables" / "metrics.csv"):
            if (metric := row["metric"]) in _HEADLINES and not row["threshold"]:
                outcome, name = outcomes.get(row["model"]), _HEADLINES[metric]
                if row["horizon"] and isinstance(outcome, TimeOutcome):
                    name += f" at {horizon(outcome, float(row['horizon']))}"
                key = (row["model"], row["plan"], row["part"], name)
                figures[key] = _spelt(row["estimate"], 0 if metric in ("n", "events") else 3)
    except (OSError, ValueError, LookupError, TypeError):
        raise refusal(f"the tables of {run} are not as its run wrote them", "run the study again") from None
    return figures


def _records(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _spelt(cell: str, decimals: int) -> str:
    return f"{float(cell):,.{decimals}f}" if cell else "not given"
