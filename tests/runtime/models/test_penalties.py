"""Penalised models as a validation plan uses them."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hand_models import Cohort
from numpy.testing import assert_allclose
from prespec.compiler import StudyError
from prespec.compiler.plan import Step
from prespec.runtime.context import Context
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.models import Training, learner
from prespec.runtime.models.linear_fit import LinearFit

ROWS = {c.name: c.to_numpy() for c in pl.read_csv(Path(__file__).with_name("reference_rows.csv"))}
REFERENCE = pl.read_csv(Path(__file__).with_name("penalties.csv"))
ALL = Training(np.ones(240), final=True)
EARLY = np.arange(240) < 160
IDS = np.array([f"p{row}" for row in range(240)])
FLAG = ROWS["event"] * 1.0


def flags(happened=FLAG):
    return Flags(happened)


def times(status=ROWS["event"], time=ROWS["time"]):
    return Times(time.astype(float), status.astype(np.int8), None, (5,), True)


def fitted(outcome, training=ALL, strength=None, jobs=1, terms=("age", "male", "a", "b", ("a", "b")), **columns):
    data = Cohort(outcome, age=ROWS["age"], male=ROWS["male"] == 1, a=ROWS["a"], b=ROWS["b"], **columns)
    model = data.model(*terms, penalty=Step(kind="lasso", options={"lambda": strength}), folds=4)
    return learner(Context(SimpleNamespace(seed=1, analyses=()), jobs), model, data.dataset).fit(training), model, data


def estimates(*arguments, **options):
    fit, model, _ = fitted(*arguments, **options)
    return fit.coefficients(model)["estimate"].to_numpy()


@pytest.mark.parametrize(("case", "outcome"), [("logistic", flags), ("efron", times)])
def test_a_given_lambda_is_glmnets_and_has_no_errors(case, outcome):
    fit, model, _ = fitted(outcome(), strength=0.02)
    table = fit.coefficients(model)
    assert_allclose(table["estimate"], REFERENCE.filter(case=f"{case} 1 fixed")["value"], atol=2e-6)
    assert table["se"].is_null().all()
    assert table["note"].str.contains("no Wald error").all()
    assert list(fit.details(model)) == ["weights"]


def test_a_tuned_fit_is_at_its_paths_least_deviance_and_is_saved(tmp_path):
    fit, model, data = fitted(times())
    path = fit.details(model)["path"]
    (chosen,) = path.filter("chosen").to_dicts()
    assert_allclose(path["lambda"], REFERENCE.filter(case="efron 1 lambdas")["value"], rtol=1e-6)
    assert chosen["deviance"] == path["deviance"].min()
    found = fit.coefficients(model)["estimate"].to_numpy()
    assert chosen["nonzero"] == np.count_nonzero(found) > 0
    assert_allclose(found, estimates(times(), strength=chosen["lambda"]), atol=1e-7)
    assert np.array_equal(found, estimates(times(), jobs=2))
    fit.save(tmp_path)
    assert LinearFit.load(tmp_path, model, data.dataset).details(model)["path"].equals(path)


def test_the_tune_parts_deviance_is_that_of_its_predictions():
    fit, model, _ = fitted(flags(), Training(EARLY * 1.0, final=True, tune=~EARLY))
    (chosen,) = fit.details(model)["path"].filter("chosen").to_dicts()
    risks = fit.predict(~EARLY).risks[0, ~EARLY]
    assert chosen["deviance"] == pytest.approx(-2 * np.log(np.where(FLAG[~EARLY], risks, 1 - risks)).mean(), rel=1e-5)
    assert chosen["se"] is None


def test_held_out_outcomes_move_nothing():
    training, changed = Training(EARLY * 1.0), np.where(EARLY, ROWS["event"], 1 - ROWS["event"])
    assert np.array_equal(estimates(times(), training), estimates(times(changed), training))


@pytest.mark.parametrize("training", [ALL, Training(EARLY * 1.0, tune=~EARLY)])
def test_a_horizon_censors(training):
    censored = times(ROWS["event"] * (ROWS["time"] <= 9), np.minimum(ROWS["time"], 9))
    found = estimates(times(), replace(training, horizon=np.full(240, 9.0)))
    assert found.any()
    assert_allclose(found, estimates(censored, training), atol=1e-7)


def test_competing_events_are_censored_for_the_outcomes_own_fit():
    status = np.where(np.arange(240) % 3 == 0, 2, ROWS["event"])
    assert_allclose(estimates(times(status)), estimates(times(status == 1)), atol=1e-7)


def test_a_constant_column_is_named():
    fit, model, _ = fitted(flags(), terms=("same",), same=np.full(240, 0.1))
    table = fit.coefficients(model)
    assert table["estimate"][0] == pytest.approx(np.log(FLAG.mean() / (1 - FLAG.mean())))
    assert "constant" in table["note"][1]


def test_with_only_constant_columns_there_is_nothing_to_tune():
    fit, model, _ = fitted(flags(), terms=("same",), same=np.ones(len(FLAG)))
    assert fit.predict(np.ones(len(FLAG), bool)).risks[0] == pytest.approx(FLAG.mean())
    assert "path" not in fit.details(model)


def test_more_columns_than_rows():
    assert len(estimates(flags(), Training((np.arange(240) < 30) * 1.0), terms=("age", "a", "id"), id=IDS)) == 33


def test_tuning_on_too_few_events_is_refused():
    with pytest.raises(StudyError, match="without one of the inner folds"):
        fitted(flags((np.arange(240) == 0) * 1.0))
    with pytest.raises(StudyError, match="`tune` part has no events"):
        fitted(times(ROWS["event"] * EARLY), Training(EARLY * 1.0, tune=~EARLY))
