"""Every case: its rows of the table, with their goals. The goals are for 2 cores."""

from dataclasses import replace

from . import data
from .answers import same_figures, same_metrics, same_rows
from .bench import Work
from .peers import Peer
from .trials import Trial, compilation, growth, quick_command, race, rerun, second_core, small_study, tenfold

WEEKLY = Work("weekly", data.weekly, same_rows)
POPULATION = Work("population", data.population, same_rows)
NESTED_CV = Work("nested_cv", data.registry, same_figures)
BOOTSTRAP = Work("bootstrap", data.registry, same_figures)
MODELLING = Work("modelling", data.population, same_figures, size=0.1)
RERUN = replace(MODELLING, name="rerun")
MEDS = Work("meds", data.meds, same_rows)
CSV = Work("csv", data.csv, same_rows)

POLARS = Peer("polars", "Polars", "polars_frames.py")
DUCKDB = Peer("duckdb", "DuckDB SQL", "duckdb_sql.py")
PANDAS = Peer("pandas", "plain pandas", "pandas_plain.py")
TUNED_PANDAS = Peer("pandas", "tuned pandas", "pandas_tuned.py")
LIFELINES = Peer("lifelines", "pandas and lifelines", "pandas_lifelines.py")
GLMNET = Peer("glmnet", "sparse glmnet", "glmnet.R")
RMS = Peer("rms", "`rms::validate`", "rms.R")
ACES = Peer("aces", "ACES", "readmission.yaml")
LOADED = replace(POLARS, label="Polars, loaded", arguments=("loaded",))
STREAMED = replace(POLARS, label="Polars, streamed", arguments=("streamed",))

_WEEKLY = "5.8M events to 4M patient-weeks by 198 features"
_POPULATION = "1M patients, 50M diagnoses, 40 code lists"
_CSV = "A CSV file of 50M rows to two features"

CASES: dict[str, list[Trial]] = {
    "weekly": [race(_WEEKLY, WEEKLY, POLARS, 4, gigabytes=2), race(_WEEKLY, WEEKLY, DUCKDB, 18, gigabytes=2)],
    "population": [
        race(_POPULATION, POPULATION, DUCKDB, 2, gigabytes=2),
        race(_POPULATION, POPULATION, POLARS, 0.6, gigabytes=2),
    ],
    "nested_cv": [race("Tuned Cox lasso, 91,199 patients, 5 by 10 folds", NESTED_CV, GLMNET, 8, gigabytes=2)],
    "bootstrap": [race("Cox with splines, 91,199 patients, 200 resamples", BOOTSTRAP, RMS, 5, gigabytes=2)],
    "pandas": [
        race("`population`", POPULATION, PANDAS, 10, share=0.25),
        race("`population`", POPULATION, TUNED_PANDAS),
        race("Half of `weekly`", replace(WEEKLY, size=0.5), PANDAS, 10, share=0.25),
    ],
    "modelling": [race("100,000 patients, 5M events to a Cox model, 10 folds", MODELLING, LIFELINES)],
    "meds": [race("Readmission labels from 50M MEDS events", MEDS, ACES, 10, share=0.25)],
    "csv": [race(_CSV, CSV, LOADED, 0.67), race(_CSV, CSV, STREAMED, 0.67)],
    "cores": [
        second_core("Three times `weekly`, with `--jobs 2`", replace(WEEKLY, size=3), same_rows, 1.7),
        second_core("`population`, with `--jobs 2`", POPULATION, same_rows, 1.7),
        second_core("600 resamples, with `--jobs 2`", BOOTSTRAP, same_metrics, 1.7, "--set", "resamples=600"),
    ],
    "weekly10": [growth("Ten times `weekly`", WEEKLY, 12, gigabytes=4)],
    "population10": [
        growth("Ten times `population`", POPULATION, 12, gigabytes=4),
        race("Ten times `population`", tenfold(POPULATION), POLARS, 1),
    ],
    "rerun": [rerun("`modelling` with three models, after a change to one", RERUN, "shrinkage=0.1", other_models=2)],
    "small": [small_study("quickstart", seconds=5)],
    "compilation": [compilation("quickstart", seconds=20)],
    "commands": [
        quick_command("check", "quickstart", seconds=0.5),
        quick_command("protocol", "quickstart", seconds=0.5),
        quick_command("diff", "quickstart", "quickstart", seconds=0.5),
        quick_command("fmt", "--check", "benchmarks/work/population/population.study", seconds=0.5),
        quick_command("check", "crisis", seconds=0.5),
    ],
}
