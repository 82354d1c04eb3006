"""The machine learning kinds, against their libraries called directly and against hand calculations."""

import math
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
import xgboost
from hand_models import Cohort, family
from machine_models import bound, fitted, model
from prespec.compiler import StudyError
from prespec.runtime.context import Context
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.design import inputs
from prespec.runtime.models import Training, load
from prespec.runtime.models.trees import LEAF, Trees
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

N = 400
KINDS = [
    ("xgboost", {"n_estimators": 10, "subsample": 0.7, "colsample_bytree": 0.7}),
    ("random_forest", {"n_estimators": 5}),
    ("isolation_forest", {"n_estimators": 5, "max_features": 0.7}),
    ("naive_bayes", {"kind": "odds"}),
    ("naive_bayes", {"kind": "gaussian"}),
]


def columns():
    random = np.random.default_rng(1)
    held = {name: random.normal(size=N).astype(np.float32).astype(float) for name in "abc"}
    return held, (random.random(N) < 1 / (1 + np.exp(-2 * held["a"]))).astype(float)


def in_design_order(cohort, names):
    return np.column_stack([cohort.columns[n] for n in sorted(names, key=lambda n: order_of(cohort, names, n))])


def order_of(cohort, names, name):
    return [term.variables[0] for term in cohort.model(*names).node.terms].index(cohort.variable(name).node)


def seed(kind, cause=1):
    return int(Context(SimpleNamespace(seed=1)).random(kind, cause).integers(2**31 - 1))


def mixed(rows=None, sparse=True):
    """A number, a factor, a family and their interactions."""
    (held, y), random = columns(), np.random.default_rng(2)
    rows = np.arange(N) if rows is None else rows
    members = {f"m{k}": (random.random(N) < 0.05 + 0.1 * y * (k < 3))[rows] for k in range(12)}
    cohort = Cohort(Flags(y[rows]), a=held["a"][rows], g=random.choice(["x", "y", "z"], N)[rows])
    codes = cohort.family("codes", family(members, 0.0, sparse))
    a, g = cohort.variable("a"), cohort.variable("g")
    return cohort, (a, g, codes, (a, g), (codes, g))


@pytest.fixture(params=[False, True], ids=["dense", "compressed"])
def layout(request, monkeypatch):
    monkeypatch.setattr(inputs, "_CHUNK", 150)
    if request.param:
        monkeypatch.setattr(inputs, "_SMALL", 0)


def test_xgboost_is_the_librarys_with_missing_values_kept():
    held, y = columns()
    held["a"][::7] = np.nan
    cohort = Cohort(Flags(y), **held)
    written = model(cohort, "xgboost", *"abc", n_estimators=15, subsample=0.8, scale_pos_weight=2.0)
    x, fit = in_design_order(cohort, "abc"), fitted(cohort, written)
    theirs = xgboost.XGBClassifier(
        n_estimators=15, subsample=0.8, scale_pos_weight=2, random_state=seed("xgboost"), n_jobs=1
    ).fit(x, y)
    assert fit.predict(cohort.everyone).risks[0] == pytest.approx(theirs.predict_proba(x)[:, 1], abs=1e-6)
    expected = [theirs.feature_importances_[order_of(cohort, "abc", name)] for name in "abc"]
    assert fit.details(written)["importance"]["importance"].to_list() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("competing", [False, True])
def test_xgboost_for_times_has_breslows_baseline(competing, tmp_path):
    (held, _), random = columns(), np.random.default_rng(3)
    time, status = random.exponential(np.exp(-held["a"])), random.integers(0, 2 + competing, N).astype(np.int8)
    cohort = Cohort(Times(time, status, None, (0.5,), False), **held)
    written = model(cohort, "xgboost", *"abc", n_estimators=5, max_depth=2)
    x, hazards, fit = in_design_order(cohort, "abc"), [], fitted(cohort, written)
    for cause in range(1, 2 + competing):
        theirs = xgboost.XGBRegressor(objective="survival:cox", n_estimators=5, max_depth=2, n_jobs=1)
        ratio = theirs.fit(x, np.where(status == cause, time, -time)).predict(x).astype(float)
        steps = [(status[i] == cause) / ratio[time >= time[i]].sum() for i in np.argsort(time) if time[i] <= 0.5]
        hazards.append(np.outer(steps, ratio))
    free = np.vstack([np.ones(N), np.cumprod(1 - sum(hazards), axis=0)[:-1]])
    expected = (free * hazards[0]).sum(axis=0) if competing else 1 - np.exp(-hazards[0].sum(axis=0))
    assert fit.predict(cohort.everyone).risks[0] == pytest.approx(expected, abs=1e-5)
    fit.save(tmp_path)
    assert load(tmp_path, written, cohort.dataset).predict(cohort.everyone).risks[0] == pytest.approx(
        expected, abs=1e-5
    )


