import re
import shlex
from pathlib import Path

from pages import TUTORIAL, blocks


def edited(study, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] in (sign, " ")) for sign in "-+")
    assert study.count(old) == 1
    return study.replace(old, new)


def is_quoted(output, quotation):
    """A line of `...` stands for any lines, and `...` within a line for any of its text."""
    lines = (
        r"(?:.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("...")))
        for line in quotation.splitlines(True)
    )
    return re.fullmatch("".join(lines), output)


def replay(session, prespec):
    for command, quotation in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
        program, *arguments = shlex.split(command)
        done = prespec(*arguments)
        output = done.err + done.out
        assert program == "prespec"
        assert is_quoted(output, quotation), f"$ {command}\n{output}"
        assert done.status == int(quotation.startswith("error:") or "The analysis differs" in quotation)


def test_the_tutorial_runs_as_written_and_prints_what_it_quotes(prespec):
    (installation, _), *steps = blocks(TUTORIAL)
    assert (installation, steps[-1][0]) == ("sh", "console")
    study = Path("mortality.study")
    study.touch()
    for language, text in steps:
        if language == "r":
            study.write_text(study.read_text("utf-8") + text, "utf-8")
        elif language == "diff":
            study.write_text(edited(study.read_text("utf-8"), text), "utf-8")
        else:
            assert language == "console" and text.startswith("$ ")
            replay(text, prespec)
    assert "Heart failure" in Path("protocol.html").read_text("utf-8")
    assert "more than a fifth" in Path("results/report.html").read_text("utf-8")
    assert "A reviewer asked for recent results only." in Path("amended/report.html").read_text("utf-8")
