"""A protocol as a Word document, and the pieces that the report's shares."""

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
TEXT_WIDTH = 170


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
                write(document.add_paragraph(style="Intense Quote" if block.is_warning else None), block.text)
            case Grid():
                _grid(document, block)
            case Diagram():
                _diagram(document, block)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def blank(title: str) -> Document:
    document = docx.Document()
    properties, page = document.core_properties, document.sections[0]
    properties.title, properties.author, properties.comments = clean(title)[:255], "", ""
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm((210 - TEXT_WIDTH) / 2)
    return document


def write(paragraph: WordParagraph, text: str, bold: bool | None = None) -> None:
    for piece, is_name in runs(text):
        run = paragraph.add_run(piece)
        run.bold = bold
        if is_name:
            run.font.name = _MONOSPACED


def labelled(document: Document, label: str, text: str, style: str | None = None) -> WordParagraph:
    paragraph = document.add_paragraph(style=style)
    paragraph.add_run(f"{clean(label)} ").bold = True
    write(paragraph, text)
    return paragraph


def _grid(document: Document, grid: Grid) -> None:
    count = len(grid.headers)
    table = headed_table(document, grid.headers, _WIDTHS.get(count, [TEXT_WIDTH / count] * count), "Table Grid")
    for row in grid.rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            write(cell.paragraphs[0], text)
    document.add_paragraph()


def _diagram(document: Document, diagram: Diagram) -> None:
    table = headed_table(document, ("", "", ""), (52, 82, 36), "Light List")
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


def headed_table(document: Document, headers: Sequence[str], widths: Sequence[float], style: str) -> Table:
    table = document.add_table(0, len(headers), style)
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Mm(width)
    row = table.add_row()
    row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats on each page; python-docx has no setting
    for cell, header in zip(row.cells, headers, strict=True):
        write(cell.paragraphs[0], header, bold=True)
    return table
