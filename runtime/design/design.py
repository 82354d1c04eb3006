"""A model's terms as columns."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...compiler.plan import Model, Record, Type, Variable, in_hash_order
from ..dataset import Floats, Mask
from .columns import Codes, Predictors
from .encodings import Encoding, LevelEncoding, NumberEncoding, Sample, learn_encoding
from .matrix import Matrix, Positions


class Learned(Record):
    """All that a design learned, as data. The keys are the hashes of its variables."""

    intercept: bool
    flags: tuple[str, ...]  # of the values that are missing in some training row
    numbers: dict[str, NumberEncoding]
    factors: dict[str, LevelEncoding]


@dataclass(frozen=True)
class Block:
    """One term's columns: an array with an axis per factor and then per number, laid out row by row."""

    factors: tuple[Variable, ...]
    numbers: tuple[Variable, ...]
    contrasts: tuple[bool, ...]  # per factor: its reference has no column
    shape: tuple[int, ...]
    start: int

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.factors + self.numbers

    @property
    def cells(self) -> int:
        return math.prod(self.shape[: len(self.factors)])

    @property
    def depth(self) -> int:
        """The columns in each cell."""
        return math.prod(self.shape[len(self.factors) :])

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.cells * self.depth)

    @property
    def is_dense(self) -> bool:
        return self.cells == 1


def learn_design(sample: Sample, intercept: bool) -> "Design":
    predictors = sample.predictors
    flags = [flag for value, flag in predictors.flags.items() if predictors[value].missing[sample.rows].any()]
    encodings = {v.digest: learn_encoding(v, sample) for v in (*_variables(predictors.written.node), *flags)}
    learned = Learned(
        intercept=intercept,
        flags=tuple(flag.digest for flag in flags),
        numbers={key: encoding for key, encoding in encodings.items() if isinstance(encoding, NumberEncoding)},
        factors={key: encoding for key, encoding in encodings.items() if isinstance(encoding, LevelEncoding)},
    )
    return Design(learned, predictors)


def _variables(model: Model) -> tuple[Variable, ...]:
    return in_hash_order(variable for term in model.terms for variable in term.variables)


