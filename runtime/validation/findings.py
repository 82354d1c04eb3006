"""What one plan found for one model, and the files that keep it. Neither holds a name."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..metrics import Row, frame_of
from ..models import Fit, Prediction
from .keeping import notices_from, plain_notices
from .parts import Group, Part

_FILE, _PREDICTION = "findings.json", "prediction.npy"
_FRAMES = ("curves", "predictions")


@dataclass(frozen=True)
class Findings:
    parts: list[Part]
    prediction: Prediction | None  # of the rows that judge the model
    fits: tuple[Callable[[], Fit], ...] = ()  # of the first repeat's splits. Few runs need them, so they load on demand

    def figures_alone(self) -> "Findings":
        return Findings([replace(part, curves=None, predictions=None) for part in self.parts], None)

    def save(self, folder: Path) -> None:
        for number, fit in enumerate(self.fits):
            fit().save(folder / f"fit_{number}")
        parts = [_saved(part, folder) for part in self.parts]
        held: dict[str, object] = {"parts": parts, "fits": len(self.fits)}
        if (found := self.prediction) is not None:
            np.save(folder / _PREDICTION, found.stacked())
            held["prediction"] = [found.risks is not None, int(found.averaged), int(found.dropped)]
        (folder / _FILE).write_text(json.dumps(held))

    @classmethod
    def load(cls, load_fit: Callable[[Path], Fit], folder: Path) -> "Findings":
        held, prediction = json.loads((folder / _FILE).read_bytes()), None
        if "prediction" in held:
            figures, (has_risks, *counts) = np.load(folder / _PREDICTION), held["prediction"]
            prediction = Prediction(figures[0], figures[1:] if has_risks else None, *counts)
        fits = tuple(partial(load_fit, folder / f"fit_{number}") for number in range(held["fits"]))
        return cls([_loaded(part, folder) for part in held["parts"]], prediction, fits)


def _saved(part: Part, folder: Path) -> dict[str, object]:
    files = {}
    for name in _FRAMES:
        if (frame := getattr(part, name)) is not None:
            files[name] = f"{part.name}_{name}.arrow"
            frame.write_ipc(folder / files[name], compression="lz4")
    groups = [[group.by, group.name, int(group.patients), frame_of(group.figures).rows()] for group in part.groups]
    figures, notices = frame_of(part.figures).rows(), plain_notices(part.notices)
    return {"name": part.name, "figures": figures, "notices": notices, "groups": groups, "files": files}


def _loaded(part: dict[str, Any], folder: Path) -> Part:
    frames = {name: pl.read_ipc((folder / file).read_bytes()) for name, file in part["files"].items()}
    groups = [Group(by, name, patients, _rows(figures)) for by, name, patients, figures in part["groups"]]
    figures, notices = _rows(part["figures"]), notices_from(part["notices"])
    return Part(part["name"], figures, frames.get("curves"), frames.get("predictions"), notices, groups)


def _rows(figures: list[list[Any]]) -> list[Row]:
    return [Row(*row) for row in figures]
