"""Panels as SVG text."""

import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from .blocks import Chart, Flow, Forest, HeatMap, Panel
from .chart import draw_chart
from .forest import draw_forest
from .heat_map import draw_heat_map
from .templates import printable, template

LINE = 18
PADDING = 6
GAP = 4


def draw_panels(panels: Iterable[Panel]) -> dict[Panel, str]:
    """Each distinct panel, drawn once."""
    drawers: dict[type, Callable[[Any], str]] = {
        Chart: draw_chart,
        Flow: _flow,
        Forest: draw_forest,
        HeatMap: draw_heat_map,
    }
    return {panel: printable(drawers[type(panel)](panel)) for panel in dict.fromkeys(panels)}


def _flow(flow: Flow) -> str:
    boxes, arrows, bottom = [], [], 1
    for stage in flow.stages:
        if stage.aside:
            aside = _box(stage.aside, bottom + GAP, "aside")
            end = bottom + aside["height"] + 2 * GAP
            arrows.append({"start": bottom, "middle": (bottom + end) // 2, "end": end})
            boxes.append(aside)
            bottom = end
        boxes.append(_box(stage.box, bottom, "main"))
        bottom += boxes[-1]["height"]
    return template("flow.svg.j2").render(title=flow.title, boxes=boxes, arrows=arrows, height=bottom + 1, line=LINE)


def _box(texts: tuple[str, str], top: int, kind: str) -> dict[str, Any]:
    name, size = texts
    lines = [*textwrap.wrap(name, 32), size]
    return {"kind": kind, "top": top, "height": LINE * len(lines) + 2 * PADDING, "lines": lines}
