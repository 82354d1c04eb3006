"""A design in the author's names and order."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ...compiler.plan import Factor, Variable, written_levels
from ..notices import Notice
from .design import WITHOUT_COLUMNS, Block, Design
from .encodings import OTHER, LevelEncoding, NumberEncoding
from .families import FamilyEncoding
from .support import Support

INTERCEPT = "(Intercept)"
ONE_LEVEL = "In the model `{model}`, `{variable}` has one level in the training rows, so it adds nothing."


class Described(NamedTuple):
    place: int
    name: str  # it may hold a level from the data
    term: str  # it holds only the study's own words


class Item(NamedTuple):
    """A part of a model's equation. A level stands in `item`, and then there is no `value`."""

    term: str
    item: str
    value: float | None
    patients: int | None


def describe_columns(design: Design) -> Iterator[Described]:
    if design.learned.intercept:
        yield Described(0, INTERCEPT, INTERCEPT)
    blocks = {frozenset(block.variables): block for block in design.blocks}
    for variables in _written_terms(design):
        block = blocks[frozenset(variables)]
        term = ":".join(design.predictors.names[variable] for variable in variables)
        parts = [_column_names(design, block, variable) for variable in variables]
        # As in R, the first variable changes fastest.
        for choice in product(*(range(len(names)) for names in reversed(parts))):
            chosen = dict(zip(variables, reversed(choice), strict=True))
            place = block.start + int(np.ravel_multi_index([chosen[v] for v in block.variables], block.axes))
            yield Described(place, ":".join(names[chosen[v]] for v, names in zip(variables, parts, strict=True)), term)


def _written_terms(design: Design) -> Iterator[tuple[Variable, ...]]:
    """A flag of missing values follows the first term that uses its value."""
    waiting = dict(design.flags)
    for term in design.predictors.written.terms:
        if term[0].node.basis not in WITHOUT_COLUMNS:
            yield tuple(variable.node for variable in term)
        yield from ((waiting.pop(v.node.value),) for v in term if v.node.value in waiting)


def _column_names(design: Design, block: Block, variable: Variable) -> list[str]:
    name, encoding = design.predictors.names[variable], design.encoding(variable)
    if isinstance(encoding, FamilyEncoding):
        if encoding.of_missing:
            family = design.predictors.name_of(design.family_of(variable))
            return [f"missing({family}[{member}])" for member in encoding.members]
        return [f"{name}[{member}]" for member in encoding.members]
    if isinstance(encoding, LevelEncoding):
        return [f"{name}[{level}]" for level in encoding.levels[block.contrasts[block.factors.index(variable)] :]]
    return [f"{name}[{n + 1}]" for n in range(encoding.width)] if encoding.knots else [name]


def _written_variables(design: Design) -> dict[Variable, str]:
    return {variable.node: variable.name for term in design.predictors.written.terms for variable in term}


def stratum_name(design: Design, codes: tuple[int, ...]) -> str:
    """It holds levels from the data."""
    levels = {v: design.learned.factors[v.digest].levels[code] for v, code in zip(design.strata, codes, strict=True)}
    return ":".join(f"{name}[{levels[v]}]" for v, name in _written_variables(design).items() if v in levels)


def design_equation(design: Design, support: Support | None) -> Iterator[Item]:
    for variable, name in _written_variables(design).items():
        encoding = design.encoding(variable)
        if isinstance(encoding, LevelEncoding):
            yield from _level_items(name, encoding, variable.basis != "strata" and design.learned.contrasts)
        elif isinstance(encoding, FamilyEncoding):
            yield from _member_items(name, encoding)
        else:
            patients = support.numbers[variable.digest] if support else None
            if variable.basis == "offset":
                yield Item(name, "fixed coefficient", 1.0, support.total if support else None)
            yield from (Item(name, item, value, patients) for item, value in _number_items(encoding))


def _number_items(encoding: NumberEncoding) -> Iterator[tuple[str, float]]:
    yield from ((f"knot {n}", knot) for n, knot in enumerate(encoding.knots, 1))
    if encoding.scale:
        yield from zip(("mean", "standard deviation"), encoding.scale, strict=True)
    if encoding.fill is not None:
        yield "if missing", encoding.fill


def _member_items(name: str, family: FamilyEncoding) -> Iterator[Item]:
    for place, (member, patients) in enumerate(zip(family.members, family.patients, strict=True)):
        own = NumberEncoding(
            fill=family.fills[place] if family.fills else None, scale=family.scales[place] if family.scales else None
        )
        yield from (Item(f"{name}[{member}]", item, value, patients) for item, value in _number_items(own))


def _level_items(name: str, encoding: LevelEncoding, has_reference: bool) -> Iterator[Item]:
    places = {"reference": 0 if has_reference else None, "if missing": encoding.fill, "if not listed": encoding.other}
    for role, place in places.items():
        if place is not None:
            yield Item(name, f"{role}: {encoding.levels[place]}", None, encoding.patients[place])


def design_notices(design: Design) -> Iterator[Notice]:
    for variable, name in _written_variables(design).items():
        encoding = design.encoding(variable)
        names = {"model": design.predictors.written.name, "variable": name}
        if isinstance(encoding, LevelEncoding):
            yield from _level_notices(variable, encoding, names)
        elif isinstance(encoding, FamilyEncoding):
            yield _member_notice(encoding, names | {"least": str(design.predictors.least_patients(variable.value))})
        elif isinstance(variable.knots, int) and len(encoding.knots) < variable.knots:
            yield Notice(
                "In the model `{model}`, `{variable}` has {placed} knots, not {asked}, as some quantiles are equal.",
                names | {"placed": str(len(encoding.knots)), "asked": str(variable.knots)},
            )


def _member_notice(family: FamilyEncoding, names: dict[str, str]) -> Notice:
    if not family.members:
        text = "In the model `{model}`, `{variable}` adds nothing: no member has {least} training patients."
        return Notice(text, names)
    text = "The model `{model}` uses the members of `{variable}` that {least} or more training patients have."
    return Notice(text, names, warning=False)


def _level_notices(variable: Variable, encoding: LevelEncoding, names: dict[str, str]) -> Iterator[Notice]:
    if len(encoding.levels) == 1:
        yield Notice(ONE_LEVEL, names)
    seen = {*encoding.levels, *encoding.pooled}
    if absent := [level for level in written_levels(variable.value) if level not in seen]:
        yield Notice(
            "In the model `{model}`, these levels of `{variable}` have no training rows and are left out: {absent}.",
            names | {"absent": ", ".join(absent)},
        )
    if encoding.pooled and isinstance(variable.value, Factor):
        yield Notice(
            "In the model `{model}`, the levels of `{variable}` with fewer than {least} "
            "training patients are pooled as "
            "{other}.",
            names | {"least": str(variable.value.min_count), "other": f'"{OTHER}"'},
            warning=False,
        )
