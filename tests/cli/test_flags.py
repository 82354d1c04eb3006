"""Each flag changes what its command prints or writes."""

import pytest

STUDY = """
params { oldest = 60 }
data {
  root = "here"
  patients = table("patients", id = "id", age = number)
  dx = events("dx", id = "id", time = "date", code = "code")
}
cohort { index = 2020-01-01  include "Young enough": age <= oldest }
features { codes_seen = count(dx[time <= index]) }
tests { of_fifty = given(patients = [age = 50], expect = [included = true]) }
"""
SHOW = "show a.study codes_seen --id p1"


@pytest.fixture(autouse=True)
def study(tmp_path):
    (tmp_path / "a.study").write_text(STUDY)
    for root, events in (("here", 200), ("there", 1)):
        (tmp_path / root).mkdir()
        (tmp_path / root / "patients.csv").write_text("id,age\np1,50\n")
        (tmp_path / root / "dx.csv").write_text("id,date,code\n" + "p1,2019-01-01,A\n" * events)


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        (SHOW, "--all"),
        (SHOW, "--data there"),
        (SHOW, "--set oldest=40"),
        ("test a.study", "--set oldest=40"),
        ("protocol a.study", "--set oldest=40"),
    ],
)
def test_a_flag_changes_the_answer(prespec, command, flag):
    without, given = prespec(*command.split()), prespec(*command.split(), *flag.split())
    assert without.status == 0
    assert given.out not in ("", without.out)


def test_simulate_follows_its_size_and_params(prespec, tmp_path):
    written = set()
    for out, flags in enumerate(("--patients 40", "--patients 50", "--patients 40 --set oldest=20")):
        assert prespec("simulate", "a.study", "--out", out, *flags.split()).status == 0
        (patients,) = (tmp_path / str(out)).glob("patients.*")
        written.add(patients.read_bytes())
    assert len(written) == 3


def test_a_compiled_plan_takes_no_params(prespec):
    assert prespec("compile", "a.study", "--out", "plan.json").status == 0
    done = prespec("check", "plan.json", "--set", "oldest=40")
    assert done.status != 0
    assert "param" in done.err
