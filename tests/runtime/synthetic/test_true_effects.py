import math
from statistics import NormalDist

from prespec.runtime import run
from prespec.runtime.synthetic import HAZARD_RATIOS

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
