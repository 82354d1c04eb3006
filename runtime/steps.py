"""Finished steps of a run, kept under a key that covers all that they depend on."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..compiler.plan import digest_of

Done = TypeVar("Done")


@dataclass(frozen=True)
class Steps:
    folder: Path  # this run's, which a kill leaves for the next
    earlier: Sequence[Path] = ()

    def find(self, purpose: object, load: Callable[[Path], Done]) -> Done | None:
        """A step with this purpose (plain data and nodes), if one was finished and is whole."""
        key = digest_of(purpose)
        found = next((place / key for place in (self.folder, *self.earlier) if (place / key).is_dir()), None)
        if found is None:
            return None
        if found.parent != self.folder:
            shutil.copytree(found, self.folder / key)
        return load(self.folder / key)

    def keep(self, purpose: object, save: Callable[[Path], None]) -> None:
        """`save` fills an empty folder, which counts only once it returns."""
        unfinished = self.folder / f"{digest_of(purpose)}.unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        save(unfinished)
        unfinished.rename(unfinished.with_suffix(""))
