"""The commands. Each imports what it needs, so that `check` does not wait for the runtime."""

import sys
from typing import Annotated

import typer

from ..compiler import StudyError
from .arguments import OptionalRoot
from .check import check
from .compile import compile_
from .diff import TwoStudies, diff
from .fmt import fmt
from .init import init
from .lock import lock
from .lsp import lsp
from .predict import predict
from .protocol import protocol
from .run import run
from .show import show
from .simulate import simulate
from .test import test

app = typer.Typer(
    help="A compiler for clinical prediction studies.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.command(cls=OptionalRoot)(check)
app.command("compile")(compile_)
app.command()(run)
app.command()(predict)
app.command()(test)
app.command()(show)
app.command()(protocol)
app.command()(lock)
app.command(cls=TwoStudies)(diff)
app.command()(init)
app.command()(simulate)
app.command()(fmt)
app.command()(lsp)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    if version:
        from importlib import metadata

        print("prespec", metadata.version("prespec"))
        raise typer.Exit


def main() -> None:
    try:
        app()
    except StudyError as error:
        print(error, file=sys.stderr)
        sys.exit(1)
