from itertools import combinations

import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.runtime.analyses import contrast, crossing
from prespec.runtime.analyses.lowess import lowess
from prespec.runtime.analyses.overriding import _with_member
from prespec.runtime.api import run
from prespec.runtime.dataset import Entries, Family
from prespec.runtime.report.heat_map import clustered
from scipy.special import expit
from statsmodels.nonparametric.smoothers_lowess import lowess as reference_lowess

STUDY = """
data {{
  patients = table("patients", id = "id", a = flag, b = flag, c = flag, age = number, noise = number, site = text,
                   y = flag, away = flag, start = date)
  visits = events("visits", id = "id", time = date("day"), code = "code")
}}
cohort {{ index = start }}
features {{ dx = any(visits[time < index], by = code) }}
outcomes {{ ill = y }}
models {{ {models} }}
validation {{ {plans} }}
analyses {{ {analyses} }}
report {{ disclosure = "{policy}" }}
"""
CURVED = "m = logistic(ill ~ a * b + factor(c) + age + I(age^2) + I(a * log(age)))"
COUNT = 1200


def data():
    random = np.random.default_rng(5)
    a, b, c, coded, other = random.random((5, COUNT)) < 0.4
    age, noise = random.uniform(20, 80, COUNT), random.normal(size=COUNT)
    y = random.random(COUNT) < expit(-3.5 + a + 0.7 * b + 0.8 * a * b - 0.6 * c + 0.03 * age + coded)
    ids, site = np.arange(COUNT), random.choice(["east", "north", "west"], COUNT)
    site = np.where((ids >= 10) & (ids < 16), "SCARCE", site)
    columns = {"id": ids, "a": a, "b": b, "c": c, "age": age, "noise": noise, "site": site, "y": y, "coded": coded}
    patients = pl.DataFrame(columns).with_columns(away=pl.col("id") % 2 == 0, start=pl.date(2020, 1, 1))
    had = {"COMMON": ids[coded], "OTHER": ids[other], "SCARCE": [*ids[y][:3], *ids[~y][:3]]}
    visits = pl.DataFrame([(int(one), code) for code, own in had.items() for one in own], ["id", "code"], orient="row")
    return {"patients": patients, "visits": visits.with_columns(day=pl.date(2019, 1, 1))}


def ran(analyses, models=CURVED, plans="later = external(away)", policy="none", out=None, jobs=1):
    text = STUDY.format(analyses=analyses, models=models, plans=plans, policy=policy)
    done = run(compile_text(text), data(), out=out, jobs=jobs)
    return {name: pl.from_pandas(table) for name, table in (done.private | done.tables).items() if name != "dataset"}


def by(table, key="feature", value="estimate"):
    return dict(table.select(key, value).iter_rows())


TESTED = data()["patients"].filter("away")


def log_odds(tables, **changed):
    a, b, c, age = (changed.get(name, TESTED[name].to_numpy() * 1.0) for name in ("a", "b", "c", "age"))
    columns = [1, a, b, c, age, age**2, a * np.log(age), a * b]
    return sum(weight * column for weight, column in zip(tables["coefficients"]["estimate"], columns, strict=True))


@pytest.fixture(scope="module")
def curved():
    return ran("flags = contrast(m, order = 2, threshold = 0.3)  effects = effect_score(m, reference = [age = 40])")


def test_a_switched_flag_flows_into_every_variable_made_from_it(curved):
    groups = [group for size in (1, 2) for group in combinations("abc", size)]
    expected = {}
    for group in groups:
        on, off = (expit(log_odds(curved, **dict.fromkeys(group, to))) for to in (1, 0))
        expected[" & ".join(group)] = np.mean(on - off)
    assert by(curved["flags"]) == pytest.approx(expected)


def test_effects_agree_with_the_equation(curved):
    expected = {flag: abs((log_odds(curved) - log_odds(curved, **{flag: 0}))[TESTED[flag]].mean()) for flag in "abc"}
    assert by(curved["effects"]) == pytest.approx(expected)
    effects = dict(zip(TESTED["id"].cast(pl.String), log_odds(curved) - log_odds(curved, age=40), strict=True))
    assert by(curved["effects_rows"], "id") == pytest.approx(effects)


