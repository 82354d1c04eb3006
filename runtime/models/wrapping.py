"""What the steps around a model share. Each works on any `Learner`, and on the model without its own options."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...compiler import refusal
from ...compiler.plan import NamedModel, Outcome, Record, TimeOutcome
from ..dataset import Dataset, Floats, Integers, Mask
from .interface import Fit, Learner, Training
from .solver import expit, risk_from

Bind = Callable[[NamedModel, Dataset], Learner]
Load = Callable[[Path, NamedModel, Dataset], Fit]
State = TypeVar("State", bound=Record)

INNER = "inner"  # the folder of the fit inside a step
_FILE = "step.json"
_NEAREST = 1e-15  # a risk of 0 or 1 is moved this far inside, where it has a logit


def with_options(written: NamedModel, **options: Any) -> NamedModel:
    return written.replace(node=written.node.replace(options=written.node.options | options))


def narrowed(training: Training, rows: Mask, *key: object) -> Training:
    """Learning, tuning included, from these rows alone."""
    tune = None if training.tune is None else training.tune & rows
    return replace(training, copies=training.copies * rows, tune=tune, key=(*training.key, *key))


def count_patients(dataset: Dataset, rows: Mask | Integers) -> int:
    return int(np.count_nonzero(np.bincount(dataset.patient[rows])))


def logit(risks: Floats) -> Floats:
    risks = risks.clip(_NEAREST, 1 - _NEAREST)
    return np.log(risks) - np.log1p(-risks)


def linked(outcome: Outcome, risks: Floats) -> Floats:
    """Risks on the scale of a linear predictor: logit for a flag, cloglog for a time to an event."""
    if isinstance(outcome, TimeOutcome):
        return np.log(-np.log1p(-risks.clip(_NEAREST, 1 - _NEAREST)))
    return logit(risks)


def unlinked(outcome: Outcome, predictor: Floats) -> Floats:
    return risk_from(predictor) if isinstance(outcome, TimeOutcome) else expit(predictor)


def write_state(folder: Path, state: Record) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _FILE).write_text(json.dumps(state.model_dump(), indent=1))


def read_state(folder: Path, kind: type[State]) -> State:
    try:
        return kind.model_validate(json.loads((folder / _FILE).read_bytes()))
    except (OSError, ValueError) as error:
        raise refusal(f"{folder} holds no saved model that can be read", "run the study again") from error
