"""`prespec init`."""

from pathlib import Path
from typing import Annotated

import typer

from .starting import start_work


def init(
    out: Annotated[Path, typer.Option(metavar="STUDY", help="The file to write. It must not exist.")],
    root: Annotated[str | None, typer.Argument(help="A folder of data, a workbook or a database.")] = None,
    example: Annotated[str | None, typer.Option(metavar="NAME", help="A shipped study, such as quickstart.")] = None,
) -> None:
    """Draft a study from its data, or copy a shipped one."""
    if (root is None) == (example is None):
        raise typer.BadParameter("give either a folder of data or --example NAME")
    from ..runtime.authoring.drafting import copy_example, write_draft

    start_work()
    for path in write_draft(root, out) if root is not None else copy_example(example or "", out):
        print(f"Wrote {path}")
    print(f"Next: read it, then prespec check {out} --data")
