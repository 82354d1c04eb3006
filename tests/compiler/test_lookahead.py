import pytest
from studies import INDEX, errors, plan

ADMITTED = "first(obs)$time"
OUTCOME = "outcomes { y = relapsed }"


def probing(expression):
    return f'features {{ probe = {expression} }} cohort {{ same_day = "after" }} {OUTCOME}'


@pytest.mark.parametrize(
    ("index", "expression"),
    [
        (INDEX, "age(birth) + bmi"),
        (INDEX, "count(labs[time <= index])"),
        (INDEX, "count(labs[time < index + 1d])"),
        (INDEX, "count(labs[time <= index - 1mo + 28d])"),
        (INDEX, "count(obs[time <= index])"),
        (INDEX, "count(labs[time <= last(stays[time <= index])$time])"),
        (INDEX, "count(labs[time <= last(stays[time <= index])$end])"),
        (INDEX, 'first(dx[icd10("E11")])$code'),
        (INDEX, "mean(stays[time <= index]$cost)"),
        (INDEX, 'any(stays[ward == "ICU", time <= index])'),
        ("accepted + 30d", "count(labs[time <= accepted + 4w])"),
        ("pmax(accepted, 2010-01-01)", "year(accepted)"),
        ("2020-01-01", "count(labs[time < 2020-01-02])"),
        (ADMITTED, "count(obs[time <= index])"),
        (ADMITTED, "count(labs[time < index])"),
        (f"{ADMITTED} + 24h", f"count(obs[{ADMITTED} <= time <= index])"),
        (None, "count(labs)"),
    ],
)
def test_known_at_the_index(index, expression):
    assert plan(probing(expression), index).waivers == ()


@pytest.mark.parametrize(
    ("index", "expression", "cause"),
    [
        (INDEX, "count(labs)", "labs[time <= index]"),
        (INDEX, "count(labs[time <= index + 1d])", "may end after"),
        (INDEX, "count(labs[time <= index - 1mo + 29d])", "may end after"),
        (INDEX, "count(labs[time <= index | value > 1])", "add a window"),
        (INDEX, "count(labs[time <= index, value > mean(labs$value)])", "add a window"),
        (INDEX, "count(labs[first(stays)$time <= index, time <= left])", "may end after"),
        (INDEX, 'last(dx[icd10("E11")])$code', "add a window"),
        (INDEX, "missing(death)", "`death` may lie after"),
        (INDEX, "accepted <= index", "`accepted` may lie after"),
        (INDEX, "relapsed", "made of"),
        (INDEX, "last(stays[time <= index])$destination", 'known = "time"'),
        ("first(stays)$time", "first(stays)$cost", "only when its event ends"),
        ("earliest(accepted, left)", "year(accepted)", "`accepted` may lie after"),
        ("2020-01-01", "count(labs[time <= 2020-01-02])", "may end after"),
        (ADMITTED, "count(labs[time <= index])", "time < index"),
        (ADMITTED, "count(obs[time <= last(labs[time < index])$time + 1d])", "may end after"),
    ],
)
def test_not_known_at_the_index(index, expression, cause):
    (message,) = errors(probing(expression), index)
    assert "`probe` is not known" in message
    assert cause in message
    (waiver,) = plan(probing(expression) + 'allow lookahead(probe) because "As published."', index).waivers
    assert waiver.reason == "As published."


@pytest.mark.parametrize(
    "index",
    [
        "last(labs)$time",
        "first(dx)$time - 1d",
        "latest(accepted, 2010-01-01)",
        "coalesce(accepted, 2010-01-01)",
        "first(stays[cost > 100])$time",
        "first(dx[time <= left])$time",
        "first(labs[value > mean(labs$value)])$time",
    ],
)
def test_an_index_that_depends_on_the_future(index):
    assert "future_selection" in errors("", index)[0]
    assert plan('allow future_selection() because "As published."', index).waivers


@pytest.mark.parametrize(
    "index",
    ["accepted", "birth + 65y", "first(dx[time >= accepted])$time", "first(dx[2010-01-01 <= time <= 2015-12-31])$time"],
)
def test_an_index_that_is_known_when_it_comes(index):
    assert plan("", index).waivers == ()


def test_rules_and_row_filters_need_future_selection():
    body = """cohort { include "Followed": any(labs[time > index]) }
              models { m = logistic(relapsed ~ bmi) }  validation { later = external(missing(left)) }"""
    assert ["future_selection" in message for message in errors(body)] == [True, True]
    assert len(plan(body + 'allow future_selection() because "x"').waivers[0].subjects) == 2


def test_a_lookahead_waiver_does_not_cover_a_rule():
    body = 'features { ever = any(dx) } cohort { include "Ever": ever } allow lookahead(ever) because "x"'
    assert "future_selection" in errors(body)[0]


def test_with_no_index_only_the_outcome_is_barred():
    assert "made of" in errors("models { m = logistic(bmi > 30 ~ log(bmi)) }", None)[0]
    assert plan('cohort { include "Any": relapsed } models { m = logistic(relapsed ~ bmi) }', None).models


@pytest.mark.parametrize("waiver", ["lookahead(probe)", "lookahead(features)", "future_selection()"])
def test_a_waiver_that_permits_nothing_is_an_error(waiver):
    assert "permits nothing" in errors(probing("bmi") + f'allow {waiver} because "x"')[0]


def test_a_waiver_covers_what_is_made_of_its_name_and_nothing_else():
    body = 'features { a = count(dx)  b = a > 1  c = any(labs) } allow lookahead(a) because "x"'
    (message,) = errors(body)
    assert "`c` is not known" in message
