"""What several commands take."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ..compiler import open_study
from ..compiler.plan import Plan

Study = Annotated[Path, typer.Argument(help="A .study file, a compiled plan, or a shipped study such as quickstart.")]
Params = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Another value for a param.")]
Data = Annotated[str | None, typer.Option(metavar="ROOT", help="Where the data are, in place of the study's root.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. All, unless given.")]


class OptionalRoot(TyperCommand):
    """Typer has no option whose value may be left out, so a bare `--data` becomes a flag of its own."""

    studies = 1

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values = {n + 1 for n, word in enumerate(args) if word in ("--set", "--jobs", "--format", "--path")}
        plain = [n for n, word in enumerate(args) if n not in values and not word.startswith("-")]
        roots = plain if len(plain) > self.studies else []  # with no word to spare, each is a study
        spelt = ["--own-data" if word == "--data" and n + 1 not in roots else word for n, word in enumerate(args)]
        return super().parse_args(ctx, spelt)


def plan_of(study: Path, params: list[str] | None) -> Plan:
    if malformed := [param for param in params or [] if "=" not in param]:
        raise typer.BadParameter(f"write {malformed[0]}=VALUE", param_hint="--set")
    pairs = (param.partition("=") for param in params or [])
    compiled = open_study(study, {name.strip(): value for name, _, value in pairs})
    for warning in compiled.warnings:
        print(warning, end="\n\n", file=sys.stderr)
    return compiled.plan
