from types import SimpleNamespace

from prespec.runtime.report.topics.groups import _chart


def test_the_axis_of_a_ratio_stops_at_zero():
    released = SimpleNamespace(plan=SimpleNamespace(models=[SimpleNamespace(title="m")]))
    weeks = {"1": {"estimate": 0.3, "lower": 0.05, "upper": 2.0}, "2": {"estimate": 1.5, "lower": 0.7, "upper": 4.0}}
    (ratio,), (slope,) = (_chart(released, "", "", metric, {0: weeks}) for metric in ("oe", "cal_slope"))
    assert ratio.y_range[0] == 0 and ratio.y_range[1] > 4
    assert slope.y_range[0] < 0
