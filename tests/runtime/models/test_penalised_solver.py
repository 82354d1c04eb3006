"""The penalised solvers against the numbers that penalties.R wrote, and against their optimality conditions."""

from pathlib import Path as File

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from prespec.runtime.design.matrix import Matrix, Shifts
from prespec.runtime.models.solver import Cox, Logistic, latest_first, solve
from prespec.runtime.models.solver.columns import deviations, select
from prespec.runtime.models.solver.path import Path
from prespec.runtime.models.solver.patterns import Patterned, patterned
from prespec.runtime.models.solver.tuning import Walk, cross_validate

ROWS = {c.name: c.to_numpy() for c in pl.read_csv(File(__file__).with_name("reference_rows.csv"))}
REFERENCE = pl.read_csv(File(__file__).with_name("penalties.csv"))
MODELS = ["logistic", "efron", "breslow"]
ORDER = latest_first(ROWS["time"], ROWS["event"] > 0)
A, B = [ROWS["a"] == level for level in "qr"], [ROWS["b"] == level for level in "vw"]
COLUMNS = [ROWS["age"], ROWS["male"], *A, *B, *(a & b for b in B for a in A)]


def expected(case):
    return REFERENCE.filter(case=case)["value"].to_numpy()


def problem(model, columns=COLUMNS, weights=None, offset=None):
    ones, events = np.ones(len(ORDER)), ROWS["event"][ORDER] > 0
    weights, offset = ones if weights is None else weights[ORDER], None if offset is None else offset[ORDER]
    if model == "logistic":
        return Matrix.of(np.array([ones, *columns])[:, ORDER]), Logistic(events * 1.0, weights, offset), True
    likelihood = Cox(ROWS["time"][ORDER] * 1.0, events, weights, ones, model, offset)
    return Matrix.of(np.array(columns, float)[:, ORDER]), likelihood, False


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
@pytest.mark.parametrize("model", MODELS)
def test_coefficients_and_default_path_are_glmnets(model, alpha):
    path = Path(*problem(model), alpha)
    assert_allclose(path.exactly(0.02), expected(f"{model} {alpha} fixed"), atol=2e-6)
    assert_allclose(Walk.down(path, len(ORDER)).lambdas, expected(f"{model} {alpha} lambdas"), rtol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_weights_and_an_offset(model):
    path = Path(*problem(model, weights=ROWS["w"], offset=ROWS["age"] / 50), 1)
    assert_allclose(path.exactly(0.02), expected(f"{model} weighted"), atol=2e-6)


@pytest.mark.parametrize("model", ["logistic", "breslow"])
def test_cross_validated_deviance_is_glmnets_on_any_number_of_threads(model):
    path, folds, lambdas = Path(*problem(model), 1), (ORDER + 1) % 5, expected(f"{model} 1 lambdas")
    deviance, error = cross_validate(path, lambdas, folds)
    assert_allclose(deviance, expected(f"{model} deviance"), rtol=2e-5)
    assert_allclose(error, expected(f"{model} se"), rtol=1e-3)
    assert np.array_equal(deviance, cross_validate(path, lambdas, folds, threads=2)[0])


@pytest.mark.parametrize("model", MODELS)
def test_firth_is_finite_for_a_flag_with_no_events(model):
    rare = np.isin(np.arange(len(ORDER)), np.flatnonzero(ROWS["event"] == 0)[:6])
    found = solve(*problem(model, [ROWS["age"], *A, rare, rare]), firth=True)
    assert found.estimable.tolist()[-2:] == [True, False]
    assert_allclose(found.coefficients[:-1], expected(f"{model} firth"), atol=1e-5)
    assert_allclose(np.sqrt(found.covariance.diagonal()[:-1]), expected(f"{model} firth se"), rtol=1e-5)


def sparse(random, rows, width, each):
    """A constant, then shifted sparse columns; and the same as a plain array."""
    chosen = np.sort([random.choice(width - 1, each, replace=False) + 1 for _ in range(rows)]).astype(np.int32)
    values, carriers = random.normal(1, 1, chosen.shape), np.array([np.ones(rows), random.normal(size=rows)])
    shifts = Shifts(np.append(0, random.normal(0, 0.02, width - 1)), random.integers(0, 2, width), 2)
    plain = np.zeros((rows, width))
    np.put_along_axis(plain, chosen, values, axis=1)
    plain[:, 0] = 1
    dense, places = np.vstack([np.ones(rows), carriers]), np.array([0, width, width + 1])
    starts = np.arange(rows + 1) * each
    matrix = Matrix(dense, places, starts, chosen.ravel(), values.ravel(), np.zeros(width, bool), shifts)
    return matrix, plain + carriers[shifts.carriers].T * shifts.bases


@pytest.mark.parametrize("alpha", [0, 0.05, 1])
@pytest.mark.parametrize("intercept", [True, False])
def test_more_columns_than_rows_reach_the_optimum(intercept, alpha):
    random, rows, lambda_ = np.random.default_rng(1), 400, 0.02
    matrix, plain = sparse(random, rows, 1500, 40)
    events, ones = random.random(rows) < 0.3, np.ones(rows)
    likelihood = Logistic(events * 1.0, ones) if intercept else Cox(-np.arange(rows * 1.0), events, ones, ones, "efron")
    if not intercept:
        matrix, plain = select(matrix, np.arange(1, 1500)), plain[:, 1:]
    scales = plain.std(axis=0)
    assert_allclose(deviations(matrix, ones), scales, atol=1e-12)
    found = Path(matrix, likelihood, intercept, alpha).exactly(lambda_)
    pull = likelihood.residuals(plain @ found)[1] @ plain / rows - lambda_ * (1 - alpha) * scales**2 * found
    bound, active = lambda_ * alpha * scales, found != 0
    assert active.sum() > 50
    assert_allclose(pull[active], (bound * np.sign(found))[active], atol=1e-8)
    assert (np.abs(pull) <= bound + 1e-8).all()


def test_repeated_sparse_rows_multiply_as_before():
    random = np.random.default_rng(2)
    matrix, _ = sparse(random, 10, 8, 3)
    matrix = Matrix(
        matrix.dense[:1], matrix.places[:1], matrix.starts, matrix.columns, matrix.values, matrix.indicators
    )
    matrix, rows = matrix.take(random.integers(0, 10, 200)), np.arange(0, 200, 2)
    coded, plain = patterned(matrix).take(rows), np.array([matrix.column(place)[rows] for place in range(8)]).T
    coefficients, weights = random.normal(size=8), random.random(100)
    assert isinstance(coded, Patterned)
    assert_allclose(coded.times(coefficients), plain @ coefficients)
    assert_allclose(coded.total(weights), weights @ plain)
    assert_allclose(deviations(coded, np.ones(100)), plain.std(axis=0))
