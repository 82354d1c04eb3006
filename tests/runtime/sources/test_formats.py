from datetime import date, datetime, time
from pathlib import Path

import polars as pl
import pyreadstat
import pytest
from prespec.compiler import StudyError
from prespec.compiler.plan import Source
from prespec.runtime.sources import arrow_file, open_root, statistical_file
from reading import ID, column, read, saved, workbook

TABLE = {"id": ["007", "123456789012345678", "x"], "x": [0.1234567890123, None, 1e-12]}
TABLE |= {"day": [date(1950, 3, 4), date(2020, 1, 2), None], "at": [datetime(2020, 1, 2, 3, 4, 5), None, None]}
COLUMNS = (column("number"), column("date", "day"), column("datetime", "at"))


WRITERS = {
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "xpt": pyreadstat.write_xport,
    "feather": lambda frame, path: frame.write_ipc(path, compression="zstd"),
    "xlsx": lambda frame, path: workbook(path, one=[[], ["Title"], frame.columns, [], *frame.rows()]),
}


@pytest.mark.parametrize("piece_rows", [1, 2, 3, 100])
@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_gives_back_what_was_written(tmp_path, monkeypatch, kind, piece_rows):
    for module in (arrow_file, statistical_file):
        monkeypatch.setattr(module, "PIECE_ROWS", piece_rows)
    WRITERS[kind](pl.DataFrame(TABLE), tmp_path / f"t.{kind}")
    assert read(tmp_path, *COLUMNS, id=ID) == TABLE
    pieces = open_root(tmp_path).pieces(Source(name="t"), [], None)
    assert sum(len(array) for piece in pieces for array in piece().values()) == 3


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_cut_short_is_refused(tmp_path, kind):
    path = tmp_path / f"t.{kind}"
    WRITERS[kind](pl.concat([pl.DataFrame(TABLE)] * 100), path)
    path.write_bytes(path.read_bytes()[:-301])
    with pytest.raises(StudyError, match="cannot be read as"):
        read(tmp_path, *COLUMNS, id=ID)


@pytest.mark.parametrize("kind", [*WRITERS, "xls", "xlsb", "ods", "sas7bdat"])
def test_a_file_of_another_kind_is_refused(tmp_path, kind):
    with pytest.raises(StudyError, match="cannot be read as"):
        read(saved(tmp_path, "id,x\n1,2\n", f"t.{kind}"), id=ID)


def test_labels_are_not_applied_and_special_values_are_missing(tmp_path):
    labels = {"x": {1: "yes"}}
    frame = pl.DataFrame({"x": [1, 9]})
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels, missing_ranges={"x": [9]})
    assert read(tmp_path, column("text")) == {"x": ["1", None]}


def test_a_sheet_is_named_and_never_guessed(tmp_path):
    root = workbook(tmp_path / "t.xlsx", First=[["x"], [1]], Second=[["x"], [2]], Blank=[])
    assert read(root, column("number"), name="t.xlsx/second") == {"x": [2]}
    assert read({"t": root / "t.xlsx/First"}, column("number")) == {"x": [1]}
    for name, message in [("t", "has 3 sheets"), ("t/Third", "no sheet `Third`"), ("t/Blank", "is empty")]:
        with pytest.raises(StudyError, match=message):
            read(root, column("number"), name=name)
    opened = open_root(root)
    list(opened.pieces(Source(name="t/First"), [column("number")], None))
    assert list(opened.inputs) == ["t.xlsx/First"]


def test_cells_of_several_kinds_in_one_column(tmp_path):
    rows = [["id", "x", "day"], [7, 1.234, date(2020, 1, 2)], ["1.10", "#N/A", "13/01/2020"], ["07", 1e-12, "NA"]]
    root = workbook(tmp_path / "t.xlsx", one=rows)
    assert read(root, column("number", na=("#N/A",)), column("date", "day"), id=ID) == {
        "id": ["7", "1.10", "07"],
        "x": [1.234, None, 1e-12],
        "day": [date(2020, 1, 2), date(2020, 1, 13), None],
    }
    with pytest.raises(StudyError, match="row 3, column `x`: `#N/A` is not a number"):
        read(root, column("number"))


