"""A document for Word. Only a run that asks for one imports this file."""

import io
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from docx.document import Document as Word
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Mm, Pt
from docx.table import _Cell
from resvg_py import svg_to_bytes

from ...compiler.protocol.contents import clean
from ...compiler.protocol.word import TEXT_WIDTH, blank, headed_table, labelled, write
from .blocks import Block, Bullets, Calculator, Chart, Figure, Flow, Folded, Grid, Panel, Paragraph, Row
from .checklist import Entry
from .document import Document
from .page import numbers_of

_STYLES = {"heading": "Heading 3", "warning": "Intense Quote"}
_SHARES = {Chart: 0.49, Flow: 0.7}  # of the text's width
_TALLEST = Mm(215)


def as_word(document: Document, drawn: dict[Panel, str]) -> Word:
    plan, numbers = document.released.plan, numbers_of(document)
    word = blank(plan.title)
    _opening(word, document)
    for chapter, sections in document.chapters.items():
        word.add_heading(chapter, 1)
        for section in sections:
            if section.title != chapter:
                write(word.add_heading(level=2), section.title)
            _blocks(word, section.blocks, numbers, drawn)
    word.add_heading("TRIPOD+AI checklist", 1)
    word.add_paragraph("This is a guide for readers, and no claim of compliance.")
    rows = [Row((entry.item.number, entry.item.topic, entry.status, _where(entry))) for entry in document.checklist]
    _grid(word, Grid("", ("Item", "Topic", "Status", "Where"), rows, words=4))
    write(word.add_paragraph(), f"Written by prespec. Analysis hash `{plan.digest}`, seed {plan.seed}.")
    return word


def _opening(word: Word, document: Document) -> None:
    summary, policy = document.summary, document.released.policy
    word.add_heading(clean(document.released.plan.title), 0)
    for name, text in [*summary.facts, ("Disclosure", f"Policy `{policy.name}`. {policy.statement}")]:
        labelled(word, f"{name}:", text)
    if summary.cautions:
        labelled(word, "Read with care", "")
        _bullets(word, summary.cautions)
    if summary.overview:
        _grid(word, summary.overview)
        return
    for headline in summary.headlines:
        write(word.add_paragraph(), f"{headline.title}. {headline.basis}")
        for tile in headline.tiles:
            text = "; ".join(filter(None, (f"{tile.estimate} {tile.interval}".strip(), tile.variation)))
            labelled(word, f"{tile.measure}:", text, "List Bullet")


def _blocks(word: Word, blocks: Iterable[Block], numbers: dict[int, str], drawn: dict[Panel, str]) -> None:
    for block in blocks:
        match block:
            case Paragraph():
                for line in block.text.split("\n") if block.style == "equation" else [block.text]:
                    write(word.add_paragraph(style=_STYLES.get(block.style)), line)
            case Bullets():
                _bullets(word, block.lines)
            case Grid():
                caption = labelled(word, f"Table {numbers[id(block)]}.", block.caption, "Caption")
                caption.paragraph_format.keep_with_next = True
                _grid(word, block)
            case Figure():
                _pictures(word, block, drawn)
                labelled(word, f"Figure {numbers[id(block)]}.", block.caption, "Caption")
            case Folded():
                write(word.add_heading(level=3), block.title)
                _blocks(word, block.blocks, numbers, drawn)
            case Calculator():
                pass  # it needs a script


def _bullets(word: Word, lines: Iterable[str]) -> None:
    for line in lines:
        write(word.add_paragraph(style="List Bullet"), line)


def _grid(word: Word, grid: Grid) -> None:
    table = headed_table(word, grid.headers, _widths(grid), "Table Grid")
    for place, cell in enumerate(table.rows[0].cells):
        _format(cell, is_number=place >= grid.words)
    for row in grid.rows:
        cells = table.add_row().cells
        if row.style == "heading":
            cells = [cells[0].merge(cells[-1])]
        for place, (cell, text) in enumerate(zip(cells, row.cells, strict=False)):
            main, _, remark = text.partition("\n")
            write(cell.paragraphs[0], main, bold=row.style == "heading")
            if remark:
                write(cell.add_paragraph(), remark)
            _format(cell, is_number=place >= grid.words)
        if row.style == "indented":
            cells[0].paragraphs[0].paragraph_format.left_indent = Mm(4)
    write(word.add_paragraph(), grid.note)


def _widths(grid: Grid) -> list[float]:
    """In proportion to each column's longest text, within bounds."""
    rows = [grid.headers, *(row.cells for row in grid.rows if row.style != "heading")]
    longest = [max(len(text) for row in rows for text in row[n : n + 1]) for n in range(len(grid.headers))]
    weights = [min(max(length, 8), 40) for length in longest]
    return [TEXT_WIDTH * weight / sum(weights) for weight in weights]


def _format(cell: _Cell, is_number: bool) -> None:
    for paragraph in cell.paragraphs:
        paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_number else WD_ALIGN_PARAGRAPH.LEFT
        for run in paragraph.runs:
            run.font.size = Pt(9)


def _pictures(word: Word, figure: Figure, drawn: dict[Panel, str]) -> None:
    paragraph = word.add_paragraph()
    paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    for panel in figure.panels:
        width = Mm(TEXT_WIDTH * _SHARES.get(type(panel), 1))
        picture = paragraph.add_run().add_picture(_png(drawn[panel]), width)
        if picture.height > _TALLEST:
            picture.width, picture.height = Mm(width.mm * _TALLEST / picture.height), _TALLEST


def _png(svg: str) -> io.BytesIO:
    """matplotlib's font serves on a machine that has none, where the text would otherwise be left out."""
    fonts = [str(Path(matplotlib.get_data_path(), "fonts", "ttf"))]
    png = svg_to_bytes(svg, background="#fff", dpi=96, zoom=3, font_dirs=fonts, sans_serif_family="DejaVu Sans")
    return io.BytesIO(png)


def _where(entry: Entry) -> str:
    return "; ".join(section.title for section in entry.sections) or entry.advice
