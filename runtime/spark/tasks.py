"""Independent tasks, such as resamples, folds and trials, as one Spark job."""

import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Any

from pyspark import RDD, Accumulator, StorageLevel
from threadpoolctl import threadpool_limits

from ...compiler import StudyError
from ..context import Context, Done, Task
from ..dataset import Dataset
from ..machine import reuse_memory
from .transport import Shipment, packed, ship

_BATCHES_A_CORE = 4  # enough to even out the cores' loads; each costs a Spark task
_ROWS_A_BATCH = 4_000_000  # a result may hold a few numbers for each row
_SECONDS_BETWEEN_REPORTS = 0.5


def spread(
    context: Context, step: str, work: Callable[[Task], Done], tasks: Sequence[Task]
) -> Generator[Done, None, None]:
    """Results wait on the executors, and are fetched a batch at a time. Spark works a lost batch out again."""
    assert context.cluster
    spark = context.cluster.session.sparkContext
    context.progress(step, 0, len(tasks))
    shipment, residents = ship(context.cluster, (work, tasks))
    rows = max((len(one) for one in residents if isinstance(one, Dataset)), default=0)
    batches = min(len(tasks), max(_BATCHES_A_CORE * context.width, len(tasks) * rows // _ROWS_A_BATCH))
    try:
        places = spark.parallelize(range(len(tasks)), batches)
        yield from fetched(context, step, places, partial(_worked, shipment), len(tasks))
    finally:
        shipment.own.destroy()


def _worked(shipment: Shipment, places: Iterable[int]) -> Iterator[Any]:
    work, tasks = shipment.open()
    return (work(tasks[place]) for place in places)


def fetched(
    context: Context, step: str, inputs: "RDD[Task]", work: Callable[[Iterable[Task]], Iterator[Done]], total: int
) -> Generator[Done, None, None]:
    """The work's results on each partition, in order: `total` of them in all."""
    finished = inputs.context.accumulator(0)
    results = inputs.mapPartitions(partial(_run, work, finished))
    results.persist(StorageLevel.MEMORY_AND_DISK)
    try:
        # Counting in Python would start a second worker process beside each, with its own copy of the data set.
        in_java: Any = results._jrdd
        _while_telling(in_java.count, lambda: context.progress(step, min(finished.value, total), total))
        for result in results.toLocalIterator():
            done, refusal = pickle.loads(result)
            if refusal:
                raise refusal
            yield done
    finally:
        results.unpersist()


def _while_telling(wait: Callable[[], object], tell: Callable[[], None]) -> None:
    def keep_telling() -> None:
        while not ended.wait(_SECONDS_BETWEEN_REPORTS):
            tell()

    ended = Event()
    with ThreadPoolExecutor(1) as aside:
        telling = aside.submit(keep_telling)
        try:
            wait()
        finally:
            ended.set()
    telling.result()
    tell()


def _run(
    work: Callable[[Iterable[Task]], Iterator[Any]], finished: "Accumulator[int]", inputs: Iterable[Task]
) -> Iterator[bytes]:
    """A refusal is a result, since Spark would retry an exception and then bury it in a Java trace."""
    reuse_memory()
    try:
        results = work(inputs)  # first, since the limit holds only the libraries that are loaded
        with threadpool_limits(1):
            for done in results:
                finished.add(1)
                yield packed((done, None))
    except StudyError as refusal:
        yield packed((None, refusal))
