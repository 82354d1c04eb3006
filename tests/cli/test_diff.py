import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SITE = """data { root = "data"  patients = table("patients", id = "id", bmi = number, score = number, seen = date)
  dx = events("dx", id = "id", time = "date", code = "code") }"""
STUDY = """study "Weights" {}
use "shared/site.study"
codes { diabetes = codelist("diabetes.csv", system = "icd10") }
cohort { index = seen  include "Heavy enough": bmi >= 20 }
features { heavy = bmi > 60  diabetic = any(dx[diabetes, time <= index]) }
"""


@pytest.fixture(autouse=True)
def study(tmp_path):
    files = {
        "s.study": STUDY,
        "shared/site.study": SITE,
        "diabetes.csv": "code\nE10\nE11.9\n",
        "shared/data/patients.csv": "id,bmi,score,seen\n" + "".join(f"p{n},{n},{n},2020-06-01\n" for n in range(100)),
        "shared/data/dx.csv": "id,date,code\n" + "".join(f"p{n},2020-01-01,E1{n % 2}\n" for n in range(100)),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)


def variant(*edits, name="t.study"):
    text = STUDY
    for was, now in edits:
        text = text.replace(was, now)
    Path(name).write_text(text)
    return name


def git(*arguments):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout


def commit():
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "First")


def test_exit_statuses(prespec):
    assert prespec("diff", "s.study", variant(("heavy =", "large ="))).status == 0
    assert prespec("diff", "s.study", variant(("60", "61"))).status == 1
    for trouble in (variant(("bmi > 60", "bim > 60")), "absent.study", "shared", "HEAD:s.study"):
        done = prespec("diff", "s.study", trouble)
        assert (done.status, done.out, trouble in done.err) == (2, "", True)
    assert prespec("diff", "s.study").status == 2
    assert "`heavy` was added" in prespec("diff", "/dev/null", "s.study").out


def test_a_revision_has_its_own_used_files_and_code_lists(prespec, monkeypatch):
    commit()
    assert prespec("diff", "HEAD:s.study", "s.study").status == 0
    Path("diabetes.csv").write_text("code\nE10\n")
    Path("shared/site.study").write_text(SITE.replace("bmi = number", 'bmi = number("mass")'))
    status = git("status", "--short")
    monkeypatch.chdir("shared")
    for old in ("HEAD:s.study", "HEAD:../s.study", ":s.study"):
        out = prespec("diff", old, "../s.study").out
        assert "E11.9 left the list `diabetes`" in out
        assert "mass" in out
    assert "no revision `nope`" in prespec("diff", "nope:s.study", "../s.study").err
    monkeypatch.chdir("..")
    assert git("status", "--short") == status


def test_a_file_that_a_revision_lacks_is_not_taken_from_the_work_tree(prespec):
    Path(".gitignore").write_text("*.csv")
    commit()
    done = prespec("diff", "HEAD:s.study", "s.study")
    assert (done.status, "there is no file diabetes.csv" in done.err) == (2, True)


def test_git_can_call_it(prespec):
    commit()
    variant(("60", "61"), name="s.study")
    tool = 'difftool.prespec.cmd=prespec diff "$LOCAL" "$REMOTE" --path "$MERGED"'
    for out in (git("-c", "diff.external=prespec diff", "diff"), git("-c", tool, "difftool", "-y", "-t", "prespec")):
        assert "Affects the feature `heavy`" in out
        assert "from the work tree" in out


def test_users_text_stays_text(prespec):
    new = variant(("Heavy enough", "<script>x</script> [a](b) @team *c*"), (">= 20", ">= 21"))
    assert "<script>" not in prespec("diff", "s.study", new, "--format", "html").out
    assert r"\<script\>x\</script\> \[a\](b) `@team` \*c\*" in prespec("diff", "s.study", new, "--format=markdown").out


def counts(prespec, *arguments):
    done = prespec("diff", *arguments, "--format", "json")
    assert done.status == 1, done.err
    return dict(json.loads(done.out)["data"]["rows"])


def test_the_effect_on_the_data_is_released(prespec):
    new = variant((">= 20", ">= 23"), ("60", "72"))
    rounded = counts(prespec, "--data", "s.study", new)
    assert rounded == counts(prespec, "s.study", new, "--data", "shared/data")
    assert list(rounded.values()) == ["80", "hidden", "0", "75", "75", "10"]
    Path(new).write_text(Path(new).read_text() + 'report { disclosure = "none" }')
    assert counts(prespec, "s.study", new, "--data") == rounded


@pytest.mark.parametrize(
    ("policy", "expected"), [("none", ["80", "3", "0", "77", "77", "12"]), ("cms", ["hidden"] * 5 + ["15"])]
)
def test_exact_counts_give_no_small_one_away(prespec, policy, expected):
    report = ("features", f'report {{ disclosure = "{policy}" }} features')
    old, new = variant(report, name="s.study"), variant(report, (">= 20", ">= 23"), ("60", "72"))
    assert list(counts(prespec, old, new, "--data").values()) == expected


def test_values_of_every_kind_are_compared(prespec):
    more = """features { kinds = count(dx[icd10("E1"), time <= index], by = code)
      latest = last(dx[icd10("E1"), time <= index])$code }
    outcomes { ill = score > 50  onset = Surv(score, score > 50, at = [60]) }
    report { disclosure = "none" } features {"""
    old = variant(("features {", more), name="s.study")
    new = variant(("features {", more), ('"E1"', '"E10"'), ("> 50", "> 59"))
    changed = {what.split("`")[1]: n for what, n in counts(prespec, old, new, "--data").items() if "`" in what}
    assert changed == {"kinds": "40", "latest": "40", "ill": "9", "onset": "9"}


def test_run_folders_tell_of_their_inputs_and_figures(prespec):
    prespec("run", "s.study", "--out", "first")
    patients = Path("shared/data/patients.csv")
    patients.write_text("\n".join(patients.read_text().splitlines()[:-20]))
    prespec("run", "s.study", "--out", "second")
    done = prespec("diff", "first", "second", "--format", "json")
    found = json.loads(done.out)
    assert (done.status, found["figures"]["rows"]) == (0, [["Patients in the cohort", "80", "60"]])
    assert found["notes"] == ["The runs read different data: the hashes of “patients.csv” differ."]
    assert prespec("diff", "first/plan.json", "s.study").status == 0


def test_both_sides_of_an_outcome_show_its_horizons(prespec):
    followed = ("index = seen", "index = seen  follow_up = 2025-01-01")
    old, new = (
        variant(
            followed, ("features {", f"outcomes {{ ill = time_to(dx, at = {at}) }}\nfeatures {{"), name=f"{at}.study"
        )
        for at in ("2y", "3y")
    )
    (change,) = json.loads(prespec("diff", old, new, "--format", "json").out)["changes"]
    assert change["before"].endswith("at 2 years") and change["after"].endswith("at 3 years")


def test_turning_disclosure_control_off_is_a_change(prespec):
    done = prespec("diff", "s.study", variant(("features", 'report { disclosure = "none" } features')))
    assert done.status == 1
    assert "disclosure" in done.out
