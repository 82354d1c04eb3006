"""Scores worked by hand from Quan's table and Charlson's weights."""

import polars as pl
import pytest
from prespec.compiler import compile_text
from prespec.runtime import run

# A code of each condition in ICD-9-CM and in ICD-10, and its weight.
CONDITIONS = [
    ("412", "I25.2", 1), ("425.9", "I42.9", 1), ("443.9", "I73.9", 1), ("438.20", "I69.3", 1), ("294.10", "F05.1", 1),
    ("505", "J47", 1), ("714.89", "M35.3", 1), ("534.91", "K28.9", 1), ("070.54", "K76.0", 1), ("250.80", "E11.6", 1),
    ("250.70", "E14.7", 2), ("344.61", "G83.4", 2), ("V45.11", "Z99.2", 2), ("195.8", "C97", 2), ("572.8", "K76.7", 3),
    ("199.1", "C80.0", 6), ("042", "B24", 6),
]  # fmt: skip


def scores(patients, call="charlson(dx[time <= index])", system=', system = "version"'):
    """Each patient is a list of (ICD version, code) in 2019."""
    rows = [(n, "2019-06-01", *code) for n, codes in enumerate(patients) for code in codes]
    rows += [(n, "2020-01-02", 10, "C78.0") for n in range(len(patients))]  # after the index
    plan = compile_text(f"""
        use "charlson"
        data {{ dx = events("dx", id = "id", time = "date", code = "code"{system}) }}
        cohort {{ index = 2020-01-01 }}
        features {{ score = {call} }}""")
    found = run(plan, {"dx": pl.DataFrame(rows, ["id", "date", "version", "code"], orient="row")}).dataset
    by_patient = dict(zip(map(int, found["id"]), found["score"], strict=True))
    return [by_patient[n] for n in range(len(patients))]


@pytest.mark.parametrize(("version", "position"), [(9, 0), (10, 1)])
def test_each_condition_has_its_weight_and_all_together_make_29(version, position):
    codes = [(version, condition[position]) for condition in CONDITIONS]
    assert scores([*([code] for code in codes), codes]) == [*(weight for *_, weight in CONDITIONS), 29]


def test_a_condition_counts_once_and_only_in_its_more_severe_form():
    diabetes, liver = [(9, "25000"), (10, "E112")], [(10, "K703"), (9, "4560")]
    cancer, repeated = [(10, "C509"), (9, "1977")], [(9, "4280"), (10, "I500"), (10, "I110")]
    two_conditions_in_one_code = [(9, "40403")]
    assert scores([diabetes, liver, cancer, repeated, two_conditions_in_one_code, []]) == [2, 3, 6, 1, 3, 0]


def test_near_misses_score_nothing():
    nine = ["1739", "4011", "4430", "4253", "7143", "5721", "3448", "2092"]
    ten = ["C449", "I10", "I421", "K712", "G800", "B23", "V434", "C4A0", "C7A00", "C7B00"]
    assert scores([[(9, code) for code in nine], [(10, code) for code in ten]]) == [0, 0]


def test_a_table_of_one_version_can_say_which():
    crash_or_graft = [[(0, "V43.4")], [(0, "I50")]]
    assert scores(crash_or_graft, 'charlson(dx[time <= index], system = "icd10")', "") == [0, 1]
    assert scores(crash_or_graft, 'charlson(dx[time <= index], system = "icd9")', "") == [1, 0]


@pytest.mark.parametrize(
    ("call", "warnings"), [("mixed", 0), ("bare", 1), ("mixed | bare", 1), ('bare, system = "icd10"', 0)]
)
def test_codes_of_no_stated_version_are_warned_of(call, warnings):
    plan = compile_text(f"""
        data {{ a = events("a", id = "id", time = "date", code = "code", system = "version")
                b = events("b", id = "id", time = "date", code = "code") }}
        cohort {{ index = 2020-01-01  mixed = a[time <= index]  bare = b[time <= index] }}
        features {{ score = charlson({call}) }}""")
    assert sum("V43.4" in warning for warning in plan.warnings) == warnings


def test_a_study_can_use_the_lists():
    call = 'charlson(dx[charlson_peripheral_vascular, time <= index], system = "icd10")'
    assert scores([[(0, "I70.2"), (0, "I50")], [(0, "V43.4")]], call, "") == [1, 0]
