"""`prespec show`."""

from typing import Annotated

import typer

from .arguments import Data, Jobs, Params, Study, plan_of
from .starting import start_work


def show(
    study: Study,
    name: Annotated[str, typer.Argument(help="A feature, outcome, stream or other name of the study.")],
    id_: Annotated[str, typer.Option("--id", metavar="ID", help="The patient.")],
    data: Data = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Which of the patient's indexes to explain.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every index, member and event.")] = False,
    params: Params = None,
    jobs: Jobs = None,
) -> None:
    """Show why one patient has a value. This prints patient data, and writes no file."""
    plan = plan_of(study, params)
    from ..runtime.authoring.explain import explain
    from ..runtime.context import Context
    from ..runtime.execution import root_of

    start_work()
    context = Context.of(plan, jobs)
    print(*explain(context, root_of(plan, data), name, id_, at, everything), sep="\n")
