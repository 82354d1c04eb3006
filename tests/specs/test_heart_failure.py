import pytest
from prespec.runtime import run
from shipped import NEURAL, SPECS

SMALL = {"patients": 100_000, "repeats": 1, "trials": 1, "epochs": 2}
BYSTANDERS = ["arthritis", "depression"]

pytestmark = [pytest.mark.slow, NEURAL]


def flag_scores(found, model):
    return found.effects.query("model == @model").set_index("feature").estimate.dropna()


def test_resampling_before_the_split_inflates_the_auc():
    found = run(SPECS / "heart_failure.study", params=SMALL | {"resampled": 3000})
    auc = found.metrics.query("metric == 'auc' and part == 'test'").set_index(["plan", "model"]).estimate
    assert set(auc["honest"].index) == {"linear", "forest", "boosted", "network"}
    assert auc["published", "boosted"] > auc["honest", "boosted"] + 0.1
    assert flag_scores(found, "boosted").idxmax() == "ischaemic"


def test_the_true_drivers_lead_the_effect_scores_of_the_repaired_study():
    found = run(SPECS / "heart_failure_repaired.study", params=SMALL)
    assert not found.plan.waivers
    for model in ("boosted", "linear"):
        scores = flag_scores(found, model)
        assert list(scores.nlargest(2).index) == ["ischaemic", "hypertension"]
        assert scores[BYSTANDERS].max() < scores["hypertension"] / 2
