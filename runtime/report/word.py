"""A document for Word. Only a run that asks for one imports this file."""

import io
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from docx.document import Document as Word
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Mm
from resvg_py import svg_to_bytes

from ...compiler.protocol.contents import clean
from ...compiler.protocol.manuscript import TEXT_WIDTH, add_row, blank, column_widths, headed_table, labelled, write
from .blocks import Block, Bullets, Calculator, Chart, Figure, Flow, Folded, Grid, Panel, Paragraph, Row
from .checklist import Entry
from .document import Document
from .page import numbers_of

_STYLES = {"heading": "Heading 3", "warning": "Warning", "equation": "Equation"}
_SHARES = {Chart: 0.46, Flow: 0.7}  # of the text's width
_TALLEST = Mm(215)
_SHORT = 16  # rows: a table of fewer stays on one page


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
        labelled(word, "Read with care", "").paragraph_format.keep_with_next = True
        _bullets(word, summary.cautions)
    if summary.overview:
        _grid(word, summary.overview)
        return
    for headline in summary.headlines:
        labelled(word, f"{headline.title}.", headline.basis).paragraph_format.keep_with_next = True
        for tile in headline.tiles:
            text = "; ".join(filter(None, (tile.estimate, tile.interval, tile.variation)))
            labelled(word, f"{tile.measure}:", f"{text}. {tile.reading}", "List Bullet")


def _blocks(word: Word, blocks: Iterable[Block], numbers: dict[int, str], drawn: dict[Panel, str]) -> None:
    for block in blocks:
        match block:
            case Paragraph():
                for line in block.text.split("\n") if block.style == "equation" else [block.text]:
                    paragraph = word.add_paragraph(style=_STYLES.get(block.style))
                    write(paragraph, line)
                    paragraph.paragraph_format.keep_with_next = block.style == "warning" or None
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
    widths = column_widths([grid.headers, *(row.cells for row in grid.rows if row.style != "heading")])
    table = headed_table(word, grid.headers, widths)
    for cell in table.rows[0].cells[grid.words :]:
        cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
    for row in grid.rows:
        cells, is_heading = add_row(table), row.style == "heading"
        if is_heading:
            cells = [cells[0].merge(cells[-1])]
        for place, (cell, text) in enumerate(zip(cells, row.cells, strict=False)):
            paragraph, (main, _, remark) = cell.paragraphs[0], text.partition("\n")
            write(paragraph, main, bold=is_heading)
            if remark:
                paragraph.add_run().add_break()
                write(paragraph, remark)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if place >= grid.words else WD_ALIGN_PARAGRAPH.LEFT
            paragraph.paragraph_format.keep_with_next = is_heading or len(grid.rows) < _SHORT or None
        if row.style == "indented":
            cells[0].paragraphs[0].paragraph_format.left_indent = Mm(2)
    write(word.add_paragraph(style="Note"), grid.note)


def _pictures(word: Word, figure: Figure, drawn: dict[Panel, str]) -> None:
    paragraph = word.add_paragraph()
    paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    for panel in figure.panels:
        width = Mm(TEXT_WIDTH * _SHARES.get(type(panel), 1))
        picture = paragraph.add_run().add_picture(_png(drawn[panel]), width)
        picture._inline.docPr.set("descr", clean(panel.title))  # for a screen reader
        if picture.height > _TALLEST:
            picture.width, picture.height = Mm(width.mm * _TALLEST / picture.height), _TALLEST


def _png(svg: str) -> io.BytesIO:
    """matplotlib's font serves on a machine that has none, where the text would otherwise be left out."""
    fonts = [str(Path(matplotlib.get_data_path(), "fonts", "ttf"))]
    png = svg_to_bytes(svg, background="#fff", dpi=96, zoom=3, font_dirs=fonts, sans_serif_family="DejaVu Sans")
    return io.BytesIO(png)


def _where(entry: Entry) -> str:
    return "; ".join(section.title for section in entry.sections) or entry.advice
