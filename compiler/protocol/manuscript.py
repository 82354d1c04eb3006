"""The styles, text and tables of a Word document, which the protocol and the report share."""

from collections.abc import Sequence
from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor
from docx.table import Table, _Cell
from docx.text.paragraph import Paragraph

from .contents import clean, runs

MONOSPACED = "Courier New"  # it has the diagram's lines, circles and arrows
TEXT_WIDTH = 170  # in millimetres, as are the next two
_LETTER, _PADDING = 1.8, 5.5  # in a table's cell
_LONGEST_WORD, _LONGEST_LINE = 24, 80  # in letters; longer ones may break
# Each style's font, size, and space before and after, in points.
_STYLES = {
    "Normal": ("Times New Roman", 11, 0, 8),
    "Caption": ("Arial", 9, 8, 6),
    "Cell": ("Arial", 8.5, 1.5, 1.5),
    "Note": ("Arial", 8, 4, 10),
    "Warning": ("Arial", 9, 4, 8),
    "Equation": (MONOSPACED, 9, 0, 6),
}
_RULES = '<w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/>'
_RULES += '<w:insideH w:val="single" w:sz="2" w:color="BFBFBF"/>'


def blank(title: str) -> Document:
    document = docx.Document()
    properties, page = document.core_properties, document.sections[0]
    properties.title, properties.author, properties.comments = clean(title)[:255], "", ""
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm((210 - TEXT_WIDTH) / 2)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    _set_styles(document)
    return document


def _set_styles(document: Document) -> None:
    styles = document.styles
    for name, (font, size, before, after) in _STYLES.items():
        style: Any = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.font.name, style.font.size, style.font.bold = font, Pt(size), False
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.1
        if name == "Warning":
            style.font.color.rgb, spacing.left_indent = RGBColor(0x9A, 0x3F, 0), Mm(5)
    for name in ("Title", "Heading 1", "Heading 2", "Heading 3", "Caption"):
        style = styles[name]
        style.font.color.rgb = RGBColor(0, 0, 0)
    styles["Table Grid"].element.xpath(".//w:tblBorders")[0][:] = parse_xml(f"<w:x {nsdecls('w')}>{_RULES}</w:x>")


def write(paragraph: Paragraph, text: str, bold: bool | None = None) -> None:
    for piece, is_name in runs(text):
        run = paragraph.add_run(piece)
        run.bold = bold
        if is_name:
            run.font.name = MONOSPACED


def labelled(document: Document, label: str, text: str, style: str | None = None) -> Paragraph:
    paragraph = document.add_paragraph(style=style)
    write(paragraph, f"{label} ", bold=True)
    write(paragraph, text)
    return paragraph


def column_widths(rows: Sequence[Sequence[str]]) -> list[float]:
    """Room for each column's longest word first, then for its longest line. The first row is the header."""
    least, most = [], []
    for place, header in enumerate(rows[0]):
        lines = [line for row in rows[1:] for text in row[place : place + 1] for line in text.split("\n")]
        word = max((len(word) for text in (header, *lines) for word in text.split()), default=1)
        least.append(_PADDING + _LETTER * min(word, _LONGEST_WORD))
        most.append(max(least[-1], _PADDING + _LETTER * min(max(map(len, lines), default=0), _LONGEST_LINE)))
    share = min(max((TEXT_WIDTH - sum(least)) / (sum(most) - sum(least) or 1), 0), 1)
    widths = [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    return [TEXT_WIDTH * width / sum(widths) for width in widths]


def headed_table(document: Document, headers: Sequence[str], widths: Sequence[float]) -> Table:
    table = document.add_table(0, len(headers), "Table Grid")
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Mm(width)
    for cell, header in zip(add_row(table, "w:tblHeader"), headers, strict=True):
        write(cell.paragraphs[0], header, bold=True)
        cell.paragraphs[0].paragraph_format.keep_with_next = True
    return table


def add_row(table: Table, *settings: str) -> Sequence[_Cell]:
    """One that no page break divides. python-docx has no such setting, nor one for a header on each page."""
    row = table.add_row()
    row._tr.get_or_add_trPr().extend(map(OxmlElement, ("w:cantSplit", *settings)))
    cells = row.cells
    for cell in cells:
        cell.paragraphs[0]._p.style = "Cell"  # by its id, since each look-up of a name reads every style
    return cells
