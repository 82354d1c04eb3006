"""A protocol as a Word document."""

import io
from collections.abc import Sequence

import docx
from docx.document import Document
from docx.oxml import OxmlElement
from docx.shared import Mm, Pt
from docx.table import Table, _Cell
from docx.text.paragraph import Paragraph as WordParagraph

from ..english import Grid
from .contents import Heading, Paragraph, Protocol, clean, runs
from .diagram import CAPTION, Diagram

_MONOSPACED = "Courier New"  # it has the diagram's lines, circles and arrows
_WIDTHS = {2: (50, 120), 3: (14, 78, 78)}  # in millimetres, by the number of columns
_TEXT_WIDTH = 170


def as_word(protocol: Protocol) -> bytes:
    document = _blank(protocol.title)
    document.add_heading(f"Analysis plan: {clean(protocol.title)}", 0)
    for name, text in protocol.facts.items():
        paragraph = document.add_paragraph()
        paragraph.add_run(f"{name}: ").bold = True
        _write(paragraph, text)
    for block in protocol.blocks:
        match block:
            case Heading():
                document.add_heading(block.text, block.level)
            case Paragraph():
                _write(document.add_paragraph(style="Intense Quote" if block.is_warning else None), block.text)
            case Grid():
                _grid(document, block)
            case Diagram():
                _diagram(document, block)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _blank(title: str) -> Document:
    document = docx.Document()
    properties, page = document.core_properties, document.sections[0]
    properties.title, properties.author, properties.comments = clean(title)[:255], "", ""
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm((210 - _TEXT_WIDTH) / 2)
    return document


def _write(paragraph: WordParagraph, text: str) -> None:
    for piece, is_name in runs(text):
        run = paragraph.add_run(piece)
        if is_name:
            run.font.name = _MONOSPACED


def _grid(document: Document, grid: Grid) -> None:
    count = len(grid.headers)
    table = _table(document, grid.headers, _WIDTHS.get(count, [_TEXT_WIDTH / count] * count), "Table Grid")
    for row in grid.rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            _write(cell.paragraphs[0], text)
    document.add_paragraph()


def _diagram(document: Document, diagram: Diagram) -> None:
    table = _table(document, ("", "", ""), (52, 82, 36), "Light List")
    _small(table.rows[0].cells[1], diagram.axis(), _MONOSPACED)
    for group, bands in diagram.groups.items():
        table.add_row().cells[0].paragraphs[0].add_run(group).bold = True
        for band in bands:
            label, bar, extent = table.add_row().cells
            _small(label, f"{band.key}  {diagram.label(band)}")
            _small(bar, diagram.bar(band), _MONOSPACED)
            _small(extent, diagram.extent(band))
    document.add_paragraph(CAPTION, "Caption")


def _small(cell: _Cell, text: str, font: str | None = None) -> None:
    run = cell.paragraphs[0].add_run(clean(text))
    run.font.name, run.font.size, run.bold = font, Pt(8), False


def _table(document: Document, headers: Sequence[str], widths: Sequence[float], style: str) -> Table:
    table = document.add_table(0, len(headers), style)
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Mm(width)
    row = table.add_row()
    row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats on each page; python-docx has no setting
    for cell, header in zip(row.cells, headers, strict=True):
        cell.paragraphs[0].add_run(header).bold = True
    return table
