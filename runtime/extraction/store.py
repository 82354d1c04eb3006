"""Where events are held between the scan and the passes over shards: on this machine, or on a cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from ...compiler.plan import Column, Events, PatientColumn
from ..context import Done
from ..sources.interface import Root
from .codes import Descendants
from .scan import Held, Scanned, Scanner
from .shard import Shard
from .timeline import ShardEvents
from .vectors import Vector, take


@dataclass(frozen=True)
class Span:
    """The patients of a shard: some neighbouring blocks."""

    number: int
    first_block: int
    stop_block: int
    first: int  # the position of its first patient
    ids: pl.Series
    columns: dict[PatientColumn, Vector]


Work = Callable[[Span, Shard, Path | None], Done]  # it may write new files in the folder, and must change nothing else


@dataclass(frozen=True)
class Pass:
    """What is the same for every shard of one pass."""

    step: str
    events: Mapping[Events, Scanned]
    descendants: Descendants

    def shard(self, span: Span, held: Mapping[Events, Sequence[Held]]) -> Shard:
        events = {}
        for table, scanned in self.events.items():
            parts = (scanned.sifted(part.between(span.first_block, span.stop_block)) for part in held[table])
            patient, *stored = map(np.concatenate, zip(scanned.no_events, *parts, strict=True))
            columns: dict[Column, Vector] = {
                column: take(scanned.texts[column], own) if column in scanned.texts else own
                for column, own in zip(scanned.columns, stored, strict=True)
            }
            events[table] = ShardEvents(patient - span.first, columns, scanned.selections)
        return Shard(len(span.ids), span.columns, events, self.descendants)


class Store(Protocol):
    def fill(self, root: Root, scanner: Scanner) -> Scanned:
        """Reads the scanner's table, and holds what it keeps."""
        ...

    def map(self, over: Pass, spans: Sequence[Span], work: Work[Done], folder: Path | None) -> Iterator[Done]:
        """The work's result on each shard, in order. What it wrote is then in the folder."""
        ...

    def close(self) -> None: ...
