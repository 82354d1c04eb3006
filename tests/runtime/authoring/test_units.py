import numpy as np
import pytest
from prespec.runtime.authoring.units import two_clusters

RANDOM = np.random.default_rng(5)


def skewed(median, spread, size=2000, decimals=2):
    return np.round(median * np.exp(RANDOM.normal(0, spread, size)), decimals)


def clusters(*parts):
    values = np.concatenate(parts)
    return two_clusters(*np.unique(values[values > 0], return_counts=True))


@pytest.mark.parametrize("size", [60, 2000])
@pytest.mark.parametrize(
    ("low", "low_spread", "high", "high_spread"),
    [(1, 0.4, 88, 0.4), (7, 0.18, 53, 0.27), (13, 0.14, 130, 0.14), (37, 0.02, 98.6, 0.01)],
    ids=["creatinine", "hba1c", "haemoglobin", "temperature"],
)
def test_two_units_are_found(low, low_spread, high, high_spread, size):
    found = clusters(skewed(low, low_spread), skewed(high, high_spread, size, 1))
    assert (found.low, found.high) == pytest.approx((low, high), rel=0.15)


@pytest.mark.parametrize("size", [30, 100, 5000])
@pytest.mark.parametrize("spread", [0.1, 0.5, 2])
@pytest.mark.parametrize("decimals", [0, 2])
def test_skew_is_not_a_second_unit(size, spread, decimals):
    assert not any(clusters(skewed(5, spread, size, decimals)) for _ in range(20))


def test_scores_limits_and_strays_are_not_a_second_unit():
    assert not clusters(RANDOM.choice([1.0, 2, 3, 50, 100], 1000))
    assert not clusters(np.full(500, 0.01), skewed(0.02, 0.5, 50, 3), skewed(8, 0.4))
    assert not clusters(skewed(1, 0.3), skewed(88, 0.3, 4))
    assert not clusters(np.array([]))
