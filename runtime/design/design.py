"""A model's terms as columns."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...compiler.plan import Model, Record, Type, Value, Variable, in_hash_order
from ..dataset import Floats, Mask
from .columns import Codes, Predictors
from .crossing import Crossed, Slots, compressed, fill_dense
from .encodings import Encoding, LevelEncoding, NumberEncoding, Sample, learn_encoding
from .families import Chosen, Coding, FamilyEncoding, choose_members, learn_family, learn_family_flags
from .matrix import Matrix, Positions, Shifts

WITHOUT_COLUMNS = ("offset", "strata")


class Learned(Record):
    """All that a design learned, as data. The keys are the hashes of its variables."""

    intercept: bool
    flags: tuple[str, ...]  # of the values that are missing in some training row
    numbers: dict[str, NumberEncoding]
    factors: dict[str, LevelEncoding]
    families: dict[str, FamilyEncoding]
    contrasts: bool = True  # False: every level has a column


@dataclass(frozen=True)
class Block:
    """One term's columns: an array with an axis per factor and then per number, laid out row by row.

    With a family, that array is repeated for each member.
    """

    factors: tuple[Variable, ...]
    numbers: tuple[Variable, ...]
    contrasts: tuple[bool, ...]  # per factor: its reference has no column
    shape: tuple[int, ...]
    start: int
    family: Variable | None = None
    members: int = 1

    @property
    def variables(self) -> tuple[Variable, ...]:
        return ((self.family,) if self.family else ()) + self.factors + self.numbers

    @property
    def axes(self) -> tuple[int, ...]:
        """A length for each of `variables`."""
        return (self.members, *self.shape) if self.family else self.shape

    @property
    def width(self) -> int:
        return math.prod(self.axes)

    @property
    def cells(self) -> int:
        return math.prod(self.shape[: len(self.factors)])

    @property
    def depth(self) -> int:
        """The columns in each cell."""
        return math.prod(self.shape[len(self.factors) :])

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.width)


def learn_design(sample: Sample, intercept: bool, chosen: Chosen | None = None, contrasts: bool = True) -> "Design":
    """`chosen` are the families' members, if they have been chosen already."""
    predictors, chosen = sample.predictors, choose_members(sample) if chosen is None else chosen
    variables = _variables(predictors.written.node)
    families = {v.digest: learn_family(v, chosen[v.value], sample) for v in variables if v.value in chosen}
    flags = []
    for value, flag in predictors.flags.items():
        if value not in chosen:
            flags += [flag] * bool(predictors[value].missing[sample.rows].any())
        elif (encoding := learn_family_flags(value, chosen[value], sample)).members:
            families[flag.digest] = encoding
            flags.append(flag)
    encodings = {v.digest: learn_encoding(v, sample) for v in (*variables, *flags) if v.digest not in families}
    learned = Learned(
        intercept=intercept,
        flags=tuple(flag.digest for flag in flags),
        numbers={key: encoding for key, encoding in encodings.items() if isinstance(encoding, NumberEncoding)},
        factors={key: encoding for key, encoding in encodings.items() if isinstance(encoding, LevelEncoding)},
        families=families,
        contrasts=contrasts,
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
        self.offsets, self.strata = ([v for v in self.variables if v.basis == basis] for basis in WITHOUT_COLUMNS)
        terms = [term.variables for term in model.terms if term.variables[0].basis not in WITHOUT_COLUMNS]
        self._margins = {frozenset(), *map(frozenset, terms)} if learned.contrasts else set()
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

    def encoding(self, variable: Variable) -> Encoding | FamilyEncoding:
        learned, key = self.learned, variable.digest
        return learned.factors.get(key) or learned.families.get(key) or learned.numbers[key]

    def family_of(self, variable: Variable) -> Value:
        """The family whose members give a variable its columns."""
        return variable.value.operands[0] if self.learned.families[variable.digest].of_missing else variable.value

    def coding(self, variable: Variable) -> Coding:
        column = self.predictors.families[self.family_of(variable)]
        keeps = self.predictors.written.node.options["missing"] == "keep"
        return Coding(self.learned.families[variable.digest], column, keeps)

    @property
    def chosen(self) -> Chosen:
        families = self.learned.families
        own = (v for v in self.variables if v.digest in families and not families[v.digest].of_missing)
        return {variable.value: families[variable.digest].members for variable in own}

    def _block(self, variables: tuple[Variable, ...]) -> Block:
        factors = tuple(v for v in variables if v.digest in self.learned.factors)
        numbers = tuple(v for v in variables if v.digest in self.learned.numbers)
        # R's rule: a factor loses its reference only if the term without it is in the model.
        contrasts = tuple(frozenset(variables).difference([factor]) in self._margins for factor in factors)
        levels = [len(self.learned.factors[f.digest].levels) - c for f, c in zip(factors, contrasts, strict=True)]
        widths = [self.learned.numbers[number.digest].width for number in numbers]
        family = next((v for v in variables if v.digest in self.learned.families), None)
        members = len(self.learned.families[family.digest].members) if family else 1
        return Block(factors, numbers, contrasts, (*levels, *widths), self.width, family, members)

    def level_codes(self, factor: Variable, rows: Positions) -> Codes:
        return self.learned.factors[factor.digest].encode(self.predictors.levels(factor.value), rows)

    def offset(self, rows: Positions) -> Floats | None:
        """The part of the linear predictor that has no coefficient."""
        parts = [self.learned.numbers[v.digest].encode(self.predictors.numbers(v.value), rows)[0] for v in self.offsets]
        return np.sum(parts, axis=0) if parts else None

    def strata_of(self, rows: Positions) -> tuple[list[tuple[int, ...]], Positions]:
        """The strata that these rows are in, each as the codes of its levels, and each row's position among them."""
        found, places = [()], np.zeros(len(rows), np.int64)
        for variable in self.strata:
            size = len(self.learned.factors[variable.digest].levels) + 1
            cells, places = np.unique(places * size + self.level_codes(variable, rows), return_inverse=True)
            found = [(*found[cell // size], cell % size) for cell in cells.tolist()]
        return found, places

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

    def _is_dense(self, block: Block) -> bool:
        return block.cells == 1 and (not block.family or self.learned.families[block.family.digest].dense)

    def matrix(self, rows: Positions) -> Matrix:
        """Of training rows: each of their levels has a place."""
        codes, products = self._encoders(rows)
        blocks = [block for block in self.blocks if block.width]
        shifts, carried = self._shifts([block for block in blocks if not self._is_dense(block)])
        constants = [0] * self.learned.intercept + [self.width] * bool(shifts)
        places = constants + [p for b in blocks if self._is_dense(b) for p in range(b.span.start, b.span.stop)]
        # Where each sparse block's own slots go: for a family, they are its carriers.
        firsts = {b.start: b.start for b in blocks if not (self._is_dense(b) or b.family)} | carried
        count = sum(block.depth for block in blocks if block.start in firsts)
        slots = Slots(np.empty((len(rows), count), np.int32), np.empty((len(rows), count)))
        dense, indicators = np.empty((len(places), len(rows))), np.zeros(self.width, bool)
        dense[: len(constants)] = 1
        place, slot, families = len(constants), 0, []
        for block in blocks:
            numbers = (v for v in block.variables if v not in block.factors)
            indicators[block.span] = all(n.value.type is Type.FLAG and n.basis is None for n in numbers)
            cell, product = np.zeros(len(rows), np.int32), products(block)
            if block.factors:
                cell, present = _cells(block, [codes[factor] for factor in block.factors])
                product = product * present
            if self._is_dense(block):
                own = dense[place : (place := place + block.width)]
                if block.family:
                    fill_dense(self.coding(block.family), rows, product, own)
                else:
                    own[:] = product
                continue
            rest = Slots(cell[:, None] * block.depth + np.arange(block.depth, dtype=np.int32), product.T)
            if block.family:
                families.append(Crossed(self.coding(block.family), rest, block.start, block.cells * block.depth))
            if block.start in firsts:
                span = slice(slot, slot := slot + block.depth)
                slots.columns[:, span], slots.values[:, span] = rest.columns + firsts[block.start], rest.values
        return Matrix(dense, np.array(places, np.int64), *compressed(rows, slots, families), indicators, shifts)

    def _shifts(self, sparse: list[Block]) -> tuple[Shifts | None, dict[int, int]]:
        """The bases of sparse families and, by the start of each interaction that has any, its first carrier."""
        bases, carriers, count, carried = np.zeros(self.width), np.zeros(self.width, np.int64), 1, {}
        for block in sparse:
            if block.family and (base := self.coding(block.family).base).any():
                each = block.cells * block.depth
                bases[block.span] = np.repeat(base, each)
                if len(block.variables) > 1:
                    carriers[block.span] = np.tile(np.arange(count, count + each), block.members)
                    carried[block.start], count = self.width + count, count + each
        return Shifts(bases, carriers, count) if bases.any() else None, carried

    def combine(self, coefficients: Floats, rows: Positions) -> tuple[Floats, dict[Variable, Mask]]:
        """The linear predictor, and per factor the rows whose unseen level took the training rows' mean coding."""
        codes, products = self._encoders(rows)
        total = np.full(len(rows), coefficients[0] if self.learned.intercept else 0.0)
        if (offset := self.offset(rows)) is not None:
            total += offset
        for block in self.blocks:
            (tables, cell), product = self._by_cell(block, coefficients[block.span], codes, len(rows)), products(block)
            if block.family:
                table = _add_entries(total, self.coding(block.family), rows, tables, cell, product)
            else:
                table = tables[0]
            if block.factors:
                weights = table.take(cell, axis=0)
                total += np.einsum("rc,cr->r", weights, product) if block.numbers else weights[:, 0]
            else:
                total += np.dot(table[0], product)
        unseen = {factor: code == len(self.learned.factors[factor.digest].levels) for factor, code in codes.items()}
        return total, {factor: where for factor, where in unseen.items() if where.any()}

    def shares(self, coefficients: Floats, rows: Positions) -> Iterator[tuple[Block, Floats, Floats]]:
        """Per term, rows by members: its share of the linear predictor, and its column, or NaN if it has several."""
        codes, products = self._encoders(rows)
        for block in (block for block in self.blocks if block.width):
            members, product = np.ones((len(rows), block.members)), products(block)
            if block.family:
                members *= (coding := self.coding(block.family)).base
                for batch in coding.entries(rows):
                    members[batch.places, batch.members + batch.span.start] = batch.values
            ones = np.ones(block.width)
            weights = (self._by_cell(block, own, codes, len(rows)) for own in (coefficients[block.span], ones))
            share, column = (np.einsum("mrc,cr->rm", tables[:, cell], product) * members for tables, cell in weights)
            yield block, share, column if block.width == block.members else column * np.nan

    def _by_cell(
        self, block: Block, coefficients: Floats, codes: dict[Variable, Codes], rows: int
    ) -> tuple[Floats, Codes]:
        """A block's coefficients by member, cell and number; and each row's cell."""
        tables = self.by_level(block, coefficients)
        cell = codes[block.factors[0]] if block.factors else np.zeros(rows, np.int32)
        for factor, size in zip(block.factors[1:], tables.shape[2:], strict=False):
            cell = cell * size + codes[factor]
        return tables.reshape(block.members, math.prod(tables.shape[1:-1]), block.depth), cell

    def by_level(self, block: Block, coefficients: Floats) -> Floats:
        """A block's coefficients by member, for every level of each factor: reference, others and unseen."""
        table = coefficients.reshape(block.members, *block.shape[: len(block.factors)], block.depth)
        for axis, (factor, contrast) in enumerate(zip(block.factors, block.contrasts, strict=True), 1):
            if contrast:
                table = np.insert(table, 0, 0.0, axis)
            mean = np.average(table, axis, self.learned.factors[factor.digest].shares, keepdims=True)
            table = np.concatenate([table, mean], axis)
        return table


def _add_entries(total: Floats, coding: Coding, rows: Positions, tables: Floats, cell: Codes, rest: Floats) -> Floats:
    """Adds what a family's entries give, and returns the table of coefficients that its bases amount to."""
    for batch in coding.entries(rows):
        members, places = batch.members + batch.span.start, batch.places
        weights = np.einsum("ec,ce->e", tables[members, cell[places]], rest[:, places])
        np.add.at(total, places, weights * (batch.values - coding.base[members]))
    return np.tensordot(coding.base, tables, 1)


def _cells(block: Block, codes: list[Codes]) -> tuple[Codes, Mask]:
    """Each row's cell, and whether it has one: a row at a reference has none, and is given the first."""
    cell, present = codes[0] - block.contrasts[0], codes[0] >= block.contrasts[0]
    for code, contrast, size in zip(codes[1:], block.contrasts[1:], block.shape[1:], strict=False):
        cell = cell * size + (code - contrast)
        present &= code >= contrast
    return cell * present, present
