"""Any text gives a sound plan or a refusal."""

import mutated
import pytest
from hypothesis import HealthCheck, given, settings, strategies


@pytest.mark.parametrize("mutate", [mutated.with_another_token, mutated.with_another_expression, mutated.with_any_call])
@settings(derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(random=strategies.randoms(use_true_random=True))
def test_a_changed_study_compiles_or_is_refused(mutate, random):
    mutated.check(mutate(random))
