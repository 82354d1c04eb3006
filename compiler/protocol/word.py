"""A protocol as a Word document."""

import io

from docx.document import Document
from docx.shared import Pt
from docx.table import _Cell

from ..english import Grid
from .contents import Heading, Paragraph, Protocol, clean
from .diagram import CAPTION, Diagram
from .manuscript import MONOSPACED, add_row, blank, column_widths, headed_table, labelled, write


def as_word(protocol: Protocol) -> bytes:
    document = blank(protocol.title)
    document.add_heading(f"Analysis plan: {clean(protocol.title)}", 0)
    for name, text in protocol.facts.items():
        labelled(document, f"{name}:", text)
    for block in protocol.blocks:
        match block:
            case Heading():
                document.add_heading(block.text, block.level)
            case Paragraph():
                write(document.add_paragraph(style="Warning" if block.is_warning else None), block.text)
            case Grid():
                _grid(document, block)
            case Diagram():
                _diagram(document, block)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _grid(document: Document, grid: Grid) -> None:
    table = headed_table(document, grid.headers, column_widths([grid.headers, *grid.rows]))
    for row in grid.rows:
        for cell, text in zip(add_row(table), row, strict=True):
            write(cell.paragraphs[0], text)
    document.add_paragraph(style="Cell")


def _diagram(document: Document, diagram: Diagram) -> None:
    table = headed_table(document, ("", "", ""), (52, 82, 36))
    _small(table.rows[0].cells[1], diagram.axis(), MONOSPACED)
    for group, bands in diagram.groups.items():
        add_row(table)[0].paragraphs[0].add_run(group).bold = True
        for band in bands:
            label, bar, extent = add_row(table)
            _small(label, f"{band.key}  {diagram.label(band)}")
            _small(bar, diagram.bar(band), MONOSPACED)
            _small(extent, diagram.extent(band))
    document.add_paragraph(CAPTION, "Caption")


def _small(cell: _Cell, text: str, font: str | None = None) -> None:
    run = cell.paragraphs[0].add_run(clean(text))
    run.font.name, run.font.size, run.bold = font, Pt(8), False