def fewest_by_hand(tables):
    high, fewest = expit(log_odds(tables)) >= 0.3, np.zeros(len(TESTED), int)
    for size in (3, 2, 1):
        for group in combinations("abc", size):
            flipped = {flag: 1.0 - TESTED[flag].to_numpy() for flag in group}
            fewest[(expit(log_odds(tables, **flipped)) >= 0.3) != high] = size
    return dict(zip(TESTED["id"].cast(pl.String), fewest, strict=True))


def test_a_sentence_names_the_smallest_set(curved):
    sentences = curved["flags_sentences"]
    assert by(sentences, "id", "size") == fewest_by_hand(curved)
    assert {1, 2} <= set(sentences["size"]) and sentences["smallest"].all()
    row = sentences.filter(pl.col("risk") > 0.3, size=1).row(0, named=True)
    assert row["risk_after"] < 0.3 and row["sentence"].endswith(f"{row['switched_on'] or row['switched_off']}.")


def test_a_search_that_is_cut_short_claims_no_more_than_it_knows(monkeypatch):
    monkeypatch.setattr(crossing, "MOST_SETS", 0)
    tables = ran("flags = contrast(m, threshold = 0.3)")
    sure, fewest = by(tables["flags_sentences"].filter("smallest"), "id", "size"), fewest_by_hand(tables)
    assert set(sure.values()) == {1, 2} and sure.items() <= fewest.items()


def test_members_and_levels_score_their_coefficients():
    tables = ran("effects = effect_score(m)", 'm = logistic(ill ~ dx + factor(site, ref = "north"), penalty = firth())')
    weights, scores = by(tables["coefficients"], "term"), by(tables["effects"])
    assert scores["dx[COMMON]"] == pytest.approx(abs(weights["dx[COMMON]"]))
    assert scores["site"] == pytest.approx(sum(abs(weights[f"site[{level}]"]) for level in ("east", "west", "SCARCE")))


def test_a_member_of_a_sparse_family_is_set():
    family = Family(("p", "q", "r"), 0.0, Entries(np.array([0, 2, 2, 4, 4]), np.array([0, 2, 1, 2]), np.ones(4)))
    changed = _with_member(family, "q", np.array([1.0, 1, 0, 1])).values
    assert (changed.starts.tolist(), changed.members.tolist()) == ([0, 3, 4, 5, 6], [0, 1, 2, 1, 2, 1])


def test_importance_finds_what_was_planted_whatever_the_jobs():
    model = "m = logistic(ill ~ a + noise + dx, penalty = ridge(lambda = 0.01))"
    one, two = (ran("shuffled = importance(m)", model, "folds = kfold(3)", jobs=jobs)["shuffled"] for jobs in (1, 2))
    losses = by(one)
    assert one.equals(two) and min(losses["a"], losses["dx"]) > 0.03 > 0.01 > abs(losses["noise"])


def test_weights_are_coefficients_times_deviations():
    tables = ran("both = associations(m, n)", "m = logistic(ill ~ a + age + b)  n = logistic(ill ~ age + a)")
    training = data()["patients"].filter(~pl.col("away"))
    weights = by(tables["coefficients"].filter(model="m"), "term")
    expected = {term: weights[term] * training[term].to_numpy().std() for term in ("a", "age", "b")}
    assert by(tables["both"], "term", "first") == pytest.approx(expected)
    assert by(tables["both"], "term", "second_z")["b"] is None


