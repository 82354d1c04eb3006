from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.runtime.analyses import trajectory
from prespec.runtime.api import run
from prespec.runtime.extraction import pipeline

STUDY = """
data {{
  patients = table("patients", id = "id", entry = date, event = date, x = number, away = flag, chosen = flag)
  dx = events("dx", id = "id", time = "date", code = "code")
}}
cohort {{ index = entry  follow_up = 2030-01-01 }}
features {{ codes = count(dx[index - 400d < time <= index], by = code)  visits = count(dx[time <= index]) }}
outcomes {{ ill = occurs(event, within = 1y)  onset = time_to(event, at = 1y) }}
models {{ small = logistic({outcome} ~ x)  large = {model} }}
validation {{ {plan} }}
analyses {{ found = trajectory([small, large], over = dx, specificity = 0.8{more})  paired = compare(found) }}
report {{ disclosure = "{policy}" }}
"""
START, COUNT = date(2015, 1, 1), 500


def data():
    random = np.random.default_rng(8)
    ill, entry = random.random(COUNT) < 0.35, random.integers(700, 1000, COUNT)
    who = random.integers(10, COUNT, 4000)
    codes = np.where(ill[who] & (random.random(len(who)) < 0.2), "A", random.choice(list("ABCD"), len(who)))
    days = [START + timedelta(int(day)) for day in random.integers(0, 1200, len(who))]
    entries = [START + timedelta(int(day)) for day in entry]
    events = [day + timedelta(20 + n % 200) if ill[n] else None for n, day in enumerate(entries)]
    patients = pl.DataFrame(
        {"id": range(COUNT), "entry": entries, "event": events, "x": random.normal(size=COUNT) + ill}
    )
    patients = patients.with_columns(away=pl.col("id") % 2 == 0, chosen=pl.col("id") % 5 > 0)
    return {"patients": patients, "dx": pl.DataFrame({"id": who, "date": days, "code": codes})}


def ran(model="logistic(ill ~ x + codes + visits)", plan="later = external(away)", more="", policy="none", **options):
    text = STUDY.format(model=model, plan=plan, more=more, policy=policy, outcome="ill")
    return run(compile_text(text), data(), **options)


def by_hand(weights):
    """Per patient, their record and the score at each of their events."""
    frames = data()
    for patient in frames["patients"].filter("chosen").to_dicts():
        events = frames["dx"].filter(id=patient["id"]).select("date", "code").rows()
        scores = {
            now: weights["(Intercept)"]
            + weights["x"] * patient["x"]
            + weights["visits"] * sum(day <= now for day, _ in events)
            + sum(weights[f"codes[{code}]"] for day, code in events if 0 <= (now - day).days < 400)
            for now, _ in events
            if now <= patient["entry"]
        }
        if scores:
            yield patient, scores


def test_every_figure_agrees_with_brute_force(monkeypatch):
    monkeypatch.setattr(pipeline, "SHARD_EVENTS", 2000)
    done = ran(more=", on = chosen")
    everyone = list(by_hand(done.coefficients.query("model == 'large'").set_index("term").estimate))
    figures = done.found.query("model == 'large'").set_index("metric")

    def highest(away, ill):
        return np.array([max(s.values()) for p, s in everyone if p["away"] == away and bool(p["event"]) == ill])

    cut = np.quantile(highest(False, False), 0.8, method="inverted_cdf")
    assert cut < figures.threshold["sensitivity"] < cut + 2e-3
    cut, cases, controls = figures.threshold["sensitivity"], highest(True, True), highest(True, False)
    leads = [
        (p["event"] - min(day for day, score in s.items() if score >= cut)).days
        for p, s in everyone
        if p["away"] and p["event"] and max(s.values()) >= cut
    ]
    expected = {
        "n": len(cases) + len(controls),
        "auc": (cases[:, None] > controls).mean(),
        "sensitivity": (cases >= cut).mean(),
        "specificity": (controls < cut).mean(),
        "ppv": len(leads) / (len(leads) + (controls >= cut).sum()),
        "lead_time_mean": np.mean(leads),
        "lead_time_median": np.median(leads),
    }
    assert dict(figures.estimate[list(expected)]) == pytest.approx(expected)
    assert done.paired.second_estimate.item() == pytest.approx(expected["auc"])
    early = done.found_lead.query("model == 'large'")
    assert list(early.sensitivity) == pytest.approx(
        [sum(lead >= day for lead in leads) / len(cases) for day in early.days]
    )


@pytest.mark.parametrize("model", ['naive_bayes(ill ~ codes + x, kind = "gaussian")', "naive_bayes(ill ~ codes)"])
def test_scoring_by_runs_is_the_same_as_spelling_members_out(model, monkeypatch):
    quick = ran(model, "folds = kfold(3)").found
    monkeypatch.setattr(trajectory, "additive_families", lambda model, dataset: ())
    assert list(quick.estimate) == pytest.approx(list(ran(model, "folds = kfold(3)", jobs=2).found.estimate))


def test_a_time_to_an_event_has_the_lead_times_of_its_flag():
    text = STUDY.format(
        model="cox(onset ~ codes)", plan="later = external(away)", more="", policy="none", outcome="onset"
    )
    timed, flag = run(compile_text(text.replace("logistic", "cox")), data()), ran()
    query = "model == 'small' and metric in ('lead_time_mean', 'auc')"
    assert list(timed.found.query(query).estimate) == pytest.approx(list(flag.found.query(query).estimate))


def test_patients_who_are_never_scored_are_counted_under_disclosure_control(tmp_path):
    ran(policy="opensafely", out=tmp_path)
    assert "leaves out 7 or fewer patients whom" in (tmp_path / "report.html").read_text()


def test_a_trajectory_is_compared_by_name():
    text = STUDY.format(model="logistic(ill ~ codes)", plan="", more="", policy="none", outcome="ill")
    with pytest.raises(StudyError, match="takes a trajectory by name"):
        compile_text(text.replace("compare(found)", "compare(trajectory([small, large], over = dx))"))