def test_nothing_is_learned_beyond_the_horizon():
    (held, _), random = columns(), np.random.default_rng(3)
    time, status, scores = random.exponential(np.exp(-held["a"])), np.ones(N, np.int8), []
    for later in (time, np.where(time > 1, 1 + random.random(N), time)):
        cohort = Cohort(Times(later, status, None, (0.5,), False), **held)
        fit = fitted(cohort, model(cohort, "xgboost", *"abc", n_estimators=5), horizon=np.ones(N))
        scores.append(fit.predict(cohort.everyone).risks)
    assert np.array_equal(*scores)


def test_forests_are_scikit_learns():
    held, y = columns()
    cohort = Cohort(Flags(y), **held)
    x = in_design_order(cohort, "abc")
    theirs = RandomForestClassifier(8, min_samples_leaf=3, random_state=seed("random_forest")).fit(x, y)
    ours = fitted(cohort, model(cohort, "random_forest", *"abc", n_estimators=8, min_samples_leaf=3))
    assert ours.predict(cohort.everyone).risks[0] == pytest.approx(theirs.predict_proba(x)[:, 1], abs=1e-12)
    for share in (1.0, 0.7):
        theirs = IsolationForest(n_estimators=8, max_features=share, random_state=seed("isolation_forest")).fit(x)
        ours = fitted(cohort, model(cohort, "isolation_forest", *"abc", n_estimators=8, max_features=share))
        assert 2 ** ours.predict(cohort.everyone).score == pytest.approx(-theirs.score_samples(x), abs=1e-12)
        assert ours.predict(cohort.everyone).risks is None


def test_gaussian_bayes_is_scikit_learns(layout):
    cohort, terms = mixed()
    held = cohort.dataset.family(terms[2].node.value).values
    x = np.zeros((N, 13))
    x[np.repeat(np.arange(N), np.diff(held.starts)), held.members], x[:, 12] = held.values, cohort.columns["a"]
    ours = fitted(cohort, model(cohort, "naive_bayes", "a", terms[2], kind="gaussian")).predict(cohort.everyone)
    assert ours.risks[0] == pytest.approx(GaussianNB().fit(x, cohort.outcome.happened).predict_proba(x)[:, 1], abs=1e-9)


def test_odds_are_counted_by_patient_with_the_class_shares_as_pseudo_counts():
    # One of two cases has the flag, in two rows; so has one of three controls.
    flag = np.array([1, 1, 0, 1, 0, 0, 0], bool)
    cohort = Cohort(Flags(np.array([1.0, 1, 1, 0, 0, 0, 0])), patient=[0, 0, 1, 2, 2, 3, 4], flag=flag)
    written = model(cohort, "naive_bayes", "flag")
    fit, weight = fitted(cohort, written), math.log((1.4 / 1.4) / (1.6 / 2.6))
    assert fit.details(written)["weights"].rows() == [("flag", pytest.approx(weight), 2)]
    assert fit.predict(cohort.everyone).score == pytest.approx(weight * flag)
    assert fit.predict(cohort.everyone).risks is None


def test_odds_say_that_they_ignore_the_size_of_a_number():
    cohort, _ = mixed()
    written = model(cohort, "naive_bayes", "a", "g")
    assert [n.names["term"] for n in fitted(cohort, written).notices(written) if "present" in n.text] == ["a"]


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_every_kind_is_saved_explained_and_the_same_on_any_cores(kind, options, layout, tmp_path):
    cohort, terms = mixed()
    written = model(cohort, kind, *terms, **options)
    fit = fitted(cohort, written)
    score = fit.predict(cohort.everyone).score
    fit.save(tmp_path)
    other, _ = mixed(sparse=False)
    for again in (load(tmp_path, written, cohort.dataset), fitted(cohort, written, jobs=2), fitted(other, written)):
        assert np.array_equal(again.predict(cohort.everyone).score, score)
    shap = fit.attributions(some := np.arange(N) % 9 == 0, written)
    assert shap.base + shap.contributions.sum(axis=1) == pytest.approx(score[some], abs=1e-5, rel=1e-6)
    assert shap.names[:4] == ("a", "g[x]", "g[y]", "g[z]")
    assert np.array_equal(shap.values[:, 0], cohort.columns["a"][some])
    assert fit.attributions(~cohort.everyone, written).names == shap.names
    for path in tmp_path.iterdir():
        if path.name != "model.json":
            path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(StudyError, match="no saved model"):
        load(tmp_path, written, cohort.dataset)


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_copies_are_repeated_rows(kind, options):
    copies, (cohort, terms) = np.random.default_rng(4).integers(0, 3, N), mixed()
    repeated, _ = mixed(np.repeat(np.arange(N), copies))
    written = model(cohort, kind, *terms, **options)
    expected = fitted(repeated, written).on(cohort.dataset).predict(cohort.everyone).score
    assert fitted(cohort, written, copies).predict(cohort.everyone).score == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("absent", [0.0, np.nan])
