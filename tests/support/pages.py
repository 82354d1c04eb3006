"""The manual's pages, and the blocks of code in them."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).resolve().parents[2]
README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^ *(```+|~~~+)(.*)\n((?s:.*?))^ *\1$", re.MULTILINE)


def blocks(page):
    """The language and the text of each."""
    return [(language, dedent(text)) for _, language, text in FENCED.findall(page.read_text("utf-8"))]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))
