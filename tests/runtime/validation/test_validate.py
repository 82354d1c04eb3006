import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal
from prespec.compiler import StudyError, compile_text
from prespec.runtime.context import Context
from prespec.runtime.dataset import Dataset, Flags, Times
from prespec.runtime.validation import validate, values_needed
from sklearn.metrics import brier_score_loss, roc_auc_score

STUDY = """study "Invented" {{}}
data {{ patients = table("patients", x = number, z = number, away = flag, late = flag, ill = flag, years = number) }}
outcomes {{ fell_ill = ill  onset = Surv(years, ill, at = [1, 2]) }}
models {{ {models} }}
validation {{ {plans} }}
report {{ thresholds = [0.3]  specificity = [0.8] }}
"""
BINARY = "binary = logistic(fell_ill ~ x + z)"
HAZARD = "hazard = cox(onset ~ x + z)"
ROWS = 240


def columns(**changed):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, ROWS))
    made = {"x": x, "z": z, "ill": random.random(ROWS) < 1 / (1 + np.exp(-x)), "years": random.exponential(2, ROWS)}
    made |= {"away": np.arange(ROWS) >= 160, "late": np.arange(ROWS) < 40}
    return {name: np.asarray(column, float) for name, column in (made | changed).items()}


@pytest.fixture
def study(tmp_path):
    def prepare(plans, models=BINARY, jobs=1, **changed):
        """Two rows per patient."""
        plan, data = compile_text(STUDY.format(models=models, plans=plans), folder=tmp_path), columns(**changed)
        needed = [*values_needed(plan), *(v.node.value for m in plan.models for term in m.terms for v in term)]
        timed = Times(data["years"], data["ill"].astype(np.int8), None, (1.0, 2.0), False)
        outcomes = {o.node: timed if o.name == "onset" else Flags(data["ill"]) for o in plan.outcomes}
        ids, patient = pl.Series([f"p{n}" for n in range(ROWS // 2)]), np.arange(ROWS, dtype=np.int32) // 2
        return Context(plan, jobs), Dataset(ids, patient, None, {v: data[v.column.header] for v in needed}, outcomes)

    return prepare


def figure(validated, **keys):
    return validated.metrics.filter(**keys).row(named=True)


def test_bootstrap_matches_refitting_by_hand_on_resampled_patients(study):
    context, dataset = study("internal = bootstrap(25)")
    data = columns()
    y, x = data["ill"], sm.add_constant(np.column_stack([data["x"], data["z"]]))

    def figures(fitted, tested):
        risk = sm.Logit(y[fitted], x[fitted]).fit(disp=0).predict(x[tested])
        return np.array(
            [roc_auc_score(y[tested], risk), brier_score_loss(y[tested], risk), y[tested].sum() / risk.sum()]
        )

    everyone = np.arange(ROWS)
    drawn = [context.random("bootstrap", n).integers(120, size=120) for n in range(25)]
    resamples = [np.concatenate([2 * patients, 2 * patients + 1]) for patients in drawn]
    own = np.array([figures(rows, rows) for rows in resamples])
    optimisms = own - [figures(rows, everyone) for rows in resamples]
    optimism = optimisms.mean(axis=0)
    validated = validate(context, dataset)
    auc, brier, oe = (figure(validated, part="corrected", metric=metric) for metric in ("auc", "brier", "oe"))
    assert [row["estimate"] for row in (auc, brier, oe)] == pytest.approx(figures(everyone, everyone) - optimism)
    assert [auc["lower"], auc["upper"]] == pytest.approx(np.quantile(own[:, 0], [0.025, 0.975]) - optimism[0])
    assert [oe["lower"], oe["upper"]] == pytest.approx(np.quantile(1 - optimisms[:, 2], [0.025, 0.975]))


def test_figures_depend_on_neither_jobs_nor_names_nor_other_models(study):
    alone = validate(*study("a = bootstrap(8)", HAZARD))
    among = validate(*study("b = bootstrap(8)", f"{BINARY}  {HAZARD}", jobs=3))
    assert_frame_equal(alone.metrics.drop("plan"), among.metrics.filter(model="hazard").drop("plan"), check_exact=True)


def test_held_out_rows_reach_no_fit_and_no_cut_off(study):
    plans, ill = "abroad = external(away)  internal = bootstrap(5)", columns()["ill"]
    first = validate(*study(plans, f"{BINARY}  {HAZARD}"))
    second = validate(*study(plans, f"{BINARY}  {HAZARD}", ill=np.append(ill[:160], 1 - ill[160:])))
    trained = pl.col("part") != "test"
    assert_frame_equal(first.metrics.filter(trained), second.metrics.filter(trained), check_exact=True)
    assert first.metrics["threshold"].equals(second.metrics["threshold"])
    assert_frame_equal(first.predictions, second.predictions, check_exact=True)
    assert len(first.predictions.filter(model="hazard", part="test")) == 2 * 80


def test_development_rows_are_those_that_no_plan_holds_out(study):
    plans = "a = external(away)  b = external(late)  c = apparent()  d = apparent(on = away, models = [binary])"
    validated = validate(*study(plans, f"{BINARY}  {HAZARD}"))
    sizes = validated.metrics.filter(metric="n", model="binary").select("plan", "part", "estimate").rows()
    assert sizes[:4] == [("a", "train", 120), ("a", "test", 80), ("b", "train", 120), ("b", "test", 40)]
    assert sizes[4:] == [("c", "train", 120), ("d", "train", 80)]
    assert figure(validated, plan="d", metric="cal_slope")["estimate"] == pytest.approx(1)
    assert validated.metrics.filter(plan="d", model="hazard").is_empty()
    assert {name: int(parts["train"].sum()) for name, parts in validated.parts.items()} == {"a": 120, "b": 120}


def test_failed_resamples_are_counted(study):
    context, dataset = study("internal = bootstrap(30)", ill=np.isin(np.arange(ROWS), [10, 11]))
    missed = sum(5 not in context.random("bootstrap", n).integers(120, size=120) for n in range(30))
    [notice] = [notice for notice in validate(context, dataset).notices if "could not be fitted" in notice.text]
    assert (notice.names["count"], notice.names["model"]) == (str(missed), "binary")


def test_rows_that_on_cannot_place_are_counted(study):
    validated = validate(*study("some = apparent(on = away)", away=[np.nan] * 40 + [1] * 200))
    assert [notice.counts for notice in validated.notices if "`on`" in notice.text] == [{"rows": 40}]


def test_a_held_out_part_that_the_model_cannot_use_says_so(study):
    x = np.append(columns()["x"][:160], [np.nan] * 80)
    models = 'hazard = cox(onset ~ x + z, missing = "complete")'
    tested = validate(*study("abroad = external(away)", models, x=x)).metrics.filter(part="test")
    assert dict(tested.filter(pl.col("note").is_null()).select("metric", "estimate").rows()) == {"n": 0, "events": 0}


@pytest.mark.parametrize(
    ("plans", "away", "words"),
    [
        ("abroad = external(away)", [np.nan] + [0, 1] * 119 + [0], "missing for some rows"),
        ("abroad = external(away)", [0] * ROWS, "holds out no row"),
        ("abroad = external(away)", [1] * ROWS, "holds out every row"),
        ("a = external(away)  b = external(late)", [0] * 40 + [1] * 200, "between them"),
        ("some = bootstrap(5, on = away)", [0] * ROWS, "true for no row"),
    ],
)
def test_a_plan_with_no_rows_to_work_on_is_refused(study, plans, away, words):
    with pytest.raises(StudyError, match=words):
        validate(*study(plans, away=away))
