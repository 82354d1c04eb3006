"""Fits any `Machine`: chooses its rows, learns its design, and turns its scores into risks."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from ...compiler import refusal
from ...compiler.plan import NamedModel
from ..context import Context
from ..dataset import Dataset, Times
from ..design import Design, Learned, Positions, Sample, choose_members, count_support, learn_design
from .interface import Training
from .library_fit import LibraryFit, Taught
from .links import Hazards
from .machines import Lesson, Machine
from .responses import CoxResponse, LogisticResponse, Response
from .rows import Rows
from .sharing import shelf_of
from .solver import Cox, Likelihood

_BYTES_A_ROW = 100  # of a likelihood, at most


class _Prepared(NamedTuple):
    learned: Learned
    rows: Positions
    likelihood: Likelihood | None


class LibraryLearner:
    def __init__(self, machine: type[Machine], context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._machine, self._context, self._rows = machine, context, Rows(written, dataset)
        self.usable = self._rows.usable

    def size(self, training: Training) -> tuple[Positions, int]:
        lesson, _ = self._lesson(training, 1)
        return lesson.rows, lesson.design.width

    def fit(self, training: Training) -> LibraryFit:
        taught, machine = self._taught(training, 1)
        if not (taught.link and taught.link.competing):
            return LibraryFit(taught, (machine,), self._rows)
        rival, rival_machine = self._taught(training, 2)
        return LibraryFit(taught.replace(competing=rival.link), (machine, rival_machine), self._rows)

    @cached_property
    def _own(self) -> Response:
        return CoxResponse(self._rows) if isinstance(self._rows.outcome, Times) else LogisticResponse(self._rows)

    def _response(self, cause: int) -> Response:
        return self._own if cause == 1 else CoxResponse(self._rows, cause)

    def _taught(self, training: Training, cause: int) -> tuple[Taught, Machine]:
        lesson, likelihood = self._lesson(training, cause)
        machine, design, link = self._machine.fit(lesson), lesson.design, None
        if isinstance(likelihood, Cox):
            scores = machine.training_scores(lesson)
            link = self._response(cause).link(design, lesson.rows, training, likelihood, lambda: scores)
            assert isinstance(link, Hazards)
        support = count_support(design, lesson.rows) if training.final and cause == 1 else None
        return Taught(model=self._rows.written.node.digest, design=design.learned, link=link, support=support), machine

    def _lesson(self, training: Training, cause: int) -> tuple[Lesson, Likelihood | None]:
        dataset, key = self._rows.dataset, self._key(training, cause)
        shelf = shelf_of(dataset)
        learned, rows, likelihood = shelf.get(
            key, lambda: self._prepared(training, cause), lambda made: _BYTES_A_ROW * len(made.rows)
        )
        design, copies = Design(learned, self._rows.predictors), np.asarray(training.copies[rows], float)
        if not design.width:
            raise refusal(
                f"the model `{self._rows.written.name}` has no column to learn from",
                "add a term, or lower `min_patients`",
            )
        self._machine.check(design, rows)
        lesson = Lesson(
            self._context,
            dataset,
            training,
            design,
            rows,
            copies,
            weights=copies if likelihood is None else likelihood.weights,
            events=np.zeros(len(rows), bool) if likelihood is None else likelihood.events > 0,
            time=likelihood.time if isinstance(likelihood, Cox) else None,
            cause=cause,
            shared=lambda name, make, size: shelf.get((key, name), make, size),
        )
        return lesson, likelihood

    def _key(self, training: Training, cause: int) -> tuple[object, ...]:
        """All that the rows, their outcomes and their columns depend on."""
        model, arrays = self._rows.written.node, (training.copies, training.horizon)
        rows = (None if held is None else xxh3_128_digest(np.ascontiguousarray(held, float).data) for held in arrays)
        options = model.options["missing"], model.options.get("min_patients")
        return model.terms, model.outcome, self._machine.supervised, cause, *options, *rows

    def _prepared(self, training: Training, cause: int) -> _Prepared:
        copies, predictors = np.asarray(training.copies, float), self._rows.predictors
        rows = self._rows.some(np.flatnonzero(self.usable & (copies > 0)))
        chosen = choose_members(Sample(predictors, rows, copies[rows]))
        rows = self._rows.some(self._rows.with_members(chosen, rows))
        design = learn_design(Sample(predictors, rows, copies[rows]), False, chosen, contrasts=False)
        if not self._machine.supervised:
            return _Prepared(design.learned, rows, None)
        response, used = self._response(cause), np.zeros(len(copies), bool)
        used[rows] = True
        return _Prepared(design.learned, *response.likelihood(design, response.order[used[response.order]], training))
