"""`tune(...)` and `select`."""

from dataclasses import replace

import numpy as np
import pytest
from lifelines.utils import concordance_index
from planned import invented, planned, validated
from prespec.compiler import StudyError
from prespec.runtime.models import learner, load, settled
from prespec.runtime.models.choices import Axis
from prespec.runtime.models.folds import inner_folds
from prespec.runtime.models.search import grid, parzen
from prespec.runtime.validation.splits import split_of
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, log_loss, roc_auc_score
from statsmodels.duration.hazard_regression import PHReg

DATA = invented()
X, Y = np.column_stack([DATA["x"], DATA["z"]]), DATA["ill"]
TRAIN, TUNE = DATA["part"] == "train", DATA["part"] == "tuning"
RIDGE = "m = logistic(fell_ill ~ x + z, penalty = ridge(lambda = tune([0.01, 0.3, 30])){})"
SEARCH = "m = logistic(fell_ill ~ x + z, penalty = ridge(lambda = tune(0.001, 10, log = true)), trials = 7{})"


def fitted(formula, tune=None, data=None, jobs=1):
    context, dataset = planned("", formula, data, jobs=jobs)
    model = context.plan.models[0]
    own = learner(context, model, dataset)
    training = split_of(TRAIN, tune).training(dataset, dataset.outcomes[model.node.outcome], own.usable, final=True)
    return own.fit(training), model, (context, dataset, training)


def trials(fit, model):
    return fit.details(model)["tuning"]


def ridge(strength, train, test):
    scaled = (X - X[train].mean(0)) / X[train].std(0)
    found = LogisticRegression(C=1 / (strength * train.sum()), tol=1e-10).fit(scaled[train], Y[train])
    return found.predict_proba(scaled[test])[:, 1]


@pytest.mark.parametrize(
    ("metric", "figure", "best"),
    [
        ("deviance", lambda y, p: 2 * log_loss(y, p), min),
        ("brier", brier_score_loss, min),
        ("auc", roc_auc_score, max),
        ("auprc", average_precision_score, max),
    ],
)
def test_trials_on_a_tune_part_match_scikit_learn(metric, figure, best):
    fit, model, _ = fitted(RIDGE.format(f', metric = "{metric}"'), TUNE)
    table = trials(fit, model)
    expected = [figure(Y[TUNE], ridge(float(value), TRAIN, TUNE)) for value in table["value"]]
    assert len(table) == 3 and table["score"].to_list() == pytest.approx(expected, abs=1e-5)
    chosen = table.filter("chosen").row(0, named=True)
    assert chosen["score"] == best(table["score"])
    assert fit.predict(~TRAIN).risks[0, ~TRAIN] == pytest.approx(ridge(float(chosen["value"]), TRAIN, ~TRAIN), abs=1e-5)


def test_trials_are_otherwise_the_mean_over_five_inner_folds():
    fit, model, (context, dataset, training) = fitted(RIDGE.format(""))
    folds = inner_folds(context, dataset, model.node.outcome, training, 5)
    for value, score in trials(fit, model)["value", "score"].rows():
        each = [log_loss(Y[folds == n], ridge(float(value), TRAIN & (folds != n), folds == n)) for n in range(5)]
        assert score == pytest.approx(2 * np.mean(each), abs=1e-5)


@pytest.mark.parametrize("strata", ["", " + strata(site)"])
def test_a_time_to_an_event_is_judged_by_its_partial_likelihood(strata):
    days = DATA["days"] + np.linspace(0, 0.5, len(Y))
    fit, model, _ = fitted(f"m = cox(onset ~ x + z{strata}, select = [z])", TUNE, invented(days=days))
    score = fit.predict(TUNE).score[TUNE]
    reference = PHReg(days[TUNE], score[:, None], Y[TUNE], strata=DATA["site"][TUNE] if strata else None)
    expected = -2 * reference.loglike(np.ones(1)) / TUNE.sum()
    assert trials(fit, model).filter("chosen")["score"][0] == pytest.approx(expected)


def test_harrell_c_matches_lifelines():
    fit, model, _ = fitted('m = cox(onset ~ x + z, select = [z], metric = "harrell_c")', TUNE)
    expected = concordance_index(DATA["days"][TUNE], -fit.predict(TUNE).score[TUNE], Y[TUNE])
    assert trials(fit, model)["score"].max() == pytest.approx(expected)


