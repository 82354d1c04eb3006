"""Columns that are written in the names of folders, as in `year=2020/`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from ...compiler.delimited import folded, position_of
from .stored import Batch, Stored, repeated

_MISSING = "__HIVE_DEFAULT_PARTITION__"


def with_partitions(file: Stored, path: Path) -> Stored:
    """The file, with a column for each such folder directly above it."""
    folders = takewhile(lambda name: "=" in name[1:], reversed(path.parent.parts))
    pairs = [(unquote(key), unquote(value)) for key, _, value in (name.partition("=") for name in folders)]
    return _Partition(file, pairs, str(path)) if pairs else file


class _Partition:
    def __init__(self, file: Stored, pairs: list[tuple[str, str]], place: str) -> None:
        self.file, self.pairs, self.place = file, pairs, place

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return [*self.file.names(wanted), *(key for key, _ in self._lent(wanted))]

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        names, lent = self.names(headers), self._lent(headers)
        positions = {header: position_of(header, names, self.place) - len(names) + len(lent) for header in headers}
        values = {header: lent[position][1] for header, position in positions.items() if position >= 0}

        def read(own: Callable[[], Batch]) -> Batch:
            batch = own()
            arrays = {
                header: repeated(None if value == _MISSING else value, batch.length) for header, value in values.items()
            }
            return replace(batch, arrays=batch.arrays | arrays)

        stored = [header for header in headers if header not in values]
        return (partial(read, own) for own in self.file.batches(stored, set(repetitive) - set(values)))

    def _lent(self, wanted: Collection[str]) -> list[tuple[str, str]]:
        """Some programs keep the column in the file too, with its type."""
        own = set(map(folded, self.file.names(wanted)))
        return [(key, value) for key, value in self.pairs if folded(key) not in own]
