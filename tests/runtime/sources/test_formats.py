from datetime import date, datetime

import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from prespec.compiler import StudyError
from prespec.compiler.plan import Source
from prespec.runtime.sources import arrow_file, open_root, statistical_file
from reading import ID, column, read, saved

TABLE = {"id": ["007", "123456789012345678", "x"], "x": [0.1234567890123, None, 1e-12]}
TABLE |= {"day": [date(1950, 3, 4), date(2020, 1, 2), None], "at": [datetime(2020, 1, 2, 3, 4, 5), None, None]}
COLUMNS = (column("number"), column("date", "day"), column("datetime", "at"))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for position, cell in enumerate(row, 1):
                    if cell == "#N/A":
                        sheet.write_formula(number, position, "=NA()", None, cell)
                    else:
                        sheet.write(number, position, cell)
    return path.parent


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


@pytest.mark.parametrize("kind", [*WRITERS, "xls", "sas7bdat"])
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
