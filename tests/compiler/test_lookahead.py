import pytest
from studies import INDEX, errors, plan

ADMITTED = "first(obs)$time"
SAME_DAY = 'cohort { same_day = "after" }'
OUTCOME = "outcomes { y = relapsed }"


def probing(expression):
    return f"features {{ probe = {expression} }} {SAME_DAY} {OUTCOME}"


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
        (INDEX, "accepted <= index & !missing(accepted)"),
        (INDEX, "coalesce(index - 1y < accepted <= index, false)"),
        (INDEX, "coalesce(accepted <= index & left <= index & accepted < left, false)"),
        (INDEX, "if_else(accepted <= index, (index - accepted) / 1d)"),
        (INDEX, 'case(missing(accepted) ~ "no", accepted > index ~ "no", default = "yes")'),
        (INDEX, "count(labs[accepted <= time <= index])"),
        (INDEX, "count(labs[time <= earliest(index, left)])"),
        (INDEX, "if_else(first(labs)$time <= index, first(labs)$value)"),
        (INDEX, "count(labs[first(stays)$time <= time <= index])"),
        (ADMITTED, "coalesce(accepted < index, false)"),
        (INDEX, "count((labs | dx)[time <= index]) + count(labs[time <= index] | dx[time < index])"),
        (INDEX, "last(episodes(stays, gap = 1w, paid = sum(cost))[time <= index])$paid"),
        (INDEX, "last(episodes(labs[time <= index], gap = 1w))$n"),
        (INDEX, "any(preceding(labs, within = 7d, low = min(value))[value > 2 * low, time <= index])"),
        (INDEX, "count(distinct(stays)[time <= index])"),
        (INDEX, "any(ongoing(stays), by = ward)"),
        (ADMITTED, "any(ongoing(stays))"),
        (INDEX, "covered(labs, from = index - 2y, every = 1y, periods = 2)"),
        (INDEX, "charlson(dx[time <= index])"),
        (INDEX, "as_of(sum(stays[time <= index]$cost), index - 1y)"),
        (INDEX, "count(notes[time <= index])"),
        ("every(1w, from = accepted, to = 2020-01-01)", "(index - accepted) / 1d"),
        ("first(dx[time > accepted])$time", "year(accepted)"),
        ("accepted", f"if_else({INDEX} <= index, (index - {INDEX}) / 1y)"),
        (INDEX, f'coalesce(accepted <= index & {INDEX.replace("$time", "$code")} == "E11", false)'),
        (INDEX, "coalesce((index - accepted) / 1y >= 1, false)"),
        (ADMITTED, "count(obs[time <= index] | dx[time < index])"),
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
        (INDEX, "accepted <= index & smoker", "`accepted` may lie after"),
        (INDEX, "if_else(accepted <= index, 1, 0)", "`accepted` may lie after"),
        (INDEX, "coalesce(accepted <= index + 1d, false)", "`accepted` may lie after"),
        (INDEX, "coalesce(accepted <= index | left > index, false)", "may lie after"),
        (INDEX, "coalesce(accepted - 1y <= index, false)", "`accepted` may lie after"),
        (INDEX, "count(labs[time <= index, time <= left])", "`left` may lie after"),
        (INDEX, "if_else(last(labs)$time <= index, last(labs)$value)", "add a window"),
        (ADMITTED, "coalesce(accepted <= index, false)", "`accepted` may lie after"),
        (INDEX, "count(labs[time <= index] | dx)", "may end after"),
        (INDEX, "(period_end(stays) - index) / 1d", "only when its event ends"),
        (INDEX, "covered(labs, from = index - 1y, every = 1y, periods = 2)", "may end after"),
        (INDEX, "charlson(dx)", "add a window"),
        (INDEX, "as_of(count(labs[time <= index]), 2017-12-31)", "may end after"),
        (INDEX, "max(derive(labs, top = max(labs$value))[time <= index]$top)", "add a window"),
        ("first(episodes(labs, gap = 1w))$time", "first(episodes(labs, gap = 1w))$n", "only when its event ends"),
        (ADMITTED, "count(obs[time <= last(labs[time < index])$time + 1d])", "that day"),
        (INDEX, "coalesce(index - accepted < 1y, false)", "`accepted` may lie after"),
        (INDEX, "if_else(left <= index, count(episodes(stays, gap = 1d)[time <= left]))", "may lie after"),
        (INDEX, "coalesce(first(episodes(stays, gap = 1d)[time > birth])$time <= index, false)", "may end after"),
        (ADMITTED, "count(labs[time <= last((stays | episodes(obs, gap = 1d))[time < index])$end])", "that day"),
        (
            INDEX,
            "count(obs[time <= last(obs[time <= pmin(birth + 200y, last(obs[time <= index])$time - 12h)])$time + 12h])",
            "may end after",
        ),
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
        "first(stays[cost > 100])$end",
        "first(obs[time >= accepted])$time",
        "each(obs[time < earliest(left, 2020-01-01)]$time)",
        "if_else(missing(left), accepted)",
        "first(dx[time <= left])$time",
        "first(notes)$time",
        "each(notes$time)",
        "each(stays[cost > 100]$time)",
        "each(episodes(labs, gap = 1w)$end)",
        "each(episodes(labs, gap = 1w)[n > 1]$time)",
        "each(derive(labs, eve = time - 1d)$eve)",
        "every(1w, from = 2010-01-01, to = last(labs)$time)",
        "every(1w, from = 2010-01-01, to = left)",
        "first(dx[time > accepted] | labs[value > year(accepted)])$time",
        "first(labs[value > mean(labs$value)])$time",
    ],
)
def test_an_index_that_depends_on_the_future(index):
    assert "future_selection" in errors(SAME_DAY, index)[0]
    assert plan(SAME_DAY + 'allow future_selection() because "As published."', index).waivers


