"""A fit's record as a file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

from ...compiler import refusal
from ...compiler.plan import NamedModel, Record

State = TypeVar("State", bound=Record)

MODEL, STEP = "model.json", "step.json"  # of a fit, and of a step around one


def write_state(folder: Path, state: Record, name: str = STEP) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(state.model_dump(), indent=1))


def read_state(folder: Path, kind: type[State], name: str = STEP) -> State:
    with reading_from(folder):
        return kind.model_validate(json.loads((folder / name).read_bytes()))


@contextmanager
def reading_from(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise refusal(f"{folder} holds no saved model that can be read", "run the study again") from error


def require_same(folder: Path, digest: str, written: NamedModel) -> None:
    if digest != written.node.digest:
        raise refusal(f"the model saved in {folder} is not `{written.name}` as now written", "run the study again")
