from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from lifelines.utils import concordance_index
from planned import BINARY, HAZARD, WINDOW, figure, invented, planned, validated
from polars.testing import assert_frame_equal
from prespec.compiler import StudyError
from prespec.runtime.metrics import Range
from prespec.runtime.metrics.pooling import pool
from prespec.runtime.validation import validate
from sklearn.metrics import roc_auc_score

DATA = invented()
Y, X, SEEN = DATA["ill"], sm.add_constant(np.column_stack([DATA["x"], DATA["z"]])), DATA["seen"]
TUNE, TEST = 365, 546  # 1971-01-01 and 1971-07-01
EVERY_PLAN = """a = kfold(3, repeats = 2)  b = holdout(0.3, tune = 0.2, repeats = 2)  c = leave_one_out(site)
d = temporal(1971-07-01, per = 2mo)  e = split(part)  f = bootstrap(3, by = site)"""


def risks_from(rows):
    return sm.Logit(Y[rows].astype(float), X[rows]).fit(disp=0).predict(X)


def delong_variance(y, risk, patient):
    wins = (risk[y, None] > risk[~y]).astype(float)
    influence = np.zeros(len(y))
    for group, shares in ((y, wins.mean(axis=1)), (~y, wins.mean(axis=0))):
        influence[group] = (shares - wins.mean()) / np.sqrt(len(shares) * (len(shares) - 1))
    return (np.bincount(patient, influence) ** 2).sum()


def test_kfold_matches_refitting_by_hand():
    found = validated("cv = kfold(4)", report="specificity = [0.8]")
    pooled, flagged, aucs, variances = np.zeros(len(Y)), np.zeros(len(Y), bool), [], []
    for fold in found.held_out("binary").folds:
        train, test = fold.split.train, fold.split.test
        risk = risks_from(train)
        pooled[test] = risk[test]
        flagged[test] = risk[test] > np.quantile(risk[train & ~Y], 0.8, method="inverted_cdf")
        aucs.append(roc_auc_score(Y[test], risk[test]))
        variances.append(delong_variance(Y[test], risk[test], DATA["patient"][test]))
    tested = found.metrics.filter(part="test")
    auc = figure(tested, metric="auc")
    assert [auc["estimate"], auc["se"]] == pytest.approx([np.mean(aucs), np.sqrt(sum(variances)) / 4])
    assert [auc["spread_low"], auc["spread_high"], auc["spread_over"]] == pytest.approx([min(aucs), max(aucs), "folds"])
    slope = sm.Logit(Y.astype(float), sm.add_constant(np.log(pooled / (1 - pooled)))).fit(disp=0).params[1]
    assert figure(tested, metric="cal_slope")["estimate"] == pytest.approx(slope)
    assert figure(tested, metric="sensitivity")["estimate"] == pytest.approx(flagged[Y].mean())
    assert found.predictions.filter(part="test")["risk"].to_numpy() == pytest.approx(pooled)
    assert figure(found.metrics, part="train", metric="cal_slope")["estimate"] == pytest.approx(1)


def test_folds_keep_patients_together_share_out_cases_and_serve_every_model():
    found = validated("cv = kfold(7)", f"{BINARY}  {HAZARD}")
    fold, other = (found.held_out(model).folds[0].split.labels for model in ("binary", "hazard"))
    assert np.array_equal(fold, other) and np.array_equal(fold[::2], fold[1::2])
    assert np.ptp(np.bincount(fold[::2])) <= 1 and np.ptp(np.bincount(fold[::2], Y[::2] | Y[1::2])) <= 1


def test_splits_share_out_every_outcome_in_whatever_order_they_are_written():
    def folds(outcomes):
        context, dataset = planned("cv = kfold(5)", outcomes=outcomes)
        onset = next(named.node for named in context.plan.outcomes if named.name == "onset")
        dataset.outcomes[onset] = replace(dataset.outcomes[onset], status=(np.arange(400) % 40 == 0).astype(np.int8))
        return validate(context, dataset).held_out("binary").folds[0].split.labels

    written = ["fell_ill = ill", "onset = Surv(days, ill, at = [100])"]
    fold = folds("  ".join(written))
    assert np.array_equal(fold, folds("  ".join(written[::-1])))
    assert np.bincount(fold[::40]).tolist() == [2] * 5
    assert np.ptp(np.bincount(fold[::2], Y[::2] | Y[1::2])) <= 2


