"""What extraction asks of any place that holds data."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import pyarrow as pa

from ...compiler.plan import Column, Source

# Reads some rows of a table, from any thread. It raises `StudyError` with the file, row and column of a value that is
# not of its declared type. Missing values are null. By type:
#   flag bool; number float64; duration float64 seconds; date date32; datetime timestamp[us] in UTC;
#   text a dictionary array whose entries are trimmed, and may repeat or be null;
#   the `id` column int64 if the file stores whole numbers (7 is the id "7"), else large_string or a dictionary array.
Piece = Callable[[], dict[Column, pa.Array]]


class Root(Protocol):
    synthetic: bool

    @property
    def inputs(self) -> dict[str, str]:
        """Each file or frame opened so far, relative to the root, with a hash. It waits for hashes under way."""
        ...

    def pieces(self, source: Source, columns: Sequence[Column], id_column: Column | None) -> Iterator[Piece]:
        """The table in order, in pieces of bounded size, each with the columns and the `id_column`.

        With no column at all, a piece holds one array of nulls, under any key, to give its length.
        """
        ...

    def describe(self, source: Source) -> str:
        """The table's place, for a message."""
        ...


@runtime_checkable
class Provable(Root, Protocol):
    """A root that can tell, for far less than an extraction costs, whether its tables are as they were."""

    def proof(self, inputs: dict[str, str]) -> Any:
        """Plain data that stand for all that has been read, given the `inputs` as they are now."""
        ...

    def is_unchanged(self, proof: Any) -> bool:
        """Opens the tables of an earlier proof, so that they count among the `inputs`."""
        ...
