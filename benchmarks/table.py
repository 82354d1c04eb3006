"""The results, as Markdown for the manual."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from .bench import Bench
from .timing import Timing

HEAD = "| case | work | prespec | beside | result | goal | met |\n|---|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Outcome:
    ours: Timing | str = ""
    beside: str = ""
    result: str = ""
    met: bool | None = None  # None: there is no goal, or nothing was measured
    failed: bool = False


def row(case: str, work: str, goal: str, outcome: Outcome) -> str:
    met = {True: "yes", False: "**no**", None: ""}[outcome.met]
    cells = f"`{case}`", work, str(outcome.ours), outcome.beside, outcome.result, goal or "none", met
    return f"| {' | '.join(cells)} |"


def setting(bench: Bench, cases: Sequence[str]) -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    own = {name: version(name) for name in ("prespec", "numba", "numpy", "polars", "pyarrow")}
    versions = {"Python": platform.python_version()} | own | bench.peers.versions
    command = ["python -m benchmarks", *cases, f"--seed {bench.seed} --scale {bench.scale:g} --repeats {bench.repeats}"]
    lines = [
        f"`{' '.join(command)}`,",
        f"on {os.cpu_count()} cores of {_processor()} with {memory:.0f} GB, under {platform.system()}.",
        ", ".join(f"{name} {number}" for name, number in versions.items()) + ".",
    ]
    if bench.scale != 1:
        lines.append(
            f"The data are {bench.scale:g} times the sizes named below, and the goals were set for those sizes."
        )
    return "\n".join(lines)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.+)", info.read_text())
    return named[1] if named else platform.machine()