def test_repeats_give_their_median_and_spread():
    once, thrice = (validated(f"cv = kfold(4, repeats = {n})") for n in (1, 3))
    first, auc = (figure(found.metrics, part="test", metric="auc") for found in (once, thrice))
    assert auc["spread_over"] == "repeats" and auc["spread_low"] < auc["estimate"] < auc["spread_high"]
    assert first["estimate"] in (auc["spread_low"], auc["estimate"], auc["spread_high"])
    assert auc["se"] == pytest.approx(first["se"], rel=0.1)
    assert_frame_equal(once.predictions, thrice.predictions, check_exact=True)


def test_clusters_stay_whole():
    found = validated("cv = kfold(2, by = site)  once = holdout(0.25, by = site)")
    for plan in ("cv", "once"):
        for fold in found.held_out("binary", plan).folds:
            assert not set(DATA["site"][fold.split.train]) & set(DATA["site"][fold.split.test])


def test_the_bootstrap_draws_clusters():
    context, dataset = planned("internal = bootstrap(6, by = site)")
    sites = [np.flatnonzero(DATA["site"] == site) for site in sorted(set(DATA["site"]))]
    draws = [np.concatenate([sites[s] for s in context.random("bootstrap", n).integers(4, size=4)]) for n in range(6)]
    optimism = np.mean([roc_auc_score(Y[d], risks_from(d)[d]) - roc_auc_score(Y, risks_from(d)) for d in draws])
    corrected = figure(validate(context, dataset).metrics, part="corrected", metric="auc")["estimate"]
    assert corrected == pytest.approx(roc_auc_score(Y, risks_from(slice(None))) - optimism)


def test_holdout_fits_on_its_training_share_and_leaves_the_final_fit_every_row():
    found = validated("once = holdout(0.3, tune = 0.2)")
    split = found.held_out("binary").folds[0].split
    assert found.metrics.filter(metric="n").select("part", "estimate").rows() == [
        ("train", 200),
        ("tune", 80),
        ("test", 120),
    ]
    for part, rows in split.parts.items():
        expected = roc_auc_score(Y[rows], risks_from(split.train)[rows])
        assert figure(found.metrics, part=part, metric="auc")["estimate"] == pytest.approx(expected)
    assert found.fits["binary"].predict(np.ones(400, bool)).risks[0] == pytest.approx(risks_from(slice(None)))


def test_a_supplied_split_tests_the_final_fit():
    found, train = validated("given = split(part)"), DATA["part"] == "train"
    assert found.predictions.filter(part="test")["risk"].to_numpy() == pytest.approx(
        risks_from(train)[DATA["part"] == "held_out"]
    )
    assert np.array_equal(
        found.subjects["binary"].training(found.subjects["binary"].split).tune, DATA["part"] == "tuning"
    )


def test_temporal_purges_windows_that_reach_the_next_part():
    found = validated("later = temporal(1971-07-01, tune = 1971-01-01)  cv = kfold(3)")
    train, tune = SEEN + WINDOW < TUNE, (SEEN >= TUNE) & (SEEN + WINDOW < TEST)
    sizes = found.metrics.filter(metric="n")["estimate"].to_list()
    assert sizes == [train.sum(), tune.sum(), (SEEN >= TEST).sum(), train.sum(), train.sum()]
    assert found.fits["binary"].predict(np.ones(400, bool)).risks[0] == pytest.approx(risks_from(train))
    [purged] = [notice.counts["rows"] for notice in found.notices if "reaches the next part" in notice.text]
    assert purged == (SEEN < TEST).sum() - train.sum() - tune.sum()


