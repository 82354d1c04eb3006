"""Influences against numerical derivatives, weights against repeated rows, and errors by patient."""

from dataclasses import replace

import numpy as np
import pytest
from evaluated import evaluation, figures, invented
from prespec.runtime.dataset import Flags

KINDS = ["flag", "time", "competing"]
SETTINGS = {"thresholds": (0.3,), "top": 20}


def repeated(outcome, rows):
    if isinstance(outcome, Flags):
        return Flags(outcome.happened[rows])
    return replace(outcome, time=outcome.time[rows], status=outcome.status[rows])


@pytest.mark.parametrize("kind", KINDS)
def test_errors_are_the_infinitesimal_jackknife_by_patient(kind):
    outcome, risk = invented(kind, 150, 1)
    patient = np.arange(150) // 15

    def at(weights):
        return figures(evaluation(outcome, risk, patient=patient, weights=weights), **SETTINGS)

    base = at(np.ones(150))
    moved = [at(1 + 1e-6 * (patient == one)) for one in range(10)]
    exact = ["brier", "scaled_brier", "net_benefit", "sensitivity", "specificity", "ppv", "npv", "ppv_top"]
    exact += [
        "sensitivity_top",
        *(["auprc", "cal_intercept", "cal_slope"] if kind == "flag" else ["harrell_c", "rate"]),
    ]
    for metric in [*exact, "auc"]:
        slopes = [(one[metric]["estimate"] - base[metric]["estimate"]) / 1e-6 for one in moved]
        # DeLong's divisors make the error of `auc` a little larger.
        assert base[metric]["se"] == pytest.approx(np.linalg.norm(slopes), rel=2e-2 if metric == "auc" else 1e-3), (
            metric
        )


@pytest.mark.parametrize("kind", KINDS)
def test_a_resample_is_its_rows_repeated(kind):
    outcome, risk = invented(kind, 200, 2)
    rows = np.sort(np.random.default_rng(3).integers(200, size=200))
    expected = figures(evaluation(repeated(outcome, rows), risk[rows]))
    resample = evaluation(outcome, risk).resampled(np.bincount(rows, minlength=200).astype(float))
    names = {"auc", "harrell_c", "uno_c", "auprc", "brier", "scaled_brier", "oe", "cal_intercept", "cal_slope"}
    found = {figure.metric: figure.estimate().value for figure in resample.figures() if figure.metric in names}
    assert len(found) == 7
    assert found == pytest.approx({metric: expected[metric]["estimate"] for metric in found}, rel=1e-6)


@pytest.mark.parametrize("kind", ["flag", "competing"])
def test_copying_each_patients_row_gains_no_precision(kind):
    outcome, risk = invented(kind, 300, 4)
    rows = np.repeat(np.arange(300), 3)
    once = figures(evaluation(outcome, risk), thresholds=(0.3,))
    thrice = figures(evaluation(repeated(outcome, rows), risk[rows], patient=rows), thresholds=(0.3,))
    for metric in ("auc", "brier", "oe", "cal_slope", "net_benefit", "sensitivity"):
        assert thrice[metric]["se"] == pytest.approx(once[metric]["se"], rel=1e-2)
        assert thrice[metric]["support"] == once[metric]["support"]


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_hold_the_estimate_and_stay_in_range(kind):
    shares = {"auc", "auprc", "harrell_c", "uno_c", "brier", "royston_r2", "sensitivity", "specificity", "ppv", "npv"}
    for seed in range(15):
        outcome, risk = invented(kind, 6 + 2 * seed, seed)
        for metric, row in figures(evaluation(outcome, risk), specificity=(0.9,), **SETTINGS).items():
            lacks_interval = row["lower"] is None and metric not in ("n", "events", "ici")
            assert (row["estimate"] is None or lacks_interval) == (row["note"] is not None), metric
            assert row["estimate"] is None or np.isfinite(row["estimate"])
            if row["lower"] is not None:
                assert row["lower"] <= row["estimate"] <= row["upper"]
                assert metric not in shares or 0 <= row["lower"] <= row["upper"] <= 1
