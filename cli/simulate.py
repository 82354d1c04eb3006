"""`prespec simulate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .arguments import Params, Study, plan_of
from .starting import start_work


def simulate(
    study: Study,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, or one that simulate wrote.")],
    patients: Annotated[
        int | None, typer.Option(min=1, help="How many. Unless given, 2,000, or the size of a synthetic() root.")
    ] = None,
    params: Params = None,
) -> None:
    """Write dummy data on which a study runs, for authors with no access to the real data."""
    plan = plan_of(study, params)
    from ..runtime.authoring import simulate as simulating
    from ..runtime.context import Context

    start_work()
    written = simulating.simulate(Context(plan), out, patients)
    if written < (patients or 0):
        print(f"Only {written:,} patients were found, since the study's rules are seldom met.", file=sys.stderr)
    print(f"Wrote {written:,} invented patients to {out}. Results from them say nothing about real patients.")
    print(f"Next: prespec run {study} --data {out} --out FOLDER")
