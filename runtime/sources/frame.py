"""Data frames in memory."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow as pa
import xxhash

from ...compiler import refusal
from ...compiler.delimited import position_of
from .stored import PIECE_ROWS, Batch, row_locator, whole

if TYPE_CHECKING:
    import pandas as pd


class Frame:
    def __init__(self, frame: "pl.DataFrame | pd.DataFrame", place: str) -> None:
        if not isinstance(frame, pl.DataFrame):
            frame = _with_index_as_columns(frame, place)
        self.frame = frame
        self.place = place
        self.used: set[int] = set()  # the positions of the columns that were read

    def names(self, wanted: Collection[str]) -> Sequence[str]:
        return [str(name) for name in self.frame.columns]

    def batches(self, headers: Sequence[str], repetitive: Collection[str]) -> Iterator[Callable[[], Batch]]:
        positions = {header: position_of(header, self.names(headers), self.place) for header in headers}
        self.used.update(positions.values())

        def read(start: int) -> Batch:
            arrays = {header: self._cells(position, start) for header, position in positions.items()}
            return Batch(min(PIECE_ROWS, len(self.frame) - start), arrays, row_locator(self.place, start))

        return (partial(read, start) for start in range(0, len(self.frame), PIECE_ROWS))

    def digest(self) -> str:
        """A hash of the columns that were read."""
        digest = xxhash.xxh3_128(str(len(self.frame)).encode())
        for position in sorted(self.used):
            for start in range(0, len(self.frame), PIECE_ROWS):
                cells = self._cells(position, start)
                digest.update(f"{self.frame.columns[position]} {cells.type}".encode())
                digest.update(row_hashes(cells))
        return digest.hexdigest()

    def _cells(self, position: int, start: int) -> pa.Array:
        if isinstance(self.frame, pl.DataFrame):
            values = self.frame.to_series(position).slice(start, PIECE_ROWS)
            return (values.cast(pl.String) if values.dtype in (pl.Int128, pl.UInt128) else values).to_arrow()
        return _from_pandas(self.frame.iloc[start : start + PIECE_ROWS, position])


def row_hashes(cells: pa.Array) -> bytes:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.int64())  # Polars does not know every zone
    return pl.Series(cells).hash(seed=0).to_numpy().tobytes()


def _with_index_as_columns(frame: Any, place: str) -> "pd.DataFrame":
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise refusal(f"{place} is of type {type(frame).__name__}", "give a pandas or polars DataFrame, or a path")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _from_pandas(values: "pd.Series") -> pa.Array:
    import pandas as pd

    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    elif isinstance(values.dtype, pd.CategoricalDtype):
        levels = _from_pandas(pd.Series(values.cat.categories))
        codes = values.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels)
    # Arrow would force objects of several kinds into the kind of the first, so those are read as they are written.
    if values.dtype == object and pd.api.types.infer_dtype(values) not in _UNIFORM:
        values = pd.Series([None if gone else _written(x) for x, gone in zip(values, values.isna(), strict=True)])
    cells = pa.array(values, from_pandas=True)
    return whole(cells) if isinstance(cells, pa.ChunkedArray) else cells


_UNIFORM = ("string", "bytes", "boolean", "floating", "timedelta", "empty")


def _written(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) and abs(value) < 2**53 else str(value)
