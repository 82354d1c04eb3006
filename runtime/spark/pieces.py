"""A table's pieces, read on the executors by the same code as on one machine."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from itertools import accumulate
from pathlib import Path
from typing import Any, Generic, NamedTuple, NoReturn

import pyarrow as pa
from pyspark import RDD, StorageLevel, TaskContext

from ...compiler import StudyError, refusal
from ...compiler.plan import Column, Source
from ..context import Context, Done
from ..extraction.reading import Arrays
from ..machine import reuse_memory
from ..sources.interface import Root
from ..sources.reader import Reader
from ..sources.root import BaseRoot, Database
from ..sources.stored import Batch, Stored
from .catalog import Catalog, CatalogTable, UnsettledError, Verdicts, batches_of
from .files import Seen
from .transport import Shipment, packed, ship

_BYTES_A_TASK = 128 << 20  # of files

Place = tuple[int, int]  # of a piece in its table: its file or partition, and its number there
Record = tuple[bytes, bytes]  # a packed `_Summary`, and what stays on the executors


@dataclass(frozen=True)
class Sifting(Generic[Done]):
    """`sift` turns one task's pieces into pairs: a summary for the driver, and something to keep."""

    source: Source
    columns: Sequence[Column]
    id_column: Column | None
    sift: Callable[[Iterator[Arrays]], Iterator[tuple[Done, object]]]
    combine: Callable[[Done, Done], Done]  # in any order


class _Summary(NamedTuple):
    done: Any = None
    fault: tuple[Place, StudyError | UnsettledError] | None = None


@dataclass
class Sifted:
    """A table's records. Spark makes a lost one again, so what it was made with must stand until they are released."""

    records: "RDD[Record]"
    sent: tuple[Shipment, list[object]] | None = None

    def release(self) -> None:
        self.records.unpersist()
        self.records.cleanShuffleDependencies()
        if self.sent:
            self.sent[0].own.destroy()


def sifted(context: Context, root: Root, sifting: Sifting[Done]) -> tuple[Done, Sifted]:
    """Raises the refusal of the first piece that has one, as one machine would."""
    step, verdicts = f"Reading {sifting.source.name}", Verdicts()
    context.progress(step, 0, 1)
    while True:
        table = _records(context, root, sifting, verdicts)
        table.records.persist(StorageLevel.DISK_ONLY)
        try:
            summaries = table.records.keys().treeReduce(partial(_combined, sifting.combine))
            done, fault = pickle.loads(summaries)
            if fault:
                raise fault[1]
            context.progress(step, 1, 1)
            return done, table
        except UnsettledError as question:
            table.release()
            verdicts.settle(question, _catalog_table(root, sifting.source))
        except BaseException:
            table.release()
            raise


def folded(
    context: Context,
    root: Root,
    source: Source,
    id_column: Column,
    work: Callable[[Arrays], Done],
    join: Callable[[Sequence[Done]], Done],
) -> Done:
    """One result from the ids of all the pieces."""

    def sift(pieces: Iterator[Arrays]) -> Iterator[tuple[Done, None]]:
        yield join([*map(work, pieces)]), None

    done, table = sifted(context, root, Sifting(source, (), id_column, sift, lambda *both: join(both)))
    table.release()
    return done


def _combined(combine: Callable[[Any, Any], Any], *both: bytes) -> bytes:
    summaries: list[_Summary] = list(map(pickle.loads, both))
    if faults := [summary.fault for summary in summaries if summary.fault]:
        return packed(_Summary(fault=min(faults, key=lambda fault: fault[0])))
    return packed(_Summary(reduce(combine, (summary.done for summary in summaries))))


def _sift(sifting: Sifting, pieces: Iterable[tuple[Place, Callable[[], Arrays]]]) -> Iterator[Record]:
    """A refusal is a result, since Spark would retry an exception and then bury it in a Java trace."""
    place = (0, 0)

    def read() -> Iterator[Arrays]:
        nonlocal place
        for own, piece in pieces:
            place = own
            yield piece()

    reuse_memory()
    try:
        for done, kept in sifting.sift(read()):
            yield packed(_Summary(done)), packed(kept)
    except (StudyError, UnsettledError) as error:
        yield packed(_Summary(fault=(place, error))), b""