def test_temporal_censors_at_the_next_part_in_the_final_fit_and_in_figures():
    found = validated("later = temporal(1971-07-01, tune = 1971-01-01)", HAZARD)
    limit = np.select([SEEN < TUNE, SEEN < TEST], [TUNE - SEEN, TEST - SEEN], np.inf)
    time, event, train = np.minimum(DATA["days"], limit), Y & (DATA["days"] <= limit), SEEN < TUNE
    weights = sm.PHReg(time[train], X[train, 1:], event[train], ties="efron").fit().params
    fitted = found.fits["hazard"].coefficients(found.subjects["hazard"].written)["estimate"]
    assert fitted.to_numpy() == pytest.approx(weights, rel=1e-5)
    for part, rows in found.parts["later"].items():
        expected = concordance_index(time[rows], -X[rows, 1:] @ weights, event[rows])
        assert figure(found.metrics, part=part, metric="harrell_c")["estimate"] == pytest.approx(expected)


@pytest.mark.parametrize(("model", "cause"), [(BINARY, "purges each training"), (HAZARD, "censors each training")])
def test_a_refusal_says_what_temporal_took_from_the_training_rows(model, cause):
    with pytest.raises(StudyError, match=cause):
        validated("later = temporal(1970-01-20)", model, DATA | {"days": DATA["days"] + 20})


def test_a_horizon_beyond_the_next_part_is_put_down_to_censoring():
    for start, is_beyond in (("1970-04-01", True), ("1971-01-01", False)):
        notices = validated(f"later = temporal({start})", HAZARD).notices
        assert [n.names["horizon"] for n in notices if "`temporal` censors" in n.text] == ["100 days"] * is_beyond


def test_an_outcome_with_no_window_cannot_be_purged_and_the_run_says_so():
    context, dataset = planned("later = temporal(1971-07-01)", outcomes="fell_ill = ill")
    dataset.outcomes.update({node: replace(flags, closes=None) for node, flags in dataset.outcomes.items()})
    assert any(n.warning and "could not be purged" in n.text for n in validate(context, dataset).notices)


@pytest.mark.parametrize(
    ("per", "starts"),
    [
        ("2mo", {"1971-07-01": 546, "1971-09-01": 608, "1971-11-01": 669}),
        ("100d", {"1971-07-01": 546, "1971-10-09": 646}),
    ],
)
def test_each_period_has_its_figures_and_its_own_top(per, starts):
    found, risk = (
        validated(f"later = temporal(1971-07-01, per = {per})", report="top = 5"),
        risks_from(SEEN + WINDOW < TEST),
    )
    periods = [np.flatnonzero(np.digitize(SEEN, list(starts.values())) == n + 1) for n in range(len(starts))]
    aucs = [roc_auc_score(Y[rows], risk[rows]) for rows in periods]
    assert found.by_group.filter(metric="auc")["group"].to_list() == list(starts)
    assert found.by_group.filter(metric="auc")["estimate"].to_list() == pytest.approx(aucs)
    auc = figure(found.metrics, part="test", metric="auc")
    assert [auc["spread_low"], auc["spread_high"], auc["spread_over"]] == pytest.approx(
        [min(aucs), max(aucs), "periods"]
    )
    listed = np.concatenate([rows[np.argsort(risk[rows])[-5:]] for rows in periods])
    assert figure(found.metrics, part="test", metric="ppv_top")["estimate"] == pytest.approx(Y[listed].mean())


def test_each_site_is_predicted_by_the_others_and_pooled():
    found = validated("sites = leave_one_out(site)")
    sites = found.by_group.filter(metric="auc")
    assert sites["group"].to_list() == ["east", "north", "south", "west"]
    for site, estimate in sites.select("group", "estimate").rows():
        own = DATA["site"] == site
        assert estimate == pytest.approx(roc_auc_score(Y[own], risks_from(~own)[own]))
    for metric, scale in (("auc", Range.SHARE), ("oe", Range.POSITIVE), ("cal_slope", Range.REAL)):
        expected = pool(*found.by_group.filter(metric=metric).select("estimate", "se").to_numpy().T, scale)._asdict()
        row = figure(found.metrics, part="test", metric=metric)
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_sites_come_in_the_order_of_their_levels():
    found = validated('sites = leave_one_out(factor(site, levels = ["west", "east", "south", "north"]))')
    sites = found.by_group.filter(metric="auc")
    assert sites["group"].to_list() == ["west", "east", "south", "north"]
    for site, estimate in sites.select("group", "estimate").rows():
        own = DATA["site"] == site
        assert estimate == pytest.approx(roc_auc_score(Y[own], risks_from(~own)[own]))


