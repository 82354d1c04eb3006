"""How much each model had to learn from, beside what Riley's criteria ask for."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from ...analyses import riley
from ...context import Context
from ...results import Results
from .. import wording
from ..blocks import Grid, Row, Section
from ..disclosure import Policy, Table
from ..released import Released, Topic
from .flow import unit_of
from .parts import parts_of
from .sizes import repeats_table_one, with_part_rules

_CRITERIA = ("for_shrinkage", "for_optimism", "for_precision", "required")
_ADDED = dict.fromkeys(("events_per_parameter", "r2", "max_r2"), pl.Float64) | dict.fromkeys(_CRITERIA, pl.Int64)


def tables(_context: Context, results: Results) -> dict[str, Table]:
    if not results.validated:
        return {}
    from ...analyses.sample_size import development_sizes  # imports the solver

    table = Table(
        development_sizes(results.validated),
        labels=("model", "parameters", "horizon"),
        counts=("rows", "events"),
        figures=("follow_up",),
        support=("patients",),
        exact=dict.fromkeys(("rows", "events"), pl.col("repeated")),
        telling="telling",
        before=partial(_protect, results),
        after=partial(_with_criteria, results.plan.report.expected_r2),
    )
    return {"required_size": table}


def _protect(results: Results, frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """A count that `metrics` must withhold for a model is withheld here too."""
    assert results.validated
    parts = with_part_rules(results.validated.metrics, results, policy)
    telling = parts.filter(pl.col("n_tells") | pl.col("events_tell"))["model"].unique().to_list()
    few = policy.is_small(pl.col("with_event")) | policy.is_small(pl.col("without_event"))
    return frame.with_columns(
        events=pl.when(few).then(1).otherwise("events"),
        telling=pl.col("model").is_in(telling),
        repeated=repeats_table_one(results, policy, pl.col("rows"), pl.col("events")),
    )


def _with_criteria(r2: float | None, released: pl.DataFrame) -> pl.DataFrame:
    """From the released counts, since the criteria would give the exact share of events away."""
    added = pl.DataFrame([_criteria(row, r2) for row in released.to_dicts()], _ADDED | {"note": pl.String})
    return released.hstack(added).select(pl.exclude("hidden"), "hidden")


def _criteria(row: wording.Record, r2: float | None) -> dict[str, object]:
    rows, events, parameters, follow_up = row["rows"], row["events"], row["parameters"], row["follow_up"]
    if not parameters:
        return {"note": "no weight is estimated"}
    if row["hidden"]:
        return {"note": "its counts are hidden"}
    found: dict[str, object] = {"events_per_parameter": events / parameters}
    if not events or follow_up == 0 or (follow_up is None and events == rows):
        return found | {"note": "the criteria need rows with the outcome, and rows or time without it"}
    if follow_up is None:
        required = riley.for_flag(parameters, events / rows, r2)
    else:
        required = riley.for_time(parameters, events / rows / follow_up, follow_up, row["horizon"], r2)
    return found | (required._asdict() if required else {"note": "`expected_r2` is more than this outcome allows"})


def sections(released: Released) -> Iterator[Section]:
    if "required_size" in released.tables:
        yield Section("sample-size", "Sample size", ("10", "21"), [_parts(released), _required(released)])


def _parts(released: Released) -> Grid:
    rows = []
    for model in released.plan.models:
        for part in parts_of(released, model.name):
            if part.name != "corrected":
                sizes = (wording.count(part.count(metric)) for metric in ("n", "events"))
                rows.append(Row([f"`{model.title}`", part.title.replace("Apparent", "Development", 1), *sizes]))
    return Grid(
        "The size of each analysis.", ["Model", "Part", unit_of(released).capitalize(), "Events"], rows, words=2
    )


def _required(released: Released) -> Grid:
    titles, unit = {model.name: f"`{model.title}`" for model in released.plan.models}, unit_of(released)
    rows, reasons = [], []
    for row in released.tables["required_size"].to_dicts():
        ratio = "" if row["events_per_parameter"] is None else wording.fixed(row["events_per_parameter"], 1)
        needed = ("" if row[name] is None else wording.count(row[name]) for name in _CRITERIA[:-1])
        enough = "" if row["required"] is None else "yes" if row["rows"] >= row["required"] else "no"
        cells = [f"{row['parameters']:,}", ratio, *needed, wording.count(row["rows"]), enough]
        rows.append(Row([titles[row["model"]], *cells]))
        reasons += [(row["note"], titles[row["model"]])] if row["note"] else []
    r2 = released.plan.report.expected_r2
    assumed = f"{wording.percent(riley.SHARE_OF_MAXIMUM)} of its maximum" if r2 is None else f"{r2:g}"
    note = (
        f"Needed for: shrinkage of {riley.SHRINKAGE} or more; optimism in Nagelkerke's R² of {riley.MARGIN} or less; "
        f"the overall risk to within {riley.MARGIN}. The Cox-Snell R² is assumed to be {assumed}. The criteria are for "
        f"regression on independent rows, and count every candidate parameter. {wording.reasons(reasons)}"
    )
    headers = ["Model", "Parameters", "Events per parameter", "For shrinkage", "For optimism", "For overall risk"]
    return Grid(f"The {unit} that Riley's criteria ask for.", [*headers, "Available", "Enough"], rows, note)


TOPIC = Topic(tables, sections)
