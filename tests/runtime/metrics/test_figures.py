import numpy as np
import pytest
from evaluated import evaluation, figures, flags, invented, times
from lifelines.utils import concordance_index
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score


def test_weighted_flag_figures_match_scikit_learn():
    outcome, risk = invented("flag", 3000, 0)
    risk, weights = risk.round(3), np.random.default_rng(1).uniform(1, 4, 3000)
    found = figures(evaluation(outcome, risk, weights=weights))
    for metric, peer in {"auc": roc_auc_score, "auprc": average_precision_score, "brier": brier_score_loss}.items():
        assert found[metric]["estimate"] == pytest.approx(peer(outcome.happened, risk, sample_weight=weights))


def test_concordance_matches_lifelines_over_thousands_of_ranks():
    outcome, risk = invented("time", 8000, 0)
    cut = outcome.cut(outcome.until)
    expected = concordance_index(cut.time, -risk, cut.status)
    assert figures(evaluation(outcome, score=risk))["harrell_c"]["estimate"] == pytest.approx(expected)


def test_scores_that_differ_by_rounding_error_are_tied():
    score = [0.1 + 0.2, 0.3, 0.1 + 0.2 - 0.3, 0.0]
    assert figures(evaluation(flags([1, 0, 1, 0]), score=score))["auc"]["estimate"] == 0.5
    assert figures(evaluation(flags([1, 0]), score=[2e-30, 1e-30]))["auc"]["estimate"] == 1


def test_infinite_scores_rank_at_the_ends():
    score = [np.inf, np.inf, 0, -np.inf, -np.inf]
    assert figures(evaluation(flags([1, 0, 1, 0, 0]), score=score))["auc"]["estimate"] == pytest.approx(4.5 / 6)


def test_a_ranking_has_no_calibration():
    outcome, risk = invented("flag", 100, 0)
    assert set(figures(evaluation(outcome, score=risk), thresholds=(0.2,))) == {"n", "events", "auc", "auprc"}


def test_two_by_two_table_and_its_support():
    happened, risk = [1] * 13 + [0] * 50, [0.5] * 10 + [0.1] * 3 + [0.3] * 20 + [0.1] * 30
    found = figures(evaluation(flags(happened), risk), thresholds=(0.3,))
    expected = {"sensitivity": 10 / 13, "specificity": 30 / 50, "ppv": 10 / 30, "npv": 30 / 33}
    for metric, value in (expected | {"net_benefit": (10 - 20 * 3 / 7) / 63}).items():
        assert (found[metric]["estimate"], found[metric]["support"]) == (pytest.approx(value), 3)
    assert found["auc"]["support"] == 13


def test_rows_tied_at_the_end_of_the_list_share_its_places():
    found = figures(evaluation(flags([1, 1, 0, 0, 0, 1]), [0.9, 0.5, 0.5, 0.5, 0.5, 0.1]), top=3)
    assert found["ppv_top"]["estimate"] == pytest.approx(1.5 / 3)
    assert found["sensitivity_top"]["estimate"] == pytest.approx(1.5 / 3)


def test_cut_offs_are_set_on_the_training_controls():
    training = evaluation(flags([0] * 10 + [1]), [*np.arange(1, 11) / 20, 0.9])
    tested = evaluation(flags([0, 0, 1, 1]), [0.4, 0.41, 0.39, 0.8])
    assert figures(training, specificity=(0.8,))["specificity"]["estimate"] == pytest.approx(0.8)
    found = figures(tested, training, specificity=(0.8,))["sensitivity"]
    assert (found["estimate"], found["threshold"], found["specificity"]) == (0.5, 0.4001, 0.8)


def test_follow_up_that_stops_at_the_horizon_gives_a_flags_figures():
    outcome, risk = invented("flag", 200, 5)
    timed = times(np.where(outcome.happened, np.arange(200) % 10 + 1, 10), outcome.happened, 10)
    flagged, followed = figures(evaluation(outcome, risk)), figures(evaluation(timed, risk))
    for metric in ("auc", "brier", "oe"):
        assert followed[metric]["estimate"] == pytest.approx(flagged[metric]["estimate"])
        assert followed[metric]["se"] == pytest.approx(flagged[metric]["se"])


@pytest.mark.parametrize(
    ("outcome", "risk", "metric", "reason"),
    [
        (flags([0, 0, 0]), [0.1, 0.2, 0.3], "auc", "no row had the outcome"),
        (flags([1, 1, 1]), [0.1, 0.2, 0.3], "scaled_brier", "every row had the outcome"),
        (flags([0, 1, 0]), [0.2, 0.2, 0.2], "cal_slope", "same prediction"),
        (flags([0, 0, 1, 1]), [0.1, 0.2, 0.3, 0.4], "cal_slope", "separate"),
        (flags([0, 1]), [0.0, 0.0], "oe", "every predicted risk is 0"),
        (flags([0, 1]), [0.1, 0.2], "ppv", "is flagged"),
        (flags([]), [], "brier", "no row has a known outcome"),
        (times([], [], 5), [], "oe", "no row has a known outcome"),
        (times([1, 2, 3], [1, 0, 0], 5), [0.1, 0.2, 0.3], "oe", "nobody was followed to the horizon"),
        (times([1, 2, 9], [1, 0, 0], 5), [0.1, 0.6, 0.3], "net_benefit", "nobody who is flagged"),
        (times([1, 3, 3], [0, 1, 1], 5), [0.1, 0.2, 0.3], "harrell_c", "no pair"),
        (times([1, 3, 7], [0, 2, 0], 5), [0.1, 0.2, 0.3], "royston_d", "no row had the outcome"),
        (times([1, 3, 7], [1, 2, 0], 5), [0.2, 0.2, 0.2], "cal_slope", "same prediction"),
    ],
)
def test_a_figure_that_cannot_be_estimated_says_why(outcome, risk, metric, reason):
    row = figures(evaluation(outcome, risk), thresholds=(0.5,), specificity=(), top=2)[metric]
    assert row["estimate"] is None
    assert reason in row["note"]
