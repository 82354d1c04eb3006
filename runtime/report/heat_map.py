"""Clustered heat maps as SVG."""

from collections import defaultdict

import numpy as np

from ..dataset import Floats, Integers
from . import wording
from .blocks import HeatMap
from .templates import template

LEFT, RIGHT, TOP = 300, 700, 70  # of the cells
TREE = 40
STEPS = 12  # of colour, on each side of 0
BLUE, WHITE, RED = (5, 80, 160), (247, 247, 247), (190, 45, 10)
NO_VALUE = "#9ca3af"


def clustered(vectors: Floats) -> tuple[Integers, list[tuple[Floats, Floats]]]:
    """By Euclidean distance and complete linkage: the order, and each join as places and heights from 0 to 1."""
    if len(vectors) < 2 or not np.ptp(vectors, axis=0).any():
        return np.arange(len(vectors)), []
    from scipy.cluster.hierarchy import dendrogram, linkage

    joins = linkage(vectors, "complete", "euclidean")
    tree = dendrogram(joins, no_plot=True)
    places, heights = np.array(tree["icoord"]) / (10 * len(vectors)), np.array(tree["dcoord"]) / joins[-1, 2]
    return np.array(tree["leaves"]), list(zip(places, heights, strict=True))


def draw_heat_map(heat: HeatMap) -> str:
    values = np.array(heat.values, float)
    (rows, row_joins), (columns, column_joins) = (clustered(np.nan_to_num(table)) for table in (values, values.T))
    line = min(28, max(12, 360 // len(rows)))
    height, width, limit = line * len(rows), RIGHT - LEFT, float(np.abs(np.nan_to_num(values)).max()) or 1.0
    cells = defaultdict(list)
    for (y, x), step in np.ndenumerate(np.rint(STEPS * values[rows][:, columns] / limit)):
        cells[NO_VALUE if np.isnan(step) else _colour(step)].append(f"M{x} {y}h1v1h-1z")
    joins = [(LEFT + width * places, TOP - 2 - TREE * heights) for places, heights in column_joins]
    joins += [(RIGHT + 2 + TREE * heights, TOP + height * places) for places, heights in row_joins]
    across = width / len(columns)
    names = [wording.clipped(heat.columns[column], 28) for column in columns] if heat.columns else []
    return template("heat_map.svg.j2").render(
        heat=heat,
        cells={colour: "".join(squares) for colour, squares in cells.items()},
        joins="".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in zip(*join, strict=True)) for join in joins),
        rows=[(TOP + line * (n + 0.5), wording.clipped(heat.rows[row], 54)) for n, row in enumerate(rows)],
        columns=[(round(LEFT + across * (n + 0.5), 1), name) for n, name in enumerate(names)],
        key=[_colour(step) for step in range(-STEPS, STEPS + 1)],
        limit=wording.significant(limit, 2),
        left=LEFT,
        top=TOP,
        across=across,
        line=line,
        bottom=TOP + height,
        below=TOP + height + 6 * max(map(len, names), default=0),
    )


def _colour(step: float) -> str:
    share, end = abs(step) / STEPS, RED if step > 0 else BLUE
    return "#" + "".join(f"{round(low + share * (high - low)):02x}" for low, high in zip(WHITE, end, strict=True))
