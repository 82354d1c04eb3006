import json

import pytest
from prespec.compiler import StudyError
from prespec.compiler.plan.storage import plan_from_json, plan_to_json
from studies import plan

BASE = """
study "A" { objective = "One." }
codes { pressure = icd10("I10", "I11") }
cohort { include "Adults": age(birth) >= 18  exclude "Thin": bmi < 15 }
features {
  recent = index - 4w < time <= index
  tests = count(labs[recent, value > 1])
  high = any(dx[pressure, time <= index])
}
outcomes { onset = occurs(dx[icd10("I50")], within = 1y) }
models { main = logistic(onset ~ tests * high) }
validation { internal = bootstrap(500) }
"""


def digest(old, new):
    assert old in BASE
    return plan(BASE.replace(old, new)).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("One.", "Two."),
        ("tests", "results"),
        ('"Adults"', '"Grown up"'),
        ("4w", "28d"),
        ("1y", "12mo"),
        ("tests * high", "high + high:tests + tests"),
        ('icd10("I10", "I11")', 'icd10("i11*") | icd10("I10")'),
        ("labs[recent, value > 1]", "labs[1 < value][time <= index & time > index - 4w]"),
        ("bootstrap(500)", "bootstrap()"),
        ("high)", 'high, missing = "stop")'),
        (
            'include "Adults": age(birth) >= 18  exclude "Thin": bmi < 15',
            'exclude "T": bmi < 15  include "A": 18 <= age(birth)',
        ),
    ],
)
def test_the_hash_ignores_spelling(old, new):
    assert digest(old, new) == plan(BASE).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("4w < time", "4w <= time"),
        ("4w", "1mo"),
        ("1y", "365d"),
        ('"I11"', '"I12"'),
        ("exclude", "include"),
        ("tests * high", "tests + high"),
        ("500", "200"),
        ('objective = "One."', "seed = 2"),
        ("high)", 'high, missing = "impute")'),
    ],
)
def test_the_hash_follows_meaning(old, new):
    assert digest(old, new) != plan(BASE).digest


def test_a_plan_comes_back_from_json_whole():
    compiled = plan(BASE)
    assert plan_from_json(plan_to_json(compiled), "plan.json") == compiled


def test_an_edited_or_foreign_plan_is_refused():
    stored = plan_to_json(plan(BASE))
    with pytest.raises(StudyError, match="was changed"):
        plan_from_json(stored.replace('"resamples": 500', '"resamples": 5'), "plan.json")
    with pytest.raises(StudyError, match="newer"):
        plan_from_json(json.dumps(json.loads(stored) | {"format": 99}), "plan.json")
    with pytest.raises(StudyError, match="not a compiled plan"):
        plan_from_json("[1, 2]", "plan.json")
