import math
from xml.etree import ElementTree

import pytest
from prespec.runtime.report.blocks import Chart, Series
from prespec.runtime.report.chart import BOTTOM, LEFT, RIGHT, TOP, draw_chart
from prespec.runtime.report.ticks import even_ticks, labelled


def drawn(*series, x=(0, 10), y=(0, 1), **options):
    root = ElementTree.fromstring(draw_chart(Chart("<b> & $x$", "Across", "Up", x, y, series, **options)))
    paths = [path.get("d") for path in root.find("*[@clip-path]").findall(".//{*}path")]
    return paths, [text.text for text in root.findall("{*}text")]


def test_points_stand_where_the_axes_say():
    paths, texts = drawn(Series((0, 5, 10), (0, 0.5, 1), label="A < B"))
    assert paths == [f"M{LEFT} {BOTTOM}L{(LEFT + RIGHT) // 2} {(TOP + BOTTOM) // 2}L{RIGHT} {TOP}"]
    assert {"<b> & $x$", "A < B", "0", "10", "0.0", "1.0"} < set(texts)


@pytest.mark.parametrize("gap", [math.nan, math.inf, None])
def test_a_missing_number_leaves_a_gap(gap):
    heights = (0, 0, gap, 1, 1)
    (band, line), _ = drawn(Series((0, 1, 2, 3, 4), heights, lower=heights, upper=(1,) * 5))
    assert band.count("M") == line.count("M") == 2 and line.count("L") == 2


def test_points_have_bars_only_where_there_are_bounds():
    (bars, *dots), _ = drawn(Series((0, 10), (0, 1), "points", lower=(0, math.nan), upper=(1, math.nan)))
    assert bars == f"M{LEFT} {BOTTOM}L{LEFT} {TOP}" and len(dots) == 2


def test_a_range_of_one_value_is_widened():
    paths, _ = drawn(Series((3,), (0,), "points"), x=(3, 3), y=(0, 0))
    assert paths == [f"M{(LEFT + RIGHT) // 2} {(TOP + BOTTOM) // 2}h0"]


def test_named_ticks_replace_the_numbers():
    _, texts = drawn(x_ticks=((1, "one"), (11, "outside")))
    assert "one" in texts and not {"outside", "10"} & set(texts)


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (0, 0.3, "0.00 0.05 0.10 0.15 0.20 0.25 0.30"),
        (-1.1, 2.2, "−1 0 1 2"),
        (2009.9, 2011.6, "2010.0 2010.5 2011.0 2011.5"),
        (0, 1.6e6, "0 0.5e6 1.0e6 1.5e6"),
        (0, 7e-5, "0 2e−5 4e−5 6e−5"),
    ],
)
def test_ticks_are_round_and_told_apart(low, high, labels):
    assert " ".join(label for _, label in labelled(even_ticks(low, high))) == labels
