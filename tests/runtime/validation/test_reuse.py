"""A run that reuses steps must give just what a fresh run gives, and fit only what changed."""

import shutil
from collections import Counter
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from prespec.compiler import compile_text
from prespec.runtime import run
from prespec.runtime.analyses import kinds, vary
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract
from prespec.runtime.models import values_needed
from prespec.runtime.models.library import LibraryLearner
from prespec.runtime.models.linear import LinearLearner
from prespec.runtime.sources import open_root
from prespec.runtime.steps import Steps
from prespec.runtime.validation import validate
from prespec.runtime.validation import values_needed as needed_by_plans

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STUDY = """
params {{ back = 400d }}
data {{
  patients = table("patients", id = "id", death = date, entry = date, x = number, gappy = number, team = text,
                   away = flag, part = text, years = number, ward = text)
  dx = events("dx", id = "id", time = "date", code = "code")
  ills = events("ills", id = "id", time = "date")
  population = rates("rates", age = "age", rate = "rate")
}}
cohort {{ index = entry  follow_up = 2030-01-01 }}
features {{ marker = x  codes = count(dx[index - 400d < time <= index], by = code)
            visits = count(dx[index - back < time <= index])  seen = codes > 0  old = years > 60 }}
outcomes {{ ill = occurs(ills, within = 1y)  onset = time_to(ills, at = [1y, 6mo], competing = death) }}
models {{ {models} }}
validation {{ {plans} }}
analyses {{ {analyses} }}
report {{ thresholds = [0.3]  specificity = [0.8] }}
"""
KINDS = """
  plain = logistic(ill ~ rcs(marker, 3) + team + codes)
  hazards = cox(onset ~ marker + visits + strata(team))
  shrunk = logistic(ill ~ marker + codes, penalty = lasso(), folds = 2)
  rule = score(ill ~ 0.5 * marker - 1, link = "logit")
  updated = recalibrate(rule)
  boosted = xgboost(onset ~ marker + gappy + team, n_estimators = 3, max_depth = 2)
  forest = random_forest(ill ~ marker + codes, n_estimators = 3)
  odd = isolation_forest(ill ~ marker + visits, n_estimators = 3)
  bayes = naive_bayes(ill ~ seen)
  reduced = logistic(ill ~ marker + codes, reduce = pca(2))
  tuned = logistic(ill ~ marker + gappy, select = [gappy], missing = "complete", folds = 2)
  calibrated = logistic(ill ~ marker + visits, calibrate = "isotonic", folds = 2)
  grouped = logistic(ill ~ marker, by = team)
  imputed = logistic(ill ~ marker + gappy + ward, missing = mice(m = 2), unseen = "drop")
  fewer = logistic(ill ~ marker, train_on = visits > 0, sample = 60)
  theirs = fitted("other/private/models/first", ill)
"""
NETWORKS = "network = mlp(ill ~ marker + visits, hidden = [2], epochs = 1)"
TWO = "first = logistic(ill ~ marker + visits + old)  second = logistic(ill ~ years + visits)"
PLANS = """folds = kfold(2, repeats = 5)  halves = holdout(0.3, tune = 0.2)  sites = leave_one_out(team)
later = temporal(2018-06-01, per = 6mo)  given = split(part)  again = bootstrap(3)  own = apparent()
held = external(away)  within = kfold(2, on = years > 50)"""
ANALYSES = """paired = compare(first, second)  teams = subgroups(first, by = team)
curve = learning_curve([first, second], sizes = [80], repeats = 2)  lookback = vary(first, back = [100d, 400d])
excess = smr(time_to(death), rates = population, age = years)  changed = contrast(first)  effects = effect_score(first)
shuffled = importance(first, repeats = 1)  drivers = shap(first)  stable = shap_stability(first, samples = 2)
both = associations(first, second)  running = trajectory([first, second], over = dx)  raced = compare(running)"""
COUNT = 500


