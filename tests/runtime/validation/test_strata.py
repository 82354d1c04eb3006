import numpy as np
import polars as pl
import pytest
from prespec.compiler import compile_text
from prespec.runtime.api import run

STUDY = """
params {{ limit = {limit} }}
data {{
  patients = table("patients", id = "id", x = number, z = number, y = number, entry = date, death = date)
  population = rates("rates", age = "age", rate = "rate")
}}
cohort {{ index = entry  follow_up = 2030-01-01 }}
outcomes {{ ill = y > limit  {outcomes} }}
models {{ main = logistic(ill ~ x)  {models} }}
validation {{ folds = kfold(3)  once = holdout(test = 0.3) }}
analyses {{ {analyses} }}
"""
DEATHS = "deaths = smr(time_to(death, until = 5y), rates = population, age = 50 + x)"


def study(limit=0, outcomes="", models="", analyses=""):
    return compile_text(STUDY.format(limit=limit, outcomes=outcomes, models=models, analyses=analyses))


def ran(**parts):
    x, z, noise, days = np.random.default_rng(3).normal(size=(4, 300))
    patients = pl.DataFrame({"id": range(300), "x": x, "z": z, "y": x + z + noise, "days": 3000 * abs(days)})
    entry = pl.date(2010, 1, 1)
    patients = patients.with_columns(entry=entry, death=entry + pl.duration(days=pl.col("days").cast(int) + 1))
    return run(study(**parts), {"patients": patients, "rates": pl.DataFrame({"age": [0], "rate": [0.1]})}, jobs=1)


def figures(table):
    return table[table.model == "main"].set_index(["plan", "part", "metric"]).estimate.dropna().to_dict()


def test_an_outcome_inside_an_analysis_moves_no_split():
    assert figures(ran(analyses=DEATHS).metrics) == figures(ran().metrics)


def test_naming_that_outcome_moves_the_splits_and_so_the_hash():
    named = {"outcomes": "died = time_to(death, until = 5y)", "analyses": DEATHS}
    assert figures(ran(**named).metrics) != figures(ran().metrics)
    assert study(**named).digest != study(analyses=DEATHS).digest


@pytest.mark.parametrize("models", ["", "other = logistic(I(z > limit + 0.5) ~ x)"])
def test_a_variant_has_the_figures_of_the_study_with_its_params(models):
    varied = ran(models=models, analyses=f"cuts = vary(main, limit = [0, 1])  {DEATHS}").cuts
    assert set(varied.model) == {"main"}
    for limit in (0, 1):
        own = figures(varied[varied.variant == f"limit = {limit}"])
        assert own and own == figures(ran(limit=limit, models=models, analyses=DEATHS).metrics)
