"""A protocol as Markdown, HTML or Word."""

import re
from enum import StrEnum

from ..english import Grid
from .contents import Block, Heading, Paragraph, Protocol, clean, runs
from .diagram import CAPTION, Diagram

# What Markdown could read as markup: anywhere, in an address, or at the start of a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>&~$#@]|:(?=//)|(?<=www)\.|^[-+=]")
_NUMBERED = re.compile(r"^(\d+)([.)](?:\s|$))")


class Format(StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    DOCX = "docx"


def rendered(protocol: Protocol, kind: Format) -> bytes:
    if kind is Format.DOCX:
        from .word import as_word

        return as_word(protocol)
    return (_as_html(protocol) if kind is Format.HTML else _as_markdown(protocol)).encode()


def _as_html(protocol: Protocol) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__name__.rpartition(".")[0], "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("protocol.html.j2").render(
        protocol=protocol, caption=CAPTION, runs=runs, clean=clean, kind=lambda block: type(block).__name__
    )


def _as_markdown(protocol: Protocol) -> str:
    facts = "\n".join(f"- **{name}:** {_inline(text)}" for name, text in protocol.facts.items())
    return "\n\n".join([f"# Analysis plan: {_inline(protocol.title)}", facts, *map(_block, protocol.blocks)]) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"#{'#' * block.level} {block.text}"
        case Paragraph():
            return "> " * block.is_warning + _inline(block.text)
        case Diagram():
            # Indented, since no text can end such a block early, as it could a fence.
            return "".join(f"    {clean(line).rstrip()}\n" for line in block.lines()) + f"\n{CAPTION}"
        case Grid():
            head, *rows = ([_inline(cell).replace("|", "\\|") for cell in row] for row in (block.headers, *block.rows))
            return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


def _inline(text: str) -> str:
    pieces = (f"`{piece}`" if is_name else _MARKUP.sub(r"\\\g<0>", piece) for piece, is_name in runs(text.strip()))
    return _NUMBERED.sub(r"\1\\\2", "".join(pieces))
