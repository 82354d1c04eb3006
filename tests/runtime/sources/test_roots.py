import subprocess
import sys
from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prespec.compiler import StudyError
from prespec.compiler.plan import Join, Source
from prespec.runtime.sources import open_root, parquet_file
from reading import ID, column, read, saved

X = column("number")


def test_a_folder_is_one_table(tmp_path):
    saved(tmp_path, "y,X\n0,1\n", "Data/T/a/0.csv")
    saved(tmp_path, "", "Data/T/_SUCCESS")
    pq.write_table(pa.table({"x": [2]}), tmp_path / "Data/T/b.parquet")
    assert read(tmp_path, X, name="data/t") == {"x": [1, 2]}
    assert read({"t": tmp_path / "Data"}, X) == {"x": [1, 2]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["labs.csv", "LABS.tsv"], 'could be "LABS.tsv" or "labs.csv"'),
        (["labs.csv", "labs/a.csv"], 'could be "labs/" or "labs.csv"'),
        (["labs/a.csv", "labs/a.csv.gz"], "two copies"),
        (["labs/a.csv", "labs/b.csv.bz2"], "not a kind of file"),
        (["labs/README.md"], "no data files"),
        (["lab.csv"], "did you mean `lab`"),
        (["labs.parquet"], "cannot read"),
    ],
)
def test_a_source_that_is_absent_or_unclear_is_refused(tmp_path, files, message):
    for name in files:
        saved(tmp_path, "x\n1\n", name)
    with pytest.raises(StudyError, match=message):
        read(tmp_path, X, name="labs")


def test_an_extension_chooses_between_files(tmp_path):
    saved(saved(tmp_path, "x\n1\n"), "x\n2\n", "t.tsv")
    assert read(tmp_path, X, name="T.tsv") == {"x": [2]}


def test_a_root_that_holds_no_tables_is_refused(tmp_path):
    for data in [tmp_path / "absent", saved(tmp_path, "x\n") / "t.csv", pl.DataFrame(), {"t": [1]}, {"u": tmp_path}]:
        with pytest.raises(StudyError):
            read(data, X)


@pytest.mark.parametrize("group", [3, 100])
def test_parquet_comes_in_bounded_pieces_that_know_their_rows(tmp_path, monkeypatch, group):
    monkeypatch.setattr(parquet_file, "PIECE_ROWS", 7)
    table = pa.table({"x": [*map(str, range(59)), "?"], "code": ["a", "b", "c", "d"] * 15})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=group)
    code = column("text", "code")
    pieces = list(open_root(tmp_path).pieces(Source(name="t"), [code], None))
    assert max(len(piece()[code]) for piece in pieces) <= 7
    assert read(tmp_path, code) == {"code": ["a", "b", "c", "d"] * 15}
    with pytest.raises(StudyError, match="row 60, column `x`"):
        read(tmp_path, X)


def inputs(data):
    root = open_root(data)
    list(root.pieces(Source(name="t"), [X], None))
    return root.inputs


def test_inputs_follow_the_content(tmp_path):
    first = inputs(saved(tmp_path / "a", "x\n1\n", "t/0.csv"))
    assert list(first) == ["t/0.csv"]
    assert first == inputs(saved(tmp_path / "b", "x\n1\n", "t/0.csv"))
    assert first != inputs(saved(tmp_path / "a", "x\n2\n", "t/0.csv"))
    for frame in pl.DataFrame, pd.DataFrame:
        assert inputs({"t": frame({"x": [1]})}) == inputs({"t": frame({"x": [1]})}) != inputs({"t": frame({"x": [2]})})


STAYS = (Join(name="stays", by=("stay",)),)


def test_parents_lend_their_columns(tmp_path):
    saved(tmp_path, "id,stay,x\n1,20,1\n1,,2\n2,10.0,3\n2,30,4\n")
    saved(tmp_path, "ward,region\nA,North\n", "wards.csv")
    stays = {"stay": [10, 20, None, None], "day": [date(2021, 1, d) for d in (1, 2, 3, 4)], "ward": list("ABAA")}
    pq.write_table(pa.table(stays | {"x": [9] * 4}), tmp_path / "stays.parquet")
    joins = (*STAYS, Join(name="wards", by=("ward",)))
    assert read(tmp_path, X, column("date", "day"), column("text", "region"), joins=joins) == {
        "x": [1, 2, 3, 4],
        "day": [date(2021, 1, 2), None, date(2021, 1, 1), None],
        "region": [None, None, "North", None],
    }


def test_a_parent_with_no_rows_lends_missing_values(tmp_path):
    saved(saved(tmp_path, "id,stay\n1,1\n"), "stay,x,site\n", "stays.csv")
    table = read(tmp_path, X, column("text", "site"), id=ID, joins=STAYS)
    assert table == {"id": ["1"], "x": [None], "site": [None]}


@pytest.mark.parametrize(
    ("parent", "message"),
    [("stay,day\n1,1\n2,1\n1,1\n", r"stays.csv, line 4: `stay` repeats"), ("stay,days\n1,1\n", "did you mean `days`")],
)
def test_a_faulty_parent_is_refused(tmp_path, parent, message):
    saved(saved(tmp_path, "id,stay\n1,1\n"), parent, "stays.csv")
    with pytest.raises(StudyError, match=message):
        read(tmp_path, column("number", "day"), joins=STAYS)


def test_reading_files_does_not_import_pandas(tmp_path):
    saved(tmp_path, "id,d,x,f\n1,13/04/2021,1.5,y\n2,,NA,n\n", "t/a.csv")
    table = pa.table({"id": [3], "d": [date(2021, 1, 1)], "x": [1], "f": [True]})
    pq.write_table(table, tmp_path / "t/b.parquet")
    script = """
import sys
from prespec.compiler.plan import Column, Source
from prespec.runtime.sources import open_root
id, *rest = (Column(header=h, type=t) for h, t in dict(id="text", d="date", x="number", f="flag").items())
for piece in open_root(sys.argv[1]).pieces(Source(name="t"), rest, id):
    piece()
print("pandas" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "False"


def test_a_frame_with_a_half_hour_offset_is_hashed():
    def digest(time):
        root = open_root({"t": pd.DataFrame({"x": pd.to_datetime([time])})})
        list(root.pieces(Source(name="t"), [column("datetime")], None))
        return root.inputs["t"]

    assert digest("2021-04-13T10:00+05:30") != digest("2021-04-13T11:00+05:30")
