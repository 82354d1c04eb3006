"""A design's columns as machine learning libraries take them: 32-bit, rows by columns, dense or compressed."""

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...compiler import refusal
from ...compiler.plan import Variable
from ..dataset import Floats, Mask
from .design import Block, Design
from .matrix import Positions, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Dense: TypeAlias = NDArray[np.float32]
Inputs: TypeAlias = "Dense | csr_array"

LOWEST = -1e30  # stands for a missing value where an absent entry already stands for the usual one
_CHUNK = 32_000  # rows; columns a power of two apart would evict each other from the cache as they are transposed
_SMALL = 20_000_000  # cells
_DENSE_SHARE = 0.2  # of the columns


class _Part(NamedTuple):
    """Some columns, by their entries."""

    places: Positions
    columns: Positions
    values: Floats
    width: int

    @classmethod
    def whole(cls, columns: Floats) -> "_Part":
        width, rows = columns.shape
        return cls(np.repeat(np.arange(rows), width), np.tile(np.arange(width), rows), columns.T.ravel(), width)


def suits_sparse(design: Design, rows: int) -> bool:
    """Whether so many rows are too large to hold whole, and are mostly rare members and levels."""
    whole = sum(block.width for block in design.blocks if _is_whole(design, block))
    return rows * design.width > _SMALL and whole < _DENSE_SHARE * design.width


def unseen_levels(design: Design, rows: Positions) -> dict[Variable, Mask]:
    """Per factor, the rows with a level that training never saw. They take the training rows' mean coding."""
    factors = {v: design.learned.factors[v.digest] for v in design.variables if v.digest in design.learned.factors}
    unseen = {
        v: (design.level_codes(v, rows) == len(encoding.levels)) & ~design.predictors[v.value].missing[rows]
        for v, encoding in factors.items()
    }
    return {factor: where for factor, where in unseen.items() if where.any()}


def inputs(design: Design, rows: Positions, sparse: bool) -> Inputs:
    return sparse_inputs(design, rows) if sparse else dense_inputs(design, rows)


