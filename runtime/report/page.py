"""A document as one HTML file."""

import base64
from collections import Counter

from .blocks import Chart, Figure, Flow, Grid
from .document import Document
from .templates import printable, template

MOST_CAUTIONS = 5  # on the first screen


def render(document: Document, drawn: dict[Chart | Flow, str], private: bool) -> str:
    numbers, seen = {}, Counter()
    for block in document.blocks():
        if isinstance(block, Grid | Figure):
            seen[type(block)] += 1
            numbers[id(block)] = seen[type(block)]
    page = template("report.html.j2").render(
        document=document,
        plan=document.released.plan,
        policy=document.released.policy,
        private=private,
        most_cautions=MOST_CAUTIONS,
        tally=Counter(entry.status for entry in document.checklist),
        kind=lambda block: type(block).__name__,
        number=lambda block: numbers[id(block)],
        address=lambda panel: "data:image/svg+xml;base64," + base64.b64encode(drawn[panel].encode()).decode(),
    )
    return printable(page)
