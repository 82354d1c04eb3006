"""From a table's stored cells to the arrays of a piece."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from ...compiler.plan import Column, Source, Type
from .joins import Tables, with_parents
from .stored import Batch
from .table import Field

_LENGTH = Column(header="", type=Type.FLAG)


class Reader:
    """The batches are those of its `reading`. They may be listed in one process and typed in another."""

    def __init__(self, tables: Tables, source: Source, columns: Sequence[Column], id_column: Column | None) -> None:
        self._fields = [Field(column) for column in dict.fromkeys(columns) if column != id_column]
        if id_column is not None:
            self._fields.append(Field(id_column, is_id=True))
        self._id_as_text = id_column if id_column in columns else None
        self.reading, self._parents = with_parents(tables, source, self._fields)

    def arrays(self, read: Callable[[], Batch]) -> dict[Column, pa.Array]:
        rows = self.reading.convert(read)
        for parent in self._parents:
            rows.arrays.update(parent.lend(rows))
        arrays = {field.column: rows.arrays[field] for field in self._fields}
        if self._id_as_text:
            arrays[self._id_as_text] = arrays[self._id_as_text].cast(pa.large_string()).dictionary_encode()
        return arrays or dict.fromkeys([_LENGTH], pa.nulls(rows.length))
