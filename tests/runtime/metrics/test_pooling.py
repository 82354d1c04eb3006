"""Random-effects pooling against metafor; reference/pooling.R made the numbers."""

from pathlib import Path

import polars as pl
import pytest
from prespec.runtime.metrics import Range
from prespec.runtime.metrics.pooling import pool

REFERENCE = Path(__file__).parent / "reference"


@pytest.mark.parametrize("expected", pl.read_csv(REFERENCE / "pooled.csv").to_dicts(), ids=lambda row: row["case"])
def test_pooling_matches_metafor(expected):
    sites = pl.read_csv(REFERENCE / "sites.csv").filter(case=expected["case"])
    found = pool(sites["figure"].to_numpy(), sites["se"].to_numpy(), Range[sites["range"][0]])._asdict()
    del found["se"]
    assert {"case": expected["case"], **found} == pytest.approx(expected, abs=1e-6)
