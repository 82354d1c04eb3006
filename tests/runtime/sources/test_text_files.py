import csv
import gzip
import io
import random

import pytest
from prespec.compiler import StudyError, compile_text
from prespec.compiler.delimited import is_ruined, read_columns
from prespec.compiler.plan import Source
from prespec.dsl.text import read_text
from prespec.runtime.sources import open_root, text_file
from reading import ID, column, read, saved

SITE, X = column("text", "site"), column("number")
CLEAN = "id,site,x\n007,Århus,1.5\n8,Nord,\n"
EXPECTED = {"id": ["007", "8"], "site": ["Århus", "Nord"], "x": [1.5, None]}
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": "id;site;x;Weight, kg\n007;Århus;1,5;3\n8;Nord;;4\n",
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed accent": CLEAN.replace("Å", "A\u030a"),
    "titles": "Extract by id; site, and more\n\nid\n" + CLEAN,
    "empty rows": "id,site,x\n,,\n007,Århus,1.5\n\n , ,\n8,Nord,\n,,",
    "line of spaces": CLEAN + "  \n",
    "case and spaces": " ID , Site,X \n 007 , Århus\u00a0, 1.5\n8,Nord , \n",
    "all quoted": '"id","site","x"\n"007","Århus","1.5"\n"8","Nord",""',
    "space before quotes": 'id, site, x\n007, "Århus", 1.5\n8, "Nord", \n',
    "header on two lines": 'id,"a\nb",site,x\n007,,Århus,1.5\n8,,Nord,\n',
    "inches": 'id,site,x,note\n007,Århus,1.5,5" tall\n8,Nord,,6" tall\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_is_the_same_however_it_was_saved(tmp_path, form):
    assert read(saved(tmp_path, SAVED[form]), SITE, X, id=ID) == EXPECTED


@pytest.mark.parametrize("form", SAVED)
def test_a_code_list_is_the_same_however_it_was_saved(tmp_path, form):
    rows = read_columns(saved(tmp_path, SAVED[form]) / "t.csv", ["site", "id"])
    assert [row.cells for row in rows] == [("Århus", "007"), ("Nord", "8")]


def test_code_list_rows_know_their_lines(tmp_path):
    path = saved(tmp_path, 'Title\ncode,term\nA,"two\nlines"\n\nB,b\n') / "t.csv"
    assert read_columns(path, ["code"]) == [(3, ("A",)), (6, ("B",))]


