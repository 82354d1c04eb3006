"""The discrimination that a model loses when one input is shuffled among the rows."""

import numpy as np
import polars as pl

from ...compiler.plan import NamedAnalysis
from ..dataset import Floats, Times
from ..metrics import NotEstimable, Sample
from ..models.interface import Prediction
from ..results import Analysed
from .inputs import Input, check_computable
from .overriding import Explained, Override, rows_of
from .study import Study, models_of, stacked

_SCHEMA: dict = dict.fromkeys(("plan", "part", "model", "feature", "metric", "note"), pl.String)
_SCHEMA |= dict.fromkeys(("estimate", "spread_low", "spread_high", "unshuffled"), pl.Float64) | {"support": pl.Int64}
_OWN = {"model": pl.String, "term": pl.String, "importance": pl.Float64, "patients": pl.Int64}


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    return stacked([_of_model(study, named, Explained.of(study, named, model)) for model in models_of(named)])


class _Fold:
    """One fit's rows, and its discrimination among them. Raises `NotEstimable`."""

    def __init__(self, explained: Explained, metric: str) -> None:
        self.explained, self._metric = explained, metric
        self._sample: Sample | None = None
        self.usual, self.support, _ = self.measured([])

    def measured(self, overrides: list[Override]) -> tuple[float, int, int]:
        """With the patients that it rests on, and the rows that have no prediction."""
        subject, found = self.explained.held.subject, self.explained.predict(overrides)

        def whole(values: Floats) -> Floats:
            spread = np.full((*values.shape[:-1], len(subject.dataset)), np.nan)
            spread[..., self.explained.rows] = values
            return spread

        prediction = Prediction(whole(found.score), None if found.risks is None else whole(found.risks))
        evaluation = subject.evaluate(prediction, errors=False, known=self._sample)
        self._sample = evaluation.sample if self._sample is None else self._sample
        figure = next(figure for figure in evaluation.figures() if figure.metric == self._metric)
        return figure.estimate().value, 0 if overrides else figure.support() or 0, int(np.isnan(found.score).sum())


def _of_model(study: Study, named: NamedAnalysis, explained: Explained) -> Analysed:
    subject, repeats = explained.held.subject, int(named.node.options["repeats"])
    check_computable(subject.written, explained.inputs)
    metric, folds, note = "harrell_c" if isinstance(subject.outcome, Times) else "auc", [], None
    for _, places, _ in explained.folds:
        try:
            folds.append(_Fold(explained.among(places), metric))
        except NotEstimable as why:
            note = str(why)
    if folds and note:
        note = f"some folds are left out, in which {note}"

    def shuffled(one: Input) -> tuple[dict[str, object], int]:
        row: dict[str, object] = {**explained.labels, "feature": one.name, "metric": metric, "note": note}
        if not folds:
            return row, 0
        random = study.context.random("importance", one.value)
        try:
            found = np.array([[_shuffled(fold, one, random) for fold in folds] for _ in range(repeats)])
        except NotEstimable as why:
            return row | {"note": f"once it is shuffled, {why}"}, 0
        usual = np.mean([fold.usual for fold in folds])
        losses = usual - found[..., 0].mean(axis=1)
        row |= {"estimate": losses.mean(), "spread_low": losses.min(), "spread_high": losses.max(), "unshuffled": usual}
        return row | {"support": sum(fold.support for fold in folds)}, int(found[..., 2].sum(axis=1).max())

    found = list(study.context.map(f"Shuffling for {named.name}", shuffled, explained.inputs))
    tables = {"": pl.DataFrame([row for row, _ in found], _SCHEMA)}
    if (own := subject.final.details(subject.written).get("importance")) is not None:
        own = own.with_columns(model=pl.lit(subject.written.name))
        tables["own"] = own.select(pl.col(name).cast(kind) for name, kind in _OWN.items())
    return Analysed(tables, list(explained.unpredicted(named, max((lost for _, lost in found), default=0))))


def _shuffled(fold: _Fold, one: Input, random: np.random.Generator) -> tuple[float, int, int]:
    column = fold.explained.dataset.values[one.value]
    return fold.measured([Override(one, rows_of(column, random.permutation(len(fold.explained))))])
