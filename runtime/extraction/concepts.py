"""OMOP's hierarchy of concepts. Its table is very long, so only the rows that are asked about are kept."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from threading import Lock

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import Codes, Column, Concepts, Source, Type
from ..context import Context
from ..sources.interface import Root
from .codes import Descendants
from .reading import Arrays, floats_of, read_pieces

_TABLE = Source(name="concept_ancestor")
_ANCESTOR = Column(header="ancestor_concept_id", type=Type.NUMBER)
_DESCENDANT = Column(header="descendant_concept_id", type=Type.NUMBER)


def read_descendants(context: Context, root: Root, lists: Collection[Concepts]) -> Descendants:
    if not lists:
        return {}
    below = _related(context, root, {concept for codes in lists for concept in codes.ancestors}, _ANCESTOR, _DESCENDANT)
    return {
        codes: Codes(system="exact", patterns=tuple(sorted({found for top in codes.ancestors for found in below[top]})))
        for codes in lists
    }


class Ancestry:
    """Each concept's ancestors, and itself. The table is read again only for concepts that were not expected."""

    _lock = Lock()

    def __init__(self, context: Context, root: Root, expected: Iterable[str]) -> None:
        self._root = None if context.cluster else root  # executors have only what is read here
        self._above = _related(context, root, set(expected), _DESCENDANT, _ANCESTOR)

    def __call__(self, concepts: Sequence[str]) -> list[list[str]]:
        with self._lock:
            if unexpected := set(concepts).difference(self._above):
                if self._root is None:
                    raise refusal(
                        "on Spark, `ancestors()` takes only concepts that stand in a column of the data",
                        "store the concepts that it is given in a column, or leave out --engine spark",
                    )
                self._above |= _related(None, self._root, unexpected, _DESCENDANT, _ANCESTOR)
            return [self._above[concept] for concept in concepts]


def _related(
    context: Context | None, root: Root, concepts: set[str], key: Column, other: Column
) -> dict[str, list[str]]:
    """Each concept, with those that stand beside it in the other column. With no context, read on this thread."""
    numbers = pl.Series([float(concept) for concept in concepts if concept.isdecimal()], dtype=pl.Float64)
    keep, columns = partial(_kept, numbers, key, other), (_ANCESTOR, _DESCENDANT)
    if context:
        parts = list(read_pieces(context, root, _TABLE, columns, None, keep))
    else:
        parts = [keep(piece()) for piece in root.pieces(_TABLE, columns, None)]
    if not sum(rows for rows, _ in parts):
        raise refusal(
            f"{root.describe(_TABLE)} is empty, so no concept's descendants or ancestors are known",
            "fill `concept_ancestor` from the OMOP vocabularies",
            "or list every concept yourself, without `descendants = true` or `ancestors()`",
        )
    related = {concept: {concept} for concept in concepts}
    for _, pairs in parts:
        for concept, relative in pairs.tolist():
            related.get(str(concept), set()).add(str(relative))
    return {concept: sorted(relatives) for concept, relatives in related.items()}


def _kept(concepts: pl.Series, key: Column, other: Column, arrays: Arrays) -> tuple[int, np.ndarray]:
    """A piece's length, and its pairs for the concepts."""
    rows = pl.Series(arrays[key]).is_in(concepts.implode()).arg_true().to_numpy()
    pairs = np.stack([floats_of(arrays[column], Type.NUMBER, rows) for column in (key, other)], axis=1)
    return len(arrays[key]), pairs[np.isfinite(pairs[:, 1])].astype(np.int64)
