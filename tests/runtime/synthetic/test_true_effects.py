import math
from statistics import NormalDist

import numpy as np
import pytest
import statsmodels.api as sm
from prespec.runtime import run
from prespec.runtime.synthetic import (
    HAZARD_RATIOS,
    HEART_FAILURE_RATIOS,
    SELF_HARM_RATIOS,
    SELF_HARM_RATIOS_IN_MS,
    triggers,
)
from prespec.runtime.synthetic.draws import CLOSES, OPENS

STUDY = """
use "synthetic"
data { root = synthetic(patients = 80000, seed = 2) }
cohort { index = 2010-01-01  follow_up = 2015-01-01 }
features {
  ever          = diagnoses[time <= index]
  age           = age(birth)
  male          = gender == "M"
  admitted      = any(admissions[index - 1y < time <= index])
  albumin       = coalesce(last(labs[code == "albumin", index - 2y < time <= index])$value, 42)
  croydon       = borough == "Croydon"
  diabetes      = any(ever[icd10("E11")])
  heart_failure = any(ever[icd10("I50")])
  copd          = any(ever[icd10("J44")])
  schizophrenia = any(ever[icd10("F20")])
  cancer        = any(ever[icd10("C00-C97")])
  dementia      = any(ever[icd10("F00", "F01")])
  delirium      = any(ever[icd10("F05")])
  alcohol       = any(ever[icd10("F10")])
  hypertension  = any(ever[icd10("I10")])
}
outcomes { died = time_to(death, at = 4y) }
models { main = cox(died ~ .) }
"""


def test_every_true_hazard_ratio_is_recovered_and_a_bystander_has_none(tmp_path):
    (tmp_path / "truth.study").write_text(STUDY, encoding="utf-8")
    terms = run(tmp_path / "truth.study").coefficients.set_index("term")
    truth = HAZARD_RATIOS | {"hypertension": 1}
    assert set(terms.index) == set(truth)
    z = NormalDist().inv_cdf(1 - 0.025 / len(truth))  # intervals that hold all together 95% of the time
    for name, ratio in truth.items():
        assert abs(terms.estimate[name] - math.log(ratio)) < z * terms.se[name], name
        assert ratio == 1 or z * terms.se[name] < abs(math.log(ratio)) / 2, f"{name} is too imprecise to tell"


@pytest.mark.parametrize("event", ["heart failure", "self-harm"])
def test_a_condition_multiplies_a_rate_from_its_onset(event):
    random, size, midway = np.random.default_rng(1), 30_000, (OPENS + CLOSES) // 2
    ratios = HEART_FAILURE_RATIOS if event == "heart failure" else SELF_HARM_RATIOS | SELF_HARM_RATIOS_IN_MS
    has = {name: random.random(size) < 0.5 for name in ratios}
    onsets = {name: np.where(flag, midway, CLOSES + 1) for name, flag in has.items()}
    if event == "heart failure":
        who, when = triggers.heart_failure(random, np.full(size, OPENS - 60 * 365), onsets)
    else:
        who, when = triggers.self_harm(random, onsets)
        has |= {name: has[name] & has["multiple_sclerosis"] for name in SELF_HARM_RATIOS_IN_MS}
    columns = sm.add_constant(np.column_stack(list(has.values())).astype(float))
    for period, truth in [(when >= midway, np.log(list(ratios.values()))), (when < midway, 0)]:
        fit = sm.GLM(np.bincount(who[period], minlength=size), columns, sm.families.Poisson()).fit()
        assert np.all(np.abs(fit.params[1:] - truth) < 3.5 * fit.bse[1:])