def test_a_site_or_fold_with_no_event_is_left_out_of_the_summary_with_a_note():
    found = validated("sites = leave_one_out(site)", data=invented(ill=Y & (DATA["site"] != "west")))
    assert figure(found.by_group, group="west", metric="auc")["note"] == "no row had the outcome"
    auc = figure(found.metrics, part="test", metric="auc")
    assert auc["groups"] == 3 and "leaves out sites" in auc["note"]
    found = validated("cv = kfold(8)", data=invented(ill=np.arange(400) % 80 < 2))
    auc = figure(found.metrics, part="test", metric="auc")
    assert auc["groups"] == 5 and "leaves out folds where no row had the outcome" in auc["note"]


def test_every_plan_gives_one_row_per_figure_and_the_same_for_any_jobs():
    report = "thresholds = [0.3]  specificity = [0.7, 0.9]  top = 5"
    alone, shared = (validated(EVERY_PLAN, f"{BINARY}  {HAZARD}", report=report, jobs=jobs) for jobs in (1, 4))
    for table in ("metrics", "by_group", "curves", "predictions"):
        assert_frame_equal(getattr(alone, table), getattr(shared, table), check_exact=True)
    assert alone.metrics.select("plan", "model", "part", "metric", "horizon", "threshold").is_unique().all()
    assert alone.metrics.filter(pl.col("estimate").is_null() & pl.col("note").is_null()).is_empty()
    assert not alone.metrics.select(pl.any_horizontal(pl.col(pl.Float64).is_nan().any())).item()


def test_analyses_get_the_first_plan_that_holds_rows_out_or_else_the_development_rows():
    found = validated(
        "a = apparent()  b = holdout(models = [binary])  c = kfold(2, models = [binary])", f"{BINARY}  {HAZARD}"
    )
    picked = [found.held_out("binary"), found.held_out("binary", "c"), found.held_out("hazard")]
    assert [(work.plan, work.part, work.rows.sum()) for work in picked] == [
        ("b", "test", 100),
        ("c", "test", 400),
        (None, "train", 400),
    ]
    with pytest.raises(StudyError, match="does not validate"):
        found.held_out("hazard", "c")


@pytest.mark.parametrize(
    ("plans", "changed", "words"),
    [
        ("p = kfold(5, by = site)", {}, "more folds than clusters"),
        ("p = holdout(0.05, by = site)", {}, "`test` part of `p` is empty"),
        ("p = kfold(2, by = site)", {"site": np.roll(DATA["site"], 1)}, "more than one cluster"),
        ("p = bootstrap(5, by = site)", {"site": np.roll(DATA["site"], 1)}, "more than one cluster"),
        ("p = bootstrap(5, by = site)", {"site": np.full(400, "one")}, "only one"),
        ("p = leave_one_out(site)", {"site": np.roll(DATA["site"], 1)}, "more than one site"),
        ("p = split(part)", {"part": np.roll(DATA["part"], 1)}, "more than one part"),
        ("p = leave_one_out(site)", {"site": np.array([None, None, *DATA["site"][2:]])}, "have no site"),
        ("p = leave_one_out(site)", {"site": np.full(400, "one")}, "all of one site"),
        ("p = leave_one_out(site)", {"ill": Y & (DATA["site"] == "west")}, 'without the site "west" of `p`'),
        ("p = kfold(3)", {"ill": np.arange(400) < 2}, r"in fold \d of repeat 1 of `p`, .*`binary`"),
        ("p = split(site)", {}, "names no part"),
        ("p = split(part)", {"part": np.full(400, "train")}, "`test` part of `p` has no rows"),
        ("p = temporal(1980-01-01)", {}, "`test` part of `p` has no rows"),
        ("p = temporal(1960-01-01)", {}, "`train` part of `p` has no rows"),
    ],
)
def test_what_a_plan_cannot_do_is_named(plans, changed, words):
    with pytest.raises(StudyError, match=words):
        validated(plans, data=invented(**changed))
