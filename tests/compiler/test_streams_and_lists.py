import pytest
from prespec.compiler import compile_study
from prespec.compiler.plan import Codes, walk
from studies import errors, feature, plan


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("count((labs | (dx | stays))[time <= index])", "count(((stays | labs) | dx)[time <= index])"),
        ("max(derive(labs, x = value * 2)[time <= index]$x)", "max(derive(labs[time <= index], y = value * 2)$y)"),
        ('member(count(labs[time <= index], by = code) + 1, "a")', 'count(labs[code == "a", time <= index]) + 1'),
        ("as_of(age(birth), index - 1y)", "age(birth, index - 1y)"),
        ("any(ongoing(stays))", "any(stays[time <= index, missing(end)])"),
    ],
)
def test_equal_meanings(first, second):
    assert feature(first) == feature(second)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("features { x = each(labs$time) + 1 }", "several times"),
        ("features { x = any(ongoing(labs)) }", "no `end`"),
        ("features { x = count((labs & dx)[time <= index]) }", "`|` merges"),
        ("features { x = any(derive(labs, value = 1)) }", "another name"),
        ("features { x = any(episodes(labs, gap = 1w, worst = value)) }", "max(column)"),
        ("features { x = any(preceding(labs, witin = 7d, low = min(value))) }", "did you mean `within`"),
        ('features { x = count(labs[time <= index], by = "code") }', "without quotes"),
        ("features { x = last(labs[time <= index], by = value)$code }", "cannot be text"),
        ("features { x = count(labs[time <= index], min_patients = 5) }", "add by"),
        ('features { x = count(labs[time <= index], by = code)  y = x["a"] }', 'member(x, "a")'),
        ('cohort { include "A": any(labs[time <= index], by = code) }', "member("),
        ("models { m = logistic(smoker ~ rcs(count(labs[time <= index], by = code), 3)) }", "member("),
        ("models { m = logistic(smoker ~ bmi, min_patients = 5) }", "no term is one"),
        ("features { x = as_of(bmi, index - 1y) }", "does not depend on the index"),
    ],
)
def test_faults_name_the_repair(body, words):
    (message,) = errors(body)
    assert words in message


def listed(tmp_path, text, options=""):
    (tmp_path / "list.csv").write_text(text)
    body = f'features {{ x = any(dx[codelist("list.csv"{options}), time <= index]) }}'
    (codes,) = (node for node in walk([plan(body, folder=tmp_path).features[0].node]) if isinstance(node, Codes))
    return codes.patterns


def test_a_published_list(tmp_path):
    assert listed(tmp_path, "term;CODE\na;i50.0\n;\nb; E10-E14\n", ', system = "icd10"') == ("E10-E14", "I500")
    assert listed(tmp_path, "code\n14A3.\n007\n250.0\n") == ("007", "14A3.", "250.0")
    assert listed(tmp_path, "code\n2716.0\n15058.0\n884.0\n") == ("15058", "2716", "884")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("code\n1\n3.96661E+14\n", "", "line 3"),
        ("code\n", "", "holds no code"),
        ("medcode\n1\n", "", "did you mean `medcode`"),
        ("code\nI50\nheart\n", ', system = "icd10"', "line 3"),
        ("code,group\n1,a\n1,b\n", ', category = "group"', 'both "a" and "b"'),
    ],
)
def test_a_faulty_list(tmp_path, text, options, words):
    (tmp_path / "list.csv").write_text(text)
    (message,) = errors(f'codes {{ x = codelist("list.csv"{options}) }}', folder=tmp_path)
    assert words in message


def test_extend_adds_columns_to_a_used_table(tmp_path):
    (tmp_path / "site.study").write_text("""data { patients = table("p", id = "id", a = number)
        labs = events("labs", id = "id", time = "t") }""")
    whole = 'data { patients = table("p", id = "id", a = number, b = flag)'
    whole += ' labs = events("labs", id = "id", time = "t", value = "v") }'
    extended = 'use "site.study"  data { patients = extend(patients, b = flag)  labs = extend(labs, value = "v") }'
    for name, data in {"whole": whole, "extended": extended}.items():
        (tmp_path / f"{name}.study").write_text(data + "features { x = a + b + sum(labs$value) }")
    assert compile_study(tmp_path / "whole.study").digest == compile_study(tmp_path / "extended.study").digest
