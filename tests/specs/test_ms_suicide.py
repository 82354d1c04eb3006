import pytest
from prespec.runtime import run
from shipped import SPECS

EVERYONE = ["dx[296.22]", "dx[303.90]"]  # depression, alcohol
ONLY_IN_MS = ["dx[786.50]", "dx[558.9]", "dx[V15.82]"]  # chest pain, colitis, tobacco
BYSTANDER = "dx[715.96]"  # arthritis


@pytest.mark.slow
@pytest.mark.parametrize(("name", "waivers"), [("ms_suicide", 1), ("ms_suicide_repaired", 0)])
def test_the_tailored_model_finds_what_matters_only_in_ms(name, waivers):
    found = run(SPECS / f"{name}.study", params={"patients": 100_000})
    assert len(found.plan.waivers) == waivers

    weights = found.factors.set_index("term")
    tailored, general = weights["first"], weights["second"]
    assert general[EVERYONE].min() > max(general[[*ONLY_IN_MS, BYSTANDER]])
    assert (tailored[ONLY_IN_MS] > general[ONLY_IN_MS]).all()
    assert tailored[ONLY_IN_MS].min() > tailored[BYSTANDER]

    figures = found.prospective.query("model == 'tailored'")
    assert figures.query("metric == 'auc'").lower.item() > 0.5
    assert (figures.query("metric == 'lead_time_mean'").estimate > 0).sum() == 2
    assert len(found.in_ms) == 3
