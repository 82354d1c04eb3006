"""`prespec check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..compiler.plan import Plan
from ..dsl.diagnostics import printable
from .arguments import Jobs, Params, Study, plan_of

if TYPE_CHECKING:
    from ..runtime.authoring import Checked


def check(
    study: Study,
    data: Annotated[
        str | None, typer.Option(metavar="[ROOT]", help="Read the data too: the study's own, or those at ROOT.")
    ] = None,
    own_data: Annotated[bool, typer.Option("--own-data", hidden=True)] = False,
    params: Params = None,
    jobs: Jobs = None,
) -> None:
    """Find a study's errors and warnings. With --data, also count its cohort and try its codes. It fits nothing."""
    plan = plan_of(study, params)
    counts = {"feature": len(plan.features), "outcome": len(plan.outcomes), "model": len(plan.models)}
    counts |= {"waiver": len(plan.waivers), "warning": len(plan.warnings)}
    if plan.lock:
        _show_deviations(plan)
    stopped = False
    if data is not None or own_data:
        checked = _checked(plan, data, jobs)
        counts["warning"] += len(checked.warnings)
        stopped = bool(checked.errors)
    verdict = "`run` would stop" if stopped else "no errors"
    print(f"{study}: {verdict};", ", ".join(f"{n} {thing}{'s' * (n != 1)}" for thing, n in counts.items()))
    if stopped:
        raise typer.Exit(1)


def _show_deviations(plan: Plan) -> None:
    from ..compiler.deviations import deviations_of, standing

    deviations = deviations_of(plan)
    print(standing(plan, len(deviations)))
    for deviation in deviations:
        print(printable(f"  {deviation.name}: {deviation}"))


def _checked(plan: Plan, data: str | None, jobs: int | None) -> "Checked":
    from ..runtime.context import Context
    from ..runtime.execution import rehearse
    from .checked import show_checked
    from .terminal import show_progress

    with show_progress() as progress:
        checked = rehearse(Context.of(plan, jobs, progress), data)
    show_checked(checked)
    print()
    return checked
