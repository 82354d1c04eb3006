"""The solver against statsmodels and lifelines."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from prespec.compiler import StudyError
from prespec.runtime.models.solver import fit_cox, fit_logistic


def sample(n=400, seed=0):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(2000, 5, n), rng.random(n) < 0.3, rng.exponential(1, n)])
    predictor = (x - x.mean(axis=0)) @ [0.1, 0.8, -0.5]
    y = (rng.random(n) < 1 / (1 + np.exp(1 - predictor))).astype(float)
    onset, followed = rng.exponential(30 * np.exp(-predictor)), rng.uniform(0, 30, n)
    return x, y, np.ceil(np.minimum(onset, followed)), onset <= followed, rng.poisson(1, n).astype(float)


@pytest.mark.parametrize("n", [400, 20_000])
def test_logistic_with_weights_and_an_offset(n):
    x, y, _, _, copies = sample(n)
    offset = np.sin(np.arange(n))
    rows = np.repeat(np.arange(n), copies.astype(int))
    expected = sm.GLM(y[rows], sm.add_constant(x[rows]), sm.families.Binomial(), offset=offset[rows]).fit(tol=1e-13)
    fit = fit_logistic(x, y, copies, offset)
    assert_allclose(fit.coefficients, expected.params, rtol=1e-7)
    assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-5)


def test_logistic_influences_give_the_sandwich():
    x, y, *_ = sample()
    influences = fit_logistic(x, y, np.ones(len(y))).influences()
    expected = sm.Logit(y, sm.add_constant(x)).fit(disp=0, cov_type="HC0")
    assert_allclose(influences.T @ influences, expected.cov_params(), rtol=1e-5)


def test_an_intercept_alone_and_no_intercept():
    x, y, *_ = sample()
    ones = np.ones(len(y))
    alone = fit_logistic(x[:, :0], y, ones, offset=3 * ones)
    assert_allclose(alone.coefficients, np.log(y.mean() / (1 - y.mean())) - 3)
    without = fit_logistic(x[:, 1:], y, ones, intercept=False)
    assert_allclose(without.coefficients, sm.Logit(y, x[:, 1:]).fit(disp=0).params)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_takes_copies_as_repeated_rows(ties):
    x, _, time, event, copies = sample()
    rows = np.repeat(np.arange(len(time)), copies.astype(int))
    expected = sm.PHReg(time[rows], x[rows] - x.mean(axis=0), event[rows], ties=ties).fit()
    fit = fit_cox(x, time, event, copies, ties)
    assert_allclose(fit.coefficients, expected.params, rtol=1e-7)
    assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-5)


def test_cox_risks_without_ties():
    x, _, time, event, _ = sample()
    time = time + np.linspace(0, 0.5, len(time))
    frame = pd.DataFrame(x).assign(time=time, event=event)
    referee = CoxPHFitter().fit(frame, "time", "event", robust=True, fit_options={"precision": 1e-12})
    fit, horizon = fit_cox(x, time, event, np.ones(len(time))), np.sort(time)[200]
    expected = 1 - referee.predict_survival_function(frame, [horizon]).to_numpy()[0]
    assert_allclose(fit.baseline.risk(x @ fit.coefficients, horizon), expected, rtol=1e-4)
    assert_allclose(np.sqrt((fit.influences() ** 2).sum(axis=0)), referee.standard_errors_, rtol=1e-4)
    assert not fit.baseline.risk(x @ fit.coefficients, 0.5).any()


def test_separation_is_found_and_the_rest_is_estimated():
    x, y, time, event, _ = sample()
    ones, flagged = np.ones(len(y)), x[:, 1] == 1
    fit = fit_logistic(x, np.maximum(y, flagged), ones)
    assert fit.estimable.tolist() == [True, True, False, True]
    expected = sm.Logit(y[~flagged], sm.add_constant(x[~flagged][:, [0, 2]])).fit(disp=0)
    assert_allclose(fit.coefficients[fit.estimable], expected.params, rtol=1e-6)
    assert_allclose(np.sqrt(fit.covariance.diagonal()[fit.estimable]), expected.bse, rtol=1e-3)
    assert fit_logistic(x, y * flagged, ones).estimable.tolist() == [False, True, False, True]
    assert fit_cox(x, time, event & flagged, ones).estimable.tolist() == [True, False, True]


def test_complete_separation_predicts_at_the_limit():
    x = np.random.default_rng(1).normal(size=(200, 1))
    ones, y = np.ones(200), x[:, 0] > 0.2
    fit = fit_logistic(x, y, ones)
    assert fit.solution.converged and not fit.estimable.any()
    assert ((fit.coefficients[0] + x[:, 0] * fit.coefficients[1]) * (2 * y - 1)).min() > 15
    cox = fit_cox(x, 10 - x[:, 0], ones, ones)
    assert cox.solution.converged and cox.solution.infinite.all()


def test_the_later_of_aliased_columns_is_left_out():
    x, y, time, event, copies = sample()
    wide = np.column_stack([x, x[:, 0] - 3 * x[:, 2], np.full(len(y), 0.1)])
    for fit in (lambda x: fit_logistic(x, y, copies), lambda x: fit_cox(x, time, event, copies)):
        assert np.flatnonzero(fit(wide).solution.aliased[::-1]).tolist() == [0, 1]
        assert_allclose(fit(wide).coefficients, [*fit(x).coefficients, 0, 0], rtol=1e-7)


def test_no_information_is_refused():
    x, y, time, _, copies = sample()
    with pytest.raises(StudyError, match="same outcome"):
        fit_logistic(x, y, y)
    with pytest.raises(StudyError, match="no row has an event"):
        fit_cox(x, time, 0 * y, copies)
