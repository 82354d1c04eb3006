"""What a report is made of, whatever its file format. In any text, `backticks` mark a name."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["plain", "heading", "equation", "warning", "prose"] = "plain"


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]  # what follows a line break in one is a lesser remark
    style: Literal["plain", "heading", "indented"] = "plain"


@dataclass(frozen=True)
class Grid:
    """A numbered table."""

    caption: str
    headers: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    words: int = 1  # how many columns, from the left, hold words and not numbers


@dataclass(frozen=True)
class Series:
    x: tuple[float, ...]
    y: tuple[float, ...]
    mark: Literal["line", "joined", "points", "scatter", "dashed", "dotted", "area"] = "line"
    colour: int | None = None  # a place in the palette; None is the grey of a reference line
    label: str = ""
    lower: tuple[float, ...] = ()  # a band around a line, or bars on points; NaN where there is none
    upper: tuple[float, ...] = ()


@dataclass(frozen=True)
class Chart:
    """Equal charts are drawn once."""

    title: str
    x_label: str
    y_label: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    series: tuple[Series, ...]
    legend: Literal["upper left", "upper right", "lower left", "lower right"] = "lower right"
    x_ticks: tuple[tuple[float, str], ...] = ()  # places and their labels, where the numbers would not do


def span(values: Iterable[float]) -> tuple[float, float]:
    """A range for an axis, a little wider than the finite values."""
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    margin = (max(finite) - min(finite)) / 20 or 0.05
    return min(finite) - margin, max(finite) + margin


@dataclass(frozen=True)
class Dot:
    x: float
    height: float  # within its row, from -1 to 1
    shade: float | None  # from 0 (blue) to 1 (orange); None is grey


@dataclass(frozen=True)
class Estimate:
    """A row of a forest plot. "pooled" is a diamond, and "range" a bar for what is not a confidence interval."""

    label: str
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    text: str = ""  # the numbers in words, on the right
    style: Literal["plain", "heading", "pooled", "range", "bar"] = "plain"
    dots: tuple[Dot, ...] = ()  # a swarm of single values


@dataclass(frozen=True)
class Forest:
    title: str
    x_label: str
    rows: tuple[Estimate, ...]
    reference: float | None = None  # where the dashed line goes
    log: bool = False  # the numbers are ratios, on a logarithmic axis


@dataclass(frozen=True)
class Stage:
    """A box of a flow diagram, with the box beside the arrow that leads to it."""

    box: tuple[str, str]  # a name and a size
    aside: tuple[str, str] | None = None


@dataclass(frozen=True)
class Flow:
    title: str
    stages: tuple[Stage, ...]


@dataclass(frozen=True)
class HeatMap:
    """Red above 0 and blue below. Its rows and columns are clustered when it is drawn."""

    title: str
    rows: tuple[str, ...]
    columns: tuple[str, ...]  # none, if they have no names
    values: tuple[tuple[float | None, ...], ...]  # rows by columns
    x_label: str
    key_label: str


Panel = Chart | Forest | Flow | HeatMap


@dataclass(frozen=True)
class Figure:
    """A numbered figure. Its panels are also written to `figures/`, under the name."""

    name: str
    caption: str
    panels: Sequence[Panel]


@dataclass(frozen=True)
class Folded:
    """Detail that a reader opens if they want it. It is always printed."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Calculator:
    title: str
    data: str  # JSON, for `templates/calculator.js`


Block = Paragraph | Bullets | Grid | Figure | Folded | Calculator


def unfolded(blocks: Iterable[Block]) -> list[Block]:
    return [inner for block in blocks for inner in (unfolded(block.blocks) if isinstance(block, Folded) else [block])]


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    items: tuple[str, ...]  # the TRIPOD+AI items that it fills
    blocks: Sequence[Block]
