"""`by`, `train_on`, `sample`, `calibrate` and inner folds."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hand_models import OUTCOME, Cohort
from lifelines import KaplanMeierFitter
from prespec.compiler import StudyError
from prespec.compiler.plan import Step
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.models import Training, learner, load
from prespec.runtime.models.folds import inner_folds
from seeded_fits import CONTEXT, fit
from sklearn.isotonic import IsotonicRegression

N = 400
TRAIN = np.arange(N) < 300


def cohort(timed=False, patient=None):
    random = np.random.default_rng(0)
    x, group = random.normal(size=N), random.choice(["a", "b"], N)
    flags = Flags((random.logistic(size=N) < x) * 1.0)
    times = Times(random.exponential(np.exp(-x)), (random.random(N) < 0.7).astype(np.int8), None, (0.5,), False)
    columns = {"x": x, "gaps": np.where(random.random(N) < 0.2, np.nan, x + random.normal(size=N)), "group": group}
    return Cohort(times if timed else flags, patient, keep=x > -1, new=np.where(TRAIN, group, "c"), **columns)


def value(data, name):
    return data.variable(name).node.value


def logistic(y, x, weights=None):
    return sm.GLM(y, sm.add_constant(x), sm.families.Binomial(), var_weights=weights).fit(tol=1e-12)


def test_inner_folds_keep_patients_together_and_share_out_the_events():
    data = cohort(patient=np.arange(N) // 2)
    folds = inner_folds(CONTEXT, data.dataset, OUTCOME, Training(TRAIN * 2.0), 5)
    assert (folds[~TRAIN] == -1).all() and (folds[::2] == folds[1::2]).all()
    cases = data.outcome.happened.reshape(-1, 2).any(axis=1) & TRAIN[::2]
    assert np.ptp(np.bincount(folds[::2][cases])) <= 1


def test_by_fits_each_group_apart():
    data = cohort()
    model = data.model("x", by=value(data, "group"))
    fitted = fit(data, model)
    for level in "ab":
        rows = data.columns["group"] == level
        expected = logistic(data.outcome.happened[rows], data.columns["x"][rows])
        assert fitted.predict(data.everyone).risks[0, rows] == pytest.approx(expected.fittedvalues)
        assert fitted.coefficients(model).filter(term=f"x [{level}]")["se"][0] == pytest.approx(expected.bse[1], 1e-5)


def test_an_unseen_group_follows_unseen():
    data = cohort()
    stop, average, drop = (
        fit(data, data.model("x", by=value(data, "new"), unseen=rule), TRAIN) for rule in ("stop", "average", "drop")
    )
    with pytest.raises(StudyError, match="unseen level"):
        stop.predict(~TRAIN)
    assert drop.predict(~TRAIN).dropped == 100 and np.isnan(drop.predict(~TRAIN).risks).all()
    groups = [data.columns["new"] == level for level in "ab"]
    expected = sum(g.sum() / 300 * fit(data, data.model("x"), g).predict(~TRAIN).risks[0, ~TRAIN] for g in groups)
    assert average.predict(~TRAIN).risks[0, ~TRAIN] == pytest.approx(expected)


def test_train_on_narrows_training_and_not_prediction():
    data = cohort()
    keep, x = data.columns["keep"], data.columns["x"]
    found = fit(data, data.model("x", train_on=value(data, "keep"))).predict(data.everyone).risks[0]
    assert found == pytest.approx(logistic(data.outcome.happened[keep], x[keep]).predict(sm.add_constant(x)))


def test_sample_draws_whole_patients():
    data = cohort(patient=np.arange(N) // 2)
    other = data.model("x", train_on=value(data, "keep")).node
    theirs = len(set(data.patient[data.columns["keep"] & TRAIN]))
    for sample, patients in ((40, 40), (Step(kind="size_of", options={"model": other}), theirs)):
        model = data.model("x", sample=sample)
        rows, _ = learner(CONTEXT, model, data.dataset).size(Training(TRAIN * 1.0))
        assert len(rows) == 2 * patients == 2 * len(set(data.patient[rows])) and TRAIN[rows].all()
    with pytest.raises(StudyError, match="more patients"):
        fit(data, data.model("x", sample=201))


def test_isotonic_calibration_is_learned_on_inner_folds():
    data = cohort()
    y, x, held = data.outcome.happened, sm.add_constant(data.columns["x"]), np.zeros(N)
    folds = inner_folds(CONTEXT, data.dataset, OUTCOME, Training(np.ones(N)), 4)
    for fold in range(4):
        held[folds == fold] = x[folds == fold] @ logistic(y[folds != fold], x[folds != fold]).params
    score = x @ logistic(y, x).params
    found = fit(data, data.model("x", calibrate="isotonic", folds=4)).predict(data.everyone)
    assert found.score == pytest.approx(score)
    assert found.risks[0] == pytest.approx(
        IsotonicRegression(out_of_bounds="clip").fit(held, y).predict(score), abs=1e-5
    )


def test_logistic_calibration_of_times_weighs_the_tune_rows_for_censoring():
    data = cohort(timed=True)
    time, status = data.outcome.time[~TRAIN], data.outcome.status[~TRAIN]
    followed = KaplanMeierFitter().fit(time, status == 0).predict(np.minimum(time, 0.5)).to_numpy()
    case = (time <= 0.5) & (status == 1)
    raw = fit(data, data.model("x"), TRAIN).predict(data.everyone).risks[0, ~TRAIN]
    expected = logistic(case * 1.0, np.log(raw / (1 - raw)), (case | (time > 0.5)) / followed).fittedvalues
    found = fit(data, data.model("x", calibrate="logistic"), TRAIN, tune=~TRAIN).predict(data.everyone)
    assert found.risks[0, ~TRAIN] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("timed", [False, True])
def test_held_out_outcomes_move_no_fitted_value_and_a_saved_chain_predicts_alike(timed, tmp_path):
    data = cohort(timed)
    steps = {"by": value(data, "group"), "train_on": value(data, "keep"), "sample": 200, "calibrate": "isotonic"}
    model = data.model("x", "gaps", missing=Step(kind="mice", options={"m": 2}), folds=3, **steps)
    before = fit(data, model, TRAIN).predict(data.everyone)
    changed = data.outcome.status if timed else data.outcome.happened
    changed[~TRAIN] = 1 - changed[~TRAIN]
    if timed:
        data.outcome.time[~TRAIN] *= 3
    fitted, unlabelled = fit(data, model, TRAIN), replace(data.dataset, outcomes={})
    fitted.save(tmp_path)
    assert np.isfinite(before.risks).all()
    for again in (fitted, fitted.on(unlabelled), load(tmp_path, model, unlabelled)):
        found = again.predict(data.everyone)
        assert np.array_equal(found.risks, before.risks) and np.array_equal(found.score, before.score)
