from importlib.resources import files

import numpy as np
import pytest
from prespec.compiler import compile_study
from prespec.runtime import run

STUDY = files("prespec.specs") / "crisis.study"
SMALL = {
    "patients": 3_000,
    "trials": 2,
    "rival_trials": 1,
    "trees": 15,
    "epochs": 1,
    "samples": 2,
    "stables": "[1w]",
    "horizons": "[2w, 4w]",
    "leads": "[0w]",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    study = tmp_path_factory.mktemp("crisis") / "small.study"
    study.write_text('use "crisis"\nanalyses { everything = shap(boosted, top = 1000) }', encoding="utf-8")
    return run(study, params=SMALL)


def test_it_has_the_48_definitions_and_needs_no_waiver():
    plan = compile_study(STUDY)
    [definitions] = [analysis for analysis in plan.analyses if analysis.name == "definitions"]
    assert len({variant.plan.digest for variant in definitions.variants}) == 48
    assert plan.waivers == ()


@pytest.mark.slow
def test_the_true_drivers_lead_the_attributions_and_null_features_do_not(found):
    leading = list(found.drivers.feature[:10])
    assert {"latest_scores[self-harm]", "weeks_since_appointment[missed]", "weeks_since_crisis"} <= set(leading[:5])
    assert not {"female", "season_sin", "season_cos"} & set(leading)


@pytest.mark.slow
def test_every_part_of_the_method_runs(found):
    assert len(found.dataset.columns.drop(["id", "index", "relapse"])) >= 190
    assert len(found.ranking.query("metric == 'auc'")) == 45  # each pair of ten models
    assert found.stability.similarity.between(0.3, 1).all()
    assert set(found.definitions.query("metric == 'auc'").model) == {"boosted"}


@pytest.mark.slow
def test_shap_values_sum_to_the_score_less_one_constant(found):
    rows = found.everything_rows
    totals = rows.groupby(["id", rows.groupby(["id", "feature"]).cumcount()]).shap.sum()
    tested = found.predictions.query("model == 'boosted' and part == 'test'")
    scores = {patient: weeks.to_numpy() for patient, weeks in tested.groupby("id").score}

    def fits(base):  # an explained row names its patient but not its week
        return all(np.abs(scores[patient] - base - total).min() < 1e-4 for (patient, _), total in totals.items())

    assert totals.std() > 0.1
    assert any(fits(base) for base in scores[totals.index[0][0]] - totals.iloc[0])
