import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import duckdb
import polars as pl
import psycopg
import pytest
from commands import prespec as prespec
from prespec.compiler import StudyError, compile_text
from prespec.compiler.plan import Source
from prespec.runtime.sources import open_root
from reading import ID, column, read, saved

PASSWORD = "s3cr3t"
TABLES = """
create table "Patients" ("ID" text, seen date, "Body ""mass"" %s :x" numeric(6, 2), smoker boolean, unused text);
insert into "Patients" values
  ('007', '2020-01-31', 21.5, true, 'a'), ('7', '2020-06-01', null, false, 'b'), ('8', '2021-03-04', 30, null, 'c');
create table labs (id text, taken date, code text, value double precision);
insert into labs values ('007', '2019-01-01', 'a', 1.25), ('007', '2022-01-01', 'a', 9), ('8', '2020-01-01', 'a', 0.1);
create table "odd""; --" (id bigint, x text, unused text);
insert into "odd""; --" values (123456789012345678, '1', 'a'), (2, '2', 'b'), (3, 'high', 'c');
"""
SCHEMA = """
create schema cdm; create table cdm.visit (x timestamptz); insert into cdm.visit values ('2020-01-01 00:30:00+02');
"""
STUDY = r"""
data {
  patients = table("patients", id = "id", seen = date, bmi = number("body \"mass\" %s :x"), smoker = flag)
  labs = events("labs.csv", id = "id", time = "taken", code = "code", value = "value")
}
cohort { index = seen }
features { mass = bmi  smokes = smoker  lab = last(labs[time < index])$value }
"""


