import subprocess
import sys

import pytest
from prespec.runtime.spark import session
from weekly import write_weekly


def test_a_local_run_does_not_import_pyspark(tmp_path):
    script = "import sys; from prespec.runtime import run; run(sys.argv[1]); assert 'pyspark' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, write_weekly(tmp_path, "parquet", model=False)], check=True)


def test_a_missing_extra_is_named(prespec, monkeypatch):
    monkeypatch.setattr(session, "find_spec", lambda _: None)
    done = prespec("run", "quickstart", "--engine", "spark")
    assert done.status == 1 and "prespec[spark]" in done.err


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--master", "local"], 2, "add --engine spark"),
        (["--engine", "spark", "--master", "head"], 1, "is no Spark master"),
        (["--engine", "spark", "--out", "a,b"], 1, "has a comma"),
        (["--engine", "spark"], 1, "needs Java"),
        (["--data", "catalog://ehr"], 1, "--engine spark"),
    ],
)
def test_what_stops_spark_before_it_starts(prespec, monkeypatch, tmp_path, options, status, words):
    monkeypatch.setattr(session, "_running", lambda _: None)
    monkeypatch.setattr("pyspark.SparkContext._gateway", None)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    done = prespec("run", "quickstart", *options)
    assert done.status == status and words in done.err
