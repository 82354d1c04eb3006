"""Panels as SVG text."""

import textwrap
from collections.abc import Iterable

from .blocks import Chart, Flow
from .templates import printable, template

LINE = 18
PADDING = 9
GAP = 50


def draw_panels(panels: Iterable[Chart | Flow]) -> dict[Chart | Flow, str]:
    """Each distinct panel, drawn once."""
    distinct = list(dict.fromkeys(panels))
    drawn: dict[Chart | Flow, str] = {panel: _flow(panel) for panel in distinct if isinstance(panel, Flow)}
    if charts := [panel for panel in distinct if isinstance(panel, Chart)]:
        from .plots import draw

        drawn.update(zip(charts, draw(charts), strict=True))
    return {panel: printable(svg) for panel, svg in drawn.items()}


def _flow(flow: Flow) -> str:
    boxes, top = [], 1
    for stage in flow.stages:
        name, *rest = stage.lines
        lines = [(line, True) for line in textwrap.wrap(name, 36)] + [(line, False) for line in rest]
        height = LINE * len(lines) + 2 * PADDING
        boxes.append({"top": top, "height": height, "lines": lines, "aside": stage.aside})
        top += height + GAP
    return template("flow.svg.j2").render(title=flow.title, boxes=boxes, height=top - GAP + 1, gap=GAP, line=LINE)
