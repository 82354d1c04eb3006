import pytest
from prespec.compiler import compile_text
from studies import plan

USING_EVERY_TABLE = "features { all = count((labs | obs | notes | stays)[time <= index]) }"


def warnings(body):
    return list(plan(body + USING_EVERY_TABLE).warnings)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('codes { spare = icd10("I10") }', "`spare` is never used"),
        ("features { recent = index - 1y < time <= index }", "`recent` is never used"),
        ("params { horizon = 1y }", "`horizon` is never used"),
        ('cohort { same_day = "after" }', "`same_day` is never used"),
        ("features { bmi = last(labs[time <= index])$value }", "hides the patient column"),
        ("features { value = bmi  n = count(labs[value > 1, time <= index]) }", "hides the study's `value`"),
        ('cohort { include "A": bmi >= 18 | bmi < 30 }', "always true"),
        ('cohort { include "A": count(dx[time <= index]) >= 0 }', "always true"),
        ('cohort { include "A": sex != "F" | sex != "M" }', "always true"),
        ('cohort { exclude "A": bmi < 18 & bmi > 30 }', "never true"),
        ('cohort { include "A": 30 < bmi < 18 }', "keeps no one"),
        ('cohort { include "A": bmi >= 18  exclude "B": bmi > 10 }', '"B" contradicts "A"'),
        ('cohort { include "A": smoker  exclude "B": smoker }', "contradicts"),
        ('cohort { include "A": sex in ["F", "M"]  include "B": sex == "X" }', "contradicts"),
        ('cohort { include "A": count(dx[time <= index]) > 1  exclude "B": any(dx[time <= index]) }', "contradicts"),
    ],
)
def test_likely_slips_are_warned_of(body, words):
    (warning,) = warnings(body)
    assert words in warning


@pytest.mark.parametrize(
    "body",
    [
        "",
        "features { bmi = pmin(patients$bmi, 50) }",
        'cohort { include "A": bmi >= 18  exclude "B": bmi > 18 }',
        'cohort { include "A": !missing(bmi)  exclude "B": bmi > 40 | sex == "F" }',
        'cohort { include "A": missing(bmi) | bmi > 18 }',
    ],
)
def test_sound_studies_are_not(body):
    assert warnings(body) == []


@pytest.mark.parametrize(("models", "warned"), [("", True), (", models = [line]", False)])
def test_a_bootstrapped_forest_is_warned_of(models, warned):
    found = warnings(
        "outcomes { y = smoker } models { wood = random_forest(y ~ bmi)  line = logistic(y ~ bmi) }"
        f"validation {{ again = bootstrap(50{models}) }}"
    )
    assert any("optimism of a forest or boosted model: `wood`" in warning for warning in found) == warned


def test_a_table_that_only_adds_patients_is_not_called_unused():
    study = """data {
      root = "."
      NAME = table("first", id = "id", age = number)
      more = table("second", id = "id")
    }
    features { years = age }"""
    assert compile_text(study.replace("NAME", "some")).warnings == ()
    assert compile_text(study.replace("NAME", "patients")).warnings == ("`more` is never used",)
