"""`prespec lock`."""

from pathlib import Path
from typing import Annotated

import typer

from .arguments import plan_of


def lock(
    study: Annotated[Path, typer.Argument(help="A .study file.")],
    replace: Annotated[bool, typer.Option("--replace", help="Lock it again. Earlier locks stay on record.")] = False,
) -> None:
    """Freeze a study's plan. Later reports list each deviation from it."""
    from ..compiler.lock import lock_path
    from ..compiler.locking import lock_study

    made = lock_study(study, plan_of(study, None), replace)
    print(f"Locked on {made.when}, with the analysis hash {made.hash}.\nKeep {lock_path(study)} beside the study.")
