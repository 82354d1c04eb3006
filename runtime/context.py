"""What every step of a run is given: the plan, the cores, and somewhere to say how far it is."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ..compiler.plan import Plan, digest_of
from .machine import usable_cores
from .steps import Steps

if TYPE_CHECKING:
    from .spark.session import Cluster

Task = TypeVar("Task")
Done = TypeVar("Done")

Progress = Callable[[str, int, int], None]  # what is being done, tasks finished, tasks in all

_SIDE_BY_SIDE = ContextVar("side_by_side", default=1)  # the tasks that may be running, this one among them
# Tasks begun and not yet handed on, per core. Listed ones may differ much in length; others may hold their data.
_AHEAD_OF_LISTED, _AHEAD_OF_OTHERS = 16, 3


def _silent(_step: str, _done: int, _total: int) -> None:
    pass


@dataclass(frozen=True)
class Context:
    plan: Plan
    jobs: int = 1
    progress: Progress = _silent
    sample: int | None = None  # a trial: every extraction keeps the same random patients, this many at most
    steps: Steps | None = None  # None: nothing is kept for another run
    scratch: Path | None = None  # private, and gone after the run. None: the system's temporary folder
    cluster: "Cluster | None" = None  # None: all is done on this machine

    @classmethod
    def of(cls, plan: Plan, jobs: int | None, progress: Progress = _silent) -> "Context":
        """With every usable core, unless `jobs` is given."""
        return cls(plan, jobs or usable_cores(), progress)

    @property
    def cores(self) -> int:
        """How many threads the calling task may start: all of `jobs` if it has them to itself."""
        return max(1, self.jobs // _SIDE_BY_SIDE.get())

    @property
    def width(self) -> int:
        """How many of the tasks that it spreads can run at once."""
        return self.cluster.session.sparkContext.defaultParallelism if self.cluster else self.jobs

    def random(self, *purpose: object) -> np.random.Generator:
        """A generator that depends on the study's seed and the purpose (plain data and nodes) alone."""
        return np.random.default_rng([self.plan.seed, int(digest_of(purpose), 16)])

    def map(self, step: str, work: Callable[[Task], Done], tasks: Iterable[Task]) -> Generator[Done, None, None]:
        """The results of independent tasks, in order. Threads suffice, since kernels release the GIL."""
        rest, total = iter(tasks), len(tasks) if isinstance(tasks, Sized) else 0
        first = list(islice(rest, self.jobs * (_AHEAD_OF_LISTED if total else _AHEAD_OF_OTHERS)))
        self.progress(step, done := 0, max(total, len(first)))
        together = _SIDE_BY_SIDE.get() * min(self.jobs, len(first))
        pool = ThreadPoolExecutor(self.jobs, initializer=_SIDE_BY_SIDE.set, initargs=(together,))
        try:
            begun: deque[Future[Done]] = deque(pool.submit(work, task) for task in first)
            del first
            while begun:
                result = begun.popleft().result()
                begun.extend(pool.submit(work, task) for task in islice(rest, 1))
                self.progress(step, done := done + 1, max(total, done + len(begun)))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)

    def spread(self, step: str, work: Callable[[Task], Done], tasks: Sequence[Task]) -> Generator[Done, None, None]:
        """As `map`, but on a cluster's executors if there is one. All that `work` and the tasks refer to is sent there.

        A task may be run twice, so it must change nothing. It finds no `steps`, and keeps none.
        """
        if not (self.cluster and tasks):
            return self.map(step, work, tasks)
        return self.cluster.spread(self, step, work, tasks)
