"""A review as text, Markdown, HTML or JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from difflib import SequenceMatcher
from pathlib import Path

from ...dsl.diagnostics import printable
from .review import Review
from .sides import Change

_NAME = re.compile(r"`(\w+)`")
# A name, or a word that a forge would turn into a link or a mention whatever its escapes.
_VERBATIM = re.compile(r"(?<!`)`(\w+)`(?!`)|(?<![^\s“(])([^\s`|“”]*(?:@|://|www\.|#\d)[^\s`|“”]*)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#@]|:(?=\S)|^[-+]|(?<=\d)[.)](?= )")
# What joins a word to the last is not compared, so that a list's last item may leave without marking its neighbour.
_WORD = re.compile(r"([\s,]*(?:and )?)([^\s,]+)")


def as_text(review: Review) -> str:
    lines = [f"From {review.old.name} to {review.new.name}", review.verdict, *review.notes]
    for title, changes in review.sections.items():
        lines += ["", title]
        for change in changes:
            lines.append(f"  - {change.summary}")
            lines += [f"    {reach}" for reach in [review.reach(change)] if reach]
    for grid in review.grids:
        table = [grid.headers, *grid.rows] if grid.rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines += ["", grid.title]
        for first, *rest in table:
            lines.append("  ".join(["", first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]))
        lines.append(f"  {grid.note}")
    return "\n".join(map(printable, lines))


def as_markdown(review: Review) -> str:
    blocks = [f"### {review.verdict}", _escaped(f"From {review.old.name} to {review.new.name}.")]
    blocks += map(_escaped, review.notes)
    for title, changes in review.sections.items():
        items = ("  \n  ".join(map(_escaped, filter(None, (c.summary, review.reach(c))))) for c in changes)
        blocks += [f"#### {title}", "\n".join(f"- {item}" for item in items)]
    for grid in review.grids:
        head, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in (grid.headers, *grid.rows))
        table = "\n".join([head, "|---" + "|--:" * (len(grid.headers) - 1) + "|", *rows]) if rows else ""
        blocks += [f"#### {grid.title}", table, _escaped(grid.note)]
    return "\n\n".join(filter(None, blocks))


def as_html(review: Review) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(Path(__file__).with_name("page.html.j2").read_text("utf-8"))
    return page.render(review=review, split_at_names=_NAME.split, compared=_compared)


def as_json(review: Review) -> str:
    grids = {grid.name: {"columns": grid.headers, "rows": grid.rows, "note": grid.note} for grid in review.grids}
    hashes = {"old": review.old.plan.digest, "new": review.new.plan.digest}
    changes = [asdict(change) for change in review.changes]
    return json.dumps({"changes": changes, "hashes": hashes, "notes": review.notes} | grids, indent=2)


FORMATS = {"text": as_text, "markdown": as_markdown, "html": as_html, "json": as_json}


def _escaped(text: str) -> str:
    return "".join(_markdown_parts(printable(text)))


def _markdown_parts(text: str) -> Iterator[str]:
    for n, part in enumerate(_VERBATIM.split(text)):
        if part:
            yield f"`{part}`" if n % 3 else _MARKUP.sub(r"\\\g<0>", part)


def _compared(change: Change) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """Each side's text in pieces, and whether the other side lacks the piece."""
    old, new = (_WORD.findall(text) for text in (change.before, change.after))
    edits = SequenceMatcher(None, [word for _, word in old], [word for _, word in new]).get_opcodes()
    sides: tuple[list[tuple[str, bool]], list[tuple[str, bool]]] = [], []
    for tag, old_start, old_stop, new_start, new_stop in edits:
        for pieces, words in zip(sides, (old[old_start:old_stop], new[new_start:new_stop]), strict=True):
            if words:
                (joint, first), *rest = words
                pieces += [(joint, False), (first + "".join(map("".join, rest)), tag != "equal")]
    return sides
