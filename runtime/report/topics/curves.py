"""Calibration, ROC and decision curves."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from ....compiler.plan import NamedModel
from ...context import Context
from ...results import EXACT, Results
from .. import wording
from ..blocks import Chart, Figure, Section, Series
from ..disclosure import Policy, Table
from ..released import Released, Topic
from .overview import has_many_models
from .parts import most_honest, parts_of
from .sizes import with_part_rules

CURVE = ("plan", "model", "part", "horizon", "curve")
MOST_APART = 4  # models with a calibration plot each
DIAGONAL = Series((0, 1), (0, 1), "dashed")


def tables(_context: Context, results: Results) -> dict[str, Table]:
    if not results.validated:
        return {}
    return {"curves": points_table(results.validated.curves, results)}


def points_table(curves: pl.DataFrame, results: Results) -> Table:
    dataset = results.extracted.dataset

    def before(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        frame = frame.filter(~pl.col("curve").str.starts_with(EXACT))
        # A patient with several rows may be in several bins, so the patients of merged bins could not be counted.
        frame = frame if len(dataset) > len(dataset.ids) else _merged(frame, policy)
        return _protect(_without_small_parts(with_part_rules(frame, results, policy), policy))

    return Table(
        curves,
        labels=CURVE,
        counts=("patients", "events"),
        figures=("x", "y", "lower", "upper"),
        support=("others",),
        grains=(("x", "x_grain"), ("y", "y_grain"), ("lower", "bound_grain"), ("upper", "bound_grain")),
        telling="events_tell",  # the points' counts add up to the part's
        before=before,
        after=lambda released: _with_treat_all(_finest(released)),
    )


def _without_small_parts(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """The rows go altogether, since which curves exist tells of the outcomes. An early horizon has fewer events."""
    patients, events = pl.col("patients"), pl.col("events")
    whole = [
        total
        for count in (patients, events, patients - events)
        for total in (count.filter(pl.col("curve") == "roc").sum(), count.filter(pl.col("curve") == "treat_all").max())
    ]
    small_by_horizon = pl.any_horizontal(policy.is_small(total.over(CURVE[:-1])) for total in whole)
    return frame.filter(~pl.col("small_part"), ~small_by_horizon)


def _protect(frame: pl.DataFrame) -> pl.DataFrame:
    curve, patients, events = pl.col("curve"), pl.col("patients"), pl.col("events")
    everyone = pl.when(curve == "roc").then(patients).sum().over(CURVE[:-1])
    grains = {"calibration": 1 / patients, "roc": 1 / events.sum().over(CURVE), "decision": 1 / everyone}
    grains["distribution"] = 1 / patients.sum().over(CURVE)
    return frame.with_columns(
        bound_grain=pl.when(curve == "calibration").then(1 / patients),
        others=patients - events,
        x_grain=pl.when(curve == "roc").then(1 / (patients - events).sum().over(CURVE)),
        y_grain=pl.coalesce(pl.when(curve == name).then(grain) for name, grain in grains.items()),
    )


def _finest(released: pl.DataFrame) -> pl.DataFrame:
    """An exact curve, which only a policy that hides nothing lets through, takes the place of its merged one."""
    exact, curve = pl.col("exact"), pl.col("curve")
    named = released.with_columns(curve.str.strip_prefix(EXACT), exact=curve.str.starts_with(EXACT))
    return named.filter(exact == exact.any().over(CURVE)).drop("exact")


def _with_treat_all(released: pl.DataFrame) -> pl.DataFrame:
    """The line follows from the overall risk, which is the released net benefit at a threshold of 0."""
    curve, threshold = pl.col("curve"), pl.col("x")
    risk = pl.when(curve == "decision", threshold == 0).then("y").max().over(CURVE[:-1])
    return released.with_columns(
        y=pl.when(curve == "treat_all").then((risk - threshold) / (1 - threshold)).otherwise("y")
    )


def _merged(frame: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    frame, is_bin = frame.with_row_index("place"), pl.col("curve") == "calibration"
    bins = [row for one in frame.filter(is_bin).partition_by(CURVE) for row in _merge_bins(one.to_dicts(), policy)]
    return pl.concat([frame.filter(~is_bin), pl.DataFrame(bins, schema=frame.schema)]).sort("place")


def _merge_bins(bins: list[dict[str, Any]], policy: Policy) -> list[dict[str, Any]]:
    """Joins neighbouring bins until none has few patients with, or without, the event."""

    def too_few(group: list[dict[str, Any]]) -> bool:
        patients, events = (sum(row[name] for row in group) for name in ("patients", "events"))
        return any(map(policy.small, (patients, events, patients - events)))

    groups: list[list[dict[str, Any]]] = []
    for row in bins:
        if groups and too_few(groups[-1]):
            groups[-1].append(row)
        else:
            groups.append([row])
    while len(groups) > 1 and too_few(groups[-1]):
        groups[-2:] = [groups[-2] + groups[-1]]
    return [group[0] if len(group) == 1 else _pooled(group) for group in groups]


def _pooled(bins: list[dict[str, Any]]) -> dict[str, Any]:
    counts = {name: sum(row[name] for row in bins) for name in ("patients", "events")}
    means = {
        name: None
        if any(row[name] is None for row in bins)
        else sum(r[name] * r["patients"] for r in bins) / counts["patients"]
        for name in ("x", "y")
    }
    return bins[0] | counts | means | {"lower": None, "upper": None}


@dataclass(frozen=True)
class Curves:
    """One model's curves on one part at one horizon."""

    model: NamedModel
    colour: int
    points: dict[str, pl.DataFrame]

    def series(self, curve: str, **style: Any) -> list[Series]:
        if curve not in self.points:
            return []
        x, y, lower, upper = (
            tuple(self.points[curve][name].fill_null(math.nan)) for name in ("x", "y", "lower", "upper")
        )
        bounds = {"lower": lower, "upper": upper} if self.points[curve]["lower"].count() else {}
        return [Series(x, y, **{"colour": self.colour, **bounds, **style})]


