"""What a run shows while it works and when it is done."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from ..dsl.diagnostics import printable
from ..runtime.context import Progress
from ..runtime.report import Summary
from .starting import start_work

SECONDS_BETWEEN_LINES = 5


class _FirstCompilation(event.Listener):
    _once = threading.Lock()

    def on_start(self, event: event.Event) -> None:
        if self._once.acquire(blocking=False):
            print("Compiling for this machine. Only the first run waits for this.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Bars on a terminal; in a log, a line now and then."""
    start_work()
    with (
        event.install_listener("numba:compile", _FirstCompilation()),
        _bars() if sys.stderr.isatty() else _log() as show,
    ):
        yield show


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
    )
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bars:

        def show(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(printable(step))
            bars.update(tasks[step], completed=done, total=total, visible=done < total)

        yield show


@contextmanager
def _log() -> Iterator[Progress]:
    last = time.monotonic()

    def show(step: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(printable(f"{step}: {done} of {total}"), file=sys.stderr)

    yield show


def show_summary(summary: Summary) -> None:
    for title, fact in summary.facts:
        print(printable(f"{title}: {fact}"))
    for headline in summary.headlines:
        print(f"\n{printable(headline.title)}")
        width = max((len(tile.measure) for tile in headline.tiles), default=0)
        for tile in headline.tiles:
            print(f"  {tile.measure:{width}}  {tile.estimate}  {tile.interval}  {tile.variation}".rstrip())
    for caution in summary.cautions:
        print(printable(f"caution: {caution}"), file=sys.stderr)
