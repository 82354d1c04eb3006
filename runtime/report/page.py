"""A document as one HTML file."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable
from typing import Any

from .blocks import Calculator, Figure, Grid, Panel, unfolded
from .document import Document
from .templates import printable, source, template

MOST_CAUTIONS = 5  # on the first screen


def render(document: Document, drawn: dict[Panel, str], private: bool) -> str:
    script = source("calculator.js") if any(isinstance(block, Calculator) for block in document.blocks()) else ""
    page = template("report.html.j2").render(
        document=document,
        plan=document.released.plan,
        policy=document.released.policy,
        private=private,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        most_cautions=MOST_CAUTIONS,
        tally=Counter(entry.status for entry in document.checklist),
        **for_blocks(numbers_of(document), drawn),
    )
    return printable(page)


def for_blocks(numbers: dict[int, str], drawn: dict[Panel, str]) -> dict[str, Callable[[Any], str]]:
    """What `blocks.html.j2` calls."""
    return {
        "kind": lambda block: type(block).__name__,
        "number": lambda block: numbers[id(block)],
        "address": lambda panel: "data:image/svg+xml;base64," + base64.b64encode(drawn[panel].encode()).decode(),
    }


def numbers_of(document: Document) -> dict[int, str]:
    """By each block's identity. Methods have their own series, so that the characteristics are Table 1."""
    numbers, seen = {}, Counter()
    for chapter, sections in document.chapters.items():
        series = "M" if chapter == "Methods" else ""
        blocks = unfolded(block for section in sections for block in section.blocks)
        for block in (block for block in blocks if isinstance(block, Grid | Figure)):
            seen[series, type(block)] += 1
            numbers[id(block)] = f"{series}{seen[series, type(block)]}"
    return numbers
