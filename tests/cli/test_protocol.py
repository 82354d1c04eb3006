import html
import re
import subprocess
import sys
from pathlib import Path

import docx
import pytest
from commands import prespec  # noqa: F401
from markdown_it import MarkdownIt
from prespec.compiler import compile_study
from prespec.compiler.english import methods
from prespec.compiler.protocol.diagram import Diagram
from prespec.compiler.protocol.windows import bands_of
from studies import plan, text

ODD = "1. <script>x</script> *b* [a](b) | &amp; {{ 7*7 }} _c_ # d"
CODES = [f"C{n:03}" for n in range(40)]
STUDY = f"""
study "{ODD}" {{ objective = "{ODD}" }}
codes {{ long = icd10({", ".join(f'"{code}"' for code in CODES)}) }}
cohort {{ include "{ODD}": any(dx[long, time <= index]) }}
features {{ later "{ODD}" = count(labs[time <= index + 1d]) }}
allow lookahead(later) because "{ODD}"
"""


@pytest.fixture
def command(prespec):  # noqa: F811
    return prespec


def words_in(path):
    if path.suffix == ".docx":
        return "\n".join("".join(p.xpath(".//w:t/text()")) for p in docx.Document(path).element.xpath("//w:p"))
    page = path.read_text("utf-8")
    page = MarkdownIt().enable("table").render(page) if path.suffix == ".md" else page.partition("<body>")[2]
    return html.unescape(re.sub("<[^>]*>", "", page))


@pytest.mark.parametrize("extension", ["md", "html", "docx"])
def test_every_format_has_the_whole_plan_and_keeps_text_as_text(command, extension):
    Path("a.study").write_text(text(STUDY))
    done = command("protocol", "a.study", "--out", out := Path(f"p.{extension}"))
    assert done.status == 0, done.err
    words, compiled = words_in(out), compile_study("a.study")
    for passage in methods(compiled):
        cells = [cell for row in passage.table.rows for cell in row] if passage.table else []
        assert all(part.replace("`", "") in words for part in (*passage.paragraphs, *cells))
    assert compiled.digest in words and f"\n{ODD}\n" in words
    assert words.index(f"The author's reason: “{ODD}”") < words.index("The diagram shows")
    assert all(f"{code[:3]}.{code[3]}" in words.rpartition("Appendix")[2] for code in CODES)


def test_equal_windows_are_one_bar_with_its_ends_open_or_closed():
    many = " ".join(f'n{n} = count(labs[code == "{n}", index - 1y < time <= index])' for n in range(200))
    others = "early = any(dx[index - 2y <= time < index - 30d])  ever = any(dx[time < index])"
    bands = bands_of(plan(f"features {{ {many} {others} }} outcomes {{ y = occurs(stays, within = 90d) }}"))
    diagram = Diagram(bands)
    assert [(len(b.names), diagram.extent(b), re.sub("[ ─│┼]", "", diagram.bar(b))) for b in bands] == [
        (1, "any time to index", "◄○"),
        (1, "−2 years to −30 days", "●○"),
        (200, "−1 year to index", "○●"),
        (1, "index to +90 days", "○●"),
        (1, "index to varies", "○●"),
    ]


@pytest.mark.parametrize("options", [["--format", "docx"], ["--out", "p.pdf"], ["--out", "p.md", "--format", "html"]])
def test_an_unclear_format_is_refused(command, options):
    assert command("protocol", "quickstart", *options).status == 2


def test_markdown_goes_to_standard_output_without_heavy_imports():
    program = "from prespec.cli.script import script; script()"
    arguments = [sys.executable, "-X", "importtime", "-c", program, "protocol", "quickstart"]
    done = subprocess.run(arguments, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.startswith("# Analysis plan: Three-year mortality")
    assert not re.search(r"\| +(numpy|polars|matplotlib|docx)$", done.stderr, re.MULTILINE)