@pytest.fixture(scope="module")
def postgresql():
    initdb = next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None) or shutil.which("initdb")
    if initdb is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short

        def call(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(f"{folder}/password", user)
        call("initdb", "--no-sync", "-U", "reader", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8")
        call("pg_ctl", "-l", "log", "-o", f"-k {folder} -h '' -p 5432 -F -c timezone=Asia/Tokyo", "start")
        try:
            url = f"postgresql://reader:{PASSWORD}@/postgres?host={folder}&port=5432"
            with psycopg.connect(url) as connection:
                connection.execute(TABLES + SCHEMA)
                connection.execute("create sequence n; create view writing as select nextval('n') as x")
            yield url
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def sqlite(tmp_path):
    change(tmp_path / "a site #1.db", TABLES)
    return str(tmp_path / "a site #1.db")


@pytest.fixture(scope="module")
def duck(tmp_path_factory):
    path = tmp_path_factory.mktemp("duck") / "site.db"
    with duckdb.connect(path) as connection:
        connection.execute(TABLES + SCHEMA)
    return f"duckdb:///{path}"


@pytest.fixture
def csv(tmp_path):
    patients = 'id,seen,"Body ""mass"" %s :x",smoker\n007,2020-01-31,21.5,1\n7,2020-06-01,,0\n8,2021-03-04,30,\n'
    labs = "id,taken,code,value\n007,2019-01-01,a,1.25\n007,2022-01-01,a,9\n8,2020-01-01,a,0.1\n"
    return saved(saved(tmp_path / "csv", patients, "patients.csv"), labs, "labs.csv")


def change(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def refused(*arguments, **options):
    with pytest.raises(StudyError) as raised:
        read(*arguments, **options)
    return repr(raised.value.diagnostics)


@pytest.mark.parametrize("kind", ["csv", "sqlite", "duck", "postgresql"])
def test_one_study_gives_the_same_data_set(kind, request, prespec, tmp_path):
    saved(tmp_path, STUDY, "a.study")
    done = prespec("run", "a.study", "--data", request.getfixturevalue(kind), "--out", "out")
    assert done.status == 0, done.err
    found = pl.read_parquet("out/private/dataset.parquet").sort("id").select("id", "index", "mass", "smokes", "lab")
    assert found.rows() == [
        ("007", date(2020, 1, 31), 21.5, True, 1.25),
        ("7", date(2020, 6, 1), None, False, None),
        ("8", date(2021, 3, 4), 30, None, 0.1),
    ]
    assert len(json.loads(Path("out/manifest.json").read_text())["inputs"]) == 2
    assert PASSWORD not in done.out + done.err
    assert not any(PASSWORD.encode() in file.read_bytes() for file in Path("out").rglob("*") if file.is_file())


@pytest.mark.parametrize("kind", ["sqlite", "duck", "postgresql"])
def test_batches_names_and_faults(kind, request, monkeypatch):
    monkeypatch.setattr("prespec.runtime.sources.engines.BATCH_ROWS", 2)
    data, name = request.getfixturevalue(kind), 'ODD"; --'
    assert read(data, name=name, id=ID) == {"id": [123456789012345678, 2, 3]}
    pieces = open_root(data).pieces(Source(name=name), [], None)
    assert [len(array) for piece in pieces for array in piece().values()] == [2, 1]
    assert "row 3, column `x`: `high`" in refused(data, column("number"), name=name)
    assert "has no column `y`" in refused(data, column("number", "y"), name=name)
    assert "did you mean `labs`" in refused(data, ID, name="lab")


@pytest.mark.parametrize("kind", ["duck", "postgresql"])
def test_schemas_and_zones(kind, request):
    data = request.getfixturevalue(kind)
    assert read(data, column("datetime"), name="CDM.Visit") == {"x": [datetime(2019, 12, 31, 22, 30)]}
    assert read(data, column("date"), name="cdm.visit") == {"x": [date(2019, 12, 31)]}
    assert "cdm.visit" in refused(data, ID, name="visit")


def test_a_column_of_mixed_kinds(sqlite):
    change(sqlite, "create table t (x); insert into t values (1), (2.5), ('3'), (''), (null)")
    assert read(sqlite, column("number")) == {"x": [1, 2.5, 3, None, None]}


def test_the_hash_follows_what_was_read(sqlite):
    def inputs():
        root = open_root(sqlite)
        next(root.pieces(Source(name="patients"), [], ID))
        return root.inputs

    before = inputs()
    change(sqlite, "update patients set unused = 'z'")
    assert inputs() == before
    change(sqlite, "update patients set id = '9' where id = '8'")
    assert inputs() != before


def test_the_server_is_only_read_and_passwords_stay_hidden(postgresql, monkeypatch):
    assert "read-only" in refused(postgresql, column("number"), name="writing")
    for password, cause in [("hush", "authentication failed"), ("hush@hush", "%40")]:
        message = refused(postgresql.replace(PASSWORD, password), ID)
        assert cause in message and "hush" not in message
    assert PASSWORD not in refused(postgresql.replace("://", ":/"), ID)
    assert "cannot be read" in refused(postgresql.replace("&port", "/absent&port"), ID)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert len(read(postgresql.replace(f":{PASSWORD}", ""), ID, name="labs")["id"]) == 3


def test_an_absent_file_or_driver_is_refused(duck, tmp_path, monkeypatch):
    assert "absent.db" in refused(f"sqlite:///{tmp_path}/absent.db", ID)
    assert not (tmp_path / "absent.db").exists()
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "prespec[databases]" in refused(duck, ID)


@pytest.mark.parametrize("url", ["postgresql://me:hush@localhost/db", "postgresql:///db?password=hush"])
def test_a_study_may_hold_no_password(url, prespec, tmp_path):
    saved(tmp_path, STUDY.replace("data {", f'data {{ root = "{url}"'), "a.study")
    done = prespec("check", "a.study")
    assert done.status and "holds a password" in done.out + done.err and "hush" not in done.out + done.err


def test_a_study_may_name_a_database():
    def root(url):
        return compile_text(STUDY.replace("data {", f'data {{ root = "{url}"')).root

    assert root("postgresql://me@localhost:5432/db") == "postgresql://me@localhost:5432/db"
    assert root("sqlite:///site.db") == root("site.db")


@pytest.mark.parametrize("kind", ["duck", "postgresql"])
def test_a_study_is_drafted_from_a_url(kind, request, prespec, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    done = prespec("init", request.getfixturevalue(kind).replace(f":{PASSWORD}", ""), "--out", "a.study")
    assert done.status == 0, done.err
    assert 'labs = events("labs"' in (tmp_path / "a.study").read_text()
    assert prespec("check", "a.study", "--data").status == 0
