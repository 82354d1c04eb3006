"""What a shipped mapping declares."""

from collections.abc import Iterator
from typing import NamedTuple

from ..dsl.diagnostics import Document
from ..dsl.text import read_text
from .faults import Faults
from .meanings import Streamed, Tabled
from .plan import Events, Table
from .program import Program, shipped_studies
from .scope import Scope


class Mapped(NamedTuple):
    name: str
    source: str
    columns: list[str]


def shipped_tables(mapping: str) -> Iterator[Mapped]:
    path, program = shipped_studies()[mapping], Program(Faults())
    program.take_in(Document(str(path), read_text(path)))
    names = Scope.of(program).names
    for definition in program.in_block("data"):
        meaning = names.defined(definition)
        if isinstance(meaning, Streamed | Tabled) and isinstance(meaning.node, Events | Table):
            yield Mapped(definition.name, meaning.node.source.name, list(meaning.columns))
