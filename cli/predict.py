"""`prespec predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..dsl.diagnostics import printable
from .arguments import Data, Jobs


def predict(
    run: Annotated[Path, typer.Argument(help="The folder of a finished run.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The list of patients: a .csv or .parquet file.")],
    data: Data = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Else all models; with --top, the first.")] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="Everyone's index, in place of the study's.")] = None,
    top: Annotated[int | None, typer.Option(min=1, help="Only so many of the highest, with their drivers.")] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Rank within this feature or column.")] = None,
    jobs: Jobs = None,
) -> None:
    """Score new data with the models of a finished run."""
    from ..runtime.context import Context
    from ..runtime.execution import root_of
    from ..runtime.prediction.listing import check_place, write_list
    from ..runtime.prediction.scoring import Question, saved_plan, score
    from .terminal import show_progress

    plan = saved_plan(run)
    check_place(out, run)
    with show_progress() as progress:
        context = Context.of(plan, jobs, progress)
        scored = score(context, root_of(plan, data), Question(run, model, at, top, by))
    write_list(scored.table, out)
    for fact in scored.facts:
        print(printable(fact))
    for warning in scored.warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)
    print(f"\nPatient list, not for release: {out}")