@pytest.mark.parametrize("more", ["", ', calibrate = "logistic"', ", by = site"])
def test_the_search_depends_on_neither_held_out_rows_nor_jobs(more):
    fit, model, _ = fitted(SEARCH.format(more))
    changed = invented(ill=np.where(TRAIN, Y, ~Y), x=np.where(TRAIN, DATA["x"], 9))
    other, _, _ = fitted(SEARCH.format(more), data=changed, jobs=3)
    assert trials(fit, model).equals(trials(other, model)) and trials(fit, model)["trial"].max() == 7
    assert np.array_equal(fit.predict(TRAIN).risks, other.predict(TRAIN).risks, equal_nan=True)


def test_select_keeps_the_signal_and_settles_the_model(tmp_path):
    fit, model, (_, dataset, _) = fitted("m = logistic(fell_ill ~ x + z + site, select = [x, ~ z + site])")
    assert dict(trials(fit, model).filter("chosen")["term", "value"].rows()) == {
        "select: x": "kept",
        "select: z + site": "left out",
    }
    assert settled(fit, model).node == planned("", "m = logistic(fell_ill ~ x)")[0].plan.models[0].node
    fit.save(tmp_path)
    again = load(tmp_path, model, dataset)
    assert np.array_equal(again.predict(TUNE).risks, fit.predict(TUNE).risks, equal_nan=True)
    assert trials(again, model).equals(trials(fit, model))


def test_a_variant_takes_the_choices_only_if_it_has_the_same_to_make():
    fit, model, _ = fitted(RIDGE.format(""))
    same, other = (
        planned("", RIDGE.format("").replace(*change))[0].plan.models[0] for change in [("x + z", "x"), ("30", "40")]
    )
    assert settled(fit, model, same).node == settled(fit, model).node.replace(terms=same.node.terms)
    assert settled(fit, model, other) == other


def test_a_failed_trial_is_counted_and_only_all_failing_is_fatal():
    names = np.array([f"{n // 2}" for n in range(len(Y))])
    data = invented(one=names, two=np.roll(names, 1))  # together, more columns than rows
    fit, model, _ = fitted(
        'm = logistic(fell_ill ~ x + one + two, select = [~ one + two], unseen = "average")', data=data
    )
    assert trials(fit, model)["score"].null_count() == 1
    assert any(notice.names.get("failed") == "1" for notice in fit.notices(model))
    with pytest.raises(StudyError, match="every trial in tuning `m` failed"):
        fitted(RIDGE.format(', metric = "auc"'), TUNE & Y)


def test_a_choice_may_hold_tuned_options_of_its_own():
    formula = "m = logistic(fell_ill ~ x + z, penalty = tune([firth(), ridge(lambda = tune([0.1, 1]))]))"
    fit, model, _ = fitted(formula)
    table = trials(fit, model)
    assert table["trial"].max() == 3 and set(table.filter(term="penalty.ridge.lambda")["value"]) == {"0.1", "1"}


def test_a_grid_is_used_only_if_it_fits_and_the_parzen_search_closes_in():
    whole = [Axis("a", 1, 3), Axis("b", 1, 4)]
    assert len(grid(whole, 12)) == 12 and grid(whole, 11) is None
    assert grid([replace(whole[0], low=1.0, high=3.0)], 100) is None
    tried = parzen([Axis("a", 0.0, 100.0)], 40, 1, lambda points: [abs(point["a"] - 70) for point in points])
    assert len(tried) == 40 and np.median([loss for _, loss in tried[20:]]) < 12


@pytest.mark.parametrize("seed", range(5))
def test_a_small_space_gets_every_trial_at_a_new_point(seed):
    tried = parzen([Axis("a", 2, 8)], 6, seed, lambda points: [point["a"] for point in points])
    assert len({point["a"] for point, _ in tried}) == len(tried) == 6


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("isolation_forest(fell_ill ~ x, n_estimators = tune(5, 9))", "gives a ranking"),
        ('logistic(fell_ill ~ x, penalty = lasso(), metric = "auc")', "always judged by deviance"),
        ('logistic(fell_ill ~ x, missing = tune(["complete", "impute"]))', "same rows"),
        ("random_forest(fell_ill ~ x, max_features = tune(0.5, 4))", "from a share to a count"),
    ],
)
def test_a_search_that_cannot_be_judged_is_refused(formula, message):
    with pytest.raises(StudyError, match=message):
        planned("", f"m = {formula}")


def test_every_fold_of_a_validation_searches_for_itself():
    found = validated("cv = kfold(3)", RIDGE.format(""))
    scores = {fold.fit.state.trials[0].score for fold in found.held_out("m").folds}
    assert len(scores) == 3
