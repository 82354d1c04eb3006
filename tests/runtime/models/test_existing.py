"""`score`, `recalibrate` and `fitted`, through the command."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from commands import prespec  # noqa: F401

N = 300
DATA = """study "s" {}
data {
  root = "."
  patients = table("p", id = "id", age = number, male = flag, kind = text, y = flag, t = number, lab = number)
}
outcomes { timed = Surv(t, y, at = [1, 2]) }
report { disclosure = "none" }
"""


@pytest.fixture
def rows(tmp_path):
    random = np.random.default_rng(0)
    age, male, kind = random.uniform(15, 60, N), random.random(N) < 0.5, random.choice(["psychosis", "anxiety"], N)
    age[:2], male[:2], kind[:2] = (25, 30), (True, False), ("psychosis", "anxiety")
    kind[2:9] = "other"
    y, t = random.logistic(size=N) < (age - 35) / 15, random.exponential(100 / age)
    lab = pl.Series(np.where(random.random(N) < 0.1, np.nan, age + random.normal(size=N) * 9)).fill_nan(None)
    frame = pl.DataFrame({"id": range(N), "age": age, "male": male, "kind": kind, "y": y, "t": t, "lab": lab})
    frame.write_csv(tmp_path / "p.csv")
    return frame


@pytest.fixture
def run(prespec, tmp_path, rows):  # noqa: F811
    def call(body, out="run", command="run"):
        (tmp_path / f"{out}.study").write_text(DATA + body)
        if command == "compile":
            return prespec("compile", f"{out}.study", "--out", "plan.json")
        done = prespec("run", f"{out}.study", "--out", out)
        assert done.status == 0, done.err
        found = pl.read_parquet(tmp_path / out / "private" / "predictions.parquet")
        return found.sort(pl.col("id").cast(int))

    return call


def test_the_psychosis_calculator_gives_its_published_risks(run):
    found = run(
        """models { main = score(timed ~ 0.0117113 * age + 0.5681779 * male - 0.0121931 * age * male
        + 1.037915 * black + 0.9867204 * (kind == "psychosis") - 2.235825 * (kind == "anxiety"),
        link = "cloglog", baseline = [0.9714991, 0.9540228]) }"""
        + "\nfeatures { black = age == 25 }"
    )
    assert found.filter(horizon=2)["risk"][:2].to_list() == pytest.approx([0.462935, 0.007124], abs=5e-7)


def test_recalibration_refits_the_baseline_or_the_slope_too(run, rows):
    found = run("""models {
      old = score(y ~ age / 30, link = "logit")
      level = recalibrate(old, method = "baseline")
      slope = recalibrate(old, train_on = male)
      ranking = score(timed ~ age / 30)
      hazard = recalibrate(ranking, method = "baseline")
      steeper = recalibrate(ranking)
    }""")
    y, x, male, t = (rows[name].to_numpy() for name in ("y", "age", "male", "t"))
    y, x, binomial = y * 1.0, x / 30, sm.families.Binomial()
    level = sm.GLM(y, np.ones(N), binomial, offset=x).fit().fittedvalues
    slope = sm.GLM(y[male], sm.add_constant(x[male]), binomial).fit().predict(sm.add_constant(x))
    assert found.filter(model="level")["risk"].to_numpy() == pytest.approx(level)
    assert found.filter(model="slope")["risk"].to_numpy() == pytest.approx(slope)
    for name, linear in (("hazard", x), ("steeper", x * sm.PHReg(t, x[:, None], y).fit().params[0])):
        breslow = sum(1 / np.exp(linear[t >= time]).sum() for time in t[(y == 1) & (t <= 2)])
        risks = found.filter(model=name, horizon=2)["risk"].to_numpy()
        assert risks == pytest.approx(1 - np.exp(-breslow * np.exp(linear)), rel=1e-5)


def test_a_saved_model_is_fed_by_features_of_the_same_names(run, tmp_path):
    first = run("""features { decades = age / 10 }
      models { main = cox(timed ~ log(decades) + lab, by = male, missing = mice(2), calibrate = "logistic", folds = 2) }
    """)
    again = 'models { main = fitted("run/private/models/main", outcome = Surv(t, y, at = 2)) }\n'
    study = again + "features { decades = age * 0.1 }"
    assert run(study, "second")["risk"].to_numpy() == pytest.approx(first.filter(horizon=2)["risk"].to_numpy())
    for body, message in {
        again: "needs `decades` (a number), which this study does not define",
        again + "features { decades = kind }": "needs `decades` to be a number, and here it is text",
        study.replace("at = 2", "at = 3"): "only at these horizons",
        study.replace("Surv(t, y, at = 2)", "y"): "predicts a time-to-event outcome",
        study.replace("/main", "/none"): "holds no saved model",
    }.items():
        assert message in run(body, "bad", "compile").err
    plans = []
    for _ in range(2):
        assert run(study, "third", "compile").status == 0
        plans.append((tmp_path / "plan.json").read_text().partition("\n")[0])
        (tmp_path / "run/private/models/main/more.json").write_text("{}")
    assert plans[0] != plans[1]
    with (tmp_path / "run/private/models/main/step.json").open("a") as file:
        file.write(" ")
    assert "was changed after it was saved" in run(study, "bad", "compile").err


def test_a_rare_group_is_not_named_in_what_is_released(prespec, rows, tmp_path):  # noqa: F811
    rare = pl.col("kind") == "other"
    rows.with_columns(
        kind=pl.when(rare).then(pl.lit("zebra")).otherwise("kind"),
        y=pl.when(rare).then(pl.col("id") % 2 == 0).otherwise("y"),
    ).write_csv(tmp_path / "p.csv")
    body = 'models { main = logistic(y ~ age, by = kind) }\nreport { disclosure = "opensafely" }'
    (tmp_path / "s.study").write_text(DATA.replace('report { disclosure = "none" }', body))
    done = prespec("run", "s.study", "--out", "run")
    assert done.status == 0, done.err
    naming = {path for path in (tmp_path / "run").rglob("*") if path.is_file() and b"zebra" in path.read_bytes()}
    assert naming and all(path.is_relative_to(tmp_path / "run/private") for path in naming)
