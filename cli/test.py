"""`prespec test`."""

import typer

from ..dsl.diagnostics import printable
from .arguments import Params, Study, plan_of
from .starting import start_work


def test(study: Study, params: Params = None) -> None:
    """Run a study's `tests` block: invented patients, and what is expected of them. It needs no data."""
    plan = plan_of(study, params)
    from ..runtime.authoring.invented import run_tests

    start_work()
    failed = 0
    for verdict in run_tests(plan):
        failed += not verdict.passed
        label = f": {verdict.test.label}" if verdict.test.label else ""
        print(printable(f"{'pass' if verdict.passed else 'FAIL'}  {verdict.test.name}{label}"))
        for one in verdict.comparisons:
            print(printable(f"    {' ' if one.agrees else '!'} {one.name}: expected {one.expected}, found {one.found}"))
        for note in verdict.notes:
            print(printable(f"      {note}"))
    print(f"\n{len(plan.tests) - failed} passed, {failed} failed")
    if failed:
        raise typer.Exit(1)
