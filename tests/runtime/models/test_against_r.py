"""Whole models against the numbers that reference.R wrote."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hand_models import Cohort
from numpy.testing import assert_allclose
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.models.solver import fit_cox

ROWS = {c.name: c.to_numpy() for c in pl.read_csv(Path(__file__).with_name("reference_rows.csv"))}
REFERENCE = pl.read_csv(Path(__file__).with_name("reference.csv"))


def times(until=None, horizons=()):
    return Times(ROWS["time"].astype(float), ROWS["event"].astype(np.int8), until, horizons, True)


def cohort(outcome, patient=None):
    return Cohort(outcome, patient, age=ROWS["age"], male=ROWS["male"] == 1, a=ROWS["a"], b=ROWS["b"])


def assert_as_in_r(case, **figures):
    for name, found in figures.items():
        assert_allclose(found, REFERENCE.filter(case=case)[name], rtol=1e-5)


def checked_terms(case, data, model):
    table = data.fit(model).coefficients(model)
    assert_as_in_r(case, estimate=table["estimate"], se=table["se"])
    return table["term"].to_list()


def test_a_spline_by_a_factor_with_risks():
    data = cohort(times(until=15, horizons=(5, 15)))
    age = data.variable("age", "rcs", 4)
    model = data.model(age, "a", "male", (age, "a"))
    assert checked_terms("spline", data, model)[2:8] == [
        *("rcs(age)[3]", "a[q]", "a[r]", "male"),
        *("rcs(age)[1]:a[q]", "rcs(age)[2]:a[q]"),
    ]
    assert_as_in_r("spline risks", estimate=data.fit(model).predict(data.everyone).risks[:, :3].ravel())


def test_a_factor_keeps_its_reference_when_the_marginal_term_is_absent():
    data = cohort(times())
    model = data.model("a", ("a", "b"), ("b", "age"))
    assert checked_terms("nested", data, model)[2:] == [
        *(f"a[{a}]:b[{b}]" for b in "vw" for a in "pqr"),
        *(f"b[{b}]:age" for b in "uvw"),
    ]
    assert data.fit(model).predict(data.everyone).risks is None


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_errors_by_patient(ties):
    data = cohort(times(), ROWS["patient"])
    checked_terms(f"{ties} clustered", data, data.model("age", "a", ties=ties))


def test_logistic_errors_by_patient():
    data = cohort(Flags(ROWS["event"].astype(float)), ROWS["patient"])
    model = data.model(data.variable("age", "scale"), "a", "b", ("a", "b"))
    assert checked_terms("logistic clustered", data, model)[:2] == ["(Intercept)", "scale(age)"]


def test_case_weights():
    fit = fit_cox(np.column_stack([ROWS["age"], ROWS["male"]]), ROWS["time"], ROWS["event"], ROWS["w"], repeated=False)
    assert_as_in_r("case weights", estimate=fit.coefficients, se=np.sqrt((fit.influences() ** 2).sum(axis=0)))
