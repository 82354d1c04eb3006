"""Events on a cluster: kept on the executors that read them, and shuffled to those that sweep their shards."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Column, Events
from ..context import Context, Done
from ..extraction.reading import Arrays
from ..extraction.scan import Batch, Scanned, Scanner, Tally
from ..extraction.store import Pass, Span, Work
from ..sources.interface import Root
from .pieces import Record, Sifted, Sifting, sifted
from .tasks import fetched
from .transport import Shipment, packed, scratch, ship

_BYTES_A_RECORD = 32 << 20
_TASKS_A_CORE, _MOST_SHARDS_A_TASK = 2, 8
_TASKS_A_SLICE = 16  # whose patients one task hands out


class SparkStore:
    def __init__(self, context: Context) -> None:
        assert context.cluster
        self._context, self._cluster = context, context.cluster
        self._tables: dict[Events, Sifted] = {}

    def fill(self, root: Root, scanner: Scanner) -> Scanned:
        table = scanner.table
        sifting = Sifting(table.source, scanner.columns, table.id, partial(_kept, scanner), _together)
        tally, self._tables[table] = sifted(self._context, root, sifting)
        return scanner.scanned(tally)

    def map(self, over: Pass, spans: Sequence[Span], work: Work[Done], folder: Path | None) -> Iterator[Done]:
        """Only the driver writes in the folder, so a task that is tried twice cannot leave a row twice."""
        if not spans:
            return
        spark = self._cluster.session.sparkContext
        size = min(_MOST_SHARDS_A_TASK, -(-len(spans) // (_TASKS_A_CORE * self._context.width)))
        if any(one.stop_block != other.first_block for one, other in pairwise(spans)):
            size = 1
        tasks = [spans[first : first + size] for first in range(0, len(spans), size)]
        blocks = [(task[0].first_block, task[-1].stop_block) for task in tasks]
        dealing, _held = ship(self._cluster, _Dealer(over, blocks))
        sweeping, _held_too = ship(self._cluster, _Sweeper(over, work, folder is not None))
        patients = [(number, packed(task)) for number, task in enumerate(tasks)]
        parts = [self._tables[table].records.flatMap(partial(_dealt, dealing)) for table in over.events]
        dealt = spark.union([spark.parallelize(patients, -(-len(tasks) // _TASKS_A_SLICE)), *parts])
        shuffled = dealt.partitionBy(len(tasks), int)
        try:
            for done, files in fetched(self._context, over.step, shuffled, partial(_swept, sweeping), len(spans)):
                for name, content in files.items():
                    assert folder
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content)
                yield done
        finally:
            shuffled.cleanShuffleDependencies()
            dealing.own.destroy()
            sweeping.own.destroy()

    def close(self) -> None:
        while self._tables:
            self._tables.popitem()[1].release()


@dataclass(frozen=True)
class _Kept:
    """It holds its own words, so it means the same whichever attempt made it."""

    table: Events
    words: dict[Column, list[str | None]]
    batch: Batch


def _kept(model: Scanner, pieces: Iterator[Arrays]) -> Iterator[tuple[Tally, _Kept | None]]:
    while True:
        scanner, batches, size = copy(model), [], 0
        while size < _BYTES_A_RECORD and (arrays := next(pieces, None)):
            batches.append(scanner.keep(arrays))
            size += batches[-1].bytes
        tally = scanner.tally()
        yield tally, _Kept(model.table, tally.words, scanner.blocks.merged(batches)) if batches else None
        if size < _BYTES_A_RECORD:
            return


def _together(one: Tally, other: Tally) -> Tally:
    findings = one.findings.copy()
    findings.update(other.findings)
    words = {column: list(dict.fromkeys([*own, *other.words[column]])) for column, own in one.words.items()}
    return Tally(one.offsets + other.offsets, findings, words, one.kept_codes | other.kept_codes)


@dataclass(frozen=True)
class _Share:
    """The part of a batch that one task needs."""

    table: str  # its digest
    first_block: int
    batch: Batch

    def between(self, first_block: int, stop_block: int) -> list[np.ndarray]:
        return self.batch.between(first_block - self.first_block, stop_block - self.first_block)


@dataclass(frozen=True)
class _Dealer:
    over: Pass
    blocks: list[tuple[int, int]]  # where those of each task start and stop

    @cached_property
    def _numbers(self) -> dict[tuple[Events, Column], dict[str | None, int]]:
        """Of the words of the whole table."""
        return {
            (table, column): {
                None if code < 0 else texts.levels[code]: n for n, code in enumerate(texts.codes.tolist())
            }
            for table, scanned in self.over.events.items()
            for column, texts in scanned.texts.items()
        }

    def shares(self, kept: _Kept) -> Iterator[tuple[int, _Share]]:
        offsets, (patient, *arrays) = kept.batch.offsets, kept.batch.arrays
        for place, column in enumerate(self.over.events[kept.table].columns):
            if column in kept.words:
                numbers = [self._numbers[kept.table, column].get(word, -1) for word in kept.words[column]]
                if -1 in numbers:  # the table has changed, which the sweep tells by the events that it then lacks
                    return
                arrays[place] = np.array(numbers, np.int32).take(arrays[place])
        batch = Batch(offsets, [patient, *arrays])
        for task, (first, stop) in enumerate(self.blocks):
            if offsets[first] < offsets[stop]:
                own = Batch(offsets[first : stop + 1] - offsets[first], batch.between(first, stop))
                yield task, _Share(kept.table.digest, first, own)


def _dealt(shipment: Shipment, record: Record) -> Iterator[tuple[int, object]]:
    if kept := record[1] and pickle.loads(record[1]):
        yield from shipment.open().shares(kept)


@dataclass(frozen=True)
class _Sweeper:
    over: Pass
    work: Work
    writes: bool

    def result(self, span: Span, shares: dict[Events, list[_Share]]) -> tuple[object, dict[str, bytes]]:
        """With the files that the work wrote."""
        for table, scanned in self.over.events.items():
            received = sum(len(share.between(span.first_block, span.stop_block)[0]) for share in shares[table])
            if received != scanned.offsets[span.stop_block] - scanned.offsets[span.first_block]:
                raise refusal(
                    f"`{table.source.name}` changed while it was being read", "run again once nothing is writing it"
                )
        shard = self.over.shard(span, shares)
        try:
            with tempfile.TemporaryDirectory(dir=scratch()) as place:
                done = self.work(span, shard, Path(place) if self.writes else None)
                files = (file for file in Path(place).rglob("*") if file.is_file())
                return done, {file.relative_to(place).as_posix(): file.read_bytes() for file in files}
        except OSError as error:
            raise refusal(f"an executor cannot write in {scratch()}: {error}", "check its free space") from None


def _swept(shipment: Shipment, received: Iterable[tuple[int, Any]]) -> Iterator[tuple[Any, dict[str, bytes]]]:
    sweeper: _Sweeper = shipment.open()
    spans, shares = [], {table: [] for table in sweeper.over.events}
    by_digest = {table.digest: own for table, own in shares.items()}
    for _, part in received:
        if isinstance(part, _Share):
            by_digest[part.table].append(part)
        else:
            spans = pickle.loads(part)
    return (sweeper.result(span, shares) for span in spans)
