"""A study again, with other values for some of its `params`."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import product

from ..dsl import syntax
from ..dsl.diagnostics import StudyError
from .faults import Faults
from .meanings import as_written
from .names import Names
from .plan import Plan, Variant
from .program import Definition, Program
from .scope import Scope

_READ_UNNAMED = ("index", "follow_up", "death", "birth", "same_day")


def variants_of(
    names: Names, grid: dict[str, list[syntax.Expression]], models: Collection[str], assemble: Callable[[Scope], Plan]
) -> tuple[Variant, ...]:
    """Each has the study's cohort, features, outcomes and plans, the named models and no analyses."""
    program, unchanged, variants = names.program, _unchanged(names.program, grid), []
    for values in product(*grid.values()):
        changed = {name: replace(program.definitions[name], expression=v) for name, v in zip(grid, values, strict=True)}
        settings = {name: as_written(definition.expression.span) for name, definition in changed.items()}
        scope = Scope.of(replace(program, faults=Faults(), definitions=program.definitions | changed, only=models))
        scope.names.inherit(names, unchanged)
        try:
            variants.append(Variant(settings=settings, plan=assemble(scope)))
        except StudyError as error:
            where = ", ".join(f"{name} = {value}" for name, value in settings.items())
            faults = (replace(fault, message=f"with {where}: {fault.message}") for fault in error.diagnostics)
            raise StudyError(*faults) from None
    return tuple(variants)


def _unchanged(program: Program, params: Collection[str]) -> list[Definition]:
    """The definitions whose text leads to none of the params. They need not be worked out again."""
    words = {d: set(re.findall(r"[^\W\d][\w.]*", d.expression.span.text)) for d in program.definitions.values()}
    changed = set(params)
    while more := {d.name for d, read in words.items() if d.name not in changed and read & changed}:
        changed |= more
    if any(name in _READ_UNNAMED or program.definitions[name].block == "data" for name in changed):
        return []
    return [
        d for d in words if d.name not in changed and d.block in ("data", "codes", "cohort", "features", "outcomes")
    ]
