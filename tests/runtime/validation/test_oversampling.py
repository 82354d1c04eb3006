"""`holdout(oversample_first = n)`."""

import numpy as np
import pytest
import statsmodels.api as sm
from planned import figure, invented, validated
from sklearn.metrics import roc_auc_score

PLAN = 'p = holdout(0.2, oversample_first = 3000) }\nallow overlap(p) because "To measure it."\nanalyses {'


def test_copies_are_split_and_weigh_the_fit_and_its_figures():
    found, data = validated(PLAN), invented()
    work = found.held_out("binary")
    train, test = work.folds[0].split.copies.values()
    assert (train.sum(), test.sum()) == (2400, 600) and train[test > 0].astype(bool).mean() > 0.95
    columns = sm.add_constant(np.column_stack([data["x"], data["z"]]))
    risks = sm.GLM(data["ill"] * 1.0, columns, sm.families.Binomial(), freq_weights=train).fit().predict(columns)
    assert work.prediction.risks[0, test > 0] == pytest.approx(risks[test > 0])
    expected = roc_auc_score(data["ill"], risks, sample_weight=test)
    assert figure(found.metrics, part="test", metric="auc")["estimate"] == pytest.approx(expected)
    assert any("copies of its own training rows" in notice.text for notice in found.notices)
