"""`prespec run`."""

import sys
from pathlib import Path
from typing import Annotated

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
) -> None:
    """Run a study, from its data to its report."""
    if docx and not out:
        raise typer.BadParameter("a Word document needs a folder: add --out FOLDER", param_hint="--docx")
    plan = plan_of(study, params)
    from ..runtime.context import Context
    from ..runtime.execution import execute
    from ..runtime.folder import building, steps_of
    from ..runtime.machine import usable_cores
    from .terminal import show_progress, show_summary

    steps = steps_of(out, plan.seed, sample)
    with building(out) as folder, show_progress() as progress:
        written = execute(Context(plan, jobs or usable_cores(), progress, sample, steps), data, folder, docx)
    if steps and (reused := steps.reused_by_kind()):
        kinds = ", ".join(kind if count == 1 else f"{kind} ({count})" for kind, count in reused.items())
        print(f"Unchanged, so reused from an earlier run: {kinds}.", file=sys.stderr)
    show_summary(written.summary)
    print(f"\nReport: {out / 'report.html'}" if out else "\nNothing was kept. For the report, add --out FOLDER.")
