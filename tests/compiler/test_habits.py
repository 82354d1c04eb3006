"""The mistakes and their repairs are kept in habits.txt."""

import re
from pathlib import Path

import pytest
from prespec.compiler import StudyError
from prespec.compiler.compilation import compile_document
from prespec.dsl import Document
from studies import text


def cases():
    frame = ""
    for line in Path(__file__).with_name("habits.txt").read_text("utf-8").splitlines():
        if line.startswith("## "):
            frame = line.removeprefix("## ")
        elif line and not line.startswith("#"):
            mistake, arrow, repair = re.split(r"  (-->|\.\.>)  ", line)
            yield pytest.param(frame, mistake, "error" if arrow == "-->" else "warning", repair, id=mistake)


def said_of(frame, written):
    study = text(frame.replace("@", f"{written}\n"))
    try:
        found = compile_document(Document("a.study", study)).warnings
    except StudyError as error:
        found = error.diagnostics
    return [d for d in found if d.severity == "error" or "never used" not in d.message]


@pytest.mark.parametrize(("frame", "mistake", "severity", "repair"), list(cases()))
def test_a_habit_is_told_its_repair_at_its_line(frame, mistake, severity, repair):
    line = text("").count("\n") + 1
    told = [d for d in said_of(frame, mistake) if d.severity == severity and d.span.line == line]
    hints = " ".join(hint for diagnostic in told for hint in diagnostic.hints)
    assert hints
    assert [part for part in re.findall("«(.*?)»", repair) if part not in hints] == []
    assert said_of(frame, re.sub("[«»]", "", repair)) == []
