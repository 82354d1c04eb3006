"""Fits a model that is linear in the columns of its design."""

from functools import cache, cached_property

import numpy as np

from ...compiler import did_you_mean, refusal
from ...compiler.plan import Factor, NamedModel
from ..context import Context
from ..dataset import Dataset, Floats
from ..design import Design, Positions, Sample, choose_members, count_support, learn_design
from ..design.matrix import Matrix
from .attributing import centres_of
from .interface import Training
from .linear_fit import Estimates, LinearFit
from .links import Hazards
from .penalties import ElasticNet, shrinks
from .proportionality import proportionality
from .responses import CoxResponse, Response
from .rows import Rows
from .solver import Cox, Likelihood, Solution, solve
from .solver.columns import deviations

_MOST_COLUMNS = 5_000  # Newton's method needs several square arrays of this size
_FEWER_COLUMNS = "use fewer terms, or pool rare levels: factor(x, min_count = 20)"
_FEWER_MEMBERS = ("keep only the members that enough patients have: min_patients = 100",)
_PENALISE = "shrink the coefficients: penalty = lasso(), or penalty = ridge()"
_NOT_TEXT = "if a number was declared as `text`, declare it as `number`"


def _deviations(matrix: Matrix, copies: Floats) -> tuple[float, ...]:
    return tuple(deviations(matrix, np.asarray(copies, float)).tolist())


class LinearLearner:
    def __init__(self, response: type[Response], context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._rows, self._name = Rows(written, dataset), written.name
        self._response = response(self._rows)
        self._context, self._penalty = context, written.node.options.get("penalty")
        self.usable = self._rows.usable

    def size(self, training: Training) -> tuple[Positions, int]:
        _, sample, design = self._prepared(self._response, training)
        return sample.rows, design.width - self._response.intercept

    def _prepared(self, response: Response, training: Training) -> tuple[Likelihood, Sample, Design]:
        copies = np.asarray(training.copies, float)
        rows = self._rows.some(response.order.compress((copies > 0)[response.order]))
        chosen = choose_members(Sample(self._rows.predictors, rows, copies[rows]))
        rows = self._rows.some(self._rows.with_members(chosen, rows))
        sample = Sample(self._rows.predictors, rows, copies[rows])
        design = learn_design(sample, response.intercept, chosen)
        rows, likelihood = response.likelihood(design, rows, training)
        if rows is not sample.rows:
            sample = Sample(self._rows.predictors, rows, copies[rows])
        self._check_size(design, len(rows))
        if training.final:
            self._check_references(design)
        return likelihood, sample, design

    def fit(self, training: Training) -> LinearFit:
        estimates = self._estimates(self._response, training)
        if isinstance(estimates.link, Hazards) and estimates.link.competing:
            estimates = estimates.replace(competing=self._estimates(self._competing, training))
        return LinearFit(estimates, self._rows, cache(lambda: self._centres(estimates, training.copies)))

    def _centres(self, estimates: Estimates, copies: Floats) -> Floats:
        design = Design(estimates.design, self._rows.predictors)
        rows = self._rows.with_members(design.chosen, np.flatnonzero(copies * self.usable))
        return centres_of(design, np.array(estimates.coefficients), rows, copies[rows].astype(float))

    @cached_property
    def _competing(self) -> Response:
        return CoxResponse(self._rows, cause=2)

    def _estimates(self, response: Response, training: Training) -> Estimates:
        likelihood, sample, design = self._prepared(response, training)
        rows, firth = sample.rows, self._penalty is not None
        if shrinks(self._penalty):
            return self._shrunk(response, design, rows, likelihood, training)
        matrix = design.matrix(rows)
        spreads = _deviations(matrix, sample.copies) if training.final else None  # before it is overwritten
        solution = solve(matrix, likelihood, response.intercept, errors=training.final, overwrite=True, firth=firth)
        if not solution.converged:
            raise refusal(
                f"the fit of the model `{self._name}` did not converge",
                "look for extreme values, and for predictors that nearly repeat each other",
                f"or {_FEWER_COLUMNS}",
                f"or {_PENALISE}",
            )
        estimates = Estimates(
            model=self._rows.written.node.digest,
            design=design.learned,
            coefficients=tuple(solution.coefficients.tolist()),
            aliased=tuple(solution.aliased.tolist()),
            infinite=tuple(solution.infinite.tolist()),
            link=response.link(design, rows, training, likelihood, solution.predictor),
        )
        if training.final:
            errors, robust = self._errors(solution, likelihood, rows, sample.copies)
            estimates = estimates.replace(
                errors=errors, robust=robust, support=count_support(design, rows), deviations=spreads
            )
            if isinstance(likelihood, Cox) and response is self._response and design.width and not firth:
                estimates = estimates.replace(proportionality=proportionality(design, rows, likelihood, solution))
        return estimates

    def _shrunk(
        self, response: Response, design: Design, rows: Positions, likelihood: Likelihood, training: Training
    ) -> Estimates:
        shrunk = ElasticNet(self._context, self._rows, response).fit(design, rows, likelihood, training)
        return Estimates(
            model=self._rows.written.node.digest,
            design=design.learned,
            coefficients=tuple(shrunk.coefficients.tolist()),
            aliased=tuple(shrunk.constant.tolist()),
            infinite=(False,) * design.width,
            link=response.link(design, rows, training, likelihood, lambda: shrunk.predictor),
            shrinkage=shrunk.shrinkage,
            support=count_support(design, rows) if training.final else None,
            deviations=_deviations(design.matrix(rows), training.copies[rows]) if training.final else None,
        )

    def _errors(
        self, solution: Solution, likelihood: Likelihood, rows: Positions, copies: Floats
    ) -> tuple[tuple[float, ...], bool]:
        """Standard errors, and whether they are sandwich errors."""
        patients = self._rows.dataset.patient[rows]
        robust = bool(np.bincount(patients).max() > 1) or not np.array_equal(likelihood.weights, copies)
        covariance = solution.sandwich(patients) if robust else solution.covariance
        return tuple(np.sqrt(np.where(solution.estimable, covariance.diagonal(), 0)).tolist()), robust

    def _check_size(self, design: Design, rows: int) -> None:
        if design.width > min(rows, _MOST_COLUMNS) and not shrinks(self._penalty):
            widest = max(design.blocks, key=lambda block: block.width)
            term = ":".join(sorted(design.predictors.names[variable] for variable in widest.variables))
            fault = "more columns than training rows" if design.width > rows else f"over {_MOST_COLUMNS:,} columns"
            raise refusal(
                f"the model `{self._name}` has {fault}, too many to fit; its widest term is `{term}`",
                *(_FEWER_MEMBERS if widest.family else (_FEWER_COLUMNS, _NOT_TEXT)),
                f"or {_PENALISE}",
            )

    def _check_references(self, design: Design) -> None:
        """A resample may lack the reference and take the next level. The fit that is printed may not."""
        for variable in design.variables:
            if isinstance(variable.value, Factor) and (reference := variable.value.reference) is not None:
                encoding = design.learned.factors[variable.digest]
                if reference != encoding.levels[0] and reference not in encoding.pooled:
                    common = self._rows.dataset.common_levels(variable.value)
                    raise refusal(
                        f"no training row of the model `{self._name}` has the reference level of "
                        f'`{design.predictors.names[variable]}`, "{reference}"',
                        did_you_mean(reference, {*encoding.levels} & {*common}),
                        "choose another with `ref =`",
                    )
