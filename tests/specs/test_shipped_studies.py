import math
from importlib.resources import files

import numpy as np
import pytest
from lifelines import CoxPHFitter
from lifelines.datasets import load_gbsg2
from prespec.compiler import compile_study
from prespec.runtime import run
from prespec.runtime.synthetic import HAZARD_RATIOS

SPECS = files("prespec.specs")


def run_edited(name, folder, edits):
    text = (SPECS / f"{name}.study").read_text(encoding="utf-8")
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    (folder / "edited.study").write_text(text, encoding="utf-8")
    return run(folder / "edited.study")


@pytest.mark.parametrize("name", sorted(path.name for path in SPECS.iterdir() if path.name.endswith(".study")))
def test_it_compiles_without_warnings(name):
    assert compile_study(SPECS / name).warnings == ()


def test_the_quick_start_finds_the_true_hazard_ratios_and_the_borough_that_differs(tmp_path):
    found = run_edited("quickstart", tmp_path, {"bootstrap(200)": "bootstrap(10)"})
    terms = found.coefficients.set_index("term")
    for name in ("male", "diabetes", "heart_failure", "copd", "schizophrenia", "admitted", "albumin"):
        assert terms.lower[name] < math.log(HAZARD_RATIOS[name]) < terms.upper[name], name
    [ratio] = found.metrics.query("plan == 'geographic' and part == 'test' and metric == 'oe'").itertuples()
    assert 1 < ratio.lower < HAZARD_RATIOS["croydon"] < ratio.upper


def test_the_breast_cancer_study_agrees_with_lifelines(tmp_path):
    found = run_edited("breast_cancer", tmp_path, {"bootstrap(500)": "bootstrap(10)", "rcs(age, 4)": "age"})
    trial = load_gbsg2()
    columns = {
        "age": trial.age,
        "postmenopausal": trial.menostat == "Post",
        "hormonal": trial.horTh == "yes",
        "size": trial.tsize,
        "grade[II]": trial.tgrade == "II",
        "grade[III]": trial.tgrade == "III",
        "log(nodes)": np.log(trial.pnodes),
        "log(progesterone + 1)": np.log1p(trial.progrec),
        "log(oestrogen + 1)": np.log1p(trial.estrec),
    }
    expected = CoxPHFitter().fit(trial[["time", "cens"]].assign(**columns), "time", "cens").params_
    assert found.coefficients.set_index("term").estimate.to_dict() == pytest.approx(expected.to_dict(), abs=1e-4)
    assert set(found.metrics.query("metric == 'events'").estimate) == {299}
