"""The programs that prespec is timed beside: whether each is here, its version, and its command."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from .data import MEDS_SHARDS
from .timing import Command

_PYTHON = {
    "polars": ["polars"],
    "duckdb": ["duckdb"],
    "pandas": ["pandas"],
    "lifelines": ["pandas", "lifelines", "scikit-learn"],
}
_R = ["rms", "glmnet"]
NAMES = [*_PYTHON, *_R, "aces"]
_ACES = "es-aces==0.7.3"


class NotRun(Exception):
    """A peer is not installed. The message says how to get it."""


@dataclass(frozen=True)
class Peer:
    name: str  # one of NAMES
    label: str
    file: str  # beside the study
    arguments: tuple[str, ...] = ()


@dataclass
class Peers:
    rscript: str
    aces: Path  # an environment of its own, since ACES needs an older Polars
    versions: dict[str, str] = field(default_factory=dict)

    def require(self, name: str) -> None:
        if name in _PYTHON:
            self.versions |= _python_versions(_PYTHON[name])
        elif name not in self.versions:
            self.versions |= self._r_versions(name) if name in _R else self._aces_version()

    def command(self, peer: Peer, work: Path, data: Path, out: Path) -> Command:
        if peer.name != "aces":
            return [self.rscript if peer.name in _R else sys.executable, work / peer.file, *peer.arguments, data, out]
        settings = {
            "config_path": f"'{work / peer.file}'",
            "cohort_dir": f"'{out}'",
            "cohort_name": "labels",
            "data": "sharded",
            "data.standard": "meds",
            "data.root": f"'{data / 'data'}'",
            "data.shard": ",".join(f"train/{shard}" for shard in range(MEDS_SHARDS)),
        }
        return [self.aces / "bin/aces-cli", "--multirun", *(f"{name}={value}" for name, value in settings.items())]

    def _r_versions(self, name: str) -> dict[str, str]:
        asked = f'library(data.table); cat(format(getRversion()), format(packageVersion("{name}")))'
        if not (found := _output([self.rscript, "-e", asked])):
            raise NotRun(f"install R with {name} and data.table, and give its `--rscript` if that is not on the path")
        return dict(zip(("R", name), found.split(), strict=True))

    def _aces_version(self) -> dict[str, str]:
        python = self.aces / "bin/python"
        if not self.aces.exists():
            print(f"Installing {_ACES} in {self.aces}", file=sys.stderr)
            _output([sys.executable, "-m", "venv", self.aces])
            if _output([python, "-m", "pip", "install", _ACES]) is None:
                shutil.rmtree(self.aces, ignore_errors=True)
        if not (found := _output([python, "-c", "from importlib.metadata import version; print(version('es-aces'))"])):
            raise NotRun(f"`pip install {_ACES}` in a new environment, and give its folder as `--aces`")
        return {"aces": found.strip()}


def _python_versions(packages: list[str]) -> dict[str, str]:
    try:
        return {package: version(package) for package in packages}
    except PackageNotFoundError as missing:
        raise NotRun(f"`pip install {missing.name}`") from None


def _output(command: Command) -> str | None:
    """None if the program is not there, or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
