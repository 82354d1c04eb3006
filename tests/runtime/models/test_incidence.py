"""The series for competing risks against the product limit, taken one time after another."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from prespec.runtime.models.incidence import advance


def risks(steps, ratios):
    state = np.vstack([ratios, np.ones(ratios.shape[1]), np.zeros(ratios.shape[1])])
    for part in np.array_split(steps, [1000], axis=1):
        advance(part, state)
    return state[3]


@pytest.mark.parametrize("rival_share", [0.0, 0.5, 0.999])
def test_many_event_times_lose_no_digit(rival_share):
    random = np.random.default_rng(1)
    is_rival = random.random(3000) < rival_share
    steps = np.array([~is_rival, is_rival]) * random.exponential(1e-4, 3000)
    steps[0, 2500] = 0.6  # a last few at risk
    ratios = np.hstack([np.exp(random.normal(0, 4, (2, 300))), [[0, 1e300, 1e-200], [1, 1, 1e300]]])
    expected, free = 0.0, 1.0
    for step in steps.T:
        own, other = step[:, None] * ratios
        expected, free = expected + free * own / np.maximum(own + other, 1), free * np.maximum(1 - own - other, 0)
    found = risks(steps, ratios)
    assert_allclose(found, expected, rtol=1e-12)
    assert_array_equal(risks(steps, ratios[:, 5:12]), found[5:12])  # so equal rows tie, whatever is beside them