def tables(**changed):
    random = np.random.default_rng(3)

    def days(low, high, count=COUNT):
        return pl.Series([date(2015, 1, 1) + timedelta(int(day)) for day in random.integers(low, high, count)])

    x, entry, who = random.normal(size=COUNT), days(100, 1600), random.integers(0, COUNT, 3000)
    columns = {"id": range(COUNT), "death": days(1700, 4000), "entry": entry, "years": random.uniform(40, 70, COUNT)}
    columns |= {"x": x, "team": random.choice(["north", "south"], COUNT), "ward": ["a", "b"] * (COUNT // 2)}
    patients = pl.DataFrame(columns).with_columns(
        gappy=pl.when(pl.col("id") % 7 > 0).then(pl.Series(random.normal(size=COUNT))),
        away=pl.col("id") % 9 == 0,
        part=pl.when(pl.col("id") % 11 == 0).then(pl.lit("test")).otherwise(pl.lit("train")),
        ward=pl.when(pl.col("id") == 9).then(pl.lit("c")).when(pl.col("id") % 13 > 0).then("ward"),
    )
    dx = pl.DataFrame({"id": who, "date": days(0, 1600, len(who)), "code": random.choice(list("ABCD"), len(who))})
    ills = pl.DataFrame(
        {"id": range(COUNT), "date": entry + pl.Series([timedelta(20 + n % 300) for n in range(COUNT)])}
    )
    made = {"patients": patients, "dx": dx, "ills": ills.filter(x + random.normal(size=COUNT) > 0.3)}
    made["rates"] = pl.DataFrame({"age": [0, 60], "rate": [0.05, 0.1]})
    return made | {name: change(made[name]) for name, change in changed.items()}


def study(models=TWO, plans="folds = kfold(2)", analyses=""):
    return STUDY.format(models=models, plans=plans, analyses=analyses)


@pytest.fixture
def work(monkeypatch):
    """Counts each model's fits, each analysis that is worked out, and the extractions of variants."""
    counts = Counter()

    def counting(work, name):
        return lambda *given: counts.update([name(*given)]) or work(*given)

    for learner in (LinearLearner, LibraryLearner):
        monkeypatch.setattr(learner, "fit", counting(learner.fit, lambda self, _: self._rows.written.name))
    for kind in kinds.KINDS.keys() - set(kinds._REFITTING):
        monkeypatch.setitem(kinds.KINDS, kind, counting(kinds.KINDS[kind], lambda _, named: named.name))
    monkeypatch.setattr(vary, "extract", counting(extract, lambda *_: "extraction"))
    return counts


@pytest.fixture
def rerun(tmp_path, work):
    def files(folder):
        paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json")
        return {str(p.relative_to(folder)): p.read_bytes() for p in paths if "steps" not in p.parts}

    def rerun(text, data=None, check=True):
        """What a run into the same folder had to work out."""
        plan, data, fresh = compile_text(text, folder=tmp_path), data or tables(), tmp_path / "fresh"
        work.clear()
        run(plan, data, out=tmp_path / "out", jobs=2)
        done = set(work)
        if check:
            shutil.rmtree(fresh, ignore_errors=True)
            run(plan, data, out=fresh, jobs=1)
            ours, theirs = files(tmp_path / "out"), files(fresh)
            assert [name for name in ours | theirs if ours.get(name) != theirs.get(name)] == []
        return done

    return rerun


@pytest.mark.slow
@pytest.mark.parametrize("models", [KINDS, NETWORKS], ids=["kinds", "network"])
def test_every_kind_of_fit_is_reused_whole(models, rerun, tmp_path):
    run(compile_text(study(plans="")), tables(), out=tmp_path / "other")
    plans, names = "held = external(away)  folds = kfold(2)", [line.split()[0] for line in models.strip().splitlines()]
    assert names[0] in rerun(study(models, plans), check=False)
    # A new analysis takes the folds' fits from their files.
    exact = ", ".join(name for name in names if name not in ("rule", "updated", "odd", "reduced", "network"))
    analyses = f"shuffled = importance([{', '.join(names)}], repeats = 1, plan = folds)"
    analyses += f"  drivers = shap([{exact}], plan = folds)" if exact else ""
    assert rerun(study(models, plans, analyses)) <= {"shuffled", "drivers"}


def test_every_plan_is_reused_and_a_changed_model_refits_no_other(rerun):
    assert rerun(study(plans=PLANS), check=False) == {"first", "second"}
    assert rerun(
        study(TWO.replace("years +", "years + team +"), PLANS).replace("team)", "team, models = [first])")
    ) == {"second"}


@pytest.mark.slow
def test_every_analysis_is_reused_until_what_it_reads_changes(rerun):
    text = study(plans="folds = kfold(2, models = [first, second])", analyses=ANALYSES)
    assert {"first", "extraction", "running", "excess"} < rerun(text, check=False)
    assert rerun(text) == set()
    text = text.replace("years + visits", "years + team")
    assert rerun(text) == {"second", "paired", "running", "raced"}
    text = text.replace("first", "chief").replace("marker", "sign").replace("folds", "halves")
    assert rerun(text).isdisjoint({"chief", "second", "excess"})
    data = tables(rates=lambda rates: rates.with_columns(rate=pl.col("rate") * 2))
    assert {"excess"} <= (done := rerun(text, data)) and done.isdisjoint({"chief", "second", "drivers"})
    # No feature counts these events at the index, but a running score does.
    old = pl.DataFrame({"id": range(COUNT), "date": date(2010, 1, 1), "code": "A"})
    data["dx"] = pl.concat([data["dx"], old])
    assert {"running", "raced", "extraction"} <= (done := rerun(text, data)) and done.isdisjoint({"chief", "second"})
    data["patients"] = data["patients"].with_columns(team=pl.col("team").reverse())
    assert "teams" in (done := rerun(text, data)) and done.isdisjoint({"chief", "drivers"})


@pytest.mark.slow
def test_histories_copied_rows_and_fits_to_a_plans_own_rows_are_reused(rerun):
    models = "recurrent = lstm(ill ~ marker + visits, steps = 2, hidden = [2], epochs = 1)  " + TWO
    models += "  shrunk = logistic(ill ~ marker, penalty = ridge(lambda = strength))"
    plans = "copies = holdout(oversample_first = 900)  some = kfold(2, on = old, models = [first, second])"
    analyses = "both = associations(first, second, plan = some)  varied = vary(shrunk, strength = [0.1, 1])"
    text = study(models, plans, analyses) + 'allow overlap(copies) because "To measure it."'
    text = text.replace("params {", "params { strength = 0.5 ").replace("= entry", '= each(dx[code == "A"]$time)')
    assert "recurrent" in rerun(text, check=False)
    assert rerun(text.replace("analyses {", "analyses { shuffled = importance(recurrent) ")) == {"shuffled"}


def validated(text, steps, data=None, progress=lambda *_: None):
    plan = compile_text(text)
    wanted = [*needed_by_plans(plan), *(value for model in plan.models for value in values_needed(model.node))]
    dataset = extract(Context(plan), open_root(data or tables()), wanted, None).dataset
    return validate(Context(plan, progress=progress, steps=steps), dataset)


def of_patients(**columns):
    return {"patients": lambda patients: patients.with_columns(**columns)}


BASE = study(plans="folds = kfold(2)  held = external(away)  again = bootstrap(2, by = team)")
BOTH = {"first", "second"}
CHANGES = {
    "nothing": (set(), ("", ""), {}),
    "a name": (set(), ("second", "other"), {}),
    "the terms' order": (set(), ("marker + visits", "visits + marker"), {}),
    "disclosure": (set(), ("report {", 'report { disclosure = "none" '), {}),
    "a value that no model uses": (set(), ("", ""), of_patients(gappy=pl.lit(1.0))),
    "a new plan": ({"second"}, ("held =", "more = kfold(3, models = [second])  held ="), {}),
    "an option": ({"second"}, ("years + visits", "years + visits, penalty = firth()"), {}),
    "a predictor's value": ({"first"}, ("", ""), of_patients(x=pl.col("x") + (pl.col("id") == 1))),
    "an outcome's value": (BOTH, ("", ""), {"ills": lambda ills: ills[1:]}),
    "ids": (
        BOTH,
        ("", ""),
        {"patients": lambda patients: patients.vstack(patients[:1].with_columns(id=pl.lit(900, pl.Int64)))},
    ),
    "the rows held out": (BOTH, ("", ""), of_patients(away=pl.col("id") % 8 == 0)),
    "clusters": (BOTH, ("", ""), of_patients(team=(pl.col("id") % 5).cast(pl.String))),
    "another plan that holds rows out": (BOTH, ("held =", "given = split(part, models = [first])  held ="), {}),
    "another outcome to stratify by": (BOTH, ("outcomes {", "outcomes { died = occurs(death, within = 4y) "), {}),
    "thresholds": (BOTH, ("[0.3]", "[0.4]"), {}),
    "specificity": (BOTH, ("[0.8]", "[0.9]"), {}),
    "bins": (BOTH, ("report {", "report { calibration_bins = 4 "), {}),
    "the seed": (BOTH, ("params {", "study { seed = 7 } params {"), {}),
}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    validated(BASE, Steps(folder := tmp_path_factory.mktemp("steps")))
    return folder


@pytest.mark.parametrize("change", CHANGES)
def test_only_what_a_change_reaches_is_refitted(change, earlier, work, tmp_path):
    refitted, edit, changed = CHANGES[change]
    found = validated(BASE.replace(*edit), Steps(tmp_path, [earlier]), tables(**changed))
    assert set(work) == refitted
    fresh = validated(BASE.replace(*edit), None, tables(**changed))
    assert all(getattr(found, name).equals(getattr(fresh, name)) for name in ("metrics", "curves", "predictions"))
    assert found.notices == fresh.notices


def test_an_interrupted_run_goes_on_from_the_last_model_that_it_finished(work, tmp_path):
    def interrupt(step, _done, _total):
        if step == "Resampling second":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        validated(BASE, Steps(tmp_path / "old"), progress=interrupt)
    work.clear()
    validated(BASE, Steps(tmp_path / "new", [tmp_path / "old"]))
    assert work == {"second": 2}
