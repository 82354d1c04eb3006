"""What each format provides: cells as they are stored, before any declared type is applied."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from ...compiler import StudyError, refusal

PIECE_ROWS = 2**20


@dataclass(frozen=True)
class Batch:
    length: int
    arrays: dict[str, pa.Array]  # by the header that was asked for
    locate: Callable[[int], str]  # the file and line or row of a position, for a message
    semicolons: bool = False  # the mark of a place where 1.234 may be over a thousand


class Stored(Protocol):
    """One file or frame."""

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        """Its columns. The wanted ones help to find a header that is not the first row."""
        ...

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        """Readers of its rows, in order, for any thread. `repetitive` columns are best as dictionaries."""
        ...


def row_locator(place: str, start: int) -> Callable[[int], str]:
    return lambda position: f"{place}, row {start + position + 1}"


def damaged(path: Path, kind: str, error: Exception | str) -> StudyError:
    reason = str(error).partition("\n")[0]
    return refusal(
        f"{path} cannot be read as {kind}: {reason}",
        "it may be damaged, protected by a password or of another kind: copy or export it again",
    )


def repeated(text: str | None, length: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, pa.large_string()), length)


def whole(column: pa.ChunkedArray) -> pa.Array:
    """One array, with no copy where there is only one already."""
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
