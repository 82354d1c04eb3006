"""`prespec compile`."""

from pathlib import Path
from typing import Annotated

import typer

from .arguments import Params, Study, plan_of


def compile_(
    study: Study,
    out: Annotated[Path | None, typer.Option(help="Write the plan here, as JSON that `run` accepts.")] = None,
    params: Params = None,
) -> None:
    """Show a study's executable plan, or save it."""
    from ..compiler.plan.storage import save_plan
    from .outline import show_plan

    if out and out.suffix.lower() != ".json":
        raise typer.BadParameter("a plan's file ends in .json", param_hint="--out")
    plan = plan_of(study, params)
    save_plan(plan, out) if out else show_plan(plan)
