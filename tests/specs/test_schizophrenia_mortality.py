import math

import pytest
from prespec.runtime import run
from prespec.runtime.synthetic import HAZARD_RATIOS
from shipped import NEURAL, SPECS

SMALL = {"patients": 40_000, "repeats": 1, "trials": 1, "folds": 2, "epochs": 5}

pytestmark = [pytest.mark.slow, NEURAL]


@pytest.mark.parametrize(("name", "waivers"), [("schizophrenia_mortality", 2), ("schizophrenia_mortality_repaired", 0)])
def test_delirium_and_alcohol_lead_and_levothyroxine_does_not(name, waivers):
    found = run(SPECS / f"{name}.study", params=SMALL)
    assert len(found.plan.waivers) == waivers

    terms = found.coefficients.query("model == 'hazards'").set_index("term")
    assert len(terms) == 21
    assert 0 < terms.lower["delirium"] < math.log(HAZARD_RATIOS["delirium"]) < terms.upper["delirium"]
    assert terms.lower["thyroid"] < 0 < terms.upper["thyroid"]

    change = found.singles.query("model == 'main'").set_index("feature").estimate
    assert "delirium" in change.nlargest(5)
    assert min(change["delirium"], change["substance_abuse"]) > max(change["thyroid"], 0)
    assert "delirium & substance_abuse" in {" & ".join(sorted(pair.split(" & "))) for pair in found.pairs.feature}
    assert found.excess.lower.item() > 1.5
