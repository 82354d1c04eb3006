"""How the things in a task reach another process, where `Context.spread` has a cluster."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar


class Resident:
    """It is sent to an executor once, and stays in each worker process for later tasks, as a data set does."""


class Saves(Protocol):
    def save(self, folder: Path) -> None: ...


Held = TypeVar("Held", bound=Saves)


@dataclass(frozen=True)
class Carried(Generic[Held]):
    """A fit in a task's result. It holds its data set, so it travels as the files that it saves."""

    held: Held | Path  # once it has travelled, the folder of those files
