"""`prespec run`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from .arguments import Data, Jobs, Params, Study, plan_of


def run(
    study: Study,
    out: Annotated[Path | None, typer.Option(help="The run folder. Without it, nothing is kept.")] = None,
    data: Data = None,
    params: Params = None,
    jobs: Jobs = None,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N", help="A trial on N random patients.")] = None,
    docx: Annotated[bool, typer.Option("--docx", help="Also write the report for Word.")] = False,
    engine: Annotated[Literal["local", "spark"], typer.Option(help="Where the work is done.")] = "local",
    master: Annotated[
        str | None, typer.Option(metavar="URL", help="Spark's master. This machine, unless given.")
    ] = None,
) -> None:
    """Run a study, from its data to its report."""
    if docx and not out:
        raise typer.BadParameter("a Word document needs a folder: add --out FOLDER", param_hint="--docx")
    if master is not None and engine != "spark":
        raise typer.BadParameter("a master is for Spark: add --engine spark", param_hint="--master")
    plan = plan_of(study, params)
    from ..runtime.context import Context
    from ..runtime.execution import execute, running
    from .terminal import show_progress, show_summary

    with (
        show_progress() as progress,
        running(Context.of(plan, jobs, progress), out, sample, engine == "spark", master) as (context, folder),
    ):
        written = execute(context, data, folder, docx)
    if context.steps and (reused := context.steps.reused_by_kind()):
        kinds = ", ".join(kind if count == 1 else f"{kind} ({count})" for kind, count in reused.items())
        print(f"Unchanged, so reused from an earlier run: {kinds}.", file=sys.stderr)
    show_summary(written.document.summary)
    print(f"\nReport: {out / 'report.html'}" if out else "\nNothing was kept. For the report, add --out FOLDER.")
