"""What a protocol says, whatever its format. In any text, `backticks` mark a name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..deviations import deviations_of, history, standing
from ..english import Grid, Passage, methods
from ..english.waivers import waivers
from ..english.wording import sentence
from ..plan import Plan
from ..tripod import ITEMS
from .diagram import Diagram
from .windows import bands_of

# A name between backticks. One within a word, as in Crohn`s, is the author's own.
NAME = re.compile(r"(?<!\w)`((?:[^`]|(?<=\w)`(?=\w))+)`(?!\w)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")


@dataclass(frozen=True)
class Heading:
    text: str
    level: int  # 1 for a chapter


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_warning: bool = False


Block = Heading | Paragraph | Grid | Diagram


@dataclass(frozen=True)
class Protocol:
    title: str
    facts: dict[str, str]
    blocks: list[Block]


def protocol_of(plan: Plan) -> Protocol:
    passages, deviations = methods(plan), deviations_of(plan)
    prose = _prose(plan)
    reasons = tuple((deviation.summary, deviation.reason or "None is given.") for deviation in deviations)
    chapters: dict[str, list[Block]] = {
        "Waivers and warnings": [
            Paragraph(text, is_warning=True) for text in (*waivers(plan), *map(sentence, plan.warnings))
        ],
        "Deviations from the locked plan": [
            *([Grid(("Deviation", "The author's reason"), reasons)] if reasons else []),
            *map(Paragraph, history(plan)),
        ],
        "Abstract": prose.pop("Abstract", []),
        "Introduction": prose.pop("Introduction", []),
        "Study design": list(_design(plan)),
        "Methods": [*prose.pop("Methods", []), *(b for p in passages if p.key != "codes" for b in _passage(p))],
        **prose,
        "Appendix": [block for passage in passages if passage.key == "codes" for block in _passage(passage)],
    }
    facts = {
        "Analysis hash": f"`{plan.digest}`",
        "Seed": str(plan.seed),
        "Lock": standing(plan, len(deviations)) if plan.lock else "This plan is not locked.",
        "Waivers": f"{len(plan.waivers)}, given below." if plan.waivers else "None.",
    }
    blocks = [block for title, own in chapters.items() if own for block in (Heading(title, 1), *own)]
    return Protocol(plan.title, facts, blocks)


def runs(text: str) -> list[tuple[str, bool]]:
    """A text on one line, in pieces, each with whether it is a name."""
    pieces = NAME.split(clean(text))
    return [(piece, bool(n % 2)) for n, piece in enumerate(pieces) if piece]


def clean(text: str) -> str:
    """Without what XML forbids, or a terminal obeys."""
    return _CONTROLS.sub("\ufffd", re.sub(r"\s*\n\s*", " ", text))


def _prose(plan: Plan) -> dict[str, list[Block]]:
    chapters: dict[str, list[Block]] = {}
    for item in ITEMS:
        if text := plan.prose.get(item.key or "", "").strip():
            heading = [Heading(item.topic, 2)] if item.topic != item.section else []
            chapters.setdefault(item.section, []).extend([*heading, *map(Paragraph, text.split("\n\n"))])
    return chapters


def _design(plan: Plan) -> Iterator[Block]:
    if bands := bands_of(plan):
        yield Paragraph(
            "The diagram shows the periods that the study reads around the index, its moment of prediction."
        )
        yield Diagram(bands)
        rows = tuple(
            (band.key, sentence(band.period.words), ", ".join(f"`{name}`" for name in band.names))
            if band.group in ("Predictors", "Outcomes")
            else (band.key, sentence(band.period.words), "; ".join(band.names))
            for band in bands
        )
        yield Grid(("Row", "Period", "Used for"), rows)


def _passage(passage: Passage) -> list[Block]:
    return [Heading(passage.title, 2), *map(Paragraph, passage.paragraphs), *filter(None, [passage.table])]
