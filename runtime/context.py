"""What every step of a run is given: the plan, the cores, and somewhere to say how far it is."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ..compiler.plan import Plan, digest_of
from .steps import Steps

if TYPE_CHECKING:
    from .spark.session import Cluster

Task = TypeVar("Task")
Done = TypeVar("Done")

Progress = Callable[[str, int, int], None]  # what is being done, tasks finished, tasks in all

_SIDE_BY_SIDE = ContextVar("side_by_side", default=1)  # the tasks that may be running, this one among them


@dataclass(frozen=True)
class Context:
    plan: Plan
    jobs: int = 1
    progress: Progress = lambda _step, _done, _total: None
    sample: int | None = None  # a trial: every extraction keeps the same random patients, this many at most
    steps: Steps | None = None  # None: nothing is kept for another run
    scratch: Path | None = None  # private, and gone after the run. None: the system's temporary folder
    cluster: "Cluster | None" = None  # None: all is done on this machine

    @property
    def cores(self) -> int:
        """How many threads the calling task may start: all of `jobs` if it has them to itself."""
        return max(1, self.jobs // _SIDE_BY_SIDE.get())

    def random(self, *purpose: object) -> np.random.Generator:
        """A generator that depends on the study's seed and the purpose (plain data and nodes) alone."""
        return np.random.default_rng([self.plan.seed, int(digest_of(purpose), 16)])

    def map(self, step: str, work: Callable[[Task], Done], tasks: Sequence[Task]) -> Generator[Done, None, None]:
        """The results of independent tasks, in order. Threads suffice, since kernels release the GIL."""
        self.progress(step, 0, len(tasks))
        together = _SIDE_BY_SIDE.get() * min(self.jobs, len(tasks))
        pool = ThreadPoolExecutor(self.jobs, initializer=_SIDE_BY_SIDE.set, initargs=(together,))
        try:
            for done, result in enumerate(pool.map(work, tasks), 1):
                self.progress(step, done, len(tasks))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)