def batches(design: Design, rows: Positions, sparse: bool) -> Iterator[Inputs]:
    """The inputs of a few rows at a time."""
    size = _CHUNK if sparse else min(_CHUNK, max(1, _SMALL // design.width))
    return (inputs(design, rows[start : start + size], sparse) for start in range(0, len(rows), size))


def usual_values(design: Design) -> Dense:
    """Per column of `sparse_inputs`: what a member with no event has there, and 0 for any other."""
    usual = np.zeros(design.width, np.float32)
    for block in design.blocks:
        if block.family and len(block.variables) == 1 and _is_whole(design, block):
            usual[block.span] = design.coding(block.family).base
    return usual


def dense_inputs(design: Design, rows: Positions) -> Dense:
    """Rows may come in any order, and more than once. A missing value that nothing fills is NaN."""
    dense = np.empty((len(rows), design.width), np.float32)
    for start, chunk in _chunks(rows):
        columns = np.zeros((design.width, len(chunk)), np.float32)
        with np.errstate(over="ignore"):
            for block in design.blocks:
                _fill(design, block, chunk, columns[block.span])
        dense[start : start + len(chunk)] = _finite(design, columns).T
    return dense


def sparse_inputs(design: Design, rows: Positions) -> "csr_array":
    """The same columns, except that a rare member's is less its usual value, so that this needs no entry.

    For a library that reads no entry as missing, plain numbers have an entry in every row. Other columns have none
    for their usual value (which may be the missing one), and `LOWEST` for a missing value that is not the usual one.
    """
    from scipy.sparse import csr_array, vstack

    chunks = []
    for _, chunk in _chunks(rows):
        parts = [(block.start, _entries(design, block, chunk)) for block in design.blocks]
        places = np.concatenate([part.places for _, part in parts], dtype=np.int32)
        columns = np.concatenate([part.columns + start for start, part in parts], dtype=np.int32)
        with np.errstate(over="ignore"):
            values = _finite(design, np.concatenate([part.values for _, part in parts], dtype=np.float32))
        chunks.append(csr_array((values, (places, columns)), (len(chunk), design.width)))
    return csr_array(vstack(chunks, "csr") if chunks else (0, design.width), dtype=np.float32)


def _chunks(rows: Positions) -> Iterator[tuple[int, Positions]]:
    return ((start, rows[start : start + _CHUNK]) for start in range(0, len(rows), _CHUNK))


def _finite(design: Design, values: Dense) -> Dense:
    if np.isinf(values).any():
        raise refusal(
            f"a predictor of the model `{design.predictors.written.name}` is too large for a 32-bit number",
            "divide it by a constant, or take its logarithm",
        )
    return values


def _is_whole(design: Design, block: Block) -> bool:
    if not block.family:
        return not block.factors
    if len(block.variables) == 1:
        return design.learned.families[block.family.digest].dense
    return bool(design.coding(block.family).base.any())


def _fill(design: Design, block: Block, rows: Positions, columns: Dense) -> None:
    """`columns` hold zeros, and are by rows."""
    if len(block.variables) > 1:
        product = _product(design, block, rows)
        columns[product.columns, product.places] = product.values
    elif block.numbers:
        columns[:] = _number(design, block.numbers[0], rows)
    elif block.family:
        design.coding(block.family).fill(rows, columns)
    else:
        levels = _levels(design, block.factors[0], rows)
        columns[levels.columns, levels.places] = levels.values


def _entries(design: Design, block: Block, rows: Positions) -> _Part:
    if _is_whole(design, block):
        _fill(design, block, rows, columns := np.zeros((block.width, len(rows)), np.float32))
        return _Part.whole(columns.astype(float))
    part = _members(design, block.family, rows) if block.variables == (block.family,) else _product(design, block, rows)
    return part._replace(values=np.where(np.isnan(part.values), LOWEST, part.values))


def _number(design: Design, number: Variable, rows: Positions) -> Floats:
    return design.learned.numbers[number.digest].encode(design.predictors.numbers(number.value), rows)


def _members(design: Design, family: Variable | None, rows: Positions) -> _Part:
    """Less their usual values."""
    assert family is not None
    coding, none = design.coding(family), np.empty(0, np.int64)
    batches = list(coding.entries(rows))
    members = np.concatenate([none, *(batch.members + batch.span.start for batch in batches)])
    values = np.concatenate([none, *(batch.values for batch in batches)]) - np.nan_to_num(coding.base)[members]
    return _Part(np.concatenate([none, *(batch.places for batch in batches)]), members, values, len(coding.base))


def _levels(design: Design, factor: Variable, rows: Positions) -> _Part:
    shares, codes = np.array(design.learned.factors[factor.digest].shares), design.level_codes(factor, rows)
    seen, others = np.flatnonzero(codes < len(shares)), np.flatnonzero(codes == len(shares))
    missing = design.predictors[factor.value].missing[rows[others]]
    rest = _Part.whole(np.where(missing, np.nan, shares[:, None]))
    places, columns = np.append(seen, others[rest.places]), np.append(codes[seen].astype(np.int64), rest.columns)
    return _Part(places, columns, np.append(np.ones(len(seen)), rest.values), len(shares))


def _product(design: Design, block: Block, rows: Positions) -> _Part:
    parts = [_levels(design, factor, rows) for factor in block.factors]
    parts += [_Part.whole(_number(design, number, rows)) for number in block.numbers]
    if block.family and design.coding(block.family).base.any():
        design.coding(block.family).fill(rows, columns := np.empty((block.members, len(rows))))
        parts.insert(0, _Part.whole(columns))
    elif block.family:
        parts.insert(0, _members(design, block.family, rows))
    return reduce(lambda left, right: _crossed(left, right, len(rows)), parts)


def _crossed(left: _Part, right: _Part, rows: int) -> _Part:
    order = np.argsort(right.places, kind="stable")
    starts, entries = spans(np.searchsorted(right.places[order], np.arange(rows + 1)), left.places)
    ours, theirs = np.repeat(np.arange(len(left.places)), np.diff(starts)), order[entries]
    columns = left.columns[ours] * right.width + right.columns[theirs]
    return _Part(left.places[ours], columns, left.values[ours] * right.values[theirs], left.width * right.width)