@pytest.mark.parametrize("basis", [None, "scale"])
def test_xgboost_tells_zero_from_missing(absent, basis, layout):
    group = np.arange(N) % 10
    own = np.select([group == 0, group == 1], [np.nan if absent == 0 else 0.0, 1.0], absent)
    cohort = Cohort(Flags((group == 0).astype(float)))
    others = {f"m{k}": np.where(np.arange(N) == k, 1.0, absent) for k in range(9)}
    written = model(cohort, "xgboost", cohort.family("f", family(others | {"own": own}, absent, True), basis))
    assert np.array_equal(fitted(cohort, written).predict(cohort.everyone).risks[0] > 0.5, group == 0)


def test_unseen_levels_stop_a_final_fit_and_are_counted_otherwise():
    cohort, _ = mixed()
    seen = cohort.columns["g"] != "z"
    written = model(cohort, "xgboost", "g", n_estimators=2)
    with pytest.raises(StudyError, match="unseen level"):
        fitted(cohort, written, seen).predict(cohort.everyone)
    assert fitted(cohort, written, seen, final=False).predict(cohort.everyone).averaged == (~seen).sum()
    dropping = fitted(cohort, model(cohort, "xgboost", "g", n_estimators=2, unseen="drop"), seen)
    assert np.array_equal(np.isnan(dropping.predict(cohort.everyone).score), ~seen)


def test_trials_share_one_matrix_and_other_rows_do_not(monkeypatch):
    made, original = [], xgboost.QuantileDMatrix
    monkeypatch.setattr(xgboost, "QuantileDMatrix", lambda x, *a, **k: made.append(x.shape[0]) or original(x, *a, **k))
    cohort, terms = mixed()
    dataset = cohort.dataset
    for rows in (N, N // 2):
        for depth in (1, 2, 3):
            written = model(cohort, "xgboost", *terms, n_estimators=2, max_depth=depth)
            bound(cohort, written, dataset=dataset).fit(Training((np.arange(N) < rows).astype(float)))
    assert made == [N, N // 2]


def test_tree_shap_is_the_shapley_value():
    held, y = columns()
    x = np.column_stack([*held.values(), held["a"] * held["b"]]).astype(np.float32)
    tree = RandomForestClassifier(1, max_depth=7, random_state=0).fit(x, y).estimators_[0].tree_
    nodes = np.column_stack([np.maximum(tree.feature, LEAF), tree.children_left, tree.children_right]).astype(np.int32)
    cover, value = tree.weighted_n_node_samples.copy(), tree.value[:, 0, 1].copy()

    def mean(row, known, node=0):
        column, left, right = nodes[node]
        if column == LEAF:
            return value[node]
        if column in known:
            return mean(row, known, left if row[column] <= tree.threshold[node] else right)
        return sum(cover[child] * mean(row, known, child) for child in (left, right)) / cover[node]

    def shapley(row, column):
        sets = (known for size in range(4) for known in combinations({0, 1, 2, 3} - {column}, size))
        return sum((mean(row, (*known, column)) - mean(row, known)) / (4 * math.comb(3, len(known))) for known in sets)

    base, shap = Trees(np.array([0]), nodes, tree.threshold.copy(), value, cover).shap(x[:5])
    assert base == pytest.approx(mean(x[0], ()))
    assert shap == pytest.approx(np.array([[shapley(row, column) for column in range(4)] for row in x[:5]]), abs=1e-12)


def test_a_shared_matrix_changes_no_number():
    (held, _), random = columns(), np.random.default_rng(3)
    cohort = Cohort(Times(random.integers(0, 9, N) / 1, np.int8(random.random(N) < 0.5), None, (4.0,), False), **held)
    own = bound(cohort, model(cohort, "xgboost", *"abc", n_estimators=5, subsample=0.5, colsample_bylevel=0.7))
    first, second = (own.fit(Training(np.ones(N))).predict(cohort.everyone).risks for _ in range(2))
    assert np.array_equal(first, second)


def test_unknown_outcomes_are_left_out_and_the_others_weighted():
    # A quarter are lost on day 5, and some events come before that.
    (held, y), place = columns(), np.arange(N)
    settled = np.where(place % 4 == 0, 5.0, np.where((y == 1) & (place % 2 == 1), 1.0, 10.0))
    cohort, known = Cohort(Flags(np.where(settled == 5, np.nan, y), "weight", settled), **held), settled != 5
    weights = np.where(settled > 5, (settled >= 5).sum() / (settled > 5).sum(), 1.0)
    x = in_design_order(cohort, "abc")
    theirs = xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(x[known], y[known], sample_weight=weights[known])
    ours = fitted(cohort, model(cohort, "xgboost", *"abc", n_estimators=5)).predict(cohort.everyone)
    assert ours.risks[0] == pytest.approx(theirs.predict_proba(x)[:, 1], abs=1e-6)
