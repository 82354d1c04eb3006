import json
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

STUDY = """
study "Weights" {}
params { lowest = 20 }
data { root = "data"  patients = table("patients", id = "id", bmi = number) }
cohort { include "Heavy enough": bmi >= lowest }
features { heavy = bmi > 30 }
report { disclosure = "none" }
"""


@pytest.fixture(autouse=True)
def study(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "patients.csv").write_text("id,bmi\na,19\nb,25\nc,35\n")
    (tmp_path / "s.study").write_text(STUDY)


def remaining(folder):
    return Path(folder, "tables", "attrition.csv").read_text().splitlines()[-1].split(",")[1]


def test_check_reads_no_data_and_imports_no_runtime(tmp_path):
    script = "import sys; from prespec.cli.main import app\n"
    script += "app(['check', 's.study'], standalone_mode=False); print(*sys.modules)"
    (tmp_path / "data" / "patients.csv").unlink()
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "no errors" in done.stdout
    assert not {"numpy", "polars", "numba"} & set(done.stdout.split())


def test_exit_statuses(prespec):
    Path("bad.study").write_text(STUDY.replace("bmi > 30", "bim > 30"))
    faulty = prespec("check", "bad.study")
    assert (faulty.status, faulty.out) == (1, "")
    assert "bad.study:6:20" in faulty.err
    assert prespec("check", "absent.study").status == 1
    assert prespec("check").status == 2
    assert prespec("check", "s.study", "--set", "lowest").status == 2


def test_a_compiled_plan_runs_as_its_study_does(prespec):
    assert "Heavy enough" in prespec("compile", "s.study").out
    assert prespec("compile", "s.study", "--set", "lowest=30", "--out", "plan.json").status == 0
    assert "report.html" in prespec("run", "plan.json", "--out", "out").out
    assert remaining("out") == "1"
    assert (
        json.loads(Path("out/manifest.json").read_text())["plan"] == json.loads(Path("plan.json").read_text())["hash"]
    )


def test_a_refused_run_leaves_the_previous_results_whole(prespec):
    prespec("run", "s.study", "--out", "out")
    Path("data/patients.csv").write_text("id,bmi\na,heavy\n")
    assert prespec("run", "s.study", "--out", "out").status == 1
    assert prespec("run", "s.study", "--out", "other").status == 1
    assert remaining("out") == "2"
    assert sorted(path.name for path in Path().iterdir()) == ["data", "out", "s.study"]


def test_a_run_never_overwrites_what_it_did_not_write(prespec):
    assert "not a run folder" in prespec("run", "s.study", "--out", "data").err
    prespec("run", "s.study", "--out", "out")
    Path("out/tables/notes.txt").write_text("mine")
    assert prespec("run", "s.study", "--out", "out", "--set", "lowest=0").status == 0
    assert (remaining("out"), Path("out/tables/notes.txt").read_text()) == ("3", "mine")


def test_a_swap_that_was_cut_short_is_undone(prespec):
    prespec("run", "s.study", "--out", "out")
    Path("out.partial/new").mkdir(parents=True)
    Path("out").rename("out.partial/previous")
    assert prespec("run", "s.study", "--out", "out", "--set", "lowest=99").status == 1
    assert remaining("out") == "2"


def test_two_runs_do_not_share_a_folder(prespec):
    Path("out.partial").mkdir()
    with FileLock("out.partial/lock"):
        assert "another run" in prespec("run", "s.study", "--out", "out").err


def test_with_no_folder_nothing_is_kept(prespec):
    assert "2 patients" in prespec("run", "s.study").out
    assert sorted(path.name for path in Path().iterdir()) == ["data", "s.study"]
