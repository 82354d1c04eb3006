"""What a report is made of, whatever its file format. In any text, `backticks` mark a name."""

from collections.abc import Sequence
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
    cells: Sequence[str]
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
    mark: Literal["line", "points", "dashed", "dotted", "area"] = "line"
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
    legend: Literal["upper left", "upper right", "lower right"] = "lower right"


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
class Figure:
    """A numbered figure. Its panels are also written to `figures/`, under the name."""

    name: str
    caption: str
    panels: Sequence[Chart | Flow]


Block = Paragraph | Bullets | Grid | Figure


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    items: tuple[str, ...]  # the TRIPOD+AI items that it fills
    blocks: Sequence[Block]
