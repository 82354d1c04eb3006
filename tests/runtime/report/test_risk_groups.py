import numpy as np
import polars as pl
import pytest

STUDY = """
study "Groups" {}
data { root = "."  patients = table("p", id = "id", x = number, t = number, died = flag) }
outcomes { death = Surv(t, died, at = 10) }
models { rule = score(death ~ x) }
report { disclosure = "none" }
"""


def kaplan_meier(time, died, by):
    return 1 - np.prod([1 - died[time == t].sum() / (time >= t).sum() for t in np.unique(time[time <= by])])


def test_an_existing_rule_gets_kaplan_meier_curves_in_a_report_of_evaluation(prespec, tmp_path):
    random = np.random.default_rng(3)
    x, died = np.arange(300), random.random(300) < 0.7
    time = np.ceil(random.exponential(20 - x / 25))
    pl.DataFrame({"id": x, "x": x, "t": time, "died": died}).write_csv(tmp_path / "p.csv")
    (tmp_path / "s.study").write_text(STUDY)
    assert prespec("run", "s.study", "--out", "out").status == 0
    points = pl.read_csv(tmp_path / "out/tables/risk_groups.csv")
    for place, group in enumerate(("Low", "Middle", "High")):
        rows, own = x // 100 == place, points.filter(group=group)
        assert own["time"].to_list() == list(range(11))
        assert own["at_risk"].to_list() == [(time[rows] >= t).sum() for t in range(11)]
        assert own["risk"].to_list() == pytest.approx([kaplan_meier(time[rows], died[rows], t) for t in range(11)])
    page = (tmp_path / "out/report.html").read_text()
    statuses = {row.partition("<")[0]: row.partition("</tr>")[0] for row in page.split("<tr><td>")[1:]}
    assert "not applicable" in statuses["12a"] and "generated" in statuses["12g"]
    assert "so it is optimistic" not in page
