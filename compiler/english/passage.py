"""A part of the Methods section."""

from dataclasses import dataclass
from typing import NamedTuple


class Grid(NamedTuple):
    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Passage:
    """Plain text, in which `backticks` mark the study's own names."""

    key: str
    title: str
    items: tuple[str, ...]  # the TRIPOD+AI numbers that it fills
    paragraphs: tuple[str, ...]
    table: Grid | None = None
