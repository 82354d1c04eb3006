import pytest
from studies import errors, plan

AROUND = """
params { horizon = 1y  lowest = 18 }
cohort { include "Heavy enough": bmi >= lowest }
outcomes { y = occurs(dx, within = horizon)  t = time_to(dx, at = [1y, 2y]) }
"""
MODEL = "models { m = logistic(y ~ bmi)  n = logistic(y ~ smoker) }"
WEEKLY = "every(1w, from = 2015-01-01, to = 2019-01-01)"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('models { m = logistic(y ~ bmi, penalty = "lasso") }', "write lasso()"),
        ("models { m = logistic(y ~ bmi, missing = mice) }", "write mice()"),
        ("models { m = logistic(y ~ bmi, missing = lasso()) }", "mice()"),
        ("models { m = logistic(y ~ bmi, folds = 5) }", "neither"),
        ("models { m = logistic(y ~ bmi + strata(sex)) }", "takes no strata()"),
        ("models { m = cox(t ~ bmi * offset(bmi)) }", "interaction"),
        ("models { m = logistic(y ~ bmi, by = missing(left)) }", "lookahead"),
        ("models { m = logistic(y ~ bmi, train_on = any(labs)) }", "future_selection"),
        ('models { m = score(t ~ bmi, link = "cloglog", baseline = [0.9]) }', "2 horizons"),
        ('models { m = score(t ~ bmi, link = "cloglog", baseline = [0.8, 0.9]) }', "cannot rise"),
        ('models { m = score(t ~ bmi, link = "logit") }', "cloglog"),
        ("models { m = score(y ~ count(labs)) }", "lookahead"),
        (MODEL + "validation { v = holdout(test = 0.6, tune = 0.4) }", "nothing to train on"),
        (MODEL + "validation { v = temporal(tune = 2019-01-01, test = 2018-01-01) }", "swap"),
        (MODEL + "analyses { a = compare(m, m) }", "are the same"),
        (MODEL + "analyses { a = compare(m) }", "two different"),
        (MODEL + "models { c = cox(t ~ bmi) } analyses { a = compare(m, c) }", "different outcomes"),
        (MODEL + "analyses { a = compare(m, logistic(y ~ sex)) }", "by name"),
        (MODEL + "analyses { metrics = compare(m, n) }", "already has a table"),
        (MODEL + "validation { v = kfold(models = m) } analyses { a = compare(m, n, plan = v) }", "does not apply"),
        (MODEL + "analyses { a = vary(m, horzon = [1y]) }", "did you mean `horizon`"),
        (MODEL + "analyses { a = vary(m, horizon = [1y, 5]) }", "with horizon = 5"),
        (MODEL + 'validation { v = kfold() } allow overlap(v) because "x"', "permits nothing"),
    ],
)
def test_faults_name_the_repair(body, words):
    (message,) = errors(AROUND + body)
    assert words in message


def test_a_split_by_something_that_changes_within_a_patient_needs_a_waiver():
    body = AROUND + MODEL + "validation { later = external(index >= 2018-01-01) }"
    assert plan(body).waivers == ()
    assert "temporal" in errors(body, WEEKLY)[0]
    assert plan(body + 'allow overlap(later) because "x"', WEEKLY).waivers[0].kind == "overlap"


def test_each_variant_is_the_study_with_those_params():
    (analysis,) = plan(AROUND + MODEL + "analyses { a = vary(m, horizon = [1y, 2y], lowest = [18, 25]) }").analyses
    assert len(analysis.variants) == 4
    for variant in analysis.variants:
        assert variant.plan.digest == plan(AROUND + "models { m = logistic(y ~ bmi) }", params=variant.settings).digest


def test_an_analysis_knows_its_arguments_as_written():
    (analysis,) = plan(AROUND + MODEL + "analyses { a = subgroups([n, m], by = [smoker, cut(bmi, [25])]) }").analyses
    assert [analysis.name_of(node) for node in analysis.node.models] == ["n", "m"]
    assert [analysis.name_of(node) for node in analysis.node.options["by"]] == ["smoker", "cut(bmi, [25])"]