def test_no_identifier_is_released_even_with_no_disclosure_control(tmp_path):
    named = {name: table.with_columns(id=pl.format("SECRET{}", "id")) for name, table in data().items()}
    analyses = "f = contrast(m)  e = effect_score(m)  s = shap(m)  all = compare([m, n, o, p])"
    models = 'm = logistic(ill ~ a + age + dx, min_patients = 20)  n "Second" = logistic(ill ~ b)'
    models += "  o = logistic(ill ~ c)  p = logistic(ill ~ age)"
    text = STUDY.format(analyses=analyses, models=models, plans="later = external(away)", policy="none")
    done = run(compile_text(text.replace("{ dx =", '{ dx "Diagnoses" =')), named, out=tmp_path)
    released = {
        path.name: path.read_text()
        for path in tmp_path.rglob("*.*")
        if "private" not in path.relative_to(tmp_path).parts
    }
    assert [name for name, content in released.items() if "SECRET" in content or "_rows" in name] == []
    assert "s_rows" not in done.tables and done.private["s_rows"]["index"].notna().all()
    assert "Patient SECRET" in (tmp_path / "private/report.html").read_text()
    assert "Diagnoses [COMMON]" in released["analysis-s-m-summary.svg"]
    assert len(done.tables["all"]) == 6 and ">Second<" in released["analysis-all.svg"]


def test_curves_are_merged_only_under_a_policy_that_hides():
    text = STUDY.format(analyses="", models=CURVED, plans="later = external(away)", policy="cms")
    done = run(compile_text(text), data())
    released, private = (pl.from_pandas(tables["curves"]) for tables in (done.tables, done.private))
    assert set(released["curve"]) == set(private["curve"])
    for curve in ("roc", "decision"):
        merged, exact = (table.filter(curve=curve, part="test") for table in (released, private))
        assert exact["x"].is_sorted() and len(exact) > 2 * len(merged) > 4
        assert exact["events"].is_between(1, 10).any() and not merged["hidden"].any()


def test_no_patient_and_no_rare_member_is_released(tmp_path):
    analyses = "f = contrast(m, order = 2)  e = effect_score(m)  i = importance(m)  w = associations(m, n)"
    models = 'm = logistic(ill ~ a * b + rcs(age, 4) + factor(site, ref = "north") + dx, penalty = firth())'
    models += "  n = logistic(ill ~ dx + a, penalty = firth())"
    ran(analyses, models, "boot = bootstrap(2)", "opensafely", tmp_path / "run")
    files = {path.relative_to(tmp_path / "run").as_posix(): path for path in tmp_path.rglob("*.*") if path.is_file()}
    for name in (
        "tables/f_rows.csv",
        "tables/f_sentences.csv",
        "tables/e_rows.csv",
        "figures/analysis-f-1-flags-patients.svg",
    ):
        assert name not in files and f"private/{name}" in files
    assert all("SCARCE" in files[f"private/tables/{name}.csv"].read_text() for name in ("f", "w", "e_values"))
    released = "".join(path.read_text() for name, path in files.items() if not name.startswith("private/"))
    assert "dx[COMMON]" in released and "SCARCE" not in released and "has a risk of" not in released


@pytest.mark.parametrize(
    ("analysis", "model", "message"),
    [
        ("contrast(m)", "m = logistic(ill ~ age)", "has none"),
        ("contrast(m, order = 2)", CURVED, "over 2 pairs"),
        ('effect_score(m, reference = [site = "moon"])', "m = logistic(ill ~ site)", "no training row"),
    ],
)
def test_refusals(monkeypatch, analysis, model, message):
    monkeypatch.setattr(contrast, "MOST_PAIRS", 2)
    with pytest.raises(StudyError, match=message):
        ran(f"found = {analysis}", model)


@pytest.mark.parametrize("decimals", [0, 6])
def test_lowess_agrees_with_statsmodels(decimals):
    random = np.random.default_rng(1)
    x = random.uniform(0, 30, 200).round(decimals)
    y = np.sin(x / 5) + random.standard_t(3, 200) / 4
    assert lowess(x, y) == pytest.approx(reference_lowess(y, x, return_sorted=False), abs=1e-8)


def test_linkage_is_complete():
    # Single linkage would chain 4.4 to 0 and 2.
    order, joins = clustered(np.array([[0.0], [7.0], [2.0], [4.4]]))
    assert {frozenset(order[:2]), frozenset(order[2:])} == {frozenset((0, 2)), frozenset((1, 3))}
    assert sorted(heights.max() for _, heights in joins) == pytest.approx([2 / 7, 2.6 / 7, 1])
