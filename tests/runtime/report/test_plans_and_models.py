"""Spreads, sites, periods, risk groups and large models, as they are released."""

import numpy as np
import polars as pl
import pytest
from made_results import MadeFit, column, made_results, released_text, sizes, write
from prespec.compiler.plan import Named, Type, Validation
from prespec.runtime.report.blocks import Estimate, Forest
from prespec.runtime.report.disclosure import OPENSAFELY
from prespec.runtime.report.forest import draw_forest
from prespec.runtime.report.topics.risk_groups import safe_points


def plans(**kinds):
    options = {"folds": 5, "test": 0.25, "site": column("site", Type.TEXT).node, "by": None}
    return tuple(Named(name=name, node=Validation(kind=kind, options=options)) for name, kind in kinds.items())


def held_out(plan, **auc):
    place = {"plan": plan, "part": "test"}
    return [*sizes(400, 200, **place), {"metric": "auc", "estimate": 0.7, "lower": 0.6, "upper": 0.8} | place | auc]


def site(name, n, events):
    place = {"by": "site", "group": name, "patients": n}
    return [*sizes(n, events, **place), {"metric": "auc", "estimate": 0.61, "lower": 0.5, "upper": 0.7} | place]


def test_the_headline_is_the_most_honest_part_and_a_spread_is_no_interval(tmp_path):
    spread = {"spread_low": 0.55, "spread_high": 0.85, "spread_over": "folds", "spread_support": 40, "groups": 5}
    metrics = [*held_out("folds", **spread), *held_out("random", estimate=0.75)]
    results = made_results(metrics=metrics, validations=plans(folds="kfold", random="holdout"))
    (headline,) = write(results, tmp_path).document.summary.headlines
    (tile,) = headline.tiles
    assert "Cross-validated" in headline.title
    assert (tile.interval, tile.variation) == ("95% CI 0.600 to 0.800", "range over folds: 0.550 to 0.850")


def test_a_spread_that_rests_on_a_small_fold_is_not_released(tmp_path):
    spread = {"spread_low": 0.5512, "spread_high": 0.85, "spread_over": "folds", "spread_support": 4, "groups": 5}
    written = write(made_results(metrics=held_out("folds", **spread), validations=plans(folds="kfold")), tmp_path)
    assert written.tables["metrics"].filter(metric="auc")["estimate", "spread_low"].row(0) == (0.7, None)
    assert written.private_tables["metrics"]["spread_low"].max() == 0.5512


def test_a_small_site_loses_its_name_and_cannot_be_found_by_subtraction(tmp_path):
    results = made_results(
        metrics=held_out("check", prediction_lower=0.52, prediction_upper=0.83),
        by_group=[*site("A-SECRET", 4, 2), *site("North", 96, 48), *site("South", 300, 150)],
        validations=plans(check="leave_one_out"),
        disclosure="cms",
    )
    table = write(results, tmp_path).tables["metrics_by_group"]
    assert table.filter(metric="n")["group", "estimate"].rows() == [
        ("North", None),
        ("South", 300),
        ("(rare level)", None),
    ]
    assert table.filter(metric="auc")["estimate"].to_list() == [0.61, 0.61, None]
    assert "SECRET" not in released_text(tmp_path)
    assert ">0.520 to 0.830<" in (tmp_path / "figures/sites-check-main.svg").read_text()


def test_a_test_of_hazards_does_not_name_a_rare_group(tmp_path):
    tests = pl.DataFrame({"term": ["age [big]", "age [SECRET]"], "chisq": 2.5, "df": 1, "p": 0.1, "patients": [50, 3]})
    written = write(made_results(metrics=sizes(400, 200), fit=MadeFit(tables={"hazards": tests})), tmp_path)
    rows = written.tables["proportional_hazards"]["term", "chisq"].rows()
    assert rows == [("age [big]", 2.5), ("age [(rare level)]", None)]


def test_a_sparse_model_is_abridged_on_the_page_and_whole_in_its_table(tmp_path):
    weights = [{"term": f"dx[C{n}]", "estimate": n / 1000 * (n % 20 == 0), "patients": 50} for n in range(1, 2001)]
    fit = MadeFit([{"term": "weight", "estimate": 0.0001, "patients": 400}, *weights])
    assert len(write(made_results(metrics=sizes(400, 200), fit=fit), tmp_path).tables["coefficients"]) == 2001
    page = (tmp_path / "report.html").read_text()
    assert "1,900 of 2,001 coefficients are 0" in page and page.count("<code>dx[") == 59
    assert "<code>weight</code>" in page and "dx[C2000]" in page


def test_risk_groups_skip_the_times_that_few_patients_separate():
    events, ended = np.array([0, 3, 9, 9, 30, 40]), np.array([0, 20, 40, 60, 80, 95])
    points = pl.DataFrame({"time": range(6), "events": events, "ended": ended, "followed": 100 - ended}).with_columns(
        model=pl.lit("m"), group=pl.lit("Low"), event_patients="events", ended_patients="ended"
    )
    assert safe_points(points, OPENSAFELY)["time"].to_list() == [0, 2, 3, 4]
    one_patient = points.with_columns(event_patients=pl.col("events").clip(upper_bound=1))
    assert safe_points(one_patient, OPENSAFELY)["time"].to_list() == [0]


def test_a_forest_plot_places_ratios_by_their_logarithm_and_keeps_labels_as_text():
    rows = (Estimate("<b>", 0.25), Estimate("same", 1), Estimate("more", 4, 0, np.inf), Estimate("hidden"))
    svg = draw_forest(Forest("Model", "Odds ratio", rows, 1, log=True))
    low, middle, high = (float(part.partition('"')[0]) for part in svg.split('<rect x="')[1:])
    assert middle - low == pytest.approx(high - middle, abs=0.2) and low < high
    assert "&lt;b&gt;" in svg and "inf" not in svg and "nan" not in svg
