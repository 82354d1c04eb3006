import re
from pathlib import Path

import pytest
from prespec.compiler import compile_text

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
STUDIES = [
    pytest.param(text, id=f"{page.name}-{n}")
    for page in PAGES
    for n, text in enumerate(re.findall(r"^```r\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))
    if re.search(r'^(use "|study ")', text, re.MULTILINE)
]


@pytest.mark.parametrize("text", STUDIES)
def test_whole_studies_in_the_manual_compile(text):
    assert compile_text(text).cohort.population


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))]
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []
