"""An elastic net's solutions as its penalty weakens, with glmnet's objective and default path."""

from collections.abc import Iterator

import numpy as np

from ...dataset import Floats, Mask
from ...design.matrix import Matrix
from .columns import deviations, select
from .descent import Descent
from .likelihood import Likelihood
from .orthants import Orthants
from .patterns import Patterned
from .penalised import Net, Point

_LENGTH = 100
_SHORTEST = 5
_FEW = 256  # columns, which are not worth screening
_MANY = 600  # columns, whose information is too dear to form
_ROUGH, _EXACT = 1e-7, 1e-19  # tolerances, as shares of the log likelihood
_SMALL = 20_000  # rows, under which the rough tolerance is tightened in proportion, since that costs little


class Path:
    """With `intercept`, the first column is the constant, which is not penalised. Constant columns stay at 0."""

    def __init__(self, matrix: Matrix, likelihood: Likelihood, intercept: bool, alpha: float) -> None:
        self.matrix, self.likelihood, self.intercept, self.alpha = matrix, likelihood, intercept, alpha
        self.scales = deviations(matrix, likelihood.weights)
        self._total = float(likelihood.weights.sum())
        self._constant = (np.arange(matrix.width) == 0) & intercept
        self._varying = self.scales > 0
        self._null = self._without_predictors()

    def _without_predictors(self) -> Point:
        coefficients = np.zeros(self.matrix.width)
        if not self.intercept:
            return Point(coefficients, self.likelihood.value(np.zeros(len(self.matrix))))
        share = self.likelihood.weights @ self.likelihood.events / self._total
        search = Descent(Matrix.of(np.ones((1, len(self.matrix)))), self.likelihood, True)
        found = search.maximise(Net(np.zeros(1), np.zeros(1)), np.log([share / (1 - share)]), _EXACT * self._total)
        coefficients[0] = found.coefficients[0]
        return Point(coefficients, found.value)

    def _pulls(self, coefficients: Floats) -> Floats:
        """Per column, the lasso's lambda below which it would leave 0."""
        gradient = self.matrix.total(self.likelihood.residuals(self.matrix.times(coefficients))[1])
        return np.abs(gradient) / np.where(self._varying, self.scales * self._total, np.inf)

    def _largest(self) -> float:
        return float(self._pulls(self._null.coefficients).max(initial=0)) / max(self.alpha, 1e-3)

    def lambdas(self, rows: float) -> Floats:
        """The default path for so many rows, before its early stop."""
        wide = rows < self.matrix.width - self.intercept
        return self._largest() * np.geomspace(1, 1e-2 if wide else 1e-4, _LENGTH)

    def until_flat(self, lambdas: Floats, saturated: float) -> Iterator[Point]:
        """`along`, until the share of deviance that is explained stops growing, or is nearly all."""
        explained: list[float] = []
        for point in self.along(lambdas):
            yield point
            explained.append((point.value - self._null.value) / max(saturated - self._null.value, 1e-300))
            if len(explained) >= _SHORTEST and self._flat(explained):
                return

    def _flat(self, explained: list[float]) -> bool:
        if self.intercept:
            return explained[-1] > 0.999 or explained[-1] - explained[-2] < 1e-5
        return explained[-1] > 0.99 or explained[-1] - explained[-_SHORTEST] < 1e-3 * explained[-1]

    def along(self, lambdas: Floats) -> Iterator[Point]:
        """Solutions close enough to tune by, for lambdas that fall by a constant ratio."""
        return self._solutions(lambdas, self._null.coefficients, _ROUGH * min(1, len(self.matrix) / _SMALL))

    def exactly(self, lambda_: float, start: Floats | None = None) -> Floats:
        """Without a nearby `start`, lambda is approached from above, which keeps few columns in play."""
        if start is None:
            start, largest = self._null.coefficients, self._largest()
            if self.alpha > 0 and largest > lambda_ > 0:
                for point in self.along(np.geomspace(largest, lambda_, 2 + int(4 * np.log(largest / lambda_)))):
                    start = point.coefficients
        return next(self._solutions(np.array([lambda_]), start, _EXACT)).coefficients

    def _solutions(self, lambdas: Floats, last: Floats, tolerance: float) -> Iterator[Point]:
        if not self._varying.any():
            yield from (self._null for _ in lambdas)
            return
        before, tolerance = last, tolerance * (1 + abs(self._null.value))
        # Products with a patterned matrix cost the same however many columns are in play.
        screened = self.alpha > 0 and self.matrix.width > (_MANY if isinstance(self.matrix, Patterned) else _FEW)
        working = self._constant | (last != 0) if screened else self._constant | self._varying
        pulls, search = self._pulls(last) if screened else np.zeros(len(last)), None
        for place, lambda_ in enumerate(lambdas):
            start = 2 * last - before if place > 1 else last.copy()
            start[(start * last <= 0) & ~self._constant] = 0
            # The strong rule: a pull seldom changes faster than lambda. Those that did are found afterwards.
            strong = pulls >= self.alpha * max(2 * lambda_ - lambdas[max(place - 1, 0)], lambda_ / 2) * (1 - 1e-9)
            while True:
                if search is None or (strong & ~working).any():
                    working = _with_room(self._constant | strong | (start != 0), pulls) if screened else working
                    working[np.argmax(np.where(self._varying, pulls, -1))] = True
                    search = self._search(working)
                with np.errstate(all="ignore"):
                    found = search.maximise(self._net(lambda_, working), start[working], tolerance)
                start[working] = found.coefficients
                if (self._varying & ~working).any():
                    pulls = self._pulls(start)
                if not (missed := (pulls > self.alpha * lambda_) & ~working).any():
                    break
                strong = working | missed
            before, last = last, start
            yield Point(last, found.value)

    def _search(self, working: Mask) -> Descent | Orthants:
        matrix = select(self.matrix, np.flatnonzero(working))
        return (Orthants if matrix.width > _MANY else Descent)(matrix, self.likelihood, self.intercept)

    def _net(self, lambda_: float, working: Mask) -> Net:
        scales, strength = self.scales[working], lambda_ * self._total
        return Net(strength * self.alpha * scales, strength * (1 - self.alpha) * scales**2)


def _with_room(needed: Mask, pulls: Floats) -> Mask:
    """With as many again of the columns that pull hardest, since each new set has its information formed anew."""
    count = int(np.count_nonzero(needed))
    if (spare := min(count, _MANY - count)) > 0:
        others = np.flatnonzero(~needed & (pulls > 0))
        needed[others[np.argsort(-pulls[others], kind="stable")[:spare]]] = True
    return needed
