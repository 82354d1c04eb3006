"""One small report, in a browser and in Word."""

import re
import zipfile

import docx
import numpy as np
import polars as pl
import pytest
from chromium import browser as browser
from chromium import opened
from commands import prespec as prespec
from prespec.compiler.protocol.manuscript import TEXT_WIDTH, column_widths
from prespec.runtime.api import run

TOWN = "<w:b/>A&B\x01"
STUDY = """
study "Small" { funding = "None & <i>none</i>"  dates = "Crohn`s clinic, 2010 to 2015, but not O`Neill ward" }
data { patients = table("patients", id = "id", years = number, town = text, died = flag) }
features {
  age "Age" = years
  place "Town" = town
}
outcomes { dead = died }
models { main = logistic(dead ~ age + I(age > 60) + I(place == "North")) }
validation { cv = kfold(2) }
report { table_one = [age, place] }
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("formats"), np.random.default_rng(1)
    years = random.uniform(30, 90, 300)
    columns = {"id": [f"patient-{n}" for n in range(300)], "years": years, "died": random.random(300) < years / 130}
    columns["town"] = ["Tinyville"] * 2 + [TOWN] * 148 + ["North"] * 100 + ["South"] * 50
    (folder / "s.study").write_text(STUDY)
    run(folder / "s.study", {"patients": pl.DataFrame(columns)}, out=folder / "out", jobs=1, docx=True)
    return folder / "out"


@pytest.fixture(scope="module")
def page(browser, out):
    page, faults = opened(browser, out)
    yield page
    assert faults == []


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 673)])  # A4 less its margins is 178 mm
def test_nothing_is_wider_than_the_page(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    boxes = page.locator("body *:not(.scroll *)" if media == "screen" else "body *")
    assert boxes.evaluate_all("(all) => Math.max(...all.map((box) => box.getBoundingClientRect().right))") <= width + 1
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_each_checklist_row_leads_somewhere(page):
    rows = page.locator(".checklist tbody tr:not(.heading)").evaluate_all(
        "(all) => all.map((row) => [[...row.cells].map((cell) => cell.textContent),"
        " [...row.querySelectorAll('a')].map((link) => !!document.getElementById(link.hash.slice(1)))])"
    )
    assert len(rows) == 52
    for (number, _, status, where), links in rows:
        if status == "missing":
            assert re.match(r"Write \w+ in the study block", where), number
        elif number == "5b":
            assert (status, where) == ("author", "Study dates")
            assert "Crohn`s clinic, 2010 to 2015, but not O`Neill" in page.locator("#author-dates").text_content()
        elif status != "not applicable":
            assert links and all(links), number


def test_word_has_the_tables_and_figures_of_the_page(page, out):
    word = docx.Document(str(out / "report.docx"))

    def styled(name):
        return [paragraph.text for paragraph in word.paragraphs if paragraph.style and paragraph.style.name == name]

    assert styled("Heading 1") == page.locator("main h2").all_text_contents()
    assert styled("Caption") == page.locator("figcaption").all_text_contents()
    assert len(word.inline_shapes) == page.locator("img").count() > 0
    cells = [[cell.text for cell in row.cells] for table in word.tables for row in table.rows]
    shown = page.locator("tr.plain, tr.indented").evaluate_all(
        "(all) => all.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    assert shown and {"|".join(row) for row in shown} <= {"|".join(row).replace("\n", "") for row in cells}
    assert any(TOWN.replace("\x01", "\ufffd") in row[0] for row in cells)
    assert "None & <i>none</i>" in styled("Normal")
    assert len(word.tables[-1].rows) == 1 + 52


def test_word_leaves_room_for_each_columns_longest_word():
    rows = [("Site", "Patients", "Remark"), ("Southwark", "1,489", "many short words " * 20)]
    site, patients, remark = column_widths(rows)
    assert site > 20 and patients > 18  # millimetres: 8.5 point Arial, with the cell's margins
    assert site + patients + remark == pytest.approx(TEXT_WIDTH)


def test_word_holds_only_what_is_released(out):
    assert "Tinyville" in (out / "private" / "report.html").read_text("utf-8")
    with zipfile.ZipFile(out / "report.docx") as file:
        whole = b"".join(map(file.read, file.namelist()))
    assert b"North" in whole
    assert not re.search(rb"Tinyville|patient-\d|Calculator for", whole)


def test_word_needs_a_folder(prespec):
    done = prespec("run", "s.study", "--docx")
    assert done.status == 2 and "needs a folder" in done.err
    with pytest.raises(ValueError, match="needs a folder"):
        run("s.study", docx=True)
