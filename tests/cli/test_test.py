import pytest
from prespec.compiler import compile_text
from prespec.compiler.plan.storage import plan_from_json, plan_to_json
from prespec.runtime.authoring.invented import run_tests
from studies import errors, plan, text

BODY = """
cohort { include "Adults": age(birth) >= 18 }
features { age = age(birth)  kinds = count(dx[time <= index], by = code)  staying = any(ongoing(stays))
           sodium = last(labs[code == "Na", time <= index])$value  waited = since(labs[time <= index]) }
outcomes { died = time_to(death, until = 1y)  soon = occurs(dx[icd10("I50")], within = 30d) }
"""
DIABETES = 'dx = [time = 2020-03-01, code = "E11"]'


def found(study):
    verdicts = list(run_tests(study))
    return [(one.name, one.expected, one.found) for v in verdicts for one in v.comparisons if not one.agrees], [
        verdict.passed for verdict in verdicts
    ]


def test_the_quickstart_passes_its_own_tests(prespec):
    done = prespec("test", "quickstart")
    assert (done.status, done.out.splitlines()[-1]) == (0, "3 passed, 0 failed")


def test_every_kind_of_expectation_also_from_a_stored_plan():
    study = plan(f"""{BODY} tests {{
      all = given(patients = [birth = 1950-03-02, death = 2020-04-01, smoker = false, bmi = -1.5],
        dx = [[time = 2020-03-01, code = "E11"], [time = 2020-03-31, code = "I50"]],
        labs = [time = 2020-02-16, code = "K"], stays = [time = 2020-02-01, end = 2020-03-05],
        expect = [included = true, index = 2020-03-01, age = 69, sodium = missing, staying = true, smoker = false,
                  bmi = -1.5, waited = 2w, kinds = ["E11" = 1, "I50" = 0], soon = true,
                  died_time = 31d, died_event = 1])
      censored = given({DIABETES}, expect = [died_time = 365.25, died_event = false, soon = false, included = false])
      nobody = given(expect = [included = false, index = missing]) }}""")
    assert found(plan_from_json(plan_to_json(study), "plan.json")) == ([], [True] * 3)


def test_a_failure_shows_both_values_and_the_rule(prespec, tmp_path):
    tests = f"""tests {{ child = given(patients = [birth = 2010-01-01], {DIABETES}, expect = [included = true, age = 9])
                         none = given(expect = [sodium = missing]) }}"""
    (tmp_path / "a.study").write_text(text(BODY + tests))
    done = prespec("test", "a.study")
    assert done.status == 1
    for line in ("! age: expected 9, found 10", 'excluded by "Adults"', "expected missing, found no row", "2 failed"):
        assert line in done.out


def test_the_index_chooses_among_rows():
    body = """features { n = count(dx[time <= index]) } tests { t = given(
      dx = [[time = 2020-01-01], [time = 2020-02-01]],
      expect = [[index = 2020-01-01, n = 1], [index = 2020-02-01, n = 1], [index = 2020-03-01, included = false]]) }"""
    assert found(plan(body, "each(dx$time)")) == ([("n at 2020-02-01", "1", "2")], [False])
    assert "the index repeats" in errors(body.replace("index = 2020-01-01, ", ""), "each(dx$time)")[0]


def test_joins_formats_and_durations():
    study = compile_text("""data {
      stays = events("stays", id = "p", time = date("in", format = "%d/%m/%Y"), key = text("stay"))
      dx = events("dx", id = "p", time = date("in", format = "%d/%m/%Y"), code = "icd", key = text("stay"),
                  wait = duration(unit = 1h), with = join("stays", by = "stay")) }
      cohort { index = first(dx)$time }  features { n = count(dx[time <= index])  wait = max(dx[time <= index]$wait) }
      tests { lent = given(stays = [[key = "a", time = 2020-01-02], [key = "b", time = 2020-05-06]],
                           dx = [key = "b", wait = 36h], expect = [index = 2020-05-06, wait = 1.5d])
              own = given(dx = [time = 2021-01-01], expect = [n = 1]) }""")
    assert found(study) == ([], [True, True])


def test_shipped_mappings_and_concepts():
    omop = compile_text("""use "omop"  cohort { index = 2020-01-01 }
      features { age = age(birth)  dm = any(conditions[concepts(201820, descendants = true), time < index]) }
      tests { own = given(patients = [year_of_birth = 1950], conditions = [time = 2019-01-01, code = "201820"],
                          expect = [age = 69, dm = true])
              unrelated = given(conditions = [time = 2019-01-01, code = "201826"], expect = [dm = false])
              below = given(conditions = [time = 2019-01-01, code = "201826"], expect = [dm = true],
                            concept_ancestor = [ancestor_concept_id = 201820, descendant_concept_id = 201826]) }""")
    meds = compile_text("""use "meds"  cohort { index = 2020-01-01T12:00 }  features { age = age(birth) }
      tests { t = given(records = [time = 1980-06-01, code = "MEDS_BIRTH"], expect = [age = 39]) }""")
    assert (found(omop), found(meds)) == (([], [True] * 3), ([], [True]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("patient = [], expect = [age = 1]", "did you mean `patients`?"),
        ("patients = [brith = 1950-01-01], expect = [age = 1]", "did you mean `birth`?"),
        ('patients = [birth = "1950"], expect = [age = 1]', "expected a date"),
        ("patients = [[bmi = 1], [bmi = 2]], expect = [age = 1]", "one row per patient"),
        ("expect = [sodum = 1]", "did you mean `sodium`?"),
        ("expect = [staying = 1]", "expected a flag"),
        ("expect = [died = true]", "died_time and died_event"),
        ("expect = [kinds = 1]", "is a family"),
        ("expect = []", "expects nothing"),
    ],
)
def test_faults_are_found_at_compile_time(arguments, message):
    assert message in errors(f"{BODY} tests {{ t = given({arguments}) }}")[0]


def test_tests_have_their_own_block_and_are_outside_the_hash():
    test = "t = given(expect = [included = false])"
    assert plan(f"{BODY} tests {{ {test} }}").digest == plan(BODY).digest
    assert "belongs in `tests`" in errors(f"features {{ {test} }}")[0]
