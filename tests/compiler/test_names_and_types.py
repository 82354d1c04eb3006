import pytest
from prespec.compiler import StudyError, compile_study
from prespec.compiler.plan import Type
from studies import errors, feature, plan


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("smoker + smoker", Type.NUMBER),
        ("index - birth", Type.DURATION),
        ("(index - birth) / 1y", Type.NUMBER),
        ("index - 1y", Type.DATE),
        ("earliest(index, 2020-01-01T10:00)", Type.DATE),
        ("if_else(smoker, smoker, 2)", Type.NUMBER),
        ("18 <= bmi < 25", Type.FLAG),
        ("cut(bmi, [18, 25])", Type.TEXT),
        ("max(obs[time <= index]$time)", Type.DATETIME),
    ],
)
def test_types(expression, kind):
    assert feature(expression).type is kind


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("count(lbas[time <= index])", "did you mean `labs`"),
        ("last(labs[time <= index])$vaule", "did you mean `value`"),
        ("any(labs[vaule > 1, time <= index])", "did you mean `value`"),
        ("cuont(labs)", "did you mean `count`"),
        ("smoker == TRUE", "write `true`"),
        ("is.na(bmi)", "missing(x)"),
        ('sex in c("F")', "square brackets"),
        ("min(labs$value, 3)", "pmin"),
        ("sex == 1", "in quotes"),
        ('index > "2020-01-01"', "without quotes"),
        ("index - 30", "30d"),
        ("index - birth > 18", "unit"),
        ("index + 1.5y", "whole days, months or years"),
        ("bmi & smoker", "expected a flag"),
        ("labs + 1", "summarise it"),
        ('sex in codes("a") | codes("b")', "x in (a | b)"),
        ('any(dx["E11", time <= index])', 'code == "E11"'),
        ('any(dx[icd10("E14-E10"), time <= index])', "holds no code"),
        ('any(dx[icd10("E10, E11"), time <= index])', "its own quotes"),
        ('any(dx[icd10("250"), time <= index])', "not an ICD-10"),
        ('any(stays[codes("a"), time <= index])', "no `code`"),
        ("any(dx[index < time < index - 1y])", "can hold nothing"),
        ("any(dx[index - 1d < time < index])", "can hold nothing"),
        ("any(dx[index - 1y < time <= index - 12mo])", "can hold nothing"),
        ("probe + 1", "in terms of itself"),
        ("id", "names no patient"),
        ("1 / 0", "finite"),
        ('factor(sex, levels = ["F", "M"], ref = "f")', "did you mean `F`"),
    ],
)
def test_faults_name_the_repair(expression, words):
    (message,) = errors(f"features {{ probe = {expression} }}")
    assert words in message


def test_every_fault_comes_at_once_and_only_once():
    found = errors("""
        features { a = bim + smokr  b = a + 1  c = any(dx)  d = sex + 1 }
        report { threshold = 0.1 }
    """)
    assert [message.splitlines()[0] for message in found] == [
        "error: `bim` is not defined",
        "error: `smokr` is not defined",
        "error: `c` is not known at the index",
        "error: `+` does not apply to text and a number",
        "error: `report` has no setting `threshold`",
    ]


def test_a_name_of_the_study_hides_a_patient_column():
    assert feature("bmi", more="cohort { bmi = pmin(patients$bmi, 50) }") == feature("pmin(bmi, 50)")
    assert "patients$bmi" in errors("features { bmi = pmin(bmi, 50) }")[0]


def test_a_named_window_means_the_same_on_any_stream():
    named = feature("count(labs[recent]) + count(obs[recent])", more="cohort { recent = index - 1y < time <= index }")
    assert named == feature("count(labs[index - 1y < time <= index]) + count(obs[index - 1y < time <= index])")


def test_use_is_relative_rebinds_the_root_and_refuses_a_circle(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "map.study").write_text('data { root = "here"  patients = table("p", x = number) }')
    (tmp_path / "a.study").write_text('use "site/map.study"  features { y = x }')
    (tmp_path / "b.study").write_text('use "a.study"  use "site/map.study"  data { root = "there" }')
    assert compile_study(tmp_path / "a.study").root == str(tmp_path.resolve() / "site" / "here")
    assert compile_study(tmp_path / "b.study").root == str(tmp_path.resolve() / "there")
    (tmp_path / "site" / "map.study").write_text('use "../b.study"')
    with pytest.raises(StudyError, match="uses the file that uses it"):
        compile_study(tmp_path / "b.study")


def test_params_take_other_values():
    body = "params { back = 1y }  features { n = count(dx[index - back < time <= index]) }"
    assert plan(body, params={"back": "4w"}).features[0].node == feature("count(dx[index - 28d < time <= index])")
    assert "did you mean `back`" in errors(body, params={"bak": "4w"})[0]


def test_a_format_of_numbers_is_checked_before_any_data():
    assert '"1.234,5"' in errors('data { more = table("m", id = "id", x = number(format = "%d")) }')[0]
