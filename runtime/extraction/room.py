"""Refuses a data set and a model's matrix that cannot be in memory together, before either is made.

Every figure errs low, and leaves out what a fit needs beside its matrix, so that nothing that would fit is refused.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import is_dataclass

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Type, Value
from ..dataset import Dataset, Floats
from ..machine import usable_memory
from .runs import MOST_COLUMNS, MOST_DENSE_MEMBERS

Matrices = Callable[[Dataset], Mapping[str, float]]  # the least bytes of each model's matrix, by its name
Members = Mapping[Value, int]  # of each value that is held; 1 unless it is a family

_SAMPLED = 9  # shards
_TRUST = 0.9  # in an estimate for shards that were not swept
_MOST_A_ROW, _MOST_A_CELL = 64, 24  # bytes, generously
_DATA = ""  # among the models' names


def no_matrices(_dataset: Dataset) -> dict[str, float]:
    return {}


def is_in_doubt(rows: float, members: Members) -> bool:
    cells = sum(min(count, MOST_COLUMNS) for count in members.values())
    return rows * (_MOST_A_ROW + _MOST_A_CELL * cells) > usable_memory()


def require_room_for_shards(rows: Floats, swept: Callable[[list[int]], Iterable[Dataset]], matrices: Matrices) -> None:
    """`rows` are each shard's before the cohort's rules. `swept` gives the data set of each of some shards."""
    shards = np.flatnonzero(rows)
    middle = int(shards[len(shards) // 2])
    (first,) = (_needs(dataset, matrices) for dataset in swept([middle]))
    if _total(first) * rows.sum() / rows[middle] < usable_memory() / 2:
        return
    spaced = shards[np.linspace(0, len(shards) - 1, _SAMPLED).round().astype(int)]
    others = sorted(set(spaced.tolist()) - {middle})
    needs = {middle: first} | {n: _needs(dataset, matrices) for n, dataset in zip(others, swept(others), strict=True)}
    sampled = sorted(needs)
    names = {name for own in needs.values() for name in own}
    _require({name: _projected(rows, sampled, [needs[n].get(name, 0) for n in sampled]) for name in names})


def require_room_for_columns(rows: int, members: Members) -> None:
    """Before they are read back. Of a sparse family, nothing is known."""
    cells = sum(count for count in members.values() if count <= MOST_DENSE_MEMBERS)
    wide = sum(not (value.families or value.type is Type.TEXT) for value in members)
    _require({_DATA: 4 * rows * (cells + wide)})


def require_room_for_models(dataset: Dataset, matrices: Matrices) -> None:
    _require(_needs(dataset, matrices))


def _projected(rows: Floats, sampled: Sequence[int], sizes: Sequence[float]) -> float:
    """Rules may keep more of some patients than of others, so a shard counts as the poorer of the samples around it."""
    rates = np.divide(sizes, rows[sampled])
    between = np.diff(np.cumsum(rows)[sampled]) - rows[sampled[1:]]
    return sum(sizes) + _TRUST * float(between @ np.minimum(rates[:-1], rates[1:]))


def _needs(dataset: Dataset, matrices: Matrices) -> dict[str, float]:
    return {_DATA: _bytes(dataset), **(matrices(dataset) if len(dataset) else {})}


def _bytes(held: object) -> int:
    if isinstance(held, np.ndarray):
        return held.nbytes
    if isinstance(held, dict):
        return sum(map(_bytes, held.values()))
    return _bytes(vars(held)) if is_dataclass(held) else 0


def _total(needs: Mapping[str, float]) -> float:
    """Models may be fitted one after another."""
    return needs[_DATA] + max((size for name, size in needs.items() if name != _DATA), default=0)


def _require(needs: Mapping[str, float]) -> None:
    if (total := _total(needs)) <= (memory := usable_memory()):
        return
    cause = f"the rows that the study must hold need at least {_size(total)} of memory"
    if models := sorted(name for name in needs if name != _DATA and needs[name]):
        largest = max(models, key=lambda name: needs[name])
        cause = (
            f"the model `{largest}` needs at least {_size(total)} of memory "
            f"({_size(needs[_DATA])} for the rows and {_size(needs[largest])} for its matrix)"
        )
    raise refusal(
        f"{cause}, and this process may use {_size(memory)}",
        "make fewer rows, with a longer step in `every`, a shorter period or a stricter rule in `cohort`",
        "or use fewer predictors in the models; a feature that only the data set's file holds takes no memory",
        "or fit the model to fewer patients, with its option `sample`" if needs[_DATA] < memory else "",
        "or try the study on some patients with --sample, and run it whole where there is more memory",
    )


def _size(count: float) -> str:
    """To two digits, which tell nothing of a patient."""
    unit, name = (1e9, "GB") if count >= 1e9 else (1e6, "MB")
    return f"{float(f'{count / unit:.2g}'):,g} {name}"
