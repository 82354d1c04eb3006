"""The report's chapters, in a journal's order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...compiler.english import Passage
from ...compiler.english.waivers import waivers
from ...compiler.plan import Plan
from ...compiler.tripod import ITEMS
from .blocks import Block, Bullets, Figure, Grid, Panel, Paragraph, Row, Section, unfolded
from .checklist import Entry, checklist
from .released import Released
from .summary import Summary, cautions, summarise
from .topics import OF_MODELS, TOPICS
from .topics.deviations import marks

CHAPTERS = (
    "Abstract",
    "Introduction",
    "Methods",
    "Results",
    "Discussion",
    "Open science",
    "Patient and public involvement",
)

OPENING = ("author-data_source", "author-dates", "author-setting")  # of the Methods


@dataclass(frozen=True)
class Document:
    released: Released
    summary: Summary
    chapters: dict[str, list[Section]]
    checklist: list[Entry]

    def blocks(self) -> list[Block]:
        return unfolded(block for sections in self.chapters.values() for s in sections for block in s.blocks)

    def panels(self) -> dict[str, Panel]:
        """By file name."""
        return {
            f"{block.name}-{number}.svg" if len(block.panels) > 1 else f"{block.name}.svg": panel
            for block in self.blocks()
            if isinstance(block, Figure)
            for number, panel in enumerate(block.panels, 1)
        }


def compose(released: Released, methods: list[Passage]) -> Document:
    chapters: dict[str, list[Section]] = {title: [] for title in CHAPTERS}
    chapters["Methods"] += map(_passage, methods)
    chapters["Results"] += _results(released)
    for chapter, section in _prose(released.plan):
        chapters[chapter].append(section)
    chapters["Methods"].sort(key=lambda section: section.key not in OPENING)
    if lines := cautions(released):
        chapters["Discussion"].append(Section("cautions", "Waivers and warnings", (), [Bullets(lines)]))
    title = [Section("title", "Title", ("1",), [])] if released.plan.title else []
    entries = checklist(released.plan, title + [section for sections in chapters.values() for section in sections])
    return Document(released, summarise(released), {t: s for t, s in chapters.items() if s}, entries)


def _results(released: Released) -> Iterator[Section]:
    analyses = {f"analysis-{named.name}": [named] for named in released.plan.analyses}
    for topic in TOPICS:
        warnings = [Paragraph(text, "warning") for text in waivers(released.plan, topic.waivers)]
        for section in topic.sections(released):
            results = released.plan.models if topic in OF_MODELS else analyses.get(section.key, ())
            yield replace(section, blocks=[*warnings, *marks(released, results), *section.blocks])


def _passage(passage: Passage) -> Section:
    blocks: list[Block] = [Paragraph(text) for text in passage.paragraphs]
    if passage.table:
        headers, rows = passage.table
        blocks.append(Grid(f"{passage.title}.", headers, [Row(row) for row in rows], words=len(headers)))
    return Section(f"methods-{passage.key}", passage.title, tuple(passage.items), blocks)


def _prose(plan: Plan) -> Iterator[tuple[str, Section]]:
    for item in ITEMS:
        if text := plan.prose.get(item.key or "", "").strip():
            blocks = [Paragraph(paragraph, "prose") for paragraph in text.split("\n\n")]
            yield item.section, Section(f"author-{item.key}", item.topic, (item.number,), blocks)
