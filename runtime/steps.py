"""Finished steps of a run, kept under a key that covers all that they depend on."""

import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TypeVar

import xxhash

from ..compiler import StudyError
from ..compiler.plan import digest_of
from .sources.files import digest_of_file

Done = TypeVar("Done")

UNFINISHED = ".unfinished"
_SEAL = "seal.json"


@dataclass(frozen=True)
class Steps:
    """A purpose is plain data and nodes. Its first item says what kind of step it is, in a word that users see.

    A step's files may be links to those of the previous results, so nothing may write to them once it is kept.
    """

    folder: Path  # this run's
    earlier: Sequence[Path] = ()
    setting: object = None  # what every step depends on, besides the code
    _reused: list[str] = field(default_factory=list)
    _lock: Lock = field(default_factory=Lock)

    def find(self, purpose: Sequence[object], load: Callable[[Path], Done | None]) -> Done | None:
        """A step with this purpose, if one was finished and is whole. `load` gives None to turn one down."""
        own = self._place(purpose)
        if own.is_dir():
            return load(own)
        for step in (place / own.name for place in self.earlier):
            if _is_whole(step) and (done := load(step)) is not None:
                if self._add(own, lambda copy, step=step: link_all(step, copy)):
                    self._reused.append(str(purpose[0]))
                return done
        return None

    def keep(self, purpose: Sequence[object], save: Callable[[Path], None]) -> None:
        """`save` fills an empty folder, which counts only once it returns."""

        def sealed(step: Path) -> None:
            save(step)
            (step / _SEAL).write_bytes(_seal_of(step, own.name))

        self._add(own := self._place(purpose), sealed)

    def forget(self, purpose: Sequence[object]) -> None:
        """Makes room for another step with the same purpose."""
        if (own := self._place(purpose)).exists():
            shutil.rmtree(own)

    def reused_by_kind(self) -> dict[str, int]:
        """How many steps came from an earlier run."""
        return dict(Counter(sorted(self._reused)))

    def _place(self, purpose: Sequence[object]) -> Path:
        return self.folder / digest_of([_code(), self.setting, purpose])

    def _add(self, own: Path, fill: Callable[[Path], None]) -> bool:
        """False if another task was first."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(UNFINISHED, dir=self.folder) as scratch:
            (step := Path(scratch, own.name)).mkdir()
            fill(step)
            with self._lock:
                if is_first := not own.exists():
                    step.rename(own)
        return is_first


def link_all(source: Path, target: Path) -> None:
    shutil.copytree(source, target, copy_function=_link, dirs_exist_ok=True)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # some file systems have no links
        shutil.copyfile(source, target)


def _is_whole(step: Path) -> bool:
    try:
        return (step / _SEAL).read_bytes() == _seal_of(step, step.name)
    except (OSError, StudyError):
        return False


def _seal_of(step: Path, key: str) -> bytes:
    files = sorted(path for path in step.rglob("*") if path.is_file() and path != step / _SEAL)
    digests = {file.relative_to(step).as_posix(): digest_of_file(file) for file in files}
    return json.dumps({"key": key, "files": digests}, indent=2).encode()


@cache
def _code() -> str:
    """A hash of prespec's sources, and of the version of Python and of each library that is installed."""
    libraries = {entry.name for place in sys.path for entry in Path(place).glob("*.dist-info")}
    return xxhash.xxh3_128_hexdigest(repr([sys.version, sorted(libraries), digest_of_sources()]).encode())


def digest_of_sources() -> str:
    digest, top = xxhash.xxh3_128(), Path(__file__).parents[1]
    for part in ("dsl", "compiler", "runtime"):
        for source in sorted((top / part).rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()
