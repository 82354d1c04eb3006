"""`mlp`, `lstm` and `reduce`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
import studies
from hand_models import Cohort
from prespec.compiler import StudyError
from prespec.compiler.plan import Step
from prespec.runtime import run
from prespec.runtime.dataset import Flags, Times
from prespec.runtime.models import Training, learner, load
from seeded_fits import CONTEXT, fit
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

N = 2000
TRAIN = np.arange(N) < 1500
A, B, C, NOISE = np.random.default_rng(0).normal(size=(4, N))
TRAINING = {"epochs": 30, "batch_size": 64, "optimizer": "adam", "learning_rate": 0.01}
PCA2 = Step(kind="pca", options={"n": 2})


def network(data, kind, **options):
    own = {"steps": 3, "activation": ("tanh",)} if kind == "lstm" else {"activation": ("relu",)}
    model = data.model("a", "b", **TRAINING | own | {"hidden": (8, 8), "dropout": 0.1} | options)
    return model.replace(node=model.node.replace(kind=kind))


def autoencoder(**options):
    own = {"hidden": (2,), "activation": ("tanh",), "l1": 0.0, "output": "sigmoid", "loss": "cross_entropy"}
    return Step(kind="autoencoder", options=TRAINING | own | options)


def planted(kind, a=A, happened=None):
    """A product of the predictors, or `a` as it was two rows ago."""
    signal = np.roll(A, 2) * (np.arange(N) % 10 >= 2) > 0.3 if kind == "lstm" else A * B > 0
    return Cohort(Flags(signal * 1.0 if happened is None else happened), np.arange(N) // 10, a=a * 500 + 9000, b=B)


def correlated(outcome=None, **more):
    flags = Flags((A + NOISE > 0) * 1.0)
    return Cohort(outcome or flags, a=A * 100, b=A + B / 3, c=C, d=C + A / 2 + NOISE / 9, **more)


def auc(data, fitted):
    return roc_auc_score(data.outcome.happened[~TRAIN], fitted.predict(~TRAIN).score[~TRAIN])


@pytest.mark.parametrize("kind", ["mlp", "lstm"])
def test_a_network_finds_what_logistic_regression_misses(kind):
    data = planted(kind)
    assert auc(data, fit(data, data.model("a", "b"), TRAIN)) < 0.6
    assert auc(data, fit(data, network(data, kind), TRAIN)) > 0.97


@pytest.mark.parametrize("kind", ["mlp", "lstm", "pca", "autoencoder"])
def test_fits_repeat_on_threads_and_survive_saving(kind, tmp_path):
    data = planted(kind)
    reduce = {"pca": PCA2, "autoencoder": autoencoder(epochs=2)}.get(kind)
    model = data.model("a", "b", reduce=reduce) if reduce else network(data, kind, epochs=2)
    first = fit(data, model, TRAIN)
    risks = first.predict(data.everyone).risks
    with ThreadPoolExecutor(3) as pool:
        same, again, other = pool.map(lambda key: fit(data, model, TRAIN, key=key), [(), (), (1,)])
    first.save(tmp_path)
    unlabelled = replace(data.dataset, outcomes={})
    for fitted in (same, again, load(tmp_path, model, unlabelled), first.on(unlabelled)):
        assert np.array_equal(fitted.predict(data.everyone).risks, risks)
    assert np.array_equal(other.predict(data.everyone).risks, risks) == (kind == "pca")
    assert np.array_equal(first.predict(~TRAIN).risks[0, ~TRAIN], risks[0, ~TRAIN])


@pytest.mark.parametrize("kind", ["mlp", "lstm", "autoencoder"])
def test_nothing_is_learned_from_other_patients(kind):
    def scores(data):
        reduced = data.model("a", "b", reduce=autoencoder(epochs=2))
        model = reduced if kind == "autoencoder" else network(data, kind, epochs=2)
        return fit(data, model, TRAIN).predict(TRAIN).score[TRAIN]

    data = planted(kind)
    changed = planted(kind, np.where(TRAIN, A, 50), np.where(TRAIN, data.outcome.happened, 1))
    assert np.array_equal(scores(data), scores(changed))


def test_a_row_counts_as_often_as_its_copies():
    data = planted("mlp", happened=(NOISE > 0) * 1.0)
    fitted = fit(data, network(data, "mlp"), 1 + 3 * data.outcome.happened)
    assert fitted.predict(data.everyone).risks.mean() == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(("row", "reached"), [(13, [13, 14, 15]), (19, [19]), (0, [0, 1, 2])])
def test_an_lstm_reads_only_its_patients_latest_rows(row, reached):
    data, changed = planted("lstm"), planted("lstm", A + (np.arange(N) == row))
    model, _ = (network(own, "lstm", epochs=1) for own in (data, changed))
    fitted = fit(data, model)
    before, after = (own.predict(data.everyone).score for own in (fitted, fitted.on(changed.dataset)))
    assert np.flatnonzero(before != after).tolist() == reached


def test_an_lstm_passes_over_an_incomplete_row_and_not_over_an_unknown_outcome():
    gap = np.arange(N) == 10
    data, incomplete, unknown = planted("lstm"), planted("lstm", np.where(gap, np.nan, A)), planted("lstm")
    unknown.outcome = Flags(np.where(gap, np.nan, data.outcome.happened))
    model, *_ = (network(own, "lstm", epochs=1, missing="complete") for own in (data, incomplete, unknown))
    fitted = fit(data, model)
    moved = replace(data.dataset, patient=(data.patient - gap).astype(np.int32))
    whole, passed, kept, without = (
        fitted.on(dataset).predict(data.everyone).score[11:13]
        for dataset in (data.dataset, incomplete.dataset, unknown.dataset, moved)
    )
    assert np.array_equal(kept, whole) and np.array_equal(passed, without) and (passed != whole).all()


def test_pca_is_scikit_learns():
    data, copies = correlated(), TRAIN * (1 + np.arange(N) % 3)
    model = data.model(*"abcd", reduce=PCA2)
    columns, rows = np.column_stack([data.columns[name] for name in "abcd"]), np.repeat(np.arange(N), copies)
    standard = StandardScaler().fit(columns[rows]).transform(columns)
    components = sm.add_constant(PCA(2).fit(standard[rows]).transform(standard))
    expected = sm.Logit(data.outcome.happened[rows], components[rows]).fit(disp=0)
    fitted = fit(data, model, copies)
    assert fitted.coefficients(model)["term"].to_list() == ["(Intercept)", "component 1", "component 2"]
    assert fitted.coefficients(model)["estimate"].to_numpy() == pytest.approx(expected.params, abs=1e-5)
    assert fitted.predict(data.everyone).risks[0] == pytest.approx(expected.predict(components), abs=1e-5)
    assert learner(CONTEXT, model, data.dataset).size(Training(copies * 1.0))[1] == 2


def test_every_component_gives_back_the_model_with_its_strata_offsets_and_gaps():
    times = Times(np.exp(NOISE - A), np.ones(N, np.int8), None, (1.0,), False)
    levels = {name: np.where(x > 0, "x", "y") for name, x in (("site", B), ("sex", C))}
    data = correlated(times, gaps=np.where(B > 1, np.nan, C), **levels)
    terms = "a", "gaps", "sex", data.variable("site", "strata"), data.variable("d", "offset")
    plain, reduced = (
        fit(data, data.model(*terms, missing="complete", reduce=reduce), TRAIN).predict(data.everyone).risks
        for reduce in (None, Step(kind="pca", options={"n": 4}))
    )
    assert np.isnan(plain).any() and reduced == pytest.approx(plain, abs=1e-5, nan_ok=True)


def test_pca_refuses_more_components_than_columns():
    data = correlated()
    with pytest.raises(StudyError, match="more components than it has columns"):
        fit(data, data.model("a", reduce=PCA2))


def test_an_autoencoder_keeps_the_signal_that_pca_does_unless_l1_silences_it():
    data = correlated()
    free, silenced = (fit(data, data.model(*"abcd", reduce=autoencoder(l1=l1)), TRAIN) for l1 in (0.0, 10.0))
    assert auc(data, free) == pytest.approx(auc(data, fit(data, data.model(*"abcd", reduce=PCA2), TRAIN)), abs=0.01)
    spreads = [own.reduction.machine_scores(np.arange(N)).std() for own in (free, silenced)]
    assert spreads[1] < spreads[0] / 10


def test_a_network_that_diverges_is_refused():
    data = planted("mlp")
    with pytest.raises(StudyError, match="diverged"):
        fit(data, network(data, "mlp", learning_rate=1e30, epochs=1))


def test_an_lstm_needs_several_rows_a_patient_and_no_mice():
    assert "one row per patient" in studies.errors("models { m = lstm(relapsed ~ bmi) }")[0]
    assert "cannot impute" in studies.errors("models { m = lstm(relapsed ~ bmi, missing = mice()) }")[0]


@pytest.mark.parametrize("model", ["mlp(y ~ sex)", "logistic(y ~ sex, reduce = autoencoder())"])
def test_without_the_extra_a_run_says_how_to_install_it_before_it_reads_data(model, monkeypatch):
    plan = studies.plan(f"outcomes {{ y = occurs(dx, within = 1y) }} models {{ m = {model} }}")
    monkeypatch.setitem(sys.modules, "keras", None)
    with pytest.raises(StudyError, match=r'pip install "\.\[neural\]"'):
        run(plan, "no such folder")


def test_keras_is_quiet_and_leaves_the_home_and_the_environment_alone(tmp_path):
    code = "import os, prespec.runtime.models.neural.backend; print(os.environ['KERAS_BACKEND'])"
    environment = os.environ | {"HOME": str(tmp_path), "KERAS_BACKEND": "torch"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("torch\n", "") and not list(tmp_path.glob("**/*keras*"))
