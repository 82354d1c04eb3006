"""What `check --data` found, for a terminal."""

import sys
from collections.abc import Sequence

from ..dsl.diagnostics import printable
from ..runtime.authoring import Checked
from ..runtime.report import wording


def show_checked(checked: Checked) -> None:
    if (attrition := checked.tables.get("attrition")) is not None:
        steps = attrition.select("rule", "patients", "rows", "undecided").rows()
        lines = [[rule, *map(wording.count, counts)] for rule, *counts in steps]
        _show_table(["Remaining after", "Patients", "Rows", "Decided by a missing value"], lines)
    if (quality := checked.tables.get("quality")) is not None:
        findings = quality.select("table", "finding", "rows").rows()
        _show_table(["Table", "Finding", "Rows"], [[*words, wording.count(n)] for *words, n in findings], words=2)
    if (models := checked.tables.get("models")) is not None and len(models):
        _show_table(
            ["Model", "Rows", "Events", "Parameters", "Events per parameter"], [*map(_model, models.to_dicts())]
        )
    if checked.tables and checked.policy.hides:
        print(f"\n{checked.policy.statement}")
    sys.stdout.flush()
    for warning in checked.warnings:
        print(f"\nwarning: {printable(warning)}", file=sys.stderr)
    for error in checked.errors:
        print("", *map(printable, error.splitlines()), sep="\n", file=sys.stderr)


def _model(size: wording.Record) -> list[str]:
    parameters, ratio = size["parameters"], size["events_per_parameter"]
    return [
        size["model"],
        wording.count(size["rows"]),
        wording.count(size["events"]),
        "–" if parameters is None else wording.count(parameters),
        wording.fixed(ratio, 1) if ratio is not None else wording.HIDDEN if parameters else "–",
    ]


def _show_table(headers: Sequence[str], rows: Sequence[Sequence[str]], words: int = 1) -> None:
    """The first columns hold words, and the rest numbers."""
    lines = [[printable(cell) for cell in line] for line in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        print("  ".join((cell.ljust if n < words else cell.rjust)(widths[n]) for n, cell in enumerate(line)))