def test_an_id_that_excel_rounded_is_refused(tmp_path):
    with pytest.raises(StudyError, match="rounded number"):
        read(workbook(tmp_path / "t.xlsx", one=[["id"], [1234567890123450]]), id=ID)


def test_folder_names_give_columns(tmp_path):
    saved(tmp_path, "x\n1\n2\n", "t/year=2020/licence=01%2F2/a.csv")
    saved(tmp_path, "x,year\n3,2021\n", "t/year=2021/licence=__HIVE_DEFAULT_PARTITION__/a.csv")
    year, licence = column("number", "Year"), column("text", "licence")
    assert read(tmp_path, column("number"), year) == {"x": [1, 2, 3], "Year": [2020, 2020, 2021]}
    assert read(tmp_path, licence) == {"licence": ["01/2", "01/2", None]}


def test_a_transport_file_with_two_data_sets_is_refused(tmp_path):
    pyreadstat.write_xport(pl.DataFrame({"x": [1.0]}), tmp_path / "t.xpt")
    content = (tmp_path / "t.xpt").read_bytes()
    with pytest.raises(StudyError, match="several data sets"):
        read(saved(tmp_path, content + content[240:], "t.xpt"), column("number"))


@pytest.mark.parametrize("name", ["saved.xls", "saved.ods"])
def test_workbooks_that_libreoffice_saved(name):
    data = {"t": Path(__file__).with_name(name)}
    assert read(data, *COLUMNS, column("flag", "f"), id=ID) == TABLE | {
        "id": ["007", "123456789012345678", "12"],
        "day": [date(1950, 3, 4), date(2020, 1, 2), date(1931, 12, 31)],
        "f": [True, False, None],
    }
    with pytest.raises(StudyError, match="row 5, column `e`: `#DIV/0!`"):
        read(data, column("number", "e"))


def test_notes_are_passed_over_but_not_a_sheet_that_may_hold_more_rows(tmp_path):
    table, notes = [["id", "x"], [1, 2]], [["column", "meaning", "unit"], ["id", "patient"], ["x", "dose", "mg"]]
    root = workbook(tmp_path / "t.xlsx", Notes=notes, Data=table)
    assert read(root, column("number"), id=ID) == {"x": [2], "id": ["1"]}
    with pytest.raises(StudyError, match="has 2 sheets"):
        read(workbook(tmp_path / "t.xlsx", Data=table, More=[[3, 4]]), column("number"), id=ID)


def test_a_pattern_stacks_sheets_and_a_workbook_is_a_root(tmp_path):
    workbook(book := tmp_path / "t.xlsx", Notes=[["x"], [0]], Y20=[["x"], [1]], Y21=[["Title"], ["y", "x"], [0, 2]])
    found = read(book, column("number"), column("text", "(sheet)"), name="y*")
    assert found == {"x": [1, 2], "(sheet)": ["Y20", "Y21"]}


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#NAME?", "########"])
def test_a_spreadsheet_error_is_no_patient(tmp_path, error):
    with pytest.raises(StudyError, match=r"line 3.*or an error"):
        read(saved(tmp_path, f"id\n#1\n{error}\n"), id=ID)


@pytest.mark.parametrize("sign", ["_delta_log", "_temporary"])
def test_a_folder_with_old_or_unfinished_files_is_refused(tmp_path, sign):
    saved(tmp_path, "", f"t/{sign}/0")
    with pytest.raises(StudyError, match=sign):
        read(saved(tmp_path, "id\n1\n", "t/a.csv"), id=ID)


def test_a_date_is_no_code_and_a_time_of_day_is_no_date(tmp_path):
    root = workbook(tmp_path / "t.xlsx", one=[["x", "day"], ["A1", date(2020, 1, 2)], [date(2020, 2, 1), time(12)]])
    with pytest.raises(StudyError, match=r"row 3.*rewrote as a date"):
        read(root, column("text", verbatim=True))
    with pytest.raises(StudyError, match=r"row 3.*is not a date"):
        read(root, column("date", "day"))
