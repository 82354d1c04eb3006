import os
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version

import polars as pl
import pytest
from clusters import assert_same, kill_when_stalled
from prespec.compiler import StudyError, compile_text
from prespec.runtime import run
from prespec.runtime.extraction import pipeline, reuse
from prespec.runtime.folder import building
from prespec.runtime.sources import table, watch
from weekly import MARKED, STUDY, weekly_tables, write_weekly

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    written = {kind: write_weekly(tmp_path_factory.mktemp(kind), kind) for kind in ("parquet", "csv")}
    time.sleep(2.1)  # the driver hashes a file that is newer than this a second time
    return written


@pytest.fixture(scope="module")
def expected(studies):
    return run(studies["parquet"])


@pytest.fixture
def on_spark(cluster):
    return lambda *arguments, **options: run(*arguments, engine="spark", master=cluster.session, **options)


@pytest.fixture
def driver(monkeypatch):
    """What this process types, hashes and is sent. The executors are other processes, so none of this reaches them."""
    from pyspark.serializers import CloudPickleSerializer

    seen = {"typed": set(), "hashed": [], "sent": b""}
    convert, loads, digest = table.Reading.convert, CloudPickleSerializer.loads, watch.digest_of_file
    home, hashed = os.getpid(), seen["hashed"]

    def typing(self, read):
        seen["typed"].update(self.headers)
        return convert(self, read)

    def loading(self, content, *more):
        seen["sent"] += content
        return loads(self, content, *more)

    monkeypatch.setattr(table.Reading, "convert", typing)
    monkeypatch.setattr(CloudPickleSerializer, "loads", loading)
    monkeypatch.setattr(
        watch, "digest_of_file", lambda path: (os.getpid() == home and hashed.append(path)) or digest(path)
    )
    return seen


def assert_no_events(driver):
    assert driver["typed"] == {"id", "age"} and driver["hashed"] == []
    assert b"north" in driver["sent"]  # the distinct texts do come
    assert struct.pack("d", MARKED) not in driver["sent"]


def test_parquet_gives_the_same_and_no_event_reaches_the_driver(studies, expected, on_spark, driver, tmp_path):
    assert_same(on_spark(studies["parquet"], out=tmp_path / "out"), expected)
    assert {"metrics", "dataset"} <= expected.private.keys() and "quarter[C11]" in expected.dataset
    assert_no_events(driver)
    assert_same(run(studies["parquet"], out=tmp_path / "out"), expected)
    assert driver["typed"] == {"id", "age"}  # so the local engine reused the cluster's extraction


def test_a_catalog_gives_the_same(studies, expected, cluster, on_spark, driver):
    from pyspark.sql.functions import date_format

    session = cluster.session
    session.sql("CREATE DATABASE ehr")
    for name in ("patients", "contacts", "scores"):
        frame = session.read.parquet(str(studies["parquet"].parent / "data" / name))
        if name == "scores":  # only the whole column says whether the day or the month is first
            frame = frame.withColumn("date", date_format("date", "dd/MM/yyyy"))
        frame.write.saveAsTable(f"ehr.{name}")
    assert_same(on_spark(studies["parquet"], "catalog://ehr"), expected)
    assert_no_events(driver)
    with pytest.raises(StudyError, match="no database catalog://other"):
        on_spark(studies["parquet"], "catalog://other")


def test_a_refusal_is_that_of_the_local_engine(on_spark, tmp_path, monkeypatch):
    write_weekly(tmp_path, "csv", model=False)
    for number in (3, 7):
        with (tmp_path / f"data/contacts/{number}.csv").open("a") as file:
            file.write("1,2020-13-45,C1,east\n")
    monkeypatch.chdir(tmp_path)
    messages = []
    for engine in (run, on_spark):
        with pytest.raises(StudyError) as refused:
            engine("weekly.study", "data")
        messages.append(str(refused.value))
    assert messages[0] == messages[1] and "data/contacts/3.csv, line 3002" in messages[1]