Panels = dict[str, list[Curves]]  # by title


def sections(released: Released) -> Iterator[Section]:
    if "curves" not in released.tables:
        return
    panels = _panels(released)
    merged = (
        " Groups with small counts are merged, losing their intervals, or left out." if released.policy.hides else ""
    )
    crowded = any(len(models) > MOST_APART for models in panels.values())
    overlaid = " Where models share a panel, only their groups are drawn, joined by lines." if crowded else ""
    figures: list[tuple[str, str, str, Callable[[str, list[Curves]], Iterator[Chart]]]] = [
        (
            "calibration",
            "Calibration",
            "Observed against predicted risk. Points are groups of similar risk, with 95% confidence intervals, and "
            f"the curve is a spline. Grey bars show where the predictions lie. A well calibrated model follows "
            f"the dashed line.{merged}{overlaid}",
            _calibration,
        ),
        (
            "roc",
            "Discrimination",
            "ROC curves. The further a curve lies above the dashed line of chance, the better the model separates "
            "those who have the outcome from those who do not.",
            _roc,
        ),
        (
            "decision",
            "Clinical usefulness",
            "Decision curves. A model is of use at the thresholds where its net benefit is above that of both "
            "treating all and treating none.",
            _decision,
        ),
    ]
    for name, title, caption, draw in figures:
        if charts := [chart for heading, curves in panels.items() for chart in draw(heading, curves)]:
            yield Section(f"{name}-curves", title, (), [Figure(name, caption, charts)])


def _panels(released: Released) -> Panels:
    """Models of one outcome share a panel. The apparent curves are drawn only for a model that has no others."""
    points = released.tables["curves"].drop_nulls(["x", "y"]).partition_by(CURVE, as_dict=True)
    plan = released.plan
    several_outcomes = len({model.node.outcome.digest for model in plan.models}) > 1
    panels: Panels = {}
    for colour, model in enumerate(plan.models):
        parts = parts_of(released, model.name)
        tested = [part for part in parts if part.name == "test"]
        tested = most_honest(tested) if has_many_models(released) else tested
        for part in tested or [part for part in parts if part.name == "train"]:
            ours: dict[float | None, dict[str, pl.DataFrame]] = {}
            for (*place, time, curve), frame in points.items():
                if place == [part.plan, model.name, part.name]:
                    ours.setdefault(time, {})[curve] = frame
            outcome = f"{wording.outcome_of(plan, model)}. " if several_outcomes else ""
            for time, curves in ours.items():
                when = wording.horizon(model, time)
                panels.setdefault(f"{outcome}{part.title}{',' if when else ''}{when}", []).append(
                    Curves(model, colour, curves)
                )
    return panels


def _calibration(title: str, models: list[Curves]) -> Iterator[Chart]:
    if len(models) > MOST_APART:
        yield from _overlaid_calibration(title, models)
        return
    for curves in models:
        if bins := curves.series("calibration", mark="points", label=curves.model.title):
            highest = max(value for value in (*bins[0].x, *bins[0].y, *bins[0].upper) if not math.isnan(value))
            extent = (0, min(1, 1.08 * highest) or 1)
            series = (*_histogram(curves, extent[1] / 10), DIAGONAL, *curves.series("smooth"), *bins)
            yield Chart(title, "Predicted risk", "Observed risk", extent, extent, series, "upper left")


def _overlaid_calibration(title: str, models: list[Curves]) -> Iterator[Chart]:
    style = {"mark": "joined", "lower": (), "upper": ()}
    if lines := [line for curves in models for line in curves.series("calibration", label=curves.model.title, **style)]:
        extent = (0, min(1, 1.08 * max(value for line in lines for value in (*line.x, *line.y))) or 1)
        yield Chart(title, "Predicted risk", "Observed risk", extent, extent, (DIAGONAL, *lines), "upper left")


def _histogram(curves: Curves, height: float) -> list[Series]:
    """The density of the predicted risks, along the foot of a calibration plot."""
    bands = curves.points.get("distribution")
    if bands is None or not bands["y"].sum():
        return []
    density = bands["y"] / (bands["upper"] - bands["lower"])
    heights = density * height / max(density)
    edges = [edge for band in bands["lower", "upper"].rows() for edge in (band[0], *band, band[1])]
    return [Series(tuple(edges), tuple(y for top in heights for y in (0, top, top, 0)), "area")]


def _roc(title: str, models: list[Curves]) -> Iterator[Chart]:
    lines = [line for curves in models for line in curves.series("roc", label=curves.model.title) if len(line.x) > 2]
    if lines:
        yield Chart(title, "1 − specificity", "Sensitivity", (0, 1), (0, 1), (DIAGONAL, *lines))


def _decision(title: str, models: list[Curves]) -> Iterator[Chart]:
    lines = [
        line for curves in models for line in curves.series("decision", label=curves.model.title) if len(line.x) > 1
    ]
    if lines:
        everyone = models[0].series("treat_all", colour=None, mark="dashed", label="Treat all")
        nobody = Series((0, 1), (0, 0), "dotted", label="Treat none")
        highest = max(y for line in (*lines, *everyone) for y in line.y)
        top = 1.08 * highest if highest > 0 else 0.01
        widest = max(x for line in lines for x in line.x)
        series = (*lines, *everyone, nobody)
        yield Chart(title, "Threshold risk", "Net benefit", (0, widest), (-0.15 * top, top), series, "upper right")


TOPIC = Topic(tables, sections)
