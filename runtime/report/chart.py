"""Charts of lines and points as SVG. A template sets them in less time than a plotting library takes to import."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from .blocks import Chart, Series
from .templates import template
from .ticks import even_ticks, labelled
from .wording import clipped

LEFT, RIGHT, TOP, BOTTOM = 62, 368, 38, 328  # of the axes
FAR = 1e5  # outside the picture: a renderer leaves out a path that goes much further
# The first seven are Okabe and Ito's, which colour-blind readers can tell apart. Dashes do so in black and white.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c510a", "#7570b3", "#999933")
DASHES = ("none", "13 3", "11 2.5 2 2.5", "4 2")
DASHES_OF_MARKS = {"dashed": "5 2.2", "dotted": "1.4 2.2"}
DOTS = {"joined": 6, "points": 7, "scatter": 4}  # their diameters
GREY = "#6b7280"
CROWDED = 5  # a legend of more is set smaller


@dataclass(frozen=True)
class _Scale:
    limits: tuple[float, float]
    start: int
    end: int

    def __call__(self, value: float) -> float:
        low, high = self.limits
        return round(max(-FAR, min(FAR, self.start + (self.end - self.start) * (value - low) / (high - low))), 1)

    def ticks(self, given: Sequence[tuple[float, str]] = ()) -> list[tuple[float, str]]:
        low, high = sorted(self.limits)
        if not given:
            return [(self(value), label) for value, label in labelled(even_ticks(low, high))]
        return [(self(value), label) for value, label in given if low <= value <= high]


def draw_chart(chart: Chart) -> str:
    across, up = _Scale(_apart(*chart.x_range), LEFT, RIGHT), _Scale(_apart(*chart.y_range), BOTTOM, TOP)
    shapes = [_style(series) | _paths(series, across, up) for series in chart.series]
    return template("chart.svg.j2").render(
        chart=chart,
        title=textwrap.wrap(chart.title, 44, max_lines=2, placeholder="…"),
        x_ticks=across.ticks(chart.x_ticks),
        y_ticks=up.ticks(),
        shapes=shapes,
        legend=_legend(chart, [shape for shape in shapes if shape["label"]]),
        left=LEFT,
        right=RIGHT,
        top=TOP,
        bottom=BOTTOM,
    )


def _apart(start: float, end: float) -> tuple[float, float]:
    margin = (abs(start) / 20 or 0.05) if math.isclose(start, end) else 0
    return start - margin, end + margin


def _style(series: Series) -> dict[str, Any]:
    place = series.colour
    return {
        "mark": series.mark,
        "label": clipped(series.label, 40),
        "colour": GREY if place is None else PALETTE[place % len(PALETTE)],
        "width": 1.3 if place is None else 2.1,
        "dashes": DASHES_OF_MARKS.get(series.mark) or DASHES[(place or 0) % len(DASHES)],
        "dot": DOTS.get(series.mark),
    }


def _paths(series: Series, across: _Scale, up: _Scale) -> dict[str, Any]:
    def points(stretch: list[tuple[float, ...]], height: int = 1) -> list[str]:
        return [f"{across(row[0]):g} {up(row[height]):g}" for row in stretch]

    def band(lower: Iterable[float], upper: Iterable[float]) -> str:
        stretches = _stretches(series.x, lower, upper)
        return "".join(f"M{'L'.join(points(each) + points(each, 2)[::-1])}z" for each in stretches)

    if series.mark == "area":
        return {"band": band([0] * len(series.x), series.y)}
    lines, paths = [points(each) for each in _stretches(series.x, series.y)], {}
    if series.mark in DOTS:
        paths["dots"] = [point for line in lines for point in line]
    if series.mark not in ("points", "scatter"):
        paths["line"] = "".join(f"M{'L'.join(line)}" for line in lines)
    if series.lower and series.mark == "points":
        bars = [row for each in _stretches(series.x, series.lower, series.upper) for row in each]
        paths["bars"] = "".join(f"M{low}L{high}" for low, high in zip(points(bars), points(bars, 2), strict=True))
    elif series.lower:
        paths["band"] = band(series.lower, series.upper)
    return paths


def _stretches(*columns: Iterable[float | None]) -> Iterator[list[Any]]:
    """The runs of rows that can be drawn. A missing number leaves a gap."""
    rows = zip(*columns, strict=True)
    runs = groupby(rows, lambda row: all(value is not None and math.isfinite(value) for value in row))
    return (list(run) for is_whole, run in runs if is_whole)


def _legend(chart: Chart, entries: list[dict[str, Any]]) -> dict[str, Any]:
    """The keys stand on the side of the corner, so that no text has to be measured."""
    size, line = (10, 12) if len(entries) > CROWDED else (12.5, 17)
    line = min(line, (BOTTOM - TOP - 16) / max(len(entries), 1))
    first = TOP + 8 if chart.legend.startswith("upper") else BOTTOM - 8 - line * len(entries)
    on_left = chart.legend.endswith("left")
    return {
        "size": round(min(size, line), 1),
        "key": LEFT + 10 if on_left else RIGHT - 34,
        "text": LEFT + 44 if on_left else RIGHT - 42,
        "anchor": "start" if on_left else "end",
        "entries": [(round(first + line * (number + 0.5), 1), entry) for number, entry in enumerate(entries)],
    }
