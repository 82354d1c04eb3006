import gc

import pytest
from planned import BINARY, HAZARD, validated
from polars.testing import assert_frame_equal
from prespec.runtime.metrics import Sample, table


@pytest.mark.parametrize("model", [BINARY, HAZARD])
def test_the_rows_of_a_resample_are_freed_without_the_collector(model):
    gc.collect()
    gc.disable()
    try:
        before = sum(issubclass(type(thing), Sample) for thing in gc.get_objects())
        validated("drawn = bootstrap(3)  folds = kfold(2)", model)
        assert sum(issubclass(type(thing), Sample) for thing in gc.get_objects()) == before
    finally:
        gc.enable()


def test_figures_on_several_threads_are_the_same(monkeypatch):
    monkeypatch.setattr(table, "_WORTH_THREADS", 0)
    one, two = (validated("folds = kfold(2)", HAZARD, report="thresholds = [0.3]", jobs=jobs) for jobs in (1, 2))
    assert_frame_equal(one.metrics, two.metrics, check_exact=True)
