import numpy as np
import polars as pl
import pytest
from evaluated import evaluation, figures, flags, invented
from lifelines import KaplanMeierFitter
from prespec.runtime.metrics import curves_table


def curves(evaluated, bins=10):
    """Those that may be released."""
    found = curves_table(evaluated, bins, (0.3,)).group_by("curve")
    return {name: rows for (name,), rows in found if name not in ("exact_roc", "exact_decision")}


@pytest.mark.parametrize("kind", ["flag", "time", "competing"])
@pytest.mark.parametrize(("size", "rows_each"), [(120, 1), (3000, 1), (3000, 4)])
def test_curves_are_small_and_rest_on_safe_groups(kind, size, rows_each):
    outcome, risk = invented(kind, size, 0)
    risk = np.sort(risk) if rows_each > 1 else risk  # so that a patient's rows fall in neighbouring groups
    found = curves(evaluation(outcome, risk, patient=np.arange(size) // rows_each))
    assert set(found) == {"calibration", "smooth", "roc", "decision", "treat_all", "distribution"}
    for name, rows in found.items():
        assert len(rows) <= 101
        assert rows["x"].is_sorted()
        assert not np.isin(rows.select("x", "lower", "upper").to_numpy(), risk).any()
        if name != "calibration":
            counts = pl.concat([rows["patients"], rows["events"], rows["patients"] - rows["events"]])
            assert not counts.is_between(1, 10).any()
    assert found["distribution"]["y"].sum() == pytest.approx(1)


def test_an_extreme_risk_leaves_no_mark():
    outcome, risk = invented("flag", 500, 1)
    risk = np.append(risk[1:] / 10, 0.97)
    found = curves(evaluation(outcome, risk))
    assert max(found["smooth"]["x"].max(), found["distribution"]["upper"].max()) < 0.1


def test_bins_hold_kaplan_meier_risks():
    outcome, risk = invented("time", 400, 2)
    bins = curves(evaluation(outcome, risk), bins=4)["calibration"]
    for rows, point in zip(np.split(np.argsort(risk), 4), bins.to_dicts(), strict=True):
        survival = KaplanMeierFitter().fit(outcome.time[rows], outcome.status[rows]).predict(10)
        assert (point["x"], point["y"], point["patients"]) == pytest.approx((risk[rows].mean(), 1 - survival, 100))


@pytest.mark.parametrize("kind", ["flag", "competing"])
def test_curves_agree_with_the_figures(kind):
    evaluated = evaluation(*invented(kind, 5000, 3))
    found, table = curves(evaluated), figures(evaluated, thresholds=(0.3,))
    assert np.trapezoid(found["roc"]["y"], found["roc"]["x"]) == pytest.approx(table["auc"]["estimate"], abs=1e-3)
    assert found["decision"].filter(x=0.3)["y"].item() == pytest.approx(table["net_benefit"]["estimate"])
    assert found["decision"]["y"][0] == pytest.approx(found["treat_all"]["y"][0])


def test_the_cox_curves_band_is_as_wide_as_the_curve_varies():
    points = [curves(evaluation(*invented("time", 400, seed)))["smooth"].filter(x=0.3) for seed in range(60)]
    points = pl.concat(points)
    assert (points["upper"] - points["lower"]).mean() / 3.92 == pytest.approx(points["y"].std(), rel=0.2)


def test_what_cannot_be_drawn_has_no_rows():
    assert set(curves(evaluation(flags([0, 1] * 20), score=np.arange(40)))) == {"roc"}
    assert not {"roc", "smooth"} & set(curves(evaluation(flags([0] * 40), np.linspace(0, 1, 40))))
    assert len(curves(evaluation(flags([0, 1] * 20), [0.5] * 40))["calibration"]) == 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["flag", "time", "competing"])
def test_tiny_and_degenerate_samples_give_finite_points_or_none(kind):
    for seed in range(24):
        outcome, risk = invented(kind, 1 + seed, seed)
        risk = [risk, risk.round(), risk.round(1), risk * 1e-20][seed % 4]
        table = curves_table(evaluation(outcome, risk, patient=np.arange(len(risk)) // (1 + seed % 3)), 10, (0.3,))
        assert all(table[column].is_finite().all() for column in ("x", "y", "lower", "upper"))


def test_a_horizon_beyond_training_has_no_curves_and_its_figures_say_why():
    outcome, risk = invented("time", 200, 4)
    evaluated = evaluation(outcome, np.full(200, np.nan), score=risk)
    table = figures(evaluated, thresholds=(0.3,), top=10)
    assert curves(evaluated) == {}
    for metric in ("auc", "brier", "oe", "cal_slope", "ici", "net_benefit", "sensitivity", "ppv_top"):
        assert table[metric]["estimate"] is None
        assert "no training row was followed so long" in table[metric]["note"]
    assert table["harrell_c"]["estimate"] == figures(evaluation(outcome, risk))["harrell_c"]["estimate"]


def test_the_exact_decision_curve_follows_treat_all_below_the_lowest_risk():
    table = curves_table(evaluation(flags([0, 1] * 20), np.repeat([0.4, 0.6], 20)), 10, ())
    points = [(x, y) for x, y in table.filter(curve="exact_decision")["x", "y"].rows() if x < 0.4]
    assert len(points) > 10
    assert [y for _, y in points] == pytest.approx([0.5 - 0.5 * x / (1 - x) for x, _ in points])


@pytest.mark.parametrize("kind", ["flag", "time", "competing"])
def test_condensed_rows_give_each_labels_risk(kind):
    outcome, risk = invented(kind, 2000, 3)
    evaluated = evaluation(outcome, risk, weights=1 + np.arange(2000) % 3)
    sample, horizon = evaluated.sample, evaluated.horizons[0].horizon
    labels = (risk[sample.rows] * 3).astype(int)
    condensed, kept = sample.condensed(horizon, labels)
    assert len(condensed) < 100
    for label in range(3):
        whole, few = (
            sample.subset(np.flatnonzero(labels == label)),
            condensed.subset(np.flatnonzero(labels[kept] == label)),
        )
        assert few.at(horizon).risk.value == pytest.approx(whole.at(horizon).risk.value, rel=1e-12)
