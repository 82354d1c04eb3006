import numpy as np
import polars as pl
import pytest
from prespec.compiler import compile_text
from prespec.runtime import check, run

HEAD = """
data {
  root = "site"
  patients = table("patients", id = "id", sex = text, bmi = number, ward = text, ill = flag)
  dx   = events("dx", id = "id", time = "date", code = "code")
  labs = events("labs", id = "id", time = "date", code = "test", value = "result", unit = text(known = "time"))
}
cohort { index = 2020-06-01 }
"""


@pytest.fixture
def site(tmp_path):
    n, random = np.arange(203), np.random.default_rng(1)
    usual = np.round(np.exp(random.normal(0, 0.25, 203)), 2)
    events = pl.DataFrame({"id": n, "date": "2020-01-01"})
    tables = {
        "patients": pl.DataFrame(
            {
                "id": n,
                "sex": np.where(n % 2, "Female", "Male"),
                "bmi": pl.Series(np.where(n < 20, np.nan, 25 * usual)).fill_nan(None),
                "ward": np.where(n == 0, "Secret", np.array(["A", "B", "C"])[n % 3]),
                "ill": n % 5 == 0,
            }
        ),
        "dx": events.with_columns(code=np.where(n % 2, "E11.9", "I10")),
        "labs": pl.concat(
            events.with_columns(id=ids, test=pl.lit(test), result=result, unit=unit)
            for ids, test, result, unit in [
                (n, "sodium", 130 + 10 * usual, np.full(203, "mmol/L")),
                (n, "urea", 5 * usual, np.full(203, "mmol/L")),
                (n, "creatinine", np.where(n % 3, usual, usual * 88.4), np.where(n % 3, "mg/dL", "umol/L")),
                (n % 4, "rare assay", np.where(n % 3, usual, usual * 88.4), np.full(203, "?")),
            ]
        ),
    }
    (tmp_path / "site").mkdir()
    for name, table in tables.items():
        table.write_csv(tmp_path / "site" / f"{name}.csv")
    return tmp_path / "site"


def warnings(site, feature, more=""):
    return check(compile_text(f"{HEAD} features {{ probe = {feature} }} {more}"), site).warnings


def test_a_misspelt_text_is_named_with_the_nearest(site):
    assert warnings(site, 'sex == "female"') == [
        '"female" matches nothing in column `sex` of `patients`. The nearest to "female" is "Female".'
    ]
    assert '"sodium"' in warnings(site, 'last(labs[time <= index])$code == "sodum"')[0]
    assert warnings(site, 'prefix(last(dx[time <= index])$code, 3) == "E11"') == []


def test_a_predictor_that_is_mostly_filled_in_is_told_before_the_run(site):
    model = 'models { main = logistic(ill ~ probe, missing = "impute") }'
    [warning] = warnings(site, 'last(dx[code == "I10", time <= index])$time > 2019-01-01', model)
    assert "`probe` is missing in 100 rows" in warning
    assert warnings(site, "bmi", model) == []


def test_patients_who_are_not_yet_born_are_warned_of(site):
    age = 'age(if_else(sex == "Male", 2021-01-01, 1950-01-01))'
    model = "models { main = logistic(ill ~ probe) }"
    [warning] = warnings(site, age, model)
    assert warning.startswith("Rows in which `probe` is negative: 100.")
    assert warnings(site, age, model + ' cohort { include "Born": probe >= 0 }') == []


def test_many_rows_of_a_few_patients_do_not_make_a_value_common(site):
    feature = 'any(labs[code == "rare asay", time <= index])'
    assert "assay" not in warnings(site, feature)[0]
    assert "rare assay" in warnings(site, feature, 'report { disclosure = "none" }')[0]


def test_a_list_is_judged_code_by_code(site):
    assert warnings(site, 'any(dx[icd10("E11", "E10", "I20-I25"), time <= index])') == [
        '2 of the 3 codes of a list match nothing in column `code` of `dx`: "E10", "I20-I25".'
    ]
    [warning] = warnings(site, "any(labs[sugar, time <= index])", 'codes { sugar = icd10("E10", "E11") }')
    assert warning.startswith("THE WHOLE LIST `sugar` (2 codes) matches nothing in column `test` of `labs`")


def test_mixed_units_are_found_in_the_codes_that_are_used(site):
    [warning] = warnings(site, 'mean(labs[code == "creatinine", time <= index]$value)')
    assert 'mixed units for the code "creatinine": its values cluster around' in warning
    assert warnings(site, 'any(labs[code == "creatinine", value > 100, time <= index])') == [warning]
    assert warnings(site, 'mean(labs[code == "sodium", time <= index]$value)') == []
    assert warnings(site, 'count(labs[code == "creatinine", time <= index])') == []
    assert warnings(site, 'mean(labs[code == "creatinine", unit == "mg/dL", time <= index]$value)') == []
    assert "between the codes" in warnings(site, 'mean(labs[codes("sodium", "urea"), time <= index]$value)')[0]


