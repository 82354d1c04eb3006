"""reference/make.R made the patients and the expected figures."""

from functools import cache
from pathlib import Path

import polars as pl
import pytest
from evaluated import evaluation, figures, flags, times

FOLDER = Path(__file__).parent / "reference"
EXPECTED = pl.read_csv(FOLDER / "figures.csv").rows()


@cache
def found(case):
    d = pl.read_csv(FOLDER / "patients.csv")
    status = d["status" if case == "competing" else "event"]
    outcome = flags(d["flag"]) if case.startswith("flag") else times(d["time"], status, 20, 30)
    patient = d["patient"] if case in ("flag_weighted", "time_repeated") else None
    weights = d["weight"] if case == "flag_weighted" else None
    return figures(evaluation(outcome, d["risk"], d["score"], patient, weights), thresholds=(0.4,))


@pytest.mark.parametrize(("case", "metric", "estimate", "se"), EXPECTED)
def test_figure(case, metric, estimate, se):
    column = metric.removeprefix("rate_") if metric.startswith("rate_") else "estimate"
    row = found(case)[metric.removesuffix(f"_{column}")]
    assert row[column] == pytest.approx(estimate, rel=1e-6)
    if se is not None:
        # riskRegression's influences use the exponential form of G and a divisor of n - 1.
        by_score = case != "flag" and metric in ("auc", "brier")
        assert row["se"] == pytest.approx(se, rel=5e-3 if by_score else 1e-5)
