import re
import sqlite3
from contextlib import closing
from datetime import date

import polars as pl
import pytest
from prespec.compiler import StudyError, compile_study
from prespec.compiler.plan import Events, Type
from prespec.runtime.authoring.drafting import copy_example, write_draft
from prespec.runtime.context import Context
from prespec.runtime.execution import rehearse
from reading import workbook

SITE = {
    "Demographics.csv": "PatID,Surname,Contact,DOB,Died,Sex,2nd score,time,Smoker,labs\n"
    "p71,Quillfeather,q@example.org,03/04/1951,,F,1.25,4,yes,1\n"
    "p72,Zabriskie,z@example.org,05/06/1962,2020-03-01,M,7.75,5,no,2\n",
    "stays.csv": "stay_id,PatID,admitted,discharged,ward\n"
    "s1,p71,2019-01-02 10:30,2019-01-05 09:00,Larch\ns2,p72,2019-02-02 11:30,2019-02-05 09:00,Rowan\n",
    "dx.csv": "stay_id,PatID,icd10\ns1,p71,I509\ns1,p71,E119\ns2,p72,J449\n",
    "labs.csv": "PatID;taken;test;result\np71;2019-01-03;Sodium;141\np71;2019-01-04;Sodium;139\n",
    "bare.csv": "p71,2019-01-03,Secretive\np72,2019-01-04,Secretive\n",
}


def drafted(tmp_path, files):
    for name, text in files.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(text)
    write_draft(tmp_path / "data", out := tmp_path / "draft.study")
    return out


def test_roles_and_types_come_from_headers_and_values(tmp_path):
    plan = compile_study(out := drafted(tmp_path, SITE))
    nodes = {named.name: named.node for named in plan.definitions}
    stays, dx, labs = nodes["stays"], nodes["dx"], nodes["labs"]
    assert (stays.time.header, stays.time.type, stays.end.header) == ("admitted", Type.DATETIME, "discharged")
    assert (dx.source.joins[0].by, dx.time.header, dx.code.header) == (("stay_id",), "discharged", "icd10")
    assert (labs.id.header, labs.time.type, labs.code.header, labs.value.header) == ("patid", "date", "test", "result")
    text = out.read_text()
    assert 'death = "Died"' in text
    assert 'birth = date("DOB", format = "%d/%m/%Y"),  # CHECK: it also reads as "%m/%d/%Y"' in text
    for line in ("sex = text", 'x2nd_score = number("2nd score")', 'time_column = number("time")', "smoker = flag"):
        assert line in text
    assert not rehearse(Context(plan), None).errors


def test_no_value_and_no_identifier_is_in_the_draft(tmp_path):
    text = drafted(tmp_path, SITE).read_text()
    assert not re.search("p7[12]|Quill|Zabr|example.org|1951|2019|Larch|I509|Sodium|Secretive", text)
    assert 'may identify someone: "Surname", "Contact"' in text
    assert not re.search("surname|contact", text)


def test_the_skeleton_compiles_once_uncommented(tmp_path):
    out = drafted(tmp_path, {name: SITE[name] for name in ("Demographics.csv", "labs.csv")})
    head, mark, skeleton = out.read_text().partition("# cohort")
    out.write_text(head + re.sub("(?m)^# ", "", mark + skeleton))
    assert [model.name for model in compile_study(out).models] == ["main"]


def test_nested_folders_and_parquet_parts(tmp_path):
    part = pl.DataFrame({"patient_id": [1, 1], "date": [date(2020, 1, 1)] * 2, "code": ["a", "b"]})
    for number in "12":
        part.write_parquet(tmp_path / "data" / "ward" / "visits" / f"{number}.parquet", mkdir=True)
    plan = compile_study(drafted(tmp_path, {"ward/patients.csv": "patient_id,sex\n1,F\n"}))
    assert [n.node.source.name for n in plan.definitions if isinstance(n.node, Events)] == ["ward/visits"]


def test_omop_uses_its_mapping(tmp_path):
    out = drafted(tmp_path, {"PERSON.csv": "person_id,gender_concept_id,year_of_birth\n1,8507,1950\n"})
    assert 'use "omop"' in out.read_text()
    [(table, columns)] = re.findall(r"(?m)^#   (\w+): (.*)", out.read_text())
    assert table == "patients" and "gender" in columns.split(", ")


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "draft.study").write_text("mine")
    with pytest.raises(StudyError, match="already exists"):
        drafted(tmp_path, SITE)
    (tmp_path / "definitions").mkdir()
    (tmp_path / "definitions" / "psychosis.study").write_text("mine")
    with pytest.raises(StudyError, match="already exists"):
        copy_example("psychosis", tmp_path / "new.study")
    assert {path.read_text() for path in tmp_path.rglob("*.study")} == {"mine"}


def test_examples_are_the_same_studies_when_copied(tmp_path):
    for name in ("quickstart", "psychosis", "psychosis_repaired"):
        copy_example(name, tmp_path / f"my_{name}.study")
        assert compile_study(tmp_path / f"my_{name}.study").digest == compile_study(name).digest


@pytest.mark.parametrize("place", ["{}/data", "{}/data/site.xlsx", "{}/site.db", "sqlite:///{}/site.db"])
def test_a_workbook_and_a_database_are_drafted(tmp_path, place):
    tables = {
        "people": [["patid", "dob"], ["p1", "1950-01-02"], ["p2", "1960-03-04"]],
        "labs": [["patid", "taken"], ["p1", "2020-01-02"], ["p1", "2020-03-04"]],
    }
    (tmp_path / "data").mkdir()
    workbook(tmp_path / "data/site.xlsx", Notes=[["An export"]], Blank=[], **tables)
    with closing(sqlite3.connect(tmp_path / "site.db")) as database, database:
        for name, (header, *rows) in tables.items():
            database.execute(f"create table {name} ({', '.join(header)})")
            database.executemany(f"insert into {name} values (?, ?)", rows)
    write_draft(place.format(tmp_path), out := tmp_path / "draft.study")
    plan = compile_study(out)
    assert {named.name: named.node for named in plan.definitions}["labs"].time.header == "taken"
    assert 'birth = "dob"' in out.read_text()
    assert not rehearse(Context(plan), None).errors


def test_no_password_is_drafted(tmp_path):
    with pytest.raises(StudyError, match="holds a password"):
        write_draft("postgresql://user:secret@/site", tmp_path / "draft.study")


def test_endless_dates_and_raw_bytes_do_not_stop_a_draft(tmp_path):
    endless = pl.Series([2**31 - 1], dtype=pl.Int32).cast(pl.Date)
    pl.DataFrame({"id": [1], "until": endless, "scan": [b"\xff"], "sex": ["M"]}).write_parquet(tmp_path / "p.parquet")
    write_draft(tmp_path, out := tmp_path / "draft.study")
    assert "sex = text" in out.read_text()