def test_mixed_units_give_away_no_rare_code_or_value(site):
    [warning] = warnings(site, 'mean(labs[code != "creatinine", time <= index]$value)')
    assert "(rare level)" in warning and "assay" not in warning and "around" not in warning


def model(site, terms, policy="none"):
    return check(
        compile_text(f'{HEAD} models {{ m = logistic(ill ~ {terms}) }} report {{ disclosure = "{policy}" }}'), site
    )


def test_sizes_count_the_columns_of_the_design(site):
    checked = model(site, 'sex * ward + rcs(bmi, 4), missing = "complete"')
    assert checked.errors == []
    # 183 patients have a BMI, 37 of them ill; sex 1, ward 2, their interaction 2, the spline 3.
    assert checked.models.iloc[0].tolist() == ["m", 183, 37, 8, 37 / 8, False]
    assert model(site, "sex", "opensafely").models.iloc[0].tolist() == ["m", 205, 40, 1, 40, False]


def test_what_would_stop_a_run_comes_with_the_sizes(site):
    checked = model(site, "sex + bmi")
    assert "missing values of `bmi`" in checked.errors[0]
    assert checked.models["parameters"].tolist() == [2]


def test_a_refusal_names_no_rare_level(site):
    terms = 'factor(ward, levels = ["A", "B", "C"])'
    assert "Secret" in model(site, terms).errors[0]
    [error] = model(site, terms, "cms").errors
    assert "has a rare value" in error and "Secret" not in error


def test_an_empty_cohort_still_gets_its_warnings(site):
    checked = check(compile_text(HEAD + 'cohort { include "Women": sex == "F" }'), site)
    assert "nobody is left" in checked.errors[0] and '"F" matches nothing' in checked.warnings[0]


def test_a_run_warns_of_a_list_that_matches_nothing(site, tmp_path):
    features = (
        'features { a = any(dx[icd10("K1", "K2"), time <= index])  b = any(dx[icd10("E11", "K3"), time <= index]) }'
    )
    page = run(compile_text(HEAD + features), site, out=tmp_path / "out").report.read_text()
    assert "THE WHOLE LIST" in page and page.count("matches nothing") == page.count("THE WHOLE LIST")


@pytest.mark.parametrize(
    "line", ["s.study --data", "--data s.study", "--data --jobs 1 s.study", "--jobs 1 --data s.study"]
)
def test_a_bare_option_reads_the_studys_root_and_writes_nothing(prespec, site, tmp_path, line):
    (tmp_path / "s.study").write_text(HEAD + 'features { woman = sex == "F" }')
    before = set(tmp_path.rglob("*"))
    done = prespec("check", *line.split())
    assert done.status == 0 and "205" in done.out and "203" not in done.out and "matches nothing" in done.err
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("line", ["s.study --data moved", "--data moved s.study", "--data=moved s.study"])
def test_a_root_replaces_the_studys_and_a_stop_is_status_1(prespec, site, tmp_path, line):
    site.rename(tmp_path / "moved")
    (tmp_path / "s.study").write_text(HEAD + "models { m = logistic(ill ~ bmi) }")
    done = prespec("check", *line.split())
    assert done.status == 1 and "Events per parameter" in done.out and "missing values of `bmi`" in done.err


def test_a_code_of_merged_tables_need_be_in_only_one(site):
    [warning] = warnings(site, 'any((dx | labs)[codes("I10", "urea", "zinc"), time <= index])')
    assert warning.startswith("1 of the 3 codes") and "`dx`" in warning and "`labs`" in warning


def test_words_and_prefixes_are_judged_too(site):
    [warning] = warnings(site, 'any(labs[words("sodium", "creatinin") | starts("ur", "zi"), time <= index])')
    assert warning.startswith("2 of the 4 codes") and 'The nearest to "creatinin" is "creatinine"' in warning


def test_a_shipped_score_is_judged_as_one_list(site):
    assert warnings(site, "charlson(dx[time <= index])") == []
    [warning] = warnings(site, "charlson(labs[time <= index])")
    assert warning.startswith("THE WHOLE LIST `charlson`")


def test_a_concept_matches_through_its_descendants(site):
    (site / "dx.csv").write_text("id,date,code\n1,2020-01-01,11\n")
    (site / "concept_ancestor.csv").write_text("ancestor_concept_id,descendant_concept_id\n1,11\n2,22\n")
    assert warnings(site, "any(dx[concepts(1, 2, descendants = true), time <= index])") == [
        '1 of the 2 codes of a list matches nothing in column `code` of `dx`: "2".'
    ]
