"""Makes and keeps the data, and times each command once however many cases ask for it."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from xxhash import xxh32_hexdigest

from . import data
from .peers import Peer, Peers
from .timing import Command, Timing, median_of, timed

PRESPEC = Path(sysconfig.get_path("scripts"), "prespec")


@dataclass(frozen=True)
class Work:
    """A folder under work/, with a study and its peers, and the data that they read."""

    name: str
    maker: data.Maker
    same_answer: Callable[[Path, Path], None]
    size: float = 1

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / "work" / self.name


@dataclass(frozen=True)
class Run:
    timing: Timing
    out: Path


@dataclass
class Bench:
    kept: Path  # data, from one run of the benchmarks to the next
    scratch: Path
    seed: int
    scale: float
    repeats: int
    peers: Peers
    _runs: dict[object, Run] = field(default_factory=dict)

    def data(self, work: Work) -> Path:
        scale, recipe = self.scale * work.size, xxh32_hexdigest(Path(data.__file__).read_bytes())
        folder = self.kept / f"{work.maker.__name__}-seed{self.seed}-scale{scale:g}-{recipe}"
        if not folder.exists():
            print(f"Making {folder.name}", file=sys.stderr)
            work.maker(partial := self.new_folder(), np.random.default_rng(self.seed), scale)
            partial.rename(folder)
        return folder

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def study(self, work: Work, out: Path, *options: str) -> Command:
        return [PRESPEC, "run", work.folder / f"{work.name}.study", "--data", self.data(work), "--out", out, *options]

    def prespec(self, work: Work, *options: str) -> Run:
        return self._once(work, options, lambda out: self.study(work, out, *options))

    def peer(self, work: Work, peer: Peer) -> Run:
        self.peers.require(peer.name)
        return self._once(work, peer, lambda out: self.peers.command(peer, work.folder, self.data(work), out))

    def measured(self, command: Callable[[Path], Command], start: Path | None = None, at_least: int = 1) -> Run:
        """The median of the repeats. Each writes to an empty folder, or to a copy of `start`."""
        out = self.new_folder()

        def attempt() -> Timing:
            shutil.rmtree(out)
            if start:
                shutil.copytree(start, out)
            else:
                out.mkdir()
            return timed(command(out))

        def compiled_already() -> Timing:
            return attempt() if (timing := attempt()).compiled else timing

        return Run(median_of([compiled_already() for _ in range(max(self.repeats, at_least))]), out)

    def _once(self, work: Work, who: object, command: Callable[[Path], Command]) -> Run:
        if (work, who) not in self._runs:
            _settle(self.data(work))
            self._runs[work, who] = self.measured(command)
        return self._runs[work, who]


def _settle(folder: Path) -> None:
    """No program should wait for the disk on another's account: finish earlier writes, and have the inputs cached."""
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            while file.read(2**20):
                pass
