"""Charts as SVG. Only this file imports matplotlib, and only a report with a chart imports it."""

import io
import textwrap
import warnings
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from .blocks import Chart, Series
from .wording import clipped

# The first seven are Okabe and Ito's, which colour-blind readers can tell apart. Dashes do so in black and white.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c510a", "#7570b3", "#999933")
DASHES = ("solid", (0, (6, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (2, 1)))
GREY = "#6b7280"
CROWDED: dict[str, Any] = {"fontsize": 7.5, "labelspacing": 0.25}  # a legend of many models
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "prespec",  # the same chart gives the same bytes
    "text.parse_math": False,  # a label with two dollar signs stays text
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#374151",
    "axes.titley": 1.02,  # a fixed place saves measuring the ticks
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "legend.frameon": False,
}


def draw(charts: list[Chart]) -> list[str]:
    # The user's own matplotlibrc must not change a report.
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's browser finds the glyphs
        canvas = FigureCanvasSVG(Figure(figsize=(4, 3.9)))
        axes = _axes(canvas.figure)
        return [_draw(canvas, axes, chart) for chart in charts]


def _axes(figure: Figure) -> Axes:
    """One set of axes serves every chart, since making them and their ticks is most of the cost."""
    axes = figure.add_axes((0.16, 0.125, 0.8, 0.775))
    for axis, place in ((axes.xaxis, (0.5, -0.1)), (axes.yaxis, (-0.145, 0.5))):
        _number(axis)
        axis.set_label_coords(*place)
    return axes


def _number(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(ScalarFormatter(useOffset=False))


def _draw(canvas: FigureCanvasSVG, axes: Axes, chart: Chart) -> str:
    axes.set_title(textwrap.fill(chart.title, 44, max_lines=2, placeholder="…"), loc="left")
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, xlim=chart.x_range, ylim=chart.y_range)
    _number(axes.xaxis)
    if chart.x_ticks:
        axes.set_xticks([place for place, _ in chart.x_ticks], [label for _, label in chart.x_ticks])
    handles = [_plot(axes, series) for series in chart.series]
    labelled = [(handle, series.label) for handle, series in zip(handles, chart.series, strict=True) if series.label]
    labels = [clipped(label, 40) for _, label in labelled]
    legend = axes.legend(
        [handle for handle, _ in labelled], labels, loc=chart.legend, **(CROWDED if len(labels) > 5 else {})
    )
    svg = io.StringIO()
    canvas.print_svg(svg, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    for artist in (*axes.lines, *axes.collections, legend):
        artist.remove()
    return svg.getvalue()


def _plot(axes: Axes, series: Series) -> Artist:
    place = series.colour
    colour = GREY if place is None else PALETTE[place % len(PALETTE)]
    if series.mark == "area":
        return axes.fill_between(series.x, series.y, color=colour, alpha=0.3, linewidth=0)
    if series.mark == "scatter":
        return axes.plot(series.x, series.y, "o", color=colour, markersize=3, markeredgewidth=0, alpha=0.35)[0]
    if series.mark == "points":
        if series.lower:
            axes.vlines(series.x, series.lower, series.upper, color=colour, linewidth=1)
        return axes.plot(series.x, series.y, "o", color=colour, markersize=4.5)[0]
    if series.lower:
        axes.fill_between(series.x, series.lower, series.upper, color=colour, alpha=0.13, linewidth=0)
    dashes = DASHES[(place or 0) % len(DASHES)] if series.mark in ("line", "joined") else series.mark
    style: dict[str, Any] = {"marker": "o", "markersize": 3.5} if series.mark == "joined" else {}
    width = 1 if place is None else 1.6
    return axes.plot(series.x, series.y, color=colour, linestyle=dashes, linewidth=width, **style)[0]
