"""A run that is stopped loses nothing, and one that reuses steps writes what a fresh one would."""

import errno
import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.runtime import execution, folder, report, run, steps, validation
from prespec.runtime.extraction import pipeline, reuse
from prespec.runtime.manifest import Manifest
from prespec.runtime.steps import Steps

STUDY = """
params { youngest = 0 }
data {
  root = "data"
  patients = table("patients", id = "id", age = number, ill = flag)
}
cohort { include "Old enough": age >= youngest }
features { years = age }
outcomes { sick = ill }
"""
MODEL = "models { main = logistic(sick ~ years) }"
OLDER = {"youngest": 40}


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    age = random.uniform(20, 80, 200)
    Path("data").mkdir()
    pl.DataFrame({"id": range(200), "age": age, "ill": random.random(200) < age / 120}).write_csv("data/patients.csv")
    Path("s.study").write_text(STUDY)
    Path("model.study").write_text(STUDY + MODEL)


def contents(out):
    return {str(path.relative_to(out)): path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}


def results(out):
    """Without what says when the run was, and how it went."""
    found = contents(out)
    manifest = json.loads(found["manifest.json"])
    return found | {"manifest.json": manifest | dict.fromkeys(["started", "seconds", "reused"])}


def reused(out="out"):
    return json.loads(Path(out, "manifest.json").read_text())["reused"]


def test_a_library_is_recorded_even_if_reuse_spared_loading_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "sklearn", raising=False)
    plan = compile_text(STUDY + "models { main = random_forest(sick ~ years) }")
    Manifest(plan).write(Path("data"), {}, False, {})
    versions = json.loads(Path("data/manifest.json").read_text())["versions"]
    assert versions["sklearn"] == version("scikit-learn") and "xgboost" not in versions


def test_a_rerun_writes_what_a_fresh_run_does_and_says_what_it_reused(prespec):
    assert "reused" not in prespec("run", "model.study", "--out", "out").err
    fresh, part = results("out"), next(Path("out/private/dataset.parquet").iterdir())
    inode = part.stat().st_ino
    assert "reused from an earlier run: extraction" in prespec("run", "model.study", "--out", "out").err
    assert results("out") == fresh
    assert reused()["extraction"] == 1
    assert (part.stat().st_ino, part.stat().st_nlink) == (inode, 2)


FAULTS = [RuntimeError(), KeyboardInterrupt(), OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))]
# Where the run stops, and whether its extraction was finished by then.
PLACES = [
    (pipeline, "write_part", False),
    (reuse, "save_column", False),
    (report, "write_results", True),
    (execution, "save_plan", True),
    (Manifest, "write", True),
    (folder, "_swap", True),
]


def stop(monkeypatch, owner, name, fault, study):
    def fail(*_):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, fail)
        with pytest.raises(StudyError if isinstance(fault, OSError) else type(fault)):
            run(study, out="out", params=OLDER)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: type(fault).__name__)
def test_a_fault_at_any_step_loses_nothing(monkeypatch, fault):
    run("s.study", out="fresh", params=OLDER)
    run("s.study", out="first")
    for owner, name, is_extracted in PLACES:
        shutil.copytree("first", "out")
        stop(monkeypatch, owner, name, fault, "s.study")
        assert contents("out") == contents("first"), name
        run("s.study", out="out", params=OLDER)
        assert results("out") == results("fresh"), name
        assert ("extraction" in reused()) == is_extracted, name
        assert not Path("out.partial").exists()
        shutil.rmtree("out")


def test_faults_one_after_another_in_the_models_keep_the_extraction(monkeypatch):
    for fault in FAULTS:
        stop(monkeypatch, validation, "validate", fault, "model.study")
    assert Path("out.partial").stat().st_mode & 0o077 == 0
    run("model.study", out="out", params=OLDER)
    run("model.study", out="fresh", params=OLDER)
    assert "extraction" in reused() and results("out") == results("fresh")


def test_a_parquet_file_with_no_room_is_a_refusal():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(StudyError, match="free space"), folder.building(Path("out")) as new:
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
        try:
            pl.select(pl.int_range(10**5).hash()).write_parquet(new / "predictions.parquet")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


CHILD = """
import sys, time
from prespec.runtime import run
from prespec.runtime.manifest import Manifest
Manifest.write = lambda *_: print("working", flush=True) or time.sleep(60)
run("s.study", out="out", params={"youngest": 40})
"""


def test_a_second_run_is_turned_away_and_a_killed_one_is_resumed():
    run("s.study", out="out")
    before = contents("out")
    with subprocess.Popen([sys.executable, "-c", CHILD], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "working\n"
            with pytest.raises(StudyError, match="another run"):
                run("s.study", out="out")
        finally:
            child.kill()
    assert contents("out") == before
    run("s.study", out="out", params=OLDER)
    run("s.study", out="fresh", params=OLDER)
    assert "extraction" in reused() and results("out") == results("fresh")


def test_a_refusal_leaves_only_the_previous_results_with_their_steps(monkeypatch):
    run("s.study", out="out")
    stop(monkeypatch, Manifest, "write", KeyboardInterrupt(), "s.study")
    with pytest.raises(StudyError, match="nobody is left"):
        run("s.study", out="out", params={"youngest": 99})
    assert not Path("out.partial").exists()
    run("s.study", out="out")
    assert "extraction" in reused()


def test_another_seed_sample_or_code_reuses_nothing(monkeypatch):
    plan = compile_text(STUDY)
    run(plan, out="out")
    for other in (plan, plan.replace(seed=plan.seed + 1)):
        run(other, out="out", sample=150)
        assert reused() == {}
    monkeypatch.setattr(steps, "_code", lambda: "another")
    run(other, out="out", sample=150)
    assert reused() == {} and len(list(Path("out/private/steps").iterdir())) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda step: (step / "a").write_text("TEXT"),
        lambda step: (step / "a").write_text("te"),
        lambda step: (step / "a").unlink(),
        lambda step: (step / "b").write_text(""),
        lambda step: (step / "seal.json").write_text("{"),
        lambda step: (step / "seal.json").unlink(),
    ],
)
def test_a_damaged_step_is_not_served(damage):
    def found(name):
        return Steps(Path(name), [Path("old")]).find(["kind"], lambda step: (step / "a").read_text())

    Steps(Path("old")).keep(["kind"], lambda step: (step / "a").write_text("text"))
    assert found("second") == "text"
    damage(next(Path("old").iterdir()))
    assert found("third") is None


def test_steps_are_copied_where_there_are_no_links(monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(steps.os, "link", refuse)
    Steps(Path("old")).keep(["kind"], lambda step: (step / "a").write_text("text"))
    assert Steps(Path("new"), [Path("old")]).find(["kind"], lambda _: True)
    assert contents("new") == contents("old")
