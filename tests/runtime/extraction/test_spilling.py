import errno
import os
import tempfile

import numpy as np
import polars as pl
import pytest
from prespec.compiler import StudyError
from prespec.runtime import run
from prespec.runtime.context import Context
from prespec.runtime.extraction import spilling
from prespec.runtime.extraction.scan import Batch, Blocks
from weekly import write_weekly


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_weekly(tmp_path_factory.mktemp("weekly"), "parquet", model=False)


@pytest.mark.parametrize("budget", [0, 150_000])
def test_spilled_events_give_the_same_rows(study, tmp_path, monkeypatch, budget):
    expected, files, opened = run(study), [], tempfile.TemporaryFile
    monkeypatch.setattr(spilling, "BUDGET", budget)
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **given: files.append((opened(**given), given)) or files[-1][0]
    )
    found = run(study, out=tmp_path / "out")
    ((file, given),) = files
    assert file.closed and given["dir"].parent.name == "private"
    assert not (tmp_path / "out/private/scratch").exists()
    assert found.dataset.equals(expected.dataset) and len(found.dataset) > 1000
    assert found.private["quality"].equals(expected.private["quality"])


def test_a_full_disk_is_a_refusal(study, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(spilling, "BUDGET", 0)
    monkeypatch.setattr(spilling._Spill, "_append", full)
    with pytest.raises(StudyError, match="cannot take the rest: No space left"):
        run(study, out=tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_the_next_run_clears_a_killed_runs_scratch(study, tmp_path):
    (left := tmp_path / "out.partial/new/private/scratch").mkdir(parents=True)
    pl.DataFrame({"id": [1]}).write_parquet(left / "shuffle")
    run(study, out=tmp_path / "out")
    assert list(tmp_path.rglob("shuffle")) == []


def test_merged_batches_are_grouped_by_block():
    blocks = Blocks(4)
    patients = [np.array(own, np.int32) for own in ([0, 3], [1, 2, 3])]
    merged = blocks.merged([Batch(blocks.grouped(own)[0], [own, own * 10.0]) for own in patients])
    assert [own.tolist() for own in merged.between(2, 4)] == [[2, 3, 3], [20, 30, 30]]


def test_blocks_stay_small_in_a_large_population():
    assert np.diff(Blocks(60_000_000).edges).max() == 1024


def test_only_a_few_tasks_are_begun_ahead():
    drawn = []
    results = Context(None, jobs=2).map("Reading", lambda n: n, (drawn.append(n) or n for n in range(100)))
    assert next(results) == 0 and len(drawn) < 10
    assert list(results) == list(range(1, 100))
