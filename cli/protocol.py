"""`prespec protocol`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..dsl.text import writing
from .arguments import Params, Study, plan_of

_BY_EXTENSION = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html", ".docx": "docx"}


def protocol(
    study: Study,
    format_: Annotated[
        Literal["markdown", "html", "docx"] | None,
        typer.Option("--format", help="Unless given, it follows the extension of --out, or is markdown."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, and not to standard output.")] = None,
    params: Params = None,
) -> None:
    """Write a study's analysis plan in English, with no data."""
    from ..compiler.protocol import Format, protocol_of, rendered

    kind = Format(_format(format_, out))
    content = rendered(protocol_of(plan_of(study, params)), kind)
    if out is None:
        return typer.echo(content, nl=False)
    with writing(out, "check its folder, and that it is not open"):
        out.write_bytes(content)


def _format(asked: str | None, out: Path | None) -> str:
    if out is None:
        if asked == "docx":
            raise typer.BadParameter("a Word document needs a file: --out protocol.docx", param_hint="--format")
        return asked or "markdown"
    implied = _BY_EXTENSION.get(out.suffix.lower())
    if asked and implied and asked != implied:
        raise typer.BadParameter(f"{out.name} is not a name for {asked}", param_hint="--out")
    if not (kind := asked or implied):
        raise typer.BadParameter("end it in .md, .html or .docx, or give --format", param_hint="--out")
    if out.suffix.lower() in (".study", ".lock"):
        raise typer.BadParameter(f"{out.name} is a name for a study or its lock", param_hint="--out")
    return kind
