"""How results and progress reach a notebook. IPython finds the `_repr_` methods itself, so it is no dependency."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape
from typing import Any

from ..dsl.diagnostics import printable
from .context import Progress
from .report.cell import Cell

SECONDS_BETWEEN_UPDATES = 0.2


class Shown:
    def _cell(self) -> Cell:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self._cell().html()

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self._cell().text())


@dataclass(frozen=True)
class Picture:
    """A figure of the report, as released."""

    title: str
    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


@contextmanager
def progress_in_cell() -> Iterator[Progress]:
    """One bar, which is gone at the end. Outside a notebook, nothing."""
    ipython = sys.modules.get("IPython")
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield lambda _step, _done, _total: None
        return
    bar, last = ipython.display.display(_bar("Starting", 0, 1), raw=True, display_id=True), ("", 0.0)

    def show(step: str, done: int, total: int) -> None:
        nonlocal last
        if step != last[0] or done == total or time.monotonic() - last[1] > SECONDS_BETWEEN_UPDATES:
            last = step, time.monotonic()
            bar.update(_bar(step, done, total), raw=True)

    try:
        yield show
    finally:
        bar.update({"text/plain": "", "text/html": ""}, raw=True)


def _bar(step: str, done: int, total: int) -> dict[str, str]:
    text = printable(f"{step}: {done} of {total}")
    return {"text/plain": text, "text/html": f'<progress value="{done}" max="{total}"></progress> {escape(text)}'}
