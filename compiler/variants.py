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
    program, unchanged, variants = names.program, _unchanged(names.program, grid, grid), []
    spared = [_unchanged(program, grid, [param]) for param in grid]
    done: dict[tuple[int, ...], Names] = {}
    for place in product(*(range(len(values)) for values in grid.values())):
        values = [choices[n] for choices, n in zip(grid.values(), place, strict=True)]
        changed = {name: replace(program.definitions[name], expression=v) for name, v in zip(grid, values, strict=True)}
        settings = {name: as_written(definition.expression.span) for name, definition in changed.items()}
        scope = Scope.of(replace(program, faults=Faults(), definitions=program.definitions | changed, only=models))
        scope.names.inherit(names, unchanged)
        for n, definitions in enumerate(spared):
            if neighbour := done.get((*place[:n], 0, *place[n + 1 :])):  # it differs in one param alone
                scope.names.inherit(neighbour, definitions)
        done[place] = scope.names
        try:
            variants.append(Variant(settings=settings, plan=assemble(scope)))
        except StudyError as error:
            where = ", ".join(f"{name} = {value}" for name, value in settings.items())
            faults = (replace(fault, message=f"with {where}: {fault.message}") for fault in error.diagnostics)
            raise StudyError(*faults) from None
    return tuple(variants)


def _unchanged(program: Program, grid: dict[str, list[syntax.Expression]], params: Collection[str]) -> list[Definition]:
    """The definitions whose text leads to none of the params. They need not be worked out again."""
    texts = {d: [e.span.text for e in (d.expression, *grid.get(d.name, ()))] for d in program.definitions.values()}
    words = {d: set(re.findall(r"[^\W\d][\w.]*", " ".join(written))) for d, written in texts.items()}
    changed = set(params)
    while more := {d.name for d, read in words.items() if d.name not in changed and read & changed}:
        changed |= more
    if any(name in _READ_UNNAMED or program.definitions[name].block == "data" for name in changed):
        return []
    return [
        d for d in words if d.name not in changed and d.block in ("data", "codes", "cohort", "features", "outcomes")
    ]
