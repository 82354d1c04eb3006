"""A data set's columns and outcomes as files of plain arrays."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset import Entries, Family, Flags, Texts, Times

_KINDS: dict[str, type] = {kind.__name__: kind for kind in (Entries, Family, Flags, Texts, Times)}


def save_column(column: object, folder: Path) -> None:
    def stored(item: Any, name: str) -> Any:
        if isinstance(item, np.ndarray):
            np.save(folder / f"{name}.npy", item, allow_pickle=False)
            return {"array": name}
        if (kind := type(item).__name__) in _KINDS:
            return {"is": kind} | {f.name: stored(getattr(item, f.name), f"{name}.{f.name}") for f in fields(item)}
        return item

    folder.mkdir()
    (folder / "column.json").write_text(json.dumps(stored(column, "column")), "utf-8")


def load_column(folder: Path) -> Any:
    def restored(item: dict[str, Any]) -> Any:
        if "array" in item:
            return np.load(folder / f"{item['array']}.npy", allow_pickle=False)
        kind = _KINDS[item.pop("is")]
        return kind(**{name: tuple(own) if isinstance(own, list) else own for name, own in item.items()})

    return json.loads((folder / "column.json").read_bytes(), object_hook=restored)
