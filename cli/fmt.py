"""`prespec fmt`."""

from pathlib import Path
from typing import Annotated

import typer

from ..compiler.faults import each
from ..dsl import Document
from ..dsl.formatter import formatted
from ..dsl.text import read_text, rewrite_text


def fmt(
    studies: Annotated[list[Path], typer.Argument(metavar="STUDY...", help="The .study files.")],
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and exit 1 if a file would change.")] = False,
) -> None:
    """Lay studies out in the standard way, in place. Their meaning and comments stay."""
    if any(each(studies, lambda study: _format(study, check))) and check:
        raise typer.Exit(1)


def _format(study: Path, check: bool) -> bool:
    document = Document(str(study), read_text(study))
    text = formatted(document)
    if text == document.text:
        return False
    if not check:
        rewrite_text(study, text)
    print(f"{study}: {'would be reformatted' if check else 'reformatted'}")
    return True
