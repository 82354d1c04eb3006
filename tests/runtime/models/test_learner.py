"""What a learner does with resamples, awkward rows and faults."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hand_models import Cohort
from numpy.testing import assert_allclose, assert_array_equal
from prespec.compiler import StudyError
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.models import labels, load

N = 600
KINDS = pytest.mark.parametrize("kind", ["logistic", "cox"])


def arrays(n=N, seed=0):
    rng = np.random.default_rng(seed)
    x, flag = rng.gamma(4, 8, n).round(), rng.random(n) < 0.4
    return {
        "x": x,
        "flag": flag,
        "site": rng.choice(np.array(["a", "b", "c"], object), n),
        "lab": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
        "y": rng.random(n) < 1 / (1 + np.exp(2 - 0.03 * x - flag)),
        "time": np.ceil(rng.exponential(20, n)),
    }


def cohort(kind, held, patient=None):
    y = held["y"]
    outcome = Flags(y.astype(float)) if kind == "logistic" else Times(held["time"], y.astype(np.int8), None, (9,), True)
    return Cohort(outcome, patient, **held)


def rich_model(data, **options):
    x = data.variable("x", "rcs", 4)
    return data.model(x, "flag", "site", data.variable("lab", "scale"), (x, "flag"), missing="indicator", **options)


def by_term(fit, model, column):
    return dict(fit.coefficients(model).select("term", column).rows())


def told(fit, model):
    return " ".join(notice.text.format(**notice.names, **notice.counts) for notice in fit.notices(model))


@KINDS
@pytest.mark.parametrize("n", [N, 20_000])
def test_copies_are_repeated_rows(kind, n):
    held, copies = arrays(n), np.random.default_rng(1).poisson(1, n)
    rows = np.random.default_rng(2).permutation(np.repeat(np.arange(n), copies))
    weighted, repeated = cohort(kind, held), cohort(kind, {name: column[rows] for name, column in held.items()})
    found = weighted.fit(rich_model(weighted), copies, final=False).predict(weighted.everyone)
    expected = repeated.fit(rich_model(repeated)).predict(repeated.everyone)
    assert_allclose(found.risks[:, rows], expected.risks, rtol=1e-7)


@KINDS
def test_held_out_rows_move_nothing(kind, tmp_path):
    held, other, training = arrays(), arrays(seed=1), np.arange(N) % 3 > 0
    other["site"][:50] = "0"
    for name, columns in {"one": held, "two": {k: np.where(training, held[k], other[k]) for k in held}}.items():
        data = cohort(kind, columns)
        data.fit(rich_model(data), training).save(tmp_path / name)
    assert (tmp_path / "one/model.json").read_text() == (tmp_path / "two/model.json").read_text()


@KINDS
def test_a_saved_fit_predicts_the_same_without_an_outcome(kind, tmp_path):
    data = cohort(kind, arrays())
    model = rich_model(data)
    fit = data.fit(model)
    fit.save(tmp_path)
    loaded = load(tmp_path, model, replace(data.dataset, outcomes={}))
    assert_array_equal(loaded.predict(data.everyone).risks, fit.predict(data.everyone).risks)
    assert loaded.coefficients(model).equals(fit.coefficients(model))
    assert loaded.equation(model).equals(fit.equation(model))
    with pytest.raises(StudyError, match="as now written"):
        load(tmp_path, data.model("x"), data.dataset)
    with pytest.raises(StudyError, match="no saved model"):
        load(tmp_path / "absent", model, data.dataset)


@KINDS
def test_a_model_with_no_terms_predicts_one_risk(kind):
    data = cohort(kind, arrays())
    risks = data.fit(data.model()).predict(data.everyone).risks
    assert np.ptp(risks) == 0 and 0 < risks[0, 0] < 1


def test_missing_values():
    held = arrays()
    data, gone = cohort("logistic", held), np.isnan(held["lab"])
    with pytest.raises(StudyError, match="missing values of `lab`"):
        data.learner(data.model("x", "lab"))
    complete = data.model("lab", missing="complete")
    assert_array_equal(np.isnan(data.fit(complete).predict(data.everyone).score), gone)
    assert f"leaves out {gone.sum()} rows" in told(data.fit(complete), complete)
    flagged = data.model("lab", "x", missing="indicator")
    filled = np.where(gone, np.nanmedian(held["lab"]), held["lab"])
    expected = sm.Logit(held["y"], np.column_stack([data.everyone, filled, gone, held["x"]])).fit(disp=0)
    table = data.fit(flagged).coefficients(flagged)
    assert table["term"].to_list() == ["(Intercept)", "lab", "missing(lab)", "x"]
    assert_allclose(table.select("lower", "upper", "p"), np.column_stack([expected.conf_int(), expected.pvalues]), 1e-4)
    never_missing = data.fit(flagged, ~gone)
    assert "missing(lab)" not in by_term(never_missing, flagged, "estimate")
    assert np.isfinite(never_missing.predict(data.everyone).score).all()
    with pytest.raises(StudyError, match="missing in every training row"):
        data.fit(flagged, gone)


def test_unseen_levels():
    held = arrays()
    data, training = cohort("logistic", held), held["site"] != "a"
    terms = ("site", "x", ("site", "x"))
    with pytest.raises(StudyError, match=r"`site`[\s\S]*unseen"):
        data.fit(data.model(*terms), training).predict(data.everyone)
    model = data.model(*terms, unseen="average")
    fit = data.fit(model, training)
    b, share = by_term(fit, model, "estimate"), (held["site"][training] == "c").mean()
    expected = b["(Intercept)"] + share * b["site[c]"] + (b["x"] + share * b["site[c]:x"]) * held["x"][~training]
    for averaging in (fit, data.fit(data.model(*terms), training, final=False)):
        prediction = averaging.predict(data.everyone)
        assert_allclose(prediction.score[~training], expected)
        assert prediction.averaged == (~training).sum()
    model = data.model(*terms, unseen="drop")
    fit = data.fit(model, training)
    assert_array_equal(np.isnan(fit.predict(data.everyone).risks[0]), ~training)
    assert f"no prediction for {(~training).sum()} rows" in told(fit, model)


@KINDS
@pytest.mark.parametrize("n", [N, 20_000])
@pytest.mark.parametrize(("level", "lost"), [("b", {"site[b]"}), ("a", {"(Intercept)", "site[b]", "site[c]"})])
def test_a_level_with_no_events(kind, n, level, lost):
    held = arrays(n)
    inside = held["site"] == level
    held["y"] &= ~inside
    data = cohort(kind, held)
    model = data.model("x", "site", "flag")
    fit, without = data.fit(model), data.fit(model, ~inside)
    estimates = by_term(fit, model, "estimate")
    assert {term for term, estimate in estimates.items() if estimate is None} == lost & estimates.keys()
    assert by_term(fit, model, "se")["x"] == pytest.approx(by_term(without, model, "se")["x"], rel=1e-4)
    risks = fit.predict(data.everyone).risks[0]
    assert risks[inside].max() < 1e-8
    assert_allclose(risks[~inside], without.predict(~inside).risks[0][~inside], rtol=1e-6)
    assert "`site` separates the outcome" in told(fit, model)


@KINDS
def test_aliased_columns_do_not_depend_on_the_written_order(kind):
    held = arrays()
    data = cohort(kind, held | {"twice": 2 * held["x"], "same": np.ones(N), "one": np.full(N, "z", object)})
    models = data.model("x", "twice", "same", "one"), data.model("one", "same", "twice", "x")
    first, second = (by_term(data.fit(model), model, "estimate") for model in models)
    assert first == second and first["same"] is None and (first["x"] is None) != (first["twice"] is None)
    notices = told(data.fit(models[0]), models[0])
    assert "`same` is wholly or partly aliased" in notices and "`one` has one level" in notices


def test_patients_behind_each_weight():
    held = arrays()
    held["site"][:] = ["a"] * 20 + ["b"] * 6 + ["c"] * (N - 26)
    held |= {"flag": np.arange(N) < N - 8, "count": np.where(np.arange(N) < 4, np.arange(N) + 1, 0)}
    data = cohort("logistic", held, np.arange(N) // 2)
    model = data.model("x", "site", "flag", "count")
    expected = {"(Intercept)": 4, "x": N // 2, "site[b]": 3, "site[c]": 10, "flag": 4, "count": 2}
    assert by_term(data.fit(model), model, "patients") == expected


def test_a_horizon_beyond_follow_up_has_no_risk():
    held = arrays()
    data = Cohort(Times(held["time"], held["y"].astype(np.int8), None, (0.5, 9, 50), True), **held)
    model = data.model("x")
    fit = data.fit(model, held["time"] < 50)
    early, middle, late = fit.predict(data.everyone).risks
    assert not early.any() and middle.min() > 0 and np.isnan(late).all()
    assert "no risk at 50 days" in told(fit, model)


def test_unknown_outcomes():
    held = arrays()
    happened = np.where(np.arange(N) < 100, np.nan, held["y"])
    for incomplete, share in {"drop": np.nanmean(happened), "negative": np.nansum(happened) / N}.items():
        data = Cohort(Flags(happened, incomplete), **held)
        fit, known = data.fit(data.model()), labels(data.outcome, data.everyone)
        assert fit.predict(data.everyone).risks[0, -1] == pytest.approx(share)
        assert np.average(known.happened, weights=known.weights) == pytest.approx(share)
        assert "100 rows whose outcome is unknown" in told(fit, data.model())
    data = Cohort(Flags(happened, None), **held)
    with pytest.raises(StudyError, match='missing = "complete"'):
        data.learner(data.model("x", missing="impute"))


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("logistic", {"y": np.ones(N, bool)}, "only one class"),
        ("cox", {"y": np.zeros(N, bool)}, "no events"),
        ("logistic", {"x": np.append(np.ones(N - 1), -np.inf)}, "`x` is infinite"),
        ("logistic", {"site": np.arange(N).astype(str)}, "more columns than training rows.*`site`"),
    ],
)
def test_refusals(kind, changes, message):
    data = cohort(kind, arrays() | changes)
    with pytest.raises(StudyError, match=message):
        data.fit(data.model("x", "site"))


def test_a_fit_that_does_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr("prespec.runtime.models.solver.newton._ITERATIONS", 1)
    data = cohort("logistic", arrays())
    with pytest.raises(StudyError, match="did not converge"):
        data.fit(data.model("x"))
