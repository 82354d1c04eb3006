import math
import re
from importlib.resources import files
from statistics import NormalDist

import pytest
from prespec.compiler import compile_study
from prespec.runtime import run
from prespec.runtime.synthetic import SPECTRA, TRANSITION_RATIOS

SPECS = files("prespec.specs")
SMALL = {"patients": 16_000, "repeats": 1, "folds": 2, "sizes": "[500, 1000]", "draws": 2}


def without_models(name):
    """The study's cohort, features and outcome, as one text."""
    shared = (SPECS / "definitions" / "psychosis.study").read_text("utf-8").partition("models {")[0]
    shared = re.sub(r"params \{.*?\}", "params { patients = 200000 }", shared, flags=re.DOTALL)
    return (SPECS / f"{name}.study").read_text("utf-8").replace('use "definitions/psychosis.study"', shared)


@pytest.mark.slow
def test_the_three_experiments_run_and_finer_diagnoses_overfit():
    found = run(SPECS / "psychosis.study", params=SMALL)
    c = found.metrics.query("metric == 'harrell_c'").groupby(["plan", "part", "model"]).estimate.first()
    assert len(c["internal", "test"]) == len(c["whole", "train"]) == 9
    optimism = c["geographic", "train"] - c["geographic", "test"]
    assert optimism["m3"] > optimism["m1"]
    assert c["internal", "test", "m1"] > 0.6
    assert len(found.granularity.query("metric == 'harrell_c'")) == 3
    assert set(found.sample_size.model) == {"m1", "m1_lasso", "m1_ridge"}


def test_the_repaired_study_has_the_same_models_and_no_waiver():
    published, repaired = (compile_study(SPECS / f"{name}.study") for name in ("psychosis", "psychosis_repaired"))
    assert (len(published.waivers), len(repaired.waivers)) == (1, 0)
    assert [model.formula for model in repaired.models] == [model.formula for model in published.models]


def test_the_repaired_cohort_gives_the_true_hazard_ratios_and_none_for_disability(tmp_path):
    model = """models { truth = cox(psychosis ~ I(age - 35) * gender + factor(ethnicity, ref = "White") + spectrum
                                    + disability, missing = "complete") }
               report { table_one = [category] }"""
    (tmp_path / "truth.study").write_text(without_models("psychosis_repaired") + model, encoding="utf-8")
    terms = run(tmp_path / "truth.study").coefficients.set_index("term")
    names = {"age": "I(age - 35)", "male": "gender[M]", "age:male": "I(age - 35):gender[M]"}
    truth = {names.get(name, f"ethnicity[{name}]"): ratio for name, ratio in TRANSITION_RATIOS.items()}
    truth |= {f"spectrum[{name}]": s.ratio for name, s in SPECTRA.items() if name != "Anxiety"} | {"disability": 1}
    assert set(terms.index) == set(truth)
    z = NormalDist().inv_cdf(1 - 0.025 / len(truth))  # intervals that hold all together 95% of the time
    for name, ratio in truth.items():
        assert abs(terms.estimate[name] - math.log(ratio)) < z * terms.se[name], name
    strength = (terms.estimate / terms.se).abs()
    assert strength.idxmax() == "spectrum[Acute and transient psychotic]"
    assert strength["disability"] < z < strength["ethnicity[Black]"]


def test_the_plan_keeps_the_text_of_both_files_of_one_name():
    texts = compile_study(SPECS / "psychosis.study").texts
    assert "allow future_selection" in texts["psychosis.study"]
    assert "m3_ridge" in texts["definitions/psychosis.study"]
