"""`prespec diff`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..compiler import StudyError
from .arguments import Jobs, OptionalRoot

if TYPE_CHECKING:
    from ..compiler.diff.review import Review
    from ..compiler.diff.runs import Grid

_FROM_GIT = (7, 9)  # git gives an external diff the path, each side's file, hash and mode, and two more for a rename


class TwoStudies(OptionalRoot):
    studies = 2


def diff(
    versions: Annotated[
        list[str], typer.Argument(metavar="OLD NEW", help="Each a study, a compiled plan, a run folder or REV:path.")
    ],
    format_: Annotated[
        Literal["text", "markdown", "html", "json"], typer.Option("--format", help="How to write it.")
    ] = "text",
    data: Annotated[
        str | None,
        typer.Option(metavar="[ROOT]", help="Count the effect on the data too: each version's own, or those at ROOT."),
    ] = None,
    own_data: Annotated[bool, typer.Option("--own-data", hidden=True)] = False,
    path: Annotated[
        Path | None, typer.Option(help="Where the study belongs, if OLD or NEW is a temporary copy, as in a difftool.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Say what changed in meaning. Exits 0 if the analysis is the same, 1 if it differs and 2 on any trouble."""
    from ..compiler.diff.formats import FORMATS
    from ..compiler.diff.review import review_of
    from ..compiler.diff.versions import open_version

    places = [path, path]
    if from_git := len(versions) in _FROM_GIT:
        places = [Path(versions[0]), Path(versions[7] if versions[7:] else versions[0])]
        versions = [versions[1], versions[4]]
    if len(versions) != 2:
        raise typer.BadParameter("give two versions, the old one first")
    try:
        review = review_of(*map(open_version, versions, places))
        if data is not None or own_data:
            review.grids.append(_effect(review, data, jobs))
    except StudyError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(2) from None
    sys.stdout.buffer.write(f"{FORMATS[format_](review)}\n".encode())
    raise typer.Exit(int(review.differs and not from_git))  # git stops at any status but 0


def _effect(review: "Review", data: str | None, jobs: int | None) -> "Grid":
    from ..runtime.authoring.effect import effect_between
    from ..runtime.context import Context
    from ..runtime.execution import root_of
    from .terminal import show_progress

    with show_progress() as progress:
        plans = (review.old.plan, review.new.plan)
        return effect_between(*((Context.of(p, jobs, progress), root_of(p, data)) for p in plans))
