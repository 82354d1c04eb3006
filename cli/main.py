"""The commands and their arguments. Each imports what it needs, so that `check` does not wait for the runtime."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ..compiler import StudyError, open_study
from ..compiler.plan import Plan

if TYPE_CHECKING:
    from ..runtime.authoring import Checked

app = typer.Typer(
    help="A compiler for clinical prediction studies.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Study = Annotated[Path, typer.Argument(help="A .study file, a compiled plan, or a shipped study such as quickstart.")]
Params = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Another value for a param.")]
Data = Annotated[str | None, typer.Option(metavar="ROOT", help="Where the data are, in place of the study's root.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. All, unless given.")]


class _OptionalRoot(TyperCommand):
    """Typer has no option whose value may be left out, so a bare `--data` becomes a flag of its own."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values = {n + 1 for n, word in enumerate(args) if word in ("--set", "--jobs")}
        plain = [n for n, word in enumerate(args) if n not in values and not word.startswith("-")]
        roots = plain if len(plain) > 1 else []  # a word on its own is the study
        spelt = ["--own-data" if word == "--data" and n + 1 not in roots else word for n, word in enumerate(args)]
        return super().parse_args(ctx, spelt)


@app.command(cls=_OptionalRoot)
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
    plan = _compiled(study, params)
    counts = {"feature": len(plan.features), "outcome": len(plan.outcomes), "model": len(plan.models)}
    counts |= {"waiver": len(plan.waivers), "warning": len(plan.warnings)}
    stopped = False
    if data is not None or own_data:
        checked = _checked(plan, data, jobs)
        counts["warning"] += len(checked.warnings)
        stopped = bool(checked.errors)
    verdict = "`run` would stop" if stopped else "no errors"
    print(f"{study}: {verdict};", ", ".join(f"{n} {thing}{'s' * (n != 1)}" for thing, n in counts.items()))
    if stopped:
        raise typer.Exit(1)


def _checked(plan: Plan, data: str | None, jobs: int | None) -> "Checked":
    from ..runtime.context import Context
    from ..runtime.execution import rehearse
    from ..runtime.machine import usable_cores
    from .checked import show_checked
    from .terminal import show_progress

    with show_progress() as progress:
        checked = rehearse(Context(plan, jobs or usable_cores(), progress), data)
    show_checked(checked)
    print()
    return checked


@app.command("compile")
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
    plan = _compiled(study, params)
    save_plan(plan, out) if out else show_plan(plan)


@app.command()
def run(
    study: Study,
    out: Annotated[Path | None, typer.Option(help="The run folder. Without it, nothing is kept.")] = None,
    data: Data = None,
    params: Params = None,
    jobs: Jobs = None,
) -> None:
    """Run a study, from its data to its report."""
    plan = _compiled(study, params)
    from ..runtime.context import Context
    from ..runtime.execution import execute
    from ..runtime.folder import building
    from ..runtime.machine import usable_cores
    from .terminal import show_progress, show_summary

    with building(out) as folder, show_progress() as progress:
        written = execute(Context(plan, jobs or usable_cores(), progress), data, folder)
    show_summary(written.summary)
    print(f"\nReport: {out / 'report.html'}" if out else "\nNothing was kept. For the report, add --out FOLDER.")


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    if version:
        from importlib import metadata

        print("prespec", metadata.version("prespec"))
        raise typer.Exit


def _compiled(study: Path, params: list[str] | None) -> Plan:
    if malformed := [param for param in params or [] if "=" not in param]:
        raise typer.BadParameter(f"write {malformed[0]}=VALUE", param_hint="--set")
    pairs = (param.partition("=") for param in params or [])
    compiled = open_study(study, {name.strip(): value for name, _, value in pairs})
    for warning in compiled.warnings:
        print(warning, end="\n\n", file=sys.stderr)
    return compiled.plan


def main() -> None:
    try:
        app()
    except StudyError as error:
        print(error, file=sys.stderr)
        sys.exit(1)
