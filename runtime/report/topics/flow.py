"""Who remained after each rule of the cohort."""

from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from ....compiler.plan import Each, Every
from ...context import Context
from ...results import Extracted, Results
from .. import wording
from ..blocks import Block, Bullets, Figure, Flow, Paragraph, Section, Stage
from ..disclosure import Policy, Table
from ..released import Released, Topic


def tables(_context: Context, results: Results) -> dict[str, Table]:
    return {"attrition": attrition_table(results.extracted)}


def attrition_table(extracted: Extracted) -> Table:
    return Table(
        extracted.attrition,
        labels=("rule",),
        counts=("patients", "rows", "undecided"),
        figures=(),
        support=("patients",),
        exact=dict.fromkeys(("patients", "rows"), pl.lit(True)),
        before=_merge_small_steps,
        after=_mark_merged,
    )


def _merge_small_steps(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Exact counts give away the small step between them, so those inside such a step are left out."""
    if policy.rounds:
        return frame
    steps = frame.select("patients", pl.col("rows").fill_null(pl.col("patients"))).rows()
    shown = [steps[-1]]  # the cohort's size is in every other table
    kept = []
    for step in reversed(steps):
        kept.append(not any(policy.small(abs(a - b)) for other in shown for a, b in zip(step, other, strict=True)))
        if kept[-1]:
            shown.append(step)
    keep = pl.Series(kept[::-1])
    return frame.with_columns(pl.when(keep).then(name).alias(name) for name in ("patients", "rows", "undecided"))


def _mark_merged(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(hidden=pl.col("hidden") | pl.col("patients").is_null())


def sections(released: Released) -> Iterator[Section]:
    steps = released.tables["attrition"].to_dicts()
    rules = released.plan.cohort.rules
    excluding = [False] * (len(steps) - len(rules)) + [not labelled.rule.include for labelled in rules]
    repeated = has_repeated_rows(released)
    stages = [Stage((steps[0]["rule"], _size(steps[0], repeated=False)))]
    for (earlier, step), excludes in zip(pairwise(steps), excluding[1:], strict=True):
        reached, reason = ("Remaining", f"Excluded: {step['rule']}") if excludes else (step["rule"], "Left out")
        # Before the index there are no rows to lose.
        units = ("patient", "row") if repeated and earlier is not steps[0] else ("patient",)
        stages.append(Stage((reached, _size(step, repeated)), (reason, _lost(earlier, step, units, released.policy))))
    caption = "Flow of patients through the cohort's rules, in the order written. The last box is the cohort."
    if repeated:
        caption += " A row is one moment of prediction, and a patient remains while any of their rows does."
    blocks: list[Block] = [Figure("flow", caption, [Flow("Flow of patients", tuple(stages))])]
    if undecided := [line for step in steps if (line := _undecided(step))]:
        blocks += [Paragraph("Rows for which a rule was decided by a missing value:"), Bullets(undecided)]
    yield Section("flow", "Flow of patients", ("20a",), blocks)


def has_repeated_rows(released: Released) -> bool:
    """Whether patients have several rows each."""
    cohort = released.tables["attrition"].row(-1, named=True)
    return isinstance(released.plan.cohort.index, Each | Every) or cohort["rows"] != cohort["patients"]


def unit_of(released: Released) -> str:
    return "rows" if has_repeated_rows(released) else "patients"


def _size(step: wording.Record, repeated: bool) -> str:
    if step["patients"] is None:
        return "number hidden"
    rows = f", {wording.count(step['rows'])} rows" if repeated and step["rows"] is not None else ""
    return _some(step["patients"], "patient") + rows


def _some(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'' if number == 1 else 's'}"


def _lost(earlier: wording.Record, step: wording.Record, units: tuple[str, ...], policy: Policy) -> str:
    """From the released counts alone: a second rounding of the exact difference would narrow down the first."""
    if any(counts[f"{unit}s"] is None for counts in (earlier, step) for unit in units):
        return "number hidden"
    losses = {unit: earlier[f"{unit}s"] - step[f"{unit}s"] for unit in units}
    return ", ".join(
        f"fewer than {2 * policy.step} {unit}s" if policy.rounds and lost <= policy.limit else _some(lost, unit)
        for unit, lost in losses.items()
    )


def _undecided(step: wording.Record) -> str:
    if step["undecided"] or (step["undecided"] is None and step["hidden"] and step["patients"] is not None):
        return f"{step['rule']}: {wording.count(step['undecided'])}"
    return ""


TOPIC = Topic(tables, sections, waivers=("future_selection",))
