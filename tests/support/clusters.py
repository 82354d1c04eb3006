"""One Spark cluster for all the tests marked `spark`: two executors of one core, on loopback."""

import os
import signal
import tempfile
import time
from pathlib import Path

import pytest
from prespec.runtime.spark.session import open_cluster


@pytest.fixture(scope="session")
def cluster():
    """Its `.session` is what `run(..., engine="spark", master=...)` takes."""
    import pyspark

    with tempfile.TemporaryDirectory(prefix="spark-") as folder, pytest.MonkeyPatch.context() as patch:
        home = Path(folder, "home")  # the workers write their logs in Spark's home, so they get one of their own
        home.mkdir()
        for part in ("bin", "jars", "python"):
            (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with open_cluster("local-cluster[2,1,2048]", Path(folder), jobs=2) as opened:
            yield opened


def assert_same(found, expected):
    import pandas as pd

    assert found.private.keys() == expected.private.keys() and found.tables.keys() == expected.tables.keys()
    for ours, theirs in ((found.private, expected.private), (found.tables, expected.tables)):
        for name, frame in theirs.items():
            pd.testing.assert_frame_equal(ours[name], frame, check_exact=True, obj=name)


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def kill_when_stalled(begun, running):
    """A task links `begun` to its parent's process id, which is returned once the executor above that is killed."""
    from pyspark import SparkContext

    while not begun.is_symlink():
        if running.done():
            return None
        time.sleep(0.05)
    daemon = int(os.readlink(begun))
    executor = parent_of(daemon)
    assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_bytes()
    assert parent_of(executor) == SparkContext._gateway.proc.pid  # this test's own cluster started it
    os.kill(executor, signal.SIGKILL)
    return daemon
