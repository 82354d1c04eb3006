"""What a fit or a figure depends on, so that it is reused only where it would come out the same."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
from xxhash import xxh3_128_hexdigest

from ...compiler.plan import Analysis, Cohort, Node, Outcome, Plan, Record, ReportSettings, Validation, Value
from ...compiler.plan.node import in_hash_order, rewritten, walk
from ..context import Context
from ..dataset import Dataset
from ..notices import Notice

Done = TypeVar("Done")

# Every other field is in every key, so a new one counts until it is listed here.
_WORDING = ("title", "prose", "definitions", "conditions", "tests", "warnings", "texts", "lock", "reasons")
_SEEN_IN_THE_DATA = ("root", "written_root", "features", "outcomes")
_ADDED_BY_EACH_STEP = ("models", "validations", "analyses", "waivers")
_LEFT_OUT: dict[type, tuple[str, ...]] = {
    Plan: (*_WORDING, *_SEEN_IN_THE_DATA, *_ADDED_BY_EACH_STEP),
    Cohort: ("rules",),
    ReportSettings: ("table_one", "table_one_is_chosen", "table_one_by", "disclosure", "expected_r2"),
}


def content_of(thing: object) -> object:
    """As a part of a key: plain data, nodes, and a hash for each array."""
    match thing:
        case None | str() | int() | float():
            return thing
        case np.ndarray():
            return [thing.dtype.str, thing.shape, xxh3_128_hexdigest(np.ascontiguousarray(thing).data)]
        case pl.Series():
            return [content_of(thing.str.len_bytes().to_numpy()), xxh3_128_hexdigest(thing.str.join().item().encode())]
        case tuple() | list():
            return [content_of(item) for item in thing]
        case dict():
            return {name: content_of(item) for name, item in thing.items()}
        case Validation() | Analysis():
            return rewritten(thing, _for_any_model)
        case Node():
            return thing
        case Record():
            return content_of({n: v for n, v in thing.stated().items() if n not in _LEFT_OUT.get(type(thing), ())})
    assert is_dataclass(thing), thing
    return [content_of(getattr(thing, field.name)) for field in fields(thing)]


def _for_any_model(node: Node) -> Node:
    """What a plan finds for one model does not depend on its others."""
    return node.replace(models=None) if isinstance(node, Validation) else node


def columns_of(dataset: Dataset, values: Iterable[Value], step: Node | None = None) -> object:
    """The content of these values, and of the outcomes in a step. A constant may have no column."""
    outcomes = in_hash_order(node for node in walk([step] if step else []) if isinstance(node, Outcome))
    held = [(value, dataset.values.get(value)) for value in in_hash_order(values)]
    return content_of([*held, *((outcome, dataset.outcomes.get(outcome)) for outcome in outcomes)])


def kept(
    context: Context,
    purpose: Callable[[], Sequence[object]],
    make: Callable[[], Done],
    save: Callable[[Done, Path], None],
    load: Callable[[Path], Done | None],
) -> Done:
    """From an earlier run, or else made and kept for the next."""
    if context.steps is None:
        return make()
    if (found := context.steps.find(key := purpose(), load)) is not None:
        return found
    made = make()
    context.steps.keep(key, lambda folder: save(made, folder))
    return made


def plain_notices(notices: list[Notice]) -> list[dict[str, Any]]:
    """For JSON, which takes none of NumPy's numbers."""
    return json.loads(json.dumps([*map(asdict, notices)], default=lambda number: number.item()))


def notices_from(plain: list[dict[str, Any]]) -> list[Notice]:
    return [replace(Notice(**own), levels={name: tuple(one) for name, one in own["levels"].items()}) for own in plain]
