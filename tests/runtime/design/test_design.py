"""Encodings and the matrix, against numpy and hand calculation."""

import numpy as np
import pytest
from hand_models import Cohort
from numpy.testing import assert_allclose
from prespec.compiler import StudyError
from prespec.runtime.dataset import Flags
from prespec.runtime.design import Predictors, Sample, describe_columns, design_notices, learn_design
from prespec.runtime.design.splines import knot_shares, quantiles


def cohort(patient=None, **columns):
    return Cohort(Flags(np.arange(len(next(iter(columns.values())))) % 2.0), patient, **columns)


def design_of(data, *terms, rows=None, **options):
    predictors = Predictors(data.model(*terms, **options), data.dataset)
    rows = np.flatnonzero(data.everyone) if rows is None else rows
    return learn_design(Sample(predictors, rows, np.ones(len(rows))), intercept=False)


def columns(design):
    """Each column by name, in every row, as prediction sees it."""
    rows, units = np.arange(len(design.predictors.patient)), np.eye(design.width)
    return {name: design.combine(units[place], rows)[0].tolist() for place, name, _ in describe_columns(design)}


@pytest.mark.parametrize("seed", range(5))
def test_quantiles_with_copies(seed):
    rng = np.random.default_rng(seed)
    x, copies, shares = np.sort(rng.normal(size=30)), rng.poisson(1, 30), np.linspace(0, 1, 21)
    assert_allclose(quantiles(x, copies, shares), np.quantile(np.repeat(x, copies), shares))


def test_knot_shares():
    assert_allclose(knot_shares(3), [0.1, 0.5, 0.9])
    assert_allclose(knot_shares(5), [0.05, 0.275, 0.5, 0.725, 0.95])


def test_the_matrix_agrees_with_prediction_and_with_dense_algebra():
    rng, n = np.random.default_rng(0), 200
    texts = {name: rng.choice(list(levels), n) for name, levels in {"a": "pqr", "b": "stuv", "c": "mf"}.items()}
    data = cohort(x=rng.normal(size=n), z=rng.normal(size=n), **texts)
    x = data.variable("x", "rcs", 3)
    design = design_of(data, x, "a", "c", (x, "c"), ("a", "b"), ("a", "b", "c", x, "z"))
    matrix, weights, rows = design.matrix(np.arange(n)), rng.random(n), rng.permutation(n)[:50]
    dense = np.column_stack([design.combine(unit, np.arange(n))[0] for unit in np.eye(design.width)])
    assert_allclose(np.column_stack([matrix.take(rows).column(p) for p in range(design.width)]), dense[rows])
    assert_allclose(matrix.gram(weights), dense.T * weights @ dense, atol=1e-12)
    sums = matrix.sums(weights, np.array([0, 0, 70, n]))
    assert_allclose(sums, [np.zeros(design.width), weights[:70] @ dense[:70], weights[70:] @ dense[70:]], atol=1e-12)


def test_rare_levels_pool_by_patients_and_new_ones_join_them():
    data = cohort([0, 1, 2, 2, 2, 3, 4, 5, 6], site=list("aabbbccde"))
    design = design_of(data, data.variable("site", min_count=2, reference="c"), rows=np.arange(8))
    assert columns(design) == {"site[a]": [1, 1, 0, 0, 0, 0, 0, 0, 0], "site[Other]": [0, 0, 1, 1, 1, 0, 0, 1, 1]}


def test_missing_levels_and_flags():
    data = cohort(site=np.array(["a", "b", "b", None], object))
    assert columns(design_of(data, "site", missing="impute")) == {"site[b]": [0, 1, 1, 1]}
    assert columns(design_of(data, "site", missing="indicator"))["site[Missing]"] == [0, 0, 0, 1]
    assert columns(design_of(data, "site", missing="indicator", rows=np.arange(3))) == {"site[b]": [0, 1, 1, 1]}
    data = cohort(site=np.array(["A", "Missing", None], object))
    assert columns(design_of(data, "site", missing="indicator")) == {
        "site[Missing]": [0, 1, 0],
        "site[(Missing)]": [0, 0, 1],
    }


def test_written_levels():
    data = cohort(stage=["low", "high", "low", "high"])
    design = design_of(data, data.variable("stage", levels=("low", "mid", "high")))
    assert columns(design) == {"stage[high]": [0, 1, 0, 1]}
    assert [notice.names["absent"] for notice in design_notices(design)] == ["mid"]
    with pytest.raises(StudyError, match="a rare value, which is not among its `levels`"):
        data.learner(data.model(data.variable("stage", levels=("low", "hihg"))))
    data = cohort(stage=["low", "high"] * 12)
    with pytest.raises(StudyError, match='"high", which is not among its `levels`'):
        data.learner(data.model(data.variable("stage", levels=("low", "hihg"))))
    with pytest.raises(StudyError, match="did you mean `low`"):
        data.fit(data.model(data.variable("stage", reference="Low")))


def test_tied_knots():
    data = cohort(x=np.maximum(np.arange(101.0), 40), y=np.maximum(np.arange(101.0), 70))
    design = design_of(data, data.variable("x", "rcs", 4))
    assert list(columns(design)) == ["rcs(x)[1]", "rcs(x)[2]"]
    assert [notice.names["placed"] for notice in design_notices(design)] == ["3"]
    with pytest.raises(StudyError, match=r"rcs\(y, knots"):
        design_of(data, data.variable("y", "rcs", 4))
