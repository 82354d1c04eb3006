"""Kaplan-Meier or cumulative incidence curves by predicted risk, at a few round times."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ....compiler.plan import NamedModel, Surv, TimeOutcome, TimeTo
from ...context import Context
from ...dataset import Floats
from ...results import HeldOut, Results
from .. import wording
from ..blocks import Chart, Figure, Grid, Row, Section, Series
from ..disclosure import Policy, Table
from ..released import Released, Topic
from .overview import folded
from .parts import title_of_part
from .sizes import PART, with_part_rules

if TYPE_CHECKING:
    from ...metrics.sample import TimeSample

GROUPS = {"Low": 0, "Middle": 2, "High": 1}  # with their colours
YEAR = 365.25
_SCHEMA: dict[str, Any] = {**dict.fromkeys((*PART, "group"), pl.String), "time": pl.Float64, "risk": pl.Float64}
_SCHEMA |= dict.fromkeys(("at_risk", "followed", "events", "event_patients", "ended", "ended_patients"), pl.Int64)


def tables(_context: Context, results: Results) -> dict[str, Table]:
    models = [model for model in results.plan.models if isinstance(model.node.outcome, TimeOutcome)]
    if not (results.validated and models):
        return {}
    rows = [row for model in models for row in _points(model, results.validated.held_out(model.name))]
    table = Table(
        pl.DataFrame(rows, _SCHEMA, orient="row").with_columns(grain=1 / pl.col("at_risk")),
        labels=(*PART, "group", "time"),
        counts=("at_risk",),
        figures=("risk",),
        support=("followed",),
        telling="n_tells",  # the groups add up to the part
        grains=(("risk", "grain"),),
        before=lambda frame, policy: safe_points(
            with_part_rules(frame, results, policy).filter(~pl.col("small_part")), policy
        ),
    )
    return {"risk_groups": table}


def _points(model: NamedModel, held: HeldOut) -> Iterator[tuple[Any, ...]]:
    from ...metrics.sample import TimeSample  # a study with no model does not pay for importing the solver

    evaluation = held.subject.evaluate(held.prediction, errors=False)
    sample = evaluation.sample
    if not (isinstance(sample, TimeSample) and len(sample)):
        return
    reached = [at for at in evaluation.horizons if not at.beyond_training]
    ranking = (
        max(reached, key=lambda at: at.horizon or 0).ranking.values if reached else held.prediction.score[sample.rows]
    )
    cuts = np.quantile(ranking, np.arange(1, len(GROUPS)) / len(GROUPS), method="lower")
    times, places = _round_times(sample, held.subject.horizons), np.searchsorted(cuts, ranking)
    for place, name in enumerate(GROUPS):
        if len(members := np.flatnonzero(places == place)):
            yield from (
                (held.plan, model.name, held.part, name, *point) for point in _curve(sample.subset(members), times)
            )


def _round_times(sample: "TimeSample", horizons: tuple[float | None, ...]) -> Floats:
    """From 0, in at most ten steps, to the last horizon. The last is never one patient's time."""
    line = sample.line
    end = min(max(filter(None, horizons), default=line.until or math.inf), float(np.quantile(line.time, 0.9)))
    if end <= 0:
        return np.zeros(1)
    unit = YEAR if line.in_days and end >= 2 * YEAR else 1
    decade = 10 ** math.floor(math.log10(end / unit / 10))
    step = unit * next(decade * factor for factor in (1, 2, 5, 10) if end / unit / (decade * factor) < 11)
    return np.round(np.arange(math.floor(end / step + 1e-9) + 1) * step, 9)


def _curve(group: "TimeSample", times: Floats) -> Iterator[tuple[Any, ...]]:
    """At risk are the rows still followed just before a time; the risk counts the events at that time too."""
    from ...metrics import NotEstimable

    for time in times:
        with suppress(NotEstimable):
            ended, events = int(np.searchsorted(group.line.time, time)), group.line.events_by(time)
            if ended < len(group):
                followed = len(group) - ended, group.patients(slice(ended, None))
                past = len(events), group.patients(events), ended, group.patients(slice(ended))
                yield float(time), group.at(time).risk.value, *followed, *past


def safe_points(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Without the points that a few patients' events, or ends of follow-up, separate from the last point kept."""
    counts = (("events", "event_patients"), ("ended", "ended_patients"))
    last: dict[tuple[str, str], wording.Record] = {}
    kept = []
    for point in frame.iter_rows(named=True):
        before = last.get((point["model"], point["group"]), {})
        steps = [[point[name] - before.get(name, 0) for name in pair] for pair in counts]
        kept.append(
            point["followed"] > policy.limit and all(not rows or people > policy.limit for rows, people in steps)
        )
        if kept[-1]:
            last[point["model"], point["group"]] = point
    return frame.filter(pl.Series(kept, dtype=pl.Boolean))


def sections(released: Released) -> Iterator[Section]:
    table = released.tables.get("risk_groups")
    if table is None:
        return
    blocks = []
    for model in released.plan.models:
        points = table.filter(model=model.name).drop_nulls("risk")
        if points["risk"].sum():
            blocks += folded(released, model, _blocks(released, model, points))
    if blocks:
        yield Section("risk-groups", "Outcomes by risk group", (), blocks)


def _blocks(released: Released, model: NamedModel, points: pl.DataFrame) -> list[Figure | Grid]:
    outcome, end = model.node.outcome, max(points["time"])
    unit, size = ("", 1) if wording.is_unitless(model) else (" (years)", YEAR) if end >= 2 * YEAR else (" (days)", 1)
    groups = {name: points.filter(group=name) for name in points["group"].unique(maintain_order=True)}
    lines = tuple(
        Series(tuple(own["time"] / size), tuple(own["risk"]), "joined", GROUPS[name], f"{name} risk")
        for name, own in reversed(groups.items())
    )
    title = title_of_part(released.plan, *points.select(PART).row(0))
    top = min(1, 1.25 * max(points["risk"]))
    chart = Chart(title, f"Time{unit}", "Observed risk", (0, 1.02 * end / size or 1), (0, top), lines, "upper left")
    competes = isinstance(outcome, TimeTo | Surv) and outcome.competing
    caption = (
        f"{'Cumulative incidence (Aalen-Johansen)' if competes else 'One less the Kaplan-Meier curve'} in thirds of "
        f"the risk that `{model.title}` predicts, with ties kept together. It is estimated at the marked times only."
        + (" A time is left out if few patients separate it from the one before." if released.policy.hides else "")
    )
    times = sorted(set(points["time"]))
    counts = {name: dict(own["time", "at_risk"].rows()) for name, own in reversed(groups.items())}
    rows = [
        Row([f"{name} risk", *(wording.count(own[time]) if time in own else "" for time in times)])
        for name, own in counts.items()
    ]
    headers = [f"Time{unit}", *(f"{time / size:g}" for time in times)]
    at_risk = Grid(f"Numbers at risk in the groups of `{model.title}`.", headers, rows)
    return [Figure(f"risk-groups-{model.name}", caption, [chart]), at_risk]


TOPIC = Topic(tables, sections)