def test_frames_with_patients_known_by_their_events_and_earlier_times_scored(on_spark):
    plan = compile_text("""
        data { contacts = events("contacts", id = "id", time = "date", code = "code") }
        cohort { index = 2020-09-01  follow_up = 2020-12-31 }
        features { codes = count(contacts[time <= index], by = code) }
        outcomes { crisis = occurs(contacts[code == "C2"], within = 4w) }
        models { risk = logistic(crisis ~ codes) }
        validation { held = holdout(0.3) }
        analyses { running = trajectory(risk, over = contacts, specificity = 0.8) }
    """)
    frames = {"contacts": weekly_tables()["contacts"].with_columns(id=pl.format("p{}", "id"))}
    assert_same(on_spark(plan, frames), run(plan, frames))


def test_a_pass_that_needs_only_some_of_the_kept_events(on_spark):
    plan = compile_text("""
        data { contacts = events("contacts", id = "id", time = "date", code = "code") }
        cohort { index = each(contacts[code == "C1"]$time) }
        features { before = count(contacts[code == "C2", time < index]) }
    """)
    frames = {"contacts": weekly_tables(30, 600)["contacts"]}
    assert_same(on_spark(plan, frames), run(plan, frames))


def test_the_day_of_a_timestamp_does_not_depend_on_the_zone_of_the_session(cluster, on_spark, request):
    plan = compile_text("""
        data {
          people = table("late", id = "id", at = date)
          visits = events("late", id = "id", time = "at")
        }
        features { of_table = people$at  of_events = first(visits)$time }
    """)
    session = cluster.session
    request.addfinalizer(partial(session.conf.unset, "spark.sql.session.timeZone"))
    session.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    session.sql("SELECT 1 AS id, TIMESTAMP '2020-01-01 20:00:00Z' AS at").createOrReplaceTempView("late")
    found = on_spark(plan, "catalog://").dataset
    assert [str(found[name][0])[:10] for name in ("of_table", "of_events")] == ["2020-01-01"] * 2


def test_events_in_a_database_are_refused(on_spark, tmp_path):
    import sqlite3

    with sqlite3.connect(tmp_path / "ehr.sqlite") as database:
        for name, frame in weekly_tables(20, 100).items():
            frame.to_pandas().to_sql(name, database)
    with pytest.raises(StudyError, match="executors cannot read a database"):
        on_spark(compile_text(STUDY), tmp_path / "ehr.sqlite")


def test_executors_with_other_software_are_refused(cluster, monkeypatch):
    from prespec.runtime.spark import executors

    monkeypatch.setattr(executors, "version", lambda library: "0" if library == "numba" else version(library))
    with pytest.raises(StudyError, match=r"another version of (prespec, )?numba than"):
        executors.require_same_software(cluster.session.sparkContext)


def test_a_failure_of_spark_is_a_refusal_that_keeps_finished_steps(cluster, tmp_path):
    from prespec.runtime.spark.executors import refusing_failures

    with pytest.raises(StudyError, match=r"Spark gave up: .*no disk"), building(tmp_path / "out") as folder:
        (folder / "private/steps/finished").mkdir(parents=True)
        with refusing_failures():
            cluster.session.range(1, numPartitions=1).selectExpr("raise_error('no disk')").collect()
    assert (tmp_path / "out.partial/saved/finished").is_dir()


def test_csv_gives_the_same_when_an_executor_is_killed_in_a_sweep(studies, expected, on_spark, tmp_path, monkeypatch):

    monkeypatch.setattr(reuse, "extract", partial(pipeline.extract, shard_events=8000))  # several shards to a task
    begun, ended = tmp_path / "begun", tmp_path / "ended"

    def stalling(*arguments):
        from prespec.runtime.extraction import pipeline

        done = pipeline._extracted(*arguments)
        if arguments[-3].number == 1:  # its files are written, and the shard before it is handed over
            if not begun.is_symlink():
                begun.symlink_to(str(os.getppid()))
                time.sleep(120)
            ended.write_text(str(os.getppid()))
        return done

    monkeypatch.setattr(pipeline, "_extracted", stalling)
    with ThreadPoolExecutor(1) as aside:
        running = aside.submit(on_spark, studies["csv"])
        killed = kill_when_stalled(begun, running)
        assert_same(running.result(), expected)
    assert killed and int(ended.read_text()) != killed
