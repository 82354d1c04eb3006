"""Forest plots as SVG."""

import math
from collections.abc import Callable
from typing import Any

from . import wording
from .blocks import Estimate, Forest, span
from .templates import template
from .ticks import even_ticks, ratio_ticks

LEFT, RIGHT = 270, 570  # of the axis
LINE = 21
TOP = 30
LOW, HIGH, GREY = (0, 114, 178), (230, 97, 0), "#9ca3af"


def draw_forest(forest: Forest) -> str:
    scale: Callable[[float], float] = math.log if forest.log else float
    low, high = _extent(forest, scale)

    def place(value: float) -> float:
        share = (scale(value) - low) / (high - low) if _is_drawable(value, forest) else float(value > 0)
        return round(LEFT + (RIGHT - LEFT) * share, 1)

    ticks = ratio_ticks(low, high) if forest.log else even_ticks(low, high)
    return template("forest.svg.j2").render(
        forest=forest,
        rows=[_row(row, TOP + LINE * (number + 0.5), forest, place) for number, row in enumerate(forest.rows)],
        ticks=[(place(tick), f"{tick:g}".replace("-", "−")) for tick in ticks],
        reference=None if forest.reference is None else place(forest.reference),
        left=LEFT,
        right=RIGHT,
        top=TOP,
        bottom=TOP + LINE * len(forest.rows) + 4,
    )


def _is_drawable(value: float, forest: Forest) -> bool:
    return math.isfinite(value) and (value > 0 or not forest.log)


def _extent(forest: Forest, scale: Callable[[float], float]) -> tuple[float, float]:
    values = [forest.reference, *(value for row in forest.rows for value in (row.estimate, row.lower, row.upper))]
    values += [dot.x for row in forest.rows for dot in row.dots]
    return span(scale(value) for value in values if value is not None and _is_drawable(value, forest))


def _row(row: Estimate, y: float, forest: Forest, place: Callable[[float], float]) -> dict[str, Any]:
    has_bounds = row.lower is not None and row.upper is not None
    return {
        "label": wording.clipped(row.label.replace("`", ""), 90 if row.style == "heading" else 40),
        "text": row.text,
        "style": row.style,
        "y": y,
        "x": place(row.estimate) if row.estimate is not None and _is_drawable(row.estimate, forest) else None,
        "bounds": [place(bound) for bound in (row.lower, row.upper) if has_bounds and bound is not None],
        "swarms": _swarms(row, place),
    }


def _swarms(row: Estimate, place: Callable[[float], float]) -> dict[str, list[tuple[float, float]]]:
    """The dots by colour, so that each of a few shades is one path."""
    swarms: dict[str, list[tuple[float, float]]] = {}
    for dot in row.dots:
        share = round((dot.shade or 0) * 8) / 8
        mixed = "".join(f"{round(low + (high - low) * share):02x}" for low, high in zip(LOW, HIGH, strict=True))
        swarms.setdefault(GREY if dot.shade is None else f"#{mixed}", []).append(
            (place(dot.x), round(8 * dot.height, 1))
        )
    return swarms
