"""`train_on` and `sample`: fewer rows to learn from, and the same rows to predict."""

from dataclasses import replace

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Model, Named, NamedModel, Plan, Record, Step, Variable
from ..context import Context
from ..dataset import Dataset, Floats, Integers, Mask
from ..notices import Notice
from .interface import Prediction, Training
from .wrapping import Bind, WrappedFit, count_patients, narrowed


class Narrowing(Record):
    patients: int  # whom the fit was given
    undecided: int  # training rows in which `train_on` is missing


class NarrowedLearner:
    def __init__(self, bind: Bind, context: Context, written: NamedModel, dataset: Dataset) -> None:
        self._context, self._name, self._dataset = context, written.name, dataset
        self._inner = bind(NarrowedFit.plain(written), dataset)
        self.usable = self._inner.usable
        flag, sample = (written.node.options.get(option) for option in ("train_on", "sample"))
        self._flag = dataset.numbers(flag) if flag else np.ones(len(dataset))
        self._sample = (
            bind(_named(context.plan, sample.options["model"]), dataset) if isinstance(sample, Step) else sample
        )

    def size(self, training: Training) -> tuple[Integers, int]:
        return self._inner.size(self._narrowed(training))

    def fit(self, training: Training) -> "NarrowedFit":
        own = self._narrowed(training)
        undecided = int(np.count_nonzero(training.copies[np.isnan(self._flag)]))
        state = Narrowing(patients=count_patients(self._dataset, own.copies > 0), undecided=undecided)
        return NarrowedFit(state, self._inner.fit(own))

    def _narrowed(self, training: Training) -> Training:
        own = narrowed(training, (self._flag == 1) & self.usable)
        if not own.copies.any():
            raise refusal(f"the model `{self._name}` is left with no training row", "check its `train_on`")
        if self._sample is None:
            return own
        if isinstance(wanted := self._sample, int):
            return self._sampled(own, wanted)
        rows, _ = wanted.size(narrowed(training, wanted.usable))
        return self._sampled(own, int(self._draws(rows, training.copies).sum()))

    def _draws(self, rows: Integers, copies: Floats) -> Integers:
        """Per patient, how often they are among these rows: a resample may hold one twice."""
        draws = np.zeros(len(self._dataset.ids), np.int64)
        draws[self._dataset.patient[rows]] = np.ceil(copies[rows])
        return draws

    def _sampled(self, training: Training, wanted: int) -> Training:
        draws = self._draws(np.flatnonzero(training.copies), training.copies)
        if wanted > draws.sum():
            raise refusal(
                f"`sample` of the model `{self._name}` asks for more patients than its training rows have",
                "ask for fewer: a fold or a split trains on only a part of the patients",
            )
        pool = np.repeat(np.arange(len(draws)), draws)
        kept = np.bincount(self._context.random("sample", *training.key).permutation(pool)[:wanted], None, len(draws))
        return replace(training, copies=np.minimum(training.copies, kept[self._dataset.patient]))


def _named(plan: Plan, model: Model) -> NamedModel:
    """A model that `size_of` takes may be written in place, with no name."""
    terms = tuple(
        tuple(Named[Variable](name=plan.name_of(v.value) or "a term", node=v) for v in term.variables)
        for term in model.terms
    )
    unnamed = NamedModel(name="size_of(...)", node=model, terms=terms, formula="")
    return next((named for named in plan.models if named.node == model), unnamed)


class NarrowedFit(WrappedFit[Narrowing]):
    STATE, OPTIONS = Narrowing, ("train_on", "sample")

    def predict(self, rows: Mask) -> Prediction:
        return self.inner.predict(rows)

    def notices(self, written: NamedModel) -> list[Notice]:
        names, counts = {"model": written.name}, {"patients": self.state.patients}
        notices = [Notice("The model `{model}` learns from {patients} patients only.", names, counts, warning=False)]
        if self.state.undecided:
            text = "`train_on` of the model `{model}` is missing for {rows} rows, which it does not learn from."
            notices.append(Notice(text, names, {"rows": self.state.undecided}))
        return notices + self.inner.notices(self.plain(written))
