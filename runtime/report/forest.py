"""Forest plots as SVG. They are mostly text, which a template sets much faster than a plotting library."""

import math
from collections.abc import Callable
from typing import Any

from . import wording
from .blocks import Estimate, Forest, span
from .templates import template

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

    ticks = _ratio_ticks(low, high) if forest.log else _even_ticks(low, high)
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


def _even_ticks(low: float, high: float) -> list[float]:
    decade = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(decade * factor for factor in (1, 2, 5, 10) if (high - low) / (decade * factor) <= 6.5)
    return [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _ratio_ticks(low: float, high: float) -> list[float]:
    if high - low < math.log(5):
        return _even_ticks(math.exp(low), math.exp(high))
    first, last = low / math.log(10), high / math.log(10)
    if last - first > 2.5:
        return [10.0**power for power in _even_ticks(first, last) if power == round(power)]
    ticks = (factor * 10.0**power for power in range(math.floor(first), math.ceil(last)) for factor in (1, 2, 5))
    return [tick for tick in ticks if low <= math.log(tick) <= high]
