import polars as pl
import pytest
from prespec import runtime
from prespec.compiler import StudyError, compile_study, compile_text
from prespec.compiler.program import shipped_studies
from prespec.runtime.authoring.simulate import simulate
from prespec.runtime.context import Context
from prespec.runtime.execution import execute
from prespec.runtime.folder import building
from prespec.runtime.synthetic import generate
from shipped import NEURAL

STUDY = """
data {
  patients = table("people", id = "pid", birth = date("dob", format = "%d/%m/%Y"), death = "dod", sex = text,
                   stage = text, site = text, crp = number)
  dx   = events("dx.tsv", with = join("stays", by = "stay"), id = "pid", time = "day", code = "icd")
  labs = events("labs.parquet", id = "pid", time = "day", code = "test", value = "result")
  rx   = events("gp/rx", id = "pid", time = "day", code = "concept", name = text)
  population = rates("rates", age = "age", sex = "sex", year = "year", rate = "rate")
}
cohort {
  index     = first(dx[icd10("E10-E14") - icd10("E10")])$time
  follow_up = 2022-12-31
  include "Older": age(birth) >= 65
  exclude "Cancer": any(dx[icd10("C?0"), time <= index])
}
features {
  grade   = factor(stage, levels = ["low", "high"])
  low     = last(labs[code == "Na", index - 1y < time <= index])$value < 135
  insulin = any(rx[name in words("insulin"), time <= index])
  statin  = any(rx[concepts(1539403, descendants = true), time <= index])
}
outcomes { failure = occurs(dx[icd10("I50")], within = 1y)  died = time_to(death, at = 2y) }
models { main = logistic(failure ~ . + log(crp)) }
validation { north = external(site == "North") }
analyses { excess = smr(died, rates = population, age = age(birth), sex = sex) }
"""


def run(plan, data, out):
    with building(out) as folder:
        execute(Context(plan), data, folder)
    return (out / "report.html").read_text()


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_study_runs_on_its_dummy_data_and_the_report_says_so(tmp_path):
    plan = compile_text(STUDY)
    assert simulate(Context(plan), tmp_path / "data", 400) == 400 == len(pl.read_csv(tmp_path / "data/people.csv"))
    assert "These are not real patients" in run(plan, tmp_path / "data", tmp_path / "run")
    rows = pl.read_parquet(next((tmp_path / "run" / "private").glob("dataset*")))
    assert 300 < len(rows) < 400
    assert set(rows["grade"]) == {"low", "high"}
    for name in ("low", "insulin", "statin"):
        assert rows[name].null_count() == 0 and 0.05 < rows[name].mean() < 0.95


@pytest.mark.parametrize("mapping", ["synthea", "omop", "meds"])
@pytest.mark.parametrize("index", ["2020-01-01", "every(10y, from = 1990-01-01, to = 2020-01-01)"])
def test_nobody_is_born_after_the_index(tmp_path, mapping, index):
    plan = compile_text(f'use "{mapping}" cohort {{ index = {index} }} features {{ years = (index - birth) / 1y }}')
    simulate(Context(plan), tmp_path / "data", 100)
    years = runtime.run(plan, tmp_path / "data").dataset["years"]
    assert years.min() >= 0 and 30 < years.median() < 70


def test_it_is_seeded_and_replaces_only_its_own_files(tmp_path):
    context = Context(compile_text(STUDY))
    simulate(context, tmp_path, 50)
    first = contents(tmp_path)
    simulate(context, tmp_path, 50)
    assert contents(tmp_path) == first
    (tmp_path / "people.csv").write_text("mine")
    with pytest.raises(StudyError, match="did not write"):
        simulate(context, tmp_path, 50)
    assert (tmp_path / "people.csv").read_text() == "mine"


def test_the_mark_does_not_vouch_for_other_data(tmp_path):
    plan = compile_text('data { patients = table("p", id = "id", x = number) } features { y = x }')
    simulate(Context(plan), tmp_path / "data", 20)
    (tmp_path / "data" / "p.csv").write_text("id,x\n1,2\n")
    with pytest.raises(StudyError, match="marked as dummy data"):
        run(plan, tmp_path / "data", tmp_path / "run")


def test_no_table_is_written_outside_the_folder(tmp_path):
    plan = compile_text('data { patients = table("../p", id = "id", x = number) } features { y = x }')
    with pytest.raises(StudyError, match="outside"):
        simulate(Context(plan), tmp_path / "data", 20)
    assert not list(tmp_path.iterdir())


def test_a_rule_that_nobody_can_meet_is_named(tmp_path):
    plan = compile_text('data { patients = table("p", x = number) } cohort { include "Never": x > 1 & x < 0 }')
    with pytest.raises(StudyError, match="Never"):
        simulate(Context(plan), tmp_path / "data", 20)


@pytest.mark.parametrize(
    "name",
    ["omop", "meds", "synthea", "synthetic", "quickstart", pytest.param("breast_cancer", marks=pytest.mark.slow)],
)
def test_light_shipped_studies(name, tmp_path):
    plan = compile_study(name)
    simulate(Context(plan), tmp_path / "data", 4000 if name == "quickstart" else 200)
    assert "These are not real patients" in run(plan, tmp_path / "data", tmp_path / "run")


def test_a_synthetic_root_gives_that_systems_tables(tmp_path):
    simulate(Context(compile_study("psychosis", {"patients": "300"})), tmp_path)
    for name, table in generate(300, 1).items():
        assert pl.read_parquet(next(tmp_path.glob(f"{name}*"))).equals(table)


SMALL = {
    "crisis": "patients=3000 trials=2 rival_trials=1 trees=15 epochs=1 samples=2 stables=[1w] horizons=[4w] leads=[0w]",
    "heart_failure": "patients=100000 repeats=1 trials=1 epochs=2",
    "ms_suicide": "patients=100000",
    "psychosis": "patients=16000 repeats=1 folds=2 sizes=[500,1000] draws=2",
    "schizophrenia_mortality": "patients=40000 repeats=1 trials=1 folds=2 epochs=5",
}


@pytest.mark.slow
@NEURAL
@pytest.mark.parametrize("name", [name for name in shipped_studies() if name.removesuffix("_repaired") in SMALL])
def test_heavy_shipped_studies(name, tmp_path):
    plan = compile_study(name, dict(pair.split("=") for pair in SMALL[name.removesuffix("_repaired")].split()))
    simulate(Context(plan), tmp_path / "data")
    assert "These are not real patients" in run(plan, tmp_path / "data", tmp_path / "run")