@pytest.mark.parametrize(
    "index",
    [
        "each(stays[cost > 100]$end)",
        "stays$time",
        "first(stays)$end",
        "min(stays[cost > 100]$end)",
        "first(obs[time >= pmax(accepted + 1y, birth + 18y, 2010-01-01)])$time",
        "each(obs[accepted < time <= earliest(left, 2020-01-01)]$time)",
        'if_else(sex == "F", accepted)',
        "min(notes$known)",
        "each(episodes(labs, gap = 1w)$time)",
        "each(derive(labs, morrow = time + 1d)$morrow)",
        "every(1mo, from = first(dx)$time, to = earliest(left, 2020-01-01))",
        "every(1y, from = accepted, to = earliest(accepted + 5y, left))",
        "first(dx[accepted < time <= accepted + 1y])$time",
        "accepted",
        "birth + 65y",
        "first(dx[time >= accepted])$time",
        "first(dx[2010-01-01 <= time <= 2015-12-31])$time",
    ],
)
def test_an_index_that_is_known_when_it_comes(index):
    assert plan(SAME_DAY, index).waivers == ()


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


@pytest.mark.parametrize(
    "rule",
    [
        'include "x": accepted <= index',
        'include "x": index - accepted >= 1y',
        'exclude "x": accepted <= index & smoker | left <= index',
        'include "x": missing(left) | left > index',
        'include "x": first(labs)$time <= index - 1y',
    ],
)
def test_a_rule_cannot_tell_a_later_date_from_a_missing_one(rule):
    assert plan(f"cohort {{ {rule} }}").waivers == ()


@pytest.mark.parametrize("rule", ['include "x": left > index', 'exclude "x": !(accepted <= index)'])
def test_a_rule_that_could(rule):
    assert "future_selection" in errors(f"cohort {{ {rule} }}")[0]


@pytest.mark.parametrize(
    ("declared", "sound"),
    [
        ('time = "admitted", cost = number', False),
        ('time = "discharged", cost = number', True),
        ('time = "admitted", known = "discharged", cost = number', True),
        ('time = "admitted", end = "discharged", cost = number(known = "end")', True),
    ],
)
def test_a_join_does_not_bring_a_late_column_forward(declared, sound):
    body = f"""data {{ coded = events("coded", with = join("stays", by = "stay"), id = "id", {declared}) }}
               features {{ probe = sum(coded[time <= index]$cost) }}"""
    assert plan(body).features if sound else "is joined from" in errors(body)[0]
