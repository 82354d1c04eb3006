"""What a run was made from."""

import hashlib
import json
import platform
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import packages_distributions, version
from pathlib import Path

from ..compiler.functions.traits import traits_of
from ..compiler.functions.tuning import is_tuned
from ..compiler.manifest import FORMAT
from ..compiler.plan import Plan, Step
from .folder import MANIFEST, files_in

_PACKAGES = ("prespec", "numba", "numpy", "polars", "pyarrow", "scipy")


class Manifest:
    def __init__(self, plan: Plan, sample: int | None = None) -> None:
        self._plan, self._sample = plan, sample
        self._started = datetime.now(UTC)
        self._seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[step] = round(time.perf_counter() - start, 3)

    def write(self, folder: Path, inputs: dict[str, str], invented: bool, reused: dict[str, int]) -> None:
        """Last of all, since it lists the folder's files."""
        manifest = {
            "format": FORMAT,
            "plan": self._plan.digest,
            "seed": self._plan.seed,
            "trial": {"sample": self._sample} if self._sample else None,
            "inputs": _without_partitions(inputs),
            "invented_data": invented,
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in _PACKAGES}
            | _learners(self._plan),
            "started": self._started.isoformat(timespec="seconds"),
            "reused": reused,
            "seconds": self._seconds,
            "files": files_in(folder),
        }
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def _without_partitions(inputs: dict[str, str]) -> dict[str, str]:
    """A folder such as `ward=7B/` bears a value from the data, so all such files of a table share one hash."""
    kept, parts = {}, defaultdict(list)
    for name, digest in inputs.items():
        start, _, rest = name.partition("=")
        if "/" in rest:
            parts[f"{start}=*"].append((name, digest))
        else:
            kept[name] = digest
    return kept | {name: hashlib.sha256(json.dumps(files).encode()).hexdigest() for name, files in parts.items()}


def _learners(plan: Plan) -> dict[str, str]:
    """The versions of the libraries that only some studies need."""
    steps = [node for node in plan.everything if isinstance(node, Step)]
    names = {name for step in steps for name in traits_of(step).libraries}
    if any(is_tuned(model.node) for model in plan.models):
        names.add("optuna")
    return {name: _version_of(name) for name in sorted(names)}


def _version_of(module: str) -> str:
    """A run that reuses its fits has not loaded their library."""
    return sys.modules[module].__version__ if module in sys.modules else version(packages_distributions()[module][0])
