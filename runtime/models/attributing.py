"""Exact attributions of a linear fit, and those of several fits as one."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...compiler import StudyError, refusal
from ...compiler.plan import NamedModel, Variable
from ..dataset import Floats, Integers, Mask
from ..design import Design, Positions, Support, describe_columns
from ..design.design import Block
from .interface import Attributions


def no_attributions(written: NamedModel, why: str) -> StudyError:
    return refusal(f"the model `{written.name}` has no exact attributions: {why}", "use `importance` in their place")


def centres_of(design: Design, coefficients: Floats, rows: Positions, copies: Floats) -> Floats:
    """The training rows' mean of each term's share of the score (per member, for a family), and of each offset."""
    shares = design.matrix(rows).total(copies) * coefficients
    terms = [shares[block.span].reshape(block.members, -1).sum(axis=1) for block in design.blocks if block.width]
    return np.concatenate([*terms, [_offset(design, v, rows) @ copies for v in design.offsets]]) / copies.sum()


def linear_attributions(
    design: Design, coefficients: Floats, centres: Floats, support: Support | None, rows: Positions, known: Mask
) -> Attributions:
    """A spline or a factor is one column, since its weights mean little apart. `known` rows have a prediction."""
    rows, shares, values = rows[known], [], []
    for block, share, column in design.shares(coefficients, rows):
        is_spline = len(block.variables) == len(block.numbers) == 1 and block.width > 1
        shares.append(share)
        values.append(design.predictors.numbers(block.numbers[0].value).values[rows, None] if is_spline else column)
    offsets = [_offset(design, variable, rows)[:, None] for variable in design.offsets]
    contributions, held = np.full((2, len(known), len(centres)), np.nan)
    if len(centres):
        contributions[known], held[known] = np.hstack(shares + offsets) - centres, np.hstack(values + offsets)
    base = np.where(known, centres.sum() + (coefficients[0] if design.learned.intercept else 0.0), np.nan)
    columns = list(_columns(design, support))
    patients = np.array([count for _, count in columns], np.int64)
    return Attributions(tuple(name for name, _ in columns), patients, base, contributions, held)


def _offset(design: Design, variable: Variable, rows: Positions) -> Floats:
    return design.learned.numbers[variable.digest].encode(design.predictors.numbers(variable.value), rows)[0]


def _columns(design: Design, support: Support | None) -> Iterator[tuple[str, int]]:
    described = {column.place: column for column in describe_columns(design)}
    for block in (block for block in design.blocks if block.width):
        each = block.width // block.members
        for member, place in enumerate(range(block.start, block.span.stop, each)):
            name = described[place].name if each == 1 else _of_member(design, block, described[place].term, member)
            # A whole term names no level, so it rests on all its groups together.
            yield name, max(support.patients[place : place + each]) if support else 0
    yield from ((design.predictors.names[v], support.total if support else 0) for v in design.offsets)


def _of_member(design: Design, block: Block, term: str, member: int) -> str:
    return f"{term}[{design.learned.families[block.family.digest].members[member]}]" if block.family else term


def blended(parts: Sequence[tuple[Attributions, Integers, float]], rows: int) -> Attributions:
    """The weighted sum of attributions, each of some places among the rows. A fit that lacks a column gives it 0."""
    names = tuple(dict.fromkeys(name for part, _, _ in parts for name in part.names))
    places = {name: place for place, name in enumerate(names)}
    base, covered = np.zeros(rows), np.zeros(rows, bool)
    contributions, values = np.zeros((rows, len(names))), np.full((rows, len(names)), np.nan)
    patients = np.full(len(names), np.iinfo(np.int64).max)
    for part, own, weight in parts:
        columns = np.array([places[name] for name in part.names], np.int64)
        cells = np.ix_(own, columns)
        base[own] += weight * part.base
        contributions[cells] += weight * part.contributions
        values[cells], covered[own] = part.values, True
        patients[columns] = np.minimum(patients[columns], part.patients)
    return Attributions(names, patients, np.where(covered, base, np.nan), contributions, values)
