"""A study past a limit is refused with its line, and one within them runs."""

import mutated
import polars as pl
import pytest
import studies
from prespec.compiler import StudyError, compile_text


def chain(first, step, length, backwards=False):
    lines = [f"a0 = {first}", *(f"a{n + 1} = " + step.replace("@", f"a{n}") for n in range(length))]
    return "params {\n" + "\n".join(lines[::-1] if backwards else lines) + "\n}\n"


REFUSED = {
    "brackets": ("features { x = " + "abs(" * 5000 + "bmi" + ")" * 5000 + " }", "nested more than 300"),
    "terms": ("models { m = logistic(smoker ~ " + "bmi + (" * 5000 + "sex" + ")" * 5000 + ") }", "nested more than"),
    "names ahead": (chain("bmi", "abs(@)", 400, backwards=True), "nested more than 300"),
    "names behind": (chain("bmi", "abs(@)", 1100), "more than 1,000 steps"),
    "sum": ("features { x = " + " + ".join(["bmi"] * 1100) + " }", "more than 1,000 steps"),
    "doubling": (chain("bmi", "@ + @", 60), "more than 100,000 parts"),
    "doubling terms": (chain("~ bmi", "~ @ + @", 60) + "models { m = logistic(smoker ~ a60) }", "100,000 parts"),
    "circle": ("features { w = time < index & w & w  x = any(dx[w]) }", "break the circle"),
    "early date": ("features { x = index > 0001-01-01 - 9d }", "outside the years"),
    "late date": ("features { x = index > 9999-12-31 + 1d }", "outside the years"),
    "far shift": ("features { x = year(index + 99999999999999999999y) }", "more than 100,000 years"),
    "long path": (f'use "{"a" * 300}/b"', "there is no file"),
    "NUL": ('data { root = "\0" }', "NUL"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_past_a_limit_is_refused_with_its_line(case):
    body, message = REFUSED[case]
    with pytest.raises(StudyError, match=message) as raised:
        studies.plan(body)
    assert all(diagnostic.span for diagnostic in raised.value.diagnostics)


def test_files_may_use_one_another_fifty_deep(tmp_path):
    for n in range(51):
        (tmp_path / f"{n}.study").write_text(f'use "{n + 1}.study"' if n < 50 else "")
    compile_text(studies.text('use "1.study"'), tmp_path)
    with pytest.raises(StudyError, match="more than 50 deep"):
        compile_text(studies.text('use "0.study"'), tmp_path)


def test_the_longest_sum_can_be_stored_described_and_compared():
    text = studies.text("features { x = " + " + ".join(f"{n} * bmi" for n in range(990)) + " }")
    assert compile_text(text).features[0].node.depth > 990
    mutated.check(text)


def test_a_published_score_of_500_terms_runs(prespec, tmp_path):
    (tmp_path / "patients.csv").write_text("id,x,y\n" + "".join(f"{n},{n},{int(n % 3 == 0)}\n" for n in range(90)))
    terms = " + ".join(f"{n} * (x >= {n})" for n in range(1, 501))
    (tmp_path / "score.study").write_text(f"""
        data {{ root = "."  patients = table("patients", id = "id", x = number, y = flag) }}
        features {{ points = {terms} }}
        models {{ published = score(y ~ points) }}""")
    done = prespec("run", "score.study", "--out", "run")
    assert done.status == 0, done.err
    rows = pl.read_parquet(next((tmp_path / "run").rglob("dataset.parquet")))
    assert sorted(rows["points"]) == [n * (n + 1) / 2 for n in range(90)]
