import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.runtime import models
from prespec.runtime.analyses import shap
from prespec.runtime.api import run
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract
from prespec.runtime.sources import open_root

STUDY = """
data {{
  patients = table("patients", id = "id", x = number, z = number, gappy = number, idle = number, y = number,
                   days = number, away = flag, site = text, kind = text)
  dx = events("dx", id = "id", time = "date", code = "code")
}}
features {{ codes = count(dx, by = code) }}
outcomes {{ ill = y > 0  ended = Surv(days, y > 0, at = 1) }}
models {{ plain = logistic(ill ~ x + z + idle)  model = {model} }}
validation {{ {plan} }}
analyses {{ {analyses} }}
report {{ disclosure = "{policy}" }}
"""


def data(count=600):
    random = np.random.default_rng(5)
    x, z, idle, noise = random.normal(size=(4, count))
    columns = {
        "id": range(count),
        "x": x + 3,
        "z": z,
        "idle": idle,
        "y": 2 * x + z + noise,
        "days": random.random(count) * 2,
    }
    columns |= {"site": random.choice(["a", "b"], count), "kind": random.choice(["p", "q", "r"], count)}
    patients = pl.DataFrame(columns).with_columns(
        away=pl.col("id") % 2 == 0, gappy=pl.when(pl.col("id") % 7 > 0).then("z")
    )
    dx = pl.DataFrame({"id": [1, 3, 5, 2, *random.integers(count, size=900)], "code": ["rare"] * 4 + list("ABC") * 300})
    return {"patients": patients, "dx": dx.with_columns(date=pl.date(2020, 1, 1))}


def compiled(model="logistic(ill ~ x)", analyses="", plan="later = external(away)", policy="none"):
    return compile_text(STUDY.format(model=model, analyses=analyses, plan=plan, policy=policy))


@pytest.mark.parametrize(
    "model",
    [
        "logistic(ill ~ rcs(x, 3) + kind * z + site + offset(idle))",
        "logistic(ill ~ codes * kind + scale(codes):z, penalty = ridge())",
        'logistic(ill ~ x + gappy, missing = "indicator", calibrate = "isotonic", train_on = z > -1)',
        "logistic(ill ~ x + gappy, missing = mice(2))",
        "logistic(ill ~ x + codes, by = site, min_patients = 10)",
        "cox(ended ~ x + z + strata(kind))",
        "cox(ended ~ x + z, by = site)",
        'recalibrate(plain, method = "slope", train_on = z > 0)',
    ],
)
def test_attributions_sum_to_the_score_before_and_after_saving(model, tmp_path):
    context = Context(compiled(model))
    written = context.plan.models[-1]
    dataset = extract(context, open_root(data()), models.values_needed(written.node), None).dataset
    rows = np.arange(len(dataset)) % 3 == 0
    fit = models.learner(context, written, dataset).fit(models.Training(1.0 * ~rows, final=True))
    fit.save(tmp_path)
    found, again = (one.attributions(rows, written) for one in (fit, models.load(tmp_path, written, dataset)))
    assert found.base + found.contributions.sum(axis=1) == pytest.approx(fit.predict(rows).score[rows])
    assert again.contributions == pytest.approx(found.contributions)
    assert fit.attributions(rows & False, written).names == found.names and found.patients.all()
    if "train_on" not in model and "mice" not in model:
        assert fit.attributions(~rows, written).contributions.mean(axis=0) == pytest.approx(0, abs=1e-9)


def test_a_linear_attribution_is_the_weight_times_the_distance_from_the_training_mean(monkeypatch):
    monkeypatch.setattr(shap, "_CELLS", 200)
    done, patients = run(compiled(analyses="found = shap(plain)"), data()), data()["patients"]
    weights = done.coefficients.query("model == 'plain'").set_index("term").estimate
    train, test = patients.filter(~pl.col("away")), patients.filter("away")
    sizes = [(weights[name] * (test[name] - train[name].mean())).abs().mean() for name in ("x", "z", "idle")]
    assert list(done.found.feature) == ["x", "z", "idle"] and list(done.found.mean_abs_shap) == pytest.approx(sizes)


def test_many_rows_are_sampled_and_the_report_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(shap, "MOST_ROWS", 100)
    run(compiled(analyses="found = shap(plain)", plan="folds = kfold(3)"), data(), out=tmp_path)
    assert pl.read_csv(tmp_path / "private/tables/found_rows.csv")["id"].n_unique() == 100
    assert "100 were drawn at random" in (tmp_path / "report.html").read_text()


def test_single_patients_and_rare_members_are_not_released(tmp_path):
    analyses = "found = shap(model)  steady = shap_stability(model, samples = 3)"
    run(compiled("logistic(ill ~ x + codes, penalty = ridge())", analyses, policy="opensafely"), data(), out=tmp_path)
    released = [*tmp_path.glob("tables/found*"), *tmp_path.glob("tables/steady*"), *tmp_path.glob("figures/analysis*")]
    assert released and not any("rare" in path.read_text() or "summary" in path.name for path in released)
    assert not (tmp_path / "tables/found_rows.csv").exists()
    assert "codes[rare]" in next((tmp_path / "private").rglob("found_rows.csv")).read_text()


def test_true_drivers_are_stable_whatever_the_jobs():
    plan = compiled(analyses="found = shap_stability(plain, samples = 12, fraction = 0.5)")
    one, two = (run(plan, data(), jobs=jobs) for jobs in (1, 2))
    assert one.found.equals(two.found) and 0.9 < one.found.similarity.min() < one.found.similarity.max() < 1
    similarity = one.found_features.set_index("feature").similarity
    assert similarity["x"] == pytest.approx(1, abs=0.02) and similarity["idle"] < 0.9


def test_tuned_trees_are_explained_and_refitted():
    model = 'xgboost(ill ~ x + idle + kind, n_estimators = 10, max_depth = tune([1, 2]), calibrate = "isotonic")'
    done = run(compiled(model, "found = shap(model)  steady = shap_stability(model, samples = 2)"), data())
    assert done.found.feature[0] == "x" and done.steady.similarity.min() > 0.8


@pytest.mark.parametrize(
    "model", ["mlp(ill ~ x)", "isolation_forest(ill ~ x)", "random_forest(ill ~ x + z, reduce = pca(1))"]
)
def test_a_model_without_exact_attributions_is_refused_by_the_compiler(model):
    with pytest.raises(StudyError, match="no exact attributions"):
        compiled(model, "found = shap(model)")
