"""One Spark cluster for all the tests marked `spark`: two executors of one core, on loopback."""

import tempfile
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