class Design:
    """What was learned, applied to one data set.

    After the constant come the main effects, the flags of missing values and the interactions by degree, each group
    in hash order. Of aliased columns the earlier is kept, so that order decides which.
    """

    def __init__(self, learned: Learned, predictors: Predictors) -> None:
        self.learned, self.predictors = learned, predictors
        model = predictors.written.node
        self.variables = _variables(model)
        terms = [term.variables for term in model.terms]
        self._margins = {frozenset(), *map(frozenset, terms)}
        self.flags = {
            value: flag
            for value, flag in predictors.flags.items()
            if flag.digest in learned.flags and (flag,) not in terms
        }
        self.blocks: list[Block] = []
        self.width = int(learned.intercept)
        for variables in sorted([*terms, *((flag,) for flag in self.flags.values())], key=len):
            self.blocks.append(self._block(variables))
            self.width = self.blocks[-1].span.stop

    def encoding(self, variable: Variable) -> Encoding:
        return self.learned.factors.get(variable.digest) or self.learned.numbers[variable.digest]

    def _block(self, variables: tuple[Variable, ...]) -> Block:
        factors = tuple(v for v in variables if v.digest in self.learned.factors)
        numbers = tuple(v for v in variables if v.digest in self.learned.numbers)
        # R's rule: a factor loses its reference only if the term without it is in the model.
        contrasts = tuple(frozenset(variables).difference([factor]) in self._margins for factor in factors)
        levels = [len(self.learned.factors[f.digest].levels) - c for f, c in zip(factors, contrasts, strict=True)]
        widths = [self.learned.numbers[number.digest].width for number in numbers]
        return Block(factors, numbers, contrasts, (*levels, *widths), self.width)

    def level_codes(self, factor: Variable, rows: Positions) -> Codes:
        return self.learned.factors[factor.digest].encode(self.predictors.levels(factor.value), rows)

    def _encoders(self, rows: Positions) -> tuple[dict[Variable, Codes], Callable[[Block], Floats]]:
        """For these rows, each factor's codes and the products of a block's numbers. No variable is encoded twice."""

        def basis(number: Variable) -> Floats:
            return self.learned.numbers[number.digest].encode(self.predictors.numbers(number.value), rows)

        interacting = in_hash_order(n for block in self.blocks if len(block.variables) > 1 for n in block.numbers)
        shared = {number: basis(number) for number in interacting}

        def products(block: Block) -> Floats:
            bases = [shared[number] if number in shared else basis(number) for number in block.numbers]
            product = bases[0] if bases else np.ones((1, len(rows)))
            for other in bases[1:]:
                product = (product[:, None] * other).reshape(len(product) * len(other), len(rows))
            return product

        return {v: self.level_codes(v, rows) for v in self.variables if v.digest in self.learned.factors}, products

    def matrix(self, rows: Positions) -> Matrix:
        """Of training rows: each of their levels has a place."""
        codes, products = self._encoders(rows)
        blocks = [block for block in self.blocks if block.cells]
        constant = [0] * self.learned.intercept
        places = constant + [p for b in blocks if b.is_dense for p in range(b.span.start, b.span.stop)]
        slots = sum(block.depth for block in blocks if not block.is_dense)
        dense, indicators = np.empty((len(places), len(rows))), np.zeros(self.width, bool)
        columns, values = np.empty((len(rows), slots), np.int32), np.empty((len(rows), slots))
        dense[constant] = 1
        place, slot = len(constant), 0
        for block in blocks:
            indicators[block.span] = all(n.value.type is Type.FLAG and n.basis is None for n in block.numbers)
            if not block.factors:
                dense[place : (place := place + block.depth)] = products(block)
                continue
            cell, present = _cells(block, [codes[factor] for factor in block.factors])
            if block.is_dense:
                np.multiply(products(block), present, out=dense[place : (place := place + block.depth)])
                continue
            for depth, product in enumerate(products(block)):
                columns[:, slot], values[:, slot] = cell * block.depth + (block.start + depth), product * present
                slot += 1
        starts = np.arange(len(rows) + 1) * slots
        return Matrix(dense, np.array(places, np.int64), starts, columns.ravel(), values.ravel(), indicators)

    def combine(self, coefficients: Floats, rows: Positions) -> tuple[Floats, dict[Variable, Mask]]:
        """The linear predictor, and per factor the rows whose unseen level took the training rows' mean coding."""
        codes, products = self._encoders(rows)
        total = np.full(len(rows), coefficients[0] if self.learned.intercept else 0.0)
        for block in self.blocks:
            table = self._by_level(block, coefficients[block.span])
            if not block.factors:
                total += np.dot(table, products(block))
                continue
            cell = codes[block.factors[0]]
            for factor, size in zip(block.factors[1:], table.shape[1:], strict=False):
                cell = cell * size + codes[factor]
            weights = table.reshape(-1, block.depth).take(cell, axis=0)
            total += np.einsum("rc,cr->r", weights, products(block)) if block.numbers else weights[:, 0]
        unseen = {factor: code == len(self.learned.factors[factor.digest].levels) for factor, code in codes.items()}
        return total, {factor: where for factor, where in unseen.items() if where.any()}

    def _by_level(self, block: Block, coefficients: Floats) -> Floats:
        """A block's coefficients for every level of each factor: its reference, the others, and an unseen one."""
        table = coefficients.reshape(*block.shape[: len(block.factors)], block.depth)
        for axis, (factor, contrast) in enumerate(zip(block.factors, block.contrasts, strict=True)):
            if contrast:
                table = np.insert(table, 0, 0.0, axis)
            mean = np.average(table, axis, self.learned.factors[factor.digest].shares, keepdims=True)
            table = np.concatenate([table, mean], axis)
        return table


def _cells(block: Block, codes: list[Codes]) -> tuple[Codes, Mask]:
    """Each row's cell, and whether it has one: a row at a reference has none, and is given the first."""
    cell, present = codes[0] - block.contrasts[0], codes[0] >= block.contrasts[0]
    for code, contrast, size in zip(codes[1:], block.contrasts[1:], block.shape[1:], strict=False):
        cell = cell * size + (code - contrast)
        present &= code >= contrast
    return cell * present, present
