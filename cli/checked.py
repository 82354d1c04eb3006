"""What `check --data` found, for a terminal."""

import sys

from ..dsl.diagnostics import printable
from ..runtime.authoring import Checked
from ..runtime.authoring.grids import grids_of
from ..runtime.report.blocks import Grid


def show_checked(checked: Checked) -> None:
    for grid in grids_of(checked):
        _show_table(grid)
    if checked.tables and checked.policy.hides:
        print(f"\n{checked.policy.statement}")
    sys.stdout.flush()
    for warning in checked.warnings:
        print(f"\nwarning: {printable(warning)}", file=sys.stderr)
    for error in checked.errors:
        print("", *map(printable, error.splitlines()), sep="\n", file=sys.stderr)


def _show_table(grid: Grid) -> None:
    lines = [[printable(cell) for cell in line] for line in (grid.headers, *(row.cells for row in grid.rows))]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        print("  ".join((cell.ljust if n < grid.words else cell.rjust)(widths[n]) for n, cell in enumerate(line)))
