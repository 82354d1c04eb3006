import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from prespec.compiler import compile_text
from prespec.runtime import StudyError, run

STUDY = """
params { youngest = 0 }
data { patients = table("patients", id = "id", age = number, ill = flag) }
cohort { include "Old enough": age >= youngest }
models { main = logistic(ill ~ age) }
"""


@pytest.fixture
def patients():
    random = np.random.default_rng(1)
    age = random.uniform(20, 80, 403)
    return pd.DataFrame({"id": range(403), "age": age, "ill": random.random(403) < age / 120})


def test_frames_in_and_frames_out(patients):
    results = run(compile_text(STUDY), data={"patients": patients})
    expected = sm.Logit(patients.ill, sm.add_constant(patients.age)).fit(disp=False).params
    assert results.coefficients.estimate.tolist() == pytest.approx(expected.tolist())
    assert results.attrition.patients[0] == 405
    assert results.private["attrition"].patients[0] == len(results.dataset) == 403
    assert results.report is None


def test_paths_params_and_a_folder(patients, tmp_path):
    patients.to_csv(tmp_path / "patients.csv", index=False)
    (tmp_path / "s.study").write_text(STUDY)
    results = run(tmp_path / "s.study", data=tmp_path, out=tmp_path / "out", params={"youngest": 40})
    assert len(results.dataset) == (patients.age >= 40).sum()
    assert results.report.is_file()


def test_faults_are_study_errors(patients):
    with pytest.raises(StudyError, match="ill"):
        run(compile_text(STUDY), data={"patients": patients.drop(columns="ill")})
    with pytest.raises(StudyError, match="where its data are"):
        run(compile_text(STUDY))
