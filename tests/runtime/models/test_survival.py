"""Strata, offsets, competing risks, censoring weights and proportional hazards. survival.R wrote the numbers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hand_models import Cohort
from numpy.testing import assert_allclose, assert_array_equal
from prespec.compiler import StudyError
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.metrics import sample_of
from prespec.runtime.models import Training, labels, load

ROWS = {c.name: c.to_numpy() for c in pl.read_csv(Path(__file__).with_name("survival_rows.csv"))}
REFERENCE = pl.read_csv(Path(__file__).with_name("survival.csv"))
TIME, STATUS, N = ROWS["time"].astype(float), ROWS["status"], len(ROWS["time"])


def times(status=STATUS == 1, time=TIME, horizons=(5, 15)):
    return Times(time, status.astype(np.int8), None, horizons, True)


def window():
    happened = np.where((STATUS == 0) & (TIME < 15), np.nan, (STATUS == 1) & (TIME <= 15))
    return Flags(happened, "weight", np.minimum(TIME, 15))


def cohort(outcome, patient=None, **changes):
    return Cohort(outcome, patient, **{name: ROWS[name] for name in ("age", "a", "site", "sex", "known")} | changes)


def stratified(data, *more, **options):
    return data.model("age", "a", data.variable("site", "strata"), *more, **options)


def crossed(data, **options):
    return stratified(data, data.variable("sex", "strata"), data.variable("known", "offset"), **options)


def assert_as_in_r(case, found, column="estimate"):
    assert_allclose(np.ravel(found), REFERENCE.filter(case=case)[column], rtol=1e-5)


def checked_fit(case, data, model):
    fit = data.fit(model)
    for column in ("estimate", "se"):
        assert_as_in_r(case, fit.coefficients(model)[column], column)
    return fit


def said(fit, model):
    return " ".join(notice.text for notice in fit.notices(model))


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_crossed_strata_and_an_offset(ties):
    data = cohort(times())
    model = crossed(data, ties=ties)
    fit = checked_fit(f"{ties} strata", data, model)
    assert_as_in_r(f"{ties} risks", fit.predict(data.everyone).risks[:, :6])
    assert_as_in_r(f"{ties} zph", fit.details(model)["hazards"]["chisq", "df", "p"].to_numpy().T)
    assert "(Baseline) strata(site)[u]:strata(sex)[f]" in fit.equation(model)["term"]
    data = cohort(times(), ROWS["patient"])
    checked_fit(f"{ties} clustered", data, crossed(data, ties=ties))


def test_proportional_hazards_by_term():
    data = cohort(times())
    model = data.model("age", "a", ("age", "a"))
    table = data.fit(model).details(model)["hazards"]
    assert table["term"].to_list() == ["age", "a", "age:a", "(Global)"]
    assert_as_in_r("plain zph", table["chisq", "df", "p"].to_numpy().T)
    assert data.fit(model, final=False).details(model) == {}


def test_proportional_hazards_need_events_at_several_times():
    data = cohort(times(time=np.where(STATUS == 1, 3.0, 20.0)))
    fit = data.fit(model := data.model("age"))
    assert fit.details(model)["hazards"]["p"].to_list() == [None, None]
    assert "cannot be tested" in said(fit, model)


def test_a_logistic_offset():
    data = cohort(Flags((STATUS == 1).astype(float)))
    fit = checked_fit("logistic offset", data, data.model("age", "a", data.variable("known", "offset")))
    assert_as_in_r("logistic offset risks", fit.predict(data.everyone).risks[0, :6])


@pytest.mark.parametrize("case", ["competing", "competing strata"])
def test_competing_risks(case, tmp_path):
    data = cohort(times(STATUS))
    model = stratified(data) if "strata" in case else data.model("age", "a")
    checked_fit(case, data, model).save(tmp_path)
    fit = load(tmp_path, model, data.dataset)
    assert_as_in_r(f"{case} risks", fit.predict(data.everyone).risks[:, :6])
    assert_as_in_r(f"{case} other", fit.equation(model).filter(item="coefficient for competing events")["value"])


def test_an_incidence_follows_from_the_equation():
    data = cohort(times(STATUS))
    fit = data.fit(model := data.model("age"))
    items = {(term, item): value for term, item, value, _ in fit.equation(model).rows()}
    slopes = fit.coefficients(model)["estimate"][0], items["age", "coefficient for competing events"]
    risk, free = 0.0, 1.0
    for day in range(1, 16):
        own, other = (
            np.exp(items.get((term, f"log hazard at {day} days"), -np.inf) + slope * ROWS["age"])
            for term, slope in zip(("(Baseline)", "(Baseline of competing events)"), slopes, strict=True)
        )
        risk, free = risk + free * own, free * (1 - own - other)
    assert_allclose(fit.predict(data.everyone).risks[1], risk)


@pytest.mark.parametrize(("case", "patient"), [("weighted", None), ("weighted clustered", ROWS["patient"])])
def test_censoring_weights(case, patient):
    data = cohort(window(), patient)
    model = data.model("age", "a")
    assert "weighted to make up" in said(checked_fit(case, data, model), model)
    assert_as_in_r("weights", sample_of(data.outcome, data.patient, data.everyone).weights[:40])


def test_censoring_weights_come_from_the_parts_own_rows_and_their_copies():
    flags, copies = window(), np.arange(N) % 3
    rows = np.repeat(np.arange(N), copies)
    alone = labels(Flags(flags.happened[rows], "weight", flags.settled[rows]), np.ones(len(rows)))
    assert_allclose(labels(flags, copies).weights, np.bincount(rows, alone.weights, N))


def test_copies_are_repeated_rows():
    rows = np.repeat(np.arange(N), copies := np.arange(N) % 3)
    data = cohort(times(STATUS))
    repeated = cohort(times(STATUS[rows], TIME[rows]), **{name: held[rows] for name, held in data.columns.items()})
    expected = repeated.fit(crossed(repeated)).predict(repeated.everyone).risks
    assert_allclose(data.fit(crossed(data), copies, final=False).predict(copies > 0).risks[:, rows], expected, 1e-6)


def test_nothing_after_a_rows_horizon_is_learned():
    horizon = np.where(np.arange(N) % 4, 3.0 + np.arange(N) % 20, np.inf)
    data, cut = cohort(times(STATUS)), cohort(times(STATUS * (horizon >= TIME), np.minimum(TIME, horizon)))
    fit = data.learner(stratified(data)).fit(Training(np.ones(N), horizon=horizon))
    assert_allclose(fit.predict(data.everyone).risks, cut.fit(stratified(cut)).predict(cut.everyone).risks, 1e-9)


def test_a_new_combination_of_strata_is_unseen():
    data, new = cohort(times()), (ROWS["site"] == "u") & (ROWS["sex"] == "f")
    with pytest.raises(StudyError, match=r"strata\(site\).*unseen"):
        data.fit(crossed(data), ~new).predict(new)
    dropped = data.fit(crossed(data, unseen="drop"), ~new).predict(data.everyone)
    assert_array_equal(np.isnan(dropped.risks[0]), new)
    averaged = data.fit(crossed(data, unseen="average"), ~new).predict(data.everyone)
    assert dropped.dropped == averaged.averaged == new.sum()
    # Its baseline is that of a model with the same linear predictor and no strata.
    plain = cohort(times(), known=averaged.score)
    expected = plain.fit(plain.model(plain.variable("known", "offset")), ~new).predict(new)
    assert_allclose(averaged.risks[:, new], expected.risks[:, new])


def test_a_missing_stratum_follows_the_rule_for_missing_values():
    data = cohort(times(), site=np.where(ROWS["site"] == "w", None, ROWS["site"]))
    with pytest.raises(StudyError, match="missing values of `site`"):
        data.fit(stratified(data))
    whole = cohort(times())
    expected = whole.fit(stratified(whole)).predict(whole.everyone).risks
    assert_allclose(data.fit(stratified(data, missing="indicator")).predict(data.everyone).risks, expected)


@pytest.mark.parametrize("site", "uvw")
def test_a_stratum_with_no_events_is_named_and_changes_no_coefficient(site):
    quiet = ROWS["site"] == site
    data = cohort(times((STATUS == 1) & ~quiet))
    fit = data.fit(model := stratified(data))
    assert "strata with no training event" in said(fit, model)
    assert not fit.predict(quiet).risks[:, quiet].any()
    assert_allclose(*(each.coefficients(model)["estimate"] for each in (fit, data.fit(model, ~quiet))))


@pytest.mark.parametrize("status", [STATUS, STATUS == 1])
def test_a_stratum_that_is_not_followed_to_a_horizon_gets_no_risk_then(status):
    short = ROWS["site"] == "v"
    data = cohort(times(status, np.where(short, np.minimum(TIME, 10), TIME)))
    fit = data.fit(model := stratified(data))
    assert_array_equal(np.isnan(fit.predict(data.everyone).risks), [np.zeros(N, bool), short])
    assert "gives no risk at {horizon} in some strata" in said(fit, model)


def test_a_column_that_is_constant_within_strata_is_aliased():
    data = cohort(times(), size=np.where(ROWS["site"] == "u", 0.3, 1.7))
    fit = data.fit(model := stratified(data, "size"))
    assert "aliased" in fit.coefficients(model)["note"][-1]
    assert fit.details(model)["hazards"]["df"].to_list() == [1, 2, 0, 3]


def test_strata_alone_give_each_its_nelson_aalen_hazard():
    data, own = cohort(times()), ROWS["site"] == "v"
    fit = data.fit(data.model(data.variable("site", "strata"), ties="breslow"))
    hazard = sum(((day == TIME) & (STATUS == 1))[own].sum() / (day <= TIME)[own].sum() for day in range(1, 6))
    assert_allclose(fit.predict(own).risks[0, own], 1 - np.exp(-hazard))


def test_outcomes_that_can_teach_nothing_are_refused():
    for outcome, message in (
        (replace(window(), happened=np.full(N, np.nan)), "has a known outcome"),
        (replace(window(), happened=np.where(STATUS, 1.0, np.nan)), "only one class"),
        (times(2 * (STATUS > 0)), "no events"),
    ):
        data = cohort(outcome)
        with pytest.raises(StudyError, match=message):
            data.fit(data.model("age"))
