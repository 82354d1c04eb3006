"""Families in models, against the same members written out as plain columns."""

import tracemalloc

import numpy as np
import pytest
from hand_models import Cohort, family
from numpy.testing import assert_allclose, assert_array_equal
from prespec.compiler import StudyError
from prespec.compiler.plan import Call, Named, Type, Variable
from prespec.runtime.dataset import Entries, Family, Flags, Times
from prespec.runtime.design import Predictors, Sample, count_support, learn_design
from prespec.runtime.models import load, values_needed

N = 900
HELD = pytest.mark.parametrize("sparse", [False, True])


def cohort(kind="logistic", **columns):
    rng = np.random.default_rng(0)
    y = rng.random(N) < 0.45
    outcome = Times(rng.integers(1, 40, N) * 1.0, y.astype(np.int8), None, (9,), True)
    plain = {"x": rng.normal(size=N), "site": rng.choice(list("pqr"), N)}
    return Cohort(Flags(y * 1.0) if kind == "logistic" else outcome, np.arange(N) // 2, **plain, **columns)


def members(absent, share=0.15):
    rng = np.random.default_rng(1)
    drawn = {name: np.where(rng.random(N) < share, rng.integers(1, 30, N), absent) * 1.0 for name in "abc"}
    drawn["b"][:40] = np.nan
    return drawn


def table(fit, model):
    return {
        term: figures for term, *figures in fit.coefficients(model).select("term", "estimate", "se", "patients").rows()
    }


@HELD
@pytest.mark.parametrize("kind", ["logistic", "cox"])
@pytest.mark.parametrize("basis", [None, "scale"])
@pytest.mark.parametrize(
    ("absent", "share", "missing"),
    [(0.0, 0.15, "indicator"), (2.0, 0.7, "impute"), (np.nan, 0.15, "indicator"), (np.nan, 0.9, "complete")],
)
def test_a_family_is_its_members(sparse, kind, basis, absent, share, missing):
    own = members(absent, share)
    data = cohort(kind, **{f"f[{name}]": column for name, column in own.items()})

    def model_of(*variables):
        terms = [term for v in variables for term in (v, (v, "site"), (v, "x"))]
        return data.model("x", "site", *terms, missing=missing)

    whole = model_of(data.family("f", family(own, absent, sparse), basis))
    apart = model_of(*(data.variable(f"f[{name}]", basis) for name in own))
    found = table(data.fit(whole), whole)
    expected = {
        term.replace("])", "]") if term.startswith("scale") else term: figures
        for term, figures in table(data.fit(apart), apart).items()
    }
    found = {term.replace("scale(f)", "scale(f"): figures for term, figures in found.items()}
    assert found.keys() == expected.keys()
    assert_allclose(
        [found[term][:2] for term in expected], [row[:2] for row in expected.values()], rtol=1e-5, atol=1e-8
    )
    used = data.fit(apart).predict(data.everyone).score > -np.inf
    # A member's name also rests on those who have it.
    have = {f"f[{m}]": len(set(data.patient[used & ~np.isclose(x, absent, equal_nan=True)])) for m, x in own.items()}
    for term, (_, _, patients) in expected.items():
        assert found[term][2] == min([patients, *(count for name, count in have.items() if name in term)])
    copies = np.random.default_rng(2).poisson(1, N // 2).repeat(2)
    risks = (data.fit(model, copies, final=False).predict(data.everyone).risks for model in (whole, apart))
    assert_allclose(*risks, rtol=1e-5)


@pytest.mark.parametrize(("absent", "missing"), [(0.0, "impute"), (np.nan, "indicator")])
def test_held_out_members_and_the_way_of_holding_change_nothing(absent, missing, tmp_path):
    training, own = np.arange(N) < 600, members(absent)
    saved, scores = [], []
    for held, sparse in (own, False), (own | {"A": np.where(training, absent, 1), "bb": np.full(N, absent)}, True):
        data = cohort()
        f = data.family("f", family(held, absent, sparse), "scale")
        fit = data.fit(data.model(f, "x", (f, "x"), missing=missing), training)
        fit.save(tmp_path)
        saved.append((tmp_path / "model.json").read_text())
        scores.append(fit.predict(data.everyone).score)
    assert saved[0] == saved[1]
    assert_array_equal(*scores)


@HELD
@pytest.mark.parametrize("absent", [0.0, np.nan])
def test_a_saved_model_scores_other_members(sparse, absent, tmp_path):
    def with_members(held):
        data = cohort()
        return data, data.model(data.family("f", family(held, absent, sparse)), missing="indicator")

    own = members(absent)
    data, model = with_members(own)
    data.fit(model).save(tmp_path)
    others = {"b": own["b"], "new": own["a"]}, {"a": np.full(N, absent), "b": own["b"], "c": np.full(N, absent)}
    found, expected = (load(tmp_path, model, with_members(held)[0].dataset).predict(data.everyone) for held in others)
    assert np.isfinite(found.score).all()
    assert_array_equal(found.score, expected.score)


@HELD
@pytest.mark.parametrize(("own", "option", "kept"), [(None, None, "357"), (5, 2, "57"), (2, 6, "7"), (8, None, "")])
def test_members_need_enough_patients(sparse, own, option, kept):
    data = cohort()
    held = family({f"code{n}": np.arange(N) < 2 * n for n in (3, 5, 7)}, 0.0, sparse)
    model = data.model(data.family("f", held, min_patients=own), min_patients=option)
    fit = data.fit(model)
    assert {term: row[2] for term, row in table(fit, model).items() if "[" in term} == {
        f"f[code{n}]": int(n) for n in kept
    }
    notices = fit.notices(model)
    assert not any("code" in notice.text + str(notice.names) for notice in notices)
    assert any("adds nothing" in notice.text for notice in notices) == (not kept)


@HELD
def test_refusals(sparse):
    def fit(held, absent):
        data = cohort()
        data.fit(data.model(data.family("f", family(held, absent, sparse))))

    with pytest.raises(StudyError, match="missing values of `f`"):
        fit(members(0.0), 0.0)
    with pytest.raises(StudyError, match="`f` is infinite"):
        fit({"a": np.where(np.arange(N) < 9, 1, -np.inf)}, -np.inf)
    with pytest.raises(StudyError, match=r"widest term is `f`[\s\S]*min_patients"):
        fit({str(n): np.arange(N) == n for n in range(N)}, 0.0)


@pytest.mark.parametrize(("gone", "warned"), [(180, False), (181, True)])
def test_filling_more_than_a_fifth_is_a_warning(gone, warned):
    lab = np.where(np.arange(N) < gone, np.nan, np.arange(N) % 7)
    data = cohort(lab=lab)
    for term in "lab", data.family("f", family({"a": lab}, np.nan, True)):
        model = data.model(term, missing="impute")
        assert [notice.warning for notice in data.fit(model).notices(model) if "missing in" in notice.text] == [warned]


def test_a_main_effect_rests_on_the_cells_at_the_other_reference():
    patient = np.arange(N) // 2
    data = cohort(a=patient < 200, b=(patient >= 3) & (patient < 300))
    model = data.model("a", "b", ("a", "b"))
    assert {term: row[2] for term, row in table(data.fit(model), model).items() if "(" not in term} == {
        "a": 3,
        "b": 100,
        "a:b": 3,
    }


def test_a_wide_family_stays_sparse():
    rng, n, width = np.random.default_rng(0), 20_000, 50_000
    codes = (rng.integers(width // 5, size=(n, 5)) + np.arange(5) * (width // 5)).astype(np.int32)
    values = rng.integers(1, 99, n * 5).astype(np.float32)
    held = Family(tuple(f"{m:05}" for m in range(width)), np.nan, Entries(np.arange(n + 1) * 5, codes.ravel(), values))
    data, rows = Cohort(Flags(np.arange(n) % 2.0), x=rng.normal(size=n)), np.arange(n)
    f = data.family("f", held, "scale")
    predictors = Predictors(data.model(f, (f, "x"), missing="indicator"), data.dataset)
    design = learn_design(Sample(predictors, rows, np.ones(n)), intercept=True)
    design.matrix(rows[:1])
    coefficients = rng.normal(size=design.width)
    tracemalloc.start()
    matrix, (score, _), support = design.matrix(rows), design.combine(coefficients, rows), count_support(design, rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert design.width == 1 + 3 * len(np.unique(codes)) == len(support.patients) and peak < 60e6
    assert_allclose(matrix.times(coefficients), score, atol=1e-7)


def test_a_member_with_no_event_may_differ_between_rows():
    data, x = cohort(), np.arange(N) % 11.0
    counts = {"common": np.arange(N) % 3, "held out": np.arange(N) >= 600}
    plain, added = data.family("f", None).node.value, data.variable("x").node.value
    value = Call(type=Type.NUMBER, function="+", arguments=(plain, added))
    model = data.model(Named[Variable](name="f", node=Variable(value=value)))
    [absent] = set(values_needed(model.node)) - {value}
    data.values |= {absent: x, value: family({name: x + count for name, count in counts.items()}, np.nan, False)}
    fit = data.fit(model, np.arange(N) < 600)
    weights = table(fit, model)
    assert list(weights) == ["(Intercept)", "f[common]"]
    data.values[value] = family({"new": x + 1}, np.nan, False)
    expected = weights["(Intercept)"][0] + weights["f[common]"][0] * x
    assert_allclose(fit.on(data.dataset).predict(data.everyone).score, expected)
