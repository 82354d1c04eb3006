import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError, compile_text
from prespec.runtime.analyses import vary
from prespec.runtime.analyses.compare import two_stage
from prespec.runtime.api import run
from statsmodels.stats.multitest import multipletests

STUDY = """
params {{ limit = {limit}  lowest = {lowest} }}
data {{ patients = table("patients", id = "id", x = number, z = number, y = number, away = flag, site = text) }}
cohort {{ include "High enough": x > lowest }}
outcomes {{ ill = y > limit }}
models {{ small = logistic(ill ~ x)  large = logistic(ill ~ x + z, missing = "complete") }}
validation {{ {plans} }}
analyses {{ found = {analysis} }}
report {{ disclosure = "{policy}" }}
"""


def patients(count=900):
    x, z, noise = np.random.default_rng(3).normal(size=(3, count))
    site = ["tiny"] * 3 + ["north"] * 150 + [None] * 200 + ["south"] * (count - 353)
    frame = pl.DataFrame({"id": range(count), "x": x, "z": z, "y": x + z + noise, "site": site})
    return frame.with_columns(away=pl.col("id") % 2 == 0, z=pl.when(pl.col("id") < 860).then("z"))


def ran(analysis, plans="later = external(away)", policy="none", jobs=1, out=None, limit=0, lowest=-9):
    text = STUDY.format(analysis=analysis, plans=plans, policy=policy, limit=limit, lowest=lowest)
    return run(compile_text(text), {"patients": patients()}, jobs=jobs, out=out)


def held_out(done):
    scores = pl.from_pandas(done.predictions).filter(part="test").pivot("model", index="id", values="score")
    return scores.with_columns(pl.col("id").cast(pl.Int64)).join(patients(), on="id")


def wins(rows, model):
    cases, controls = (rows.filter((pl.col("y") > 0) == ill)[model].to_numpy() for ill in (True, False))
    return (np.sign(cases[:, None] - controls) + 1) / 2


@pytest.mark.parametrize("power", [0.2, 1, 4, 12, 400])
def test_two_stages_agree_with_statsmodels(power):
    p = np.random.default_rng(0).random(12) ** power
    adjusted = two_stage(np.append(np.nan, p))
    assert np.isnan(adjusted[0]) and adjusted[1:] == pytest.approx(multipletests(p, method="fdr_tsbky")[1])


def test_compare_is_delong_on_the_shared_rows():
    done = ran("compare(small, large)")
    shared = held_out(done).drop_nulls("large")
    gain = wins(shared, "large") - wins(shared, "small")
    variance = sum(gain.mean(axis).var(ddof=1) / gain.shape[1 - axis] for axis in (0, 1))
    assert list(done.found.loc[0, ["estimate", "se"]]) == pytest.approx([gain.mean(), variance**0.5])


def test_compare_over_folds_agrees_with_the_plans_own_figures():
    done = ran("compare(small, large)", "folds = kfold(3)")
    own = done.metrics.query("model == 'large' and part == 'test' and metric == 'auc'").estimate.item()
    assert done.found.second_estimate.item() == pytest.approx(own)


def test_models_that_share_no_plan_are_not_compared():
    with pytest.raises(StudyError, match="no plan holds rows out from all"):
        ran("compare(small, large)", "one = kfold(3, models = small)  all = apparent()")


def test_subgroups_are_of_the_narrowed_held_out_rows():
    done = ran("subgroups(small, by = [site], on = x > -1)")
    found = done.found.query("metric == 'auc'").set_index("group").estimate
    rows = held_out(done).filter(pl.col("x") > -1).with_columns(pl.col("site").fill_null("(missing)"))
    for site in ("north", "south", "(missing)"):
        assert found[site] == pytest.approx(wins(rows.filter(site=site), "small").mean())


@pytest.mark.parametrize("policy", ["opensafely", "cms"])
def test_a_small_group_is_hidden_with_its_complement_and_is_not_named(policy, tmp_path):
    found = ran("subgroups(small, by = [site])", policy=policy, out=tmp_path / "run").found
    assert set(found.dropna(subset="estimate").group) == {"south", "(missing)"}
    public = [path for path in (tmp_path / "run").rglob("*.*") if "private" not in path.parts[len(tmp_path.parts) :]]
    assert not [path for path in public if "tiny" in path.read_text()]
    assert "tiny" in (tmp_path / "run/private/report.html").read_text()


def test_a_learning_curve_ends_at_the_plans_own_figures_for_any_jobs():
    analysis = "learning_curve(small, sizes = [30, 450, 451], repeats = 3)"
    done = ran(analysis)
    curve = done.found.query("metric == 'auc'").set_index(["size", "part"])
    own = done.metrics.query("model == 'small' and metric == 'auc'").set_index("part").estimate
    assert dict(curve.loc[450].estimate) == pytest.approx(dict(own))
    assert curve.spread_low[30, "train"] < curve.spread_high[30, "train"]
    assert "too few patients" in curve.note[451, "test"]
    assert done.found.equals(ran(analysis, jobs=2).found)


def test_a_variant_is_the_study_with_those_params_and_cohorts_share_an_extraction(monkeypatch):
    calls, extract = [], vary.extract
    monkeypatch.setattr(vary, "extract", lambda *arguments: calls.append(1) or extract(*arguments))
    found = ran("vary(small, limit = [0, 1], lowest = [-9, -1])").found
    own = ran("compare(small, large)", limit=1, lowest=-1).metrics.query("model == 'small'")
    assert list(found.query("variant == 'limit = 1, lowest = -1'").estimate) == pytest.approx(list(own.estimate))
    assert len(calls) == 2


def test_a_refused_variant_is_named():
    with pytest.raises(StudyError, match="in `found`, with limit = 99"):
        ran("vary(small, limit = [0, 99])")


def test_sample_size_comes_from_released_counts_and_few_test_events_are_warned_of(tmp_path):
    done = ran("compare(small, large)", policy="opensafely", limit=2, out=tmp_path / "run")
    size = done.required_size.set_index("model").loc["large"]
    share = size.events / size.rows
    assert (size.parameters, size.events % 5) == (2, 0)
    assert size.for_precision == np.ceil(1.96**2 * share * (1 - share) / 0.05**2)
    assert "fewer than 100 events" in done.report.read_text()


def test_a_grouping_is_called_as_the_analysis_writes_it():
    text = STUDY.format(analysis="subgroups(small, by = [x])", plans="", policy="none", limit=0, lowest=-9)
    named = compile_text(text.replace("ill ~ x + z", "ill ~ factor(x)")).analyses[0]
    assert named.name_of(named.node.options["by"][0]) == "x"