def _records(context: Context, root: Root, sifting: Sifting, verdicts: Verdicts) -> Sifted:
    assert isinstance(root, BaseRoot)
    source = sifting.source
    if isinstance(root, Catalog):
        return _of_catalog(context, root, sifting, verdicts)
    if isinstance(root, Database):
        raise refusal(
            f"{root.describe(source)} holds events, and Spark's executors cannot read a database",
            "export it as Parquet to a shared folder, or add it to Spark's catalog and use catalog://",
            "or leave out --engine spark: the local engine handles data larger than memory too",
        )
    tables = {name: root.table(name) for name in (source.name, *(join.name for join in source.joins))}
    if all(name in root.paths for name in tables):
        return _of_files(context, _Files(sifting, tables, [Seen.at(path) for path in root.paths[source.name]]))
    assert context.cluster
    pieces = root.pieces(source, sifting.columns, sifting.id_column)  # of frames, which the driver holds already
    records = list(_sift(sifting, (((0, number), piece) for number, piece in enumerate(pieces))))
    return Sifted(context.cluster.session.sparkContext.parallelize(records, len(records)))


@dataclass
class _Files:
    sifting: Sifting
    tables: dict[str, Sequence[Stored]]
    files: list[Seen]
    folder: Path = field(default_factory=Path.cwd)  # the driver's, which relative paths start from

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.tables.__getitem__, self.sifting.source, self.sifting.columns, self.sifting.id_column)

    def in_folder(self) -> "chdir[Path] | nullcontext[None]":
        return chdir(self.folder) if os.path.isdir(self.folder) else nullcontext()

    def listed(self, file: int) -> Iterator[Callable[[], Batch]]:
        try:
            self.files[file].require_here()
            yield from self.reader.reading.batches([self.reader.reading.parts[file]])
        except StudyError as error:
            yield partial(_raise, error)

    def typed(self, piece: bytes) -> Arrays:
        read = pickle.loads(piece)
        if isinstance(read, partial) and read.func is _raise:
            read()
        return self.reader.arrays(read)


def _raise(error: StudyError) -> NoReturn:
    raise error


def _of_files(context: Context, files: _Files) -> Sifted:
    """Executors cut the files into pieces too, and share them out. Most pieces are only a place in a file."""
    assert context.cluster
    sizes = [file.size for file in files.files]
    share = min(_BYTES_A_TASK, sum(sizes) // context.width + 1)
    edges = [0, *(size // share for size in accumulate(sizes))]
    tasks, sent = edges[-1] + 1, ship(context.cluster, files)
    shipment = sent[0]

    def cut(numbers: Iterable[int]) -> Iterator[tuple[int, tuple[Place, bytes]]]:
        own: _Files = shipment.open()
        with own.in_folder():
            for file in numbers:
                for number, read in enumerate(own.listed(file)):
                    yield edges[file] + number % max(1, edges[file + 1] - edges[file]), ((file, number), packed(read))

    def read(pieces: Iterable[tuple[int, tuple[Place, bytes]]]) -> Iterator[Record]:
        own: _Files = shipment.open()
        with own.in_folder():
            ordered = sorted(piece for _, piece in pieces)  # so that a second attempt makes the same records
            yield from _sift(own.sifting, ((place, partial(own.typed, piece)) for place, piece in ordered))

    spark = context.cluster.session.sparkContext
    listed = spark.parallelize(range(len(sizes)), min(len(sizes), tasks)).mapPartitions(cut)
    return Sifted(listed.partitionBy(tasks, int).mapPartitions(read), sent)


def _catalog_table(root: Root, source: Source) -> CatalogTable:
    assert isinstance(root, Catalog)
    return root.find(source.name)


def _of_catalog(context: Context, root: Catalog, sifting: Sifting, verdicts: Verdicts) -> Sifted:
    assert context.cluster
    table, reader = (
        root.find(sifting.source.name),
        Reader(root.table, sifting.source, sifting.columns, sifting.id_column),
    )
    reader.reading.search = verdicts
    sent, place, headers = ship(context.cluster, (sifting, reader)), table.place, reader.reading.headers
    shipment = sent[0]

    def read(stored: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        (own, typing), task = shipment.open(), TaskContext.get()
        assert task
        batches = enumerate(batches_of(stored, headers, f"{place}, partition {task.partitionId()}"))
        for record in _sift(own, (((task.partitionId(), n), partial(typing.arrays, read)) for n, read in batches)):
            yield pa.record_batch([[cell] for cell in record], names=["summary", "kept"])

    rows = table.frame_of(headers).mapInArrow(read, "summary binary, kept binary").rdd
    nothing = context.cluster.session.sparkContext.parallelize([0], 1)  # an empty table may have no partition
    records = rows.map(lambda row: (bytes(row[0]), bytes(row[1])))
    return Sifted(
        records if rows.getNumPartitions() else nothing.flatMap(lambda _: _sift(shipment.open()[0], ())), sent
    )