def test_ruined_codes_are_told_from_real_ones():
    assert all(map(is_ruined, ["1.23E+15", "3,96661E+14", "1e+05", "1.23E15"]))
    assert not any(map(is_ruined, ["14E12", "1E15", "E11.9", "250.00", "1.E1."]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_decoded(tmp_path, encoding):
    assert read_text(saved(tmp_path, "Crohn’s\r\n5 µg\r\n".encode(encoding)) / "t.csv") == "Crohn’s\n5 µg\n"


@pytest.mark.parametrize("text", ["«\u00a0opéré\u00a0»", "SANTÉ\u00a0: né", "„groß“", "Fuß… größer", "“opéré…”"])
def test_an_accent_before_punctuation_is_no_sign_of_utf_8(tmp_path, text):
    assert read_text(saved(tmp_path, text.encode("cp1252")) / "t.csv") == text.replace("\u00a0", " ")


@pytest.mark.parametrize("text", ["é", "Ö", "ß", "à", "Crohn’s", "5\u00a0mg", "≥", "μg", "Gdańsk", "糖尿病"])
def test_utf_8_among_windows_text_is_refused(tmp_path, text):
    with pytest.raises(StudyError, match="mix UTF-8 and Windows-1252"):
        read_text(saved(tmp_path, text.encode() + "\n„groß“".encode("cp1252")) / "t.csv")


def test_unreadable_text_is_refused(tmp_path):
    saved(tmp_path, bytes(range(256)))
    for name, message in [("t.csv", "not text"), ("u.csv", "no file"), (".", "cannot read")]:
        with pytest.raises(StudyError, match=message):
            read_text(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x\n1,2\n3\n", "line 3: the header has 2 cells, but this row has 1"),
        ("Title\nid,x\n1,2,5\n", "line 3: the header has 2 cells, but this row has 3"),
        ('id,x,n\n1,2,"a\n3,4,b\n5,6,"c"\n', "line 2: a quotation mark"),
        ('id,x,n\n1,2,a\n3,4,"b', "line 3: a quotation mark"),
        ('id,x,n\n1,2,"a\nb"\n\n3,<0.5,c\n', "line 5, column `x`: `<0.5` is not a number"),
        ('id,x,n\n1,2,"a \\"b\\" c"\n', "line 2: a quotation mark is escaped with a backslash"),
        ('id,x,n\n1,2,"5\\""\n3,4,"6\\""\n', "line 2: a quotation mark is escaped with a backslash"),
        ('id,x,n\n1,2,"a\\",b"\n', "line 2: a quotation mark is escaped with a backslash"),
        ("id,x,n\n1,2,µg\n".encode() + "3,4,µg\n".encode("cp1252"), "mix UTF-8 and Windows-1252"),
        ("id,x,X\n1,2,3\n", "2 columns named `x`"),
        ("idd,x\n1,2\n", "did you mean `idd`"),
        ("", "is empty"),
        ("id,x\n1,2\n".encode("utf-16-le"), "not text"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(StudyError, match=message) as caught:
        read(saved(tmp_path, content), X, id=ID)
    assert "t.csv" in str(caught.value)


def test_a_backslash_may_end_a_quoted_cell(tmp_path):
    saved(tmp_path, 'site,x\n"C:\\",1\n5" tall,2\n')
    assert read(tmp_path, SITE) == {"site": ["C:\\", '5" tall']}


def test_gzip_is_read_unless_cut_short(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    assert read(saved(tmp_path, packed, "T.CSV.GZ"), SITE, X, id=ID) == EXPECTED
    with pytest.raises(StudyError, match="cannot read"):
        read(saved(tmp_path, packed[:-9], "T.CSV.GZ"), SITE)


def test_a_row_is_empty_only_if_its_unread_cells_are_too(tmp_path):
    saved(tmp_path, "Title,\nx,y\n1,a\n,b\n,\n")
    assert read(tmp_path, X) == {"x": [1, None]}
    pieces = open_root(tmp_path).pieces(Source(name="t"), [], None)
    assert [len(array) for piece in pieces for array in piece().values()] == [2]


def test_a_header_alone_is_a_table_of_no_rows(tmp_path):
    assert read(saved(tmp_path, "id,x"), X, id=ID) == {"id": [], "x": []}


@pytest.mark.parametrize("seed", range(12))
def test_where_blocks_end_changes_neither_rows_nor_lines(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text_file, "BLOCK_BYTES", rng.randint(8, 200))
    notes = ["a" + "".join(rng.choices('b,;"\n é', k=rng.randint(0, 6))) + "z" for _ in range(40)]
    ending, encoding = rng.choice(["\n", "\r\n"]), rng.choice(["utf-8", "utf-16", "cp1252"])
    text = io.StringIO()
    csv.writer(text, lineterminator=ending).writerows([("site", "x"), *((note, i) for i, note in enumerate(notes))])
    text.write(f'5" tall,40{ending}"a\nb",41{ending}')
    saved(tmp_path, text.getvalue().encode(encoding))
    assert read(tmp_path, SITE, X) == {"site": [*notes, '5" tall', "a\nb"], "x": list(range(42))}
    line = text.getvalue().count("\n") + 1
    with pytest.raises(StudyError, match=f"line {line}, column `x`"):
        read(saved(tmp_path, (text.getvalue() + "a,?").encode(encoding)), X)


def test_a_late_row_settles_how_early_blocks_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 32)
    saved(tmp_path, "d\tx\n" + "03/04/2021\t1.234\n" * 9 + "04/13/2021\t2.000,5\n")
    table = read(tmp_path, column("date", "d"), X)
    assert (str(table["d"][0]), table["x"][0]) == ("2021-03-04", 1234)


def test_a_code_list_that_a_spreadsheet_cut_to_15_digits_is_refused(tmp_path):
    path = tmp_path / "t.csv"
    study = f'data {{ patients = table("p", c = text) }}\nfeatures {{ x = c in codelist("{path.as_posix()}") }}'
    path.write_text("code\n320018007\n39113611000001102\n39113711000001100\n39113811000001100\n")
    compile_text(study)
    path.write_text(path.read_text().replace("1102", "1100"))
    with pytest.raises(StudyError, match="zeros after 15 digits"):
        compile_text(study)


@pytest.mark.parametrize("row", ["ID,x", '\ufeff"id",x', "----,---"])
def test_a_second_header_is_no_patient(tmp_path, row):
    with pytest.raises(StudyError, match=r"line 3.*the header"):
        read(saved(tmp_path, f"id,x\nid1,F\n{row}\n2,M\n"), id=ID)


def test_ids_and_codes_shielded_from_a_spreadsheet(tmp_path):
    root = saved(tmp_path, 'id,x\n="007","=""01"""\n8,=""\n')
    assert read(root, column("text", verbatim=True), id=ID) == {"x": ["01", None], "id": ["007", "8"]}
    assert read_columns(root / "t.csv", ["id", "x"])[0].cells == ("007", "01")
