import csv
import json
import shutil
from pathlib import Path

import pytest
from commands import prespec  # noqa: F401
from prespec.compiler import compile_study
from prespec.compiler.deviations import deviations_of
from prespec.runtime import run
from studies import text

STUDY = """
params { oldest = 90 }
data { root = "data"  people = table("people", id = "id", age = number, sodium = number, ill = flag) }
cohort { include "Adults": age >= 18 }
features { salt = sodium / 10  capped = pmin(age, oldest) }
models { plain = logistic(ill ~ capped)  full = logistic(ill ~ capped + salt, missing = "impute") }
"""


@pytest.fixture
def command(prespec):  # noqa: F811
    return prespec


@pytest.fixture
def study(command, tmp_path):
    (tmp_path / "data").mkdir()
    rows = (f"{n},{20 + n * 7 % 60},{130 + n % 13},{int(n % 3 == 0)}\n" for n in range(120))
    (tmp_path / "data/people.csv").write_text("id,age,sodium,ill\n" + "".join(rows))
    (path := tmp_path / "a.study").write_text(STUDY)
    assert command("lock", path).status == 0
    return path


def test_a_moved_and_reworded_study_keeps_to_its_lock(study, tmp_path):
    assert str(tmp_path) not in study.with_suffix(".lock").read_text()
    (tmp_path / "moved").mkdir()
    shutil.copy("a.lock", "moved")
    Path("moved/a.study").write_text(STUDY.replace("salt", "na").replace('"data"', '"elsewhere"'))
    plan = compile_study("moved/a.study")
    assert plan.lock and deviations_of(plan) == []


def test_a_run_of_a_compiled_plan_lists_deviations_and_marks_results(command, study):
    study.write_text(STUDY.replace("/ 10", "/ 5") + 'study { deviations = [salt = "=<b>units"] }')
    Path("away").mkdir()
    assert command("compile", study, "--out", "away/plan.json").err == ""
    run("away/plan.json", out="out", jobs=1)
    (row,) = csv.DictReader(Path("out/tables/deviations.csv").read_text().splitlines())
    assert (row["name"], row["affects"], row["reason"]) == ("salt", "salt full", "'=<b>units")
    top, rest = Path("out/report.html").read_text().split("</header>")
    assert "<code>plain</code> (pre-specified)" in top and "<code>full</code> (not pre-specified)" in top
    assert "Not pre-specified: <code>full</code>. See deviation 1" in rest.split('id="performance"')[1]
    assert "=&lt;b&gt;units" in rest


def test_a_run_says_whether_there_was_a_lock(command, study):
    assert "no deviation since. Pre-specified: `plain` and `full`." in command("run", study, "--jobs", 1).out
    Path("a.lock").unlink()
    assert "The plan was not locked" in command("run", study, "--jobs", 1).out


def test_set_values_are_deviations(command, study):
    assert "1 deviation since" in command("check", study, "--set", "oldest=70").out
    (deviation,) = deviations_of(compile_study(study, {"oldest": "70"}))
    assert {"plain", "full"} <= set(deviation.affects) and deviation.name == "oldest"


def test_reasons_are_outside_the_hash_and_an_idle_one_is_a_warning(command, study):
    edited = STUDY.replace(">= 18", ">= 21")
    study.write_text(edited)
    digest = compile_study(study).digest
    study.write_text(edited + 'study { deviations = ["Adults" = "consent", salt = "idle"] }')
    done = command("check", study)
    assert compile_study(study).digest == digest
    assert "Reason: “consent”" in done.out and "`salt` matches no deviation" in done.err and "1 warning" in done.out


def test_a_lock_is_replaced_only_if_asked_and_keeps_its_history(command, study):
    first = Path("a.lock").read_text()
    study.write_text(STUDY.replace(">= 18", ">= 21"))
    assert "--replace" in command("lock", study).err and Path("a.lock").read_text() == first
    assert command("lock", study, "--replace").status == 0
    old, _ = json.loads(Path("a.lock").read_text())["locks"]
    assert old["plan"] == json.loads(first)["locks"][0]["plan"] and "Adults" in old["amendments"][0]
    assert "replacing 1 earlier lock" in command("check", study).out


def test_locking_again_does_not_make_an_amended_model_pre_specified(command, study):
    study.write_text(STUDY.replace("/ 10", "/ 5"))
    done = command("diff", "a.lock", study)
    assert done.status == 1 and "Affects the feature `salt`; the model `full`." in done.out
    assert command("lock", study, "--replace").status == 0
    assert command("diff", "a.lock", study).status == 0
    out = command("run", study, "--jobs", 1).out
    assert "Pre-specified: `plain`. Amended and locked again: `full`." in out
    assert "`full` (amended and locked again)" in out


@pytest.mark.parametrize("harm", [lambda t: t[:-40], lambda t: t.replace('"locked": "2', '"locked": "1'), lambda t: ""])
def test_a_damaged_lock_is_refused(command, study, harm):
    Path("a.lock").write_text(harm(Path("a.lock").read_text()))
    for arguments in (["check"], ["run"], ["lock", "--replace"]):
        done = command(*arguments, study)
        assert done.status == 1 and "damaged" in done.err


@pytest.mark.parametrize(
    ("terms", "rule", "asks"),
    [
        ("bmi", "", True),
        ("last(labs[time <= index])$value", "", True),
        ("bmi", 'exclude "Heavy": bmi > 40', True),
        ("bmi", 'include "Light": bmi < 40', False),
        ("bmi", 'exclude "Unweighed": missing(bmi)', False),
        ('bmi, missing = "stop"', "", False),
        ("coalesce(bmi, 25) + log(count(labs[time <= index]) + 1)", "", False),
    ],
)
def test_it_asks_what_to_do_about_a_predictor_that_can_be_missing(command, terms, rule, asks):
    body = f"cohort {{ {rule} }} outcomes {{ y = time_to(death) }} models {{ m = cox(y ~ {terms}) }}"
    Path("b.study").write_text(text(body))
    done = command("lock", "b.study")
    assert ("say what `m` does" in done.err, Path("b.lock").exists()) == (asks, not asks), done.err
