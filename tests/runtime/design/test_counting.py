import numpy as np
import pytest
from prespec.runtime.design import patients_by


@pytest.mark.parametrize(("rows", "patients"), [(0, 1), (500, 40), (30, 100_000)])
def test_a_patient_counts_once_in_each_group(rows, patients):
    random = np.random.default_rng(2)
    patient, groups = random.integers(patients, size=rows), random.integers(7, size=rows)
    copies = 1.0 + np.arange(patients) % 3
    members = [set(patient[groups == group]) for group in range(9)]
    assert patients_by(patient, groups, 9).tolist() == [len(own) for own in members]
    assert patients_by(patient, groups, 9, copies[patient]).tolist() == [copies[list(own)].sum() for own in members]
