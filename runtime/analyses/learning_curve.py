"""Training and held-out performance, by the number of training patients."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from ...compiler import StudyError
from ...compiler.plan import NamedAnalysis
from ..dataset import Mask
from ..metrics import Evaluation, NotEstimable
from ..notices import Notice
from ..results import Analysed, HeldOut
from ..validation.splits import Split
from ..validation.subject import Subject
from .keeping import refits
from .study import Study, models_of

METRICS = ("harrell_c", "auc", "brier", "cal_slope")
TOO_FEW = "there are too few patients to draw so many"
UNFITTED = "the model could not be fitted"
_SCHEMA: dict = dict.fromkeys(("plan", "model", "part", "metric", "note"), pl.String)
_SCHEMA |= dict.fromkeys(("size", "draws", "support"), pl.Int64)
_SCHEMA |= dict.fromkeys(("horizon", "estimate", "spread_low", "spread_high"), pl.Float64)

_Key = tuple[str, str, float | None]  # part, metric, horizon


@dataclass(frozen=True)
class _Draw:
    figures: dict[_Key, float | str] = field(default_factory=dict)  # a value, or why there is none
    failure: str | None = None


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    sizes, repeats = sorted({int(size) for size in named.node.options["sizes"]}), int(named.node.options["repeats"])
    table, notices = [], []
    for model in models_of(named):
        held = study.held_out(named, model)
        rows = study.narrowed(named, held.rows)
        draws = _draws(study, named, held, rows, list(product(sizes, range(repeats))))
        whole = held.subject.evaluate_among(held.prediction, rows)
        figures, support = [figure for figure in whole.figures() if figure.metric in METRICS], _support(whole)
        for place, size in enumerate(sizes):
            own = draws[place * repeats : (place + 1) * repeats]
            plan = held.plan if held.part == "test" else None
            labels = {"plan": plan, "model": model, "size": size, "support": min(size, support)}
            table += [
                labels | _summary(own, (part, f.metric, f.horizon)) for part in ("train", "test") for f in figures
            ]
            notices += _failures(own, {"analysis": named.name, "model": model, "size": f"{size:,}"})
    return Analysed({"": pl.DataFrame(table, _SCHEMA)}, notices)


def _draws(study: Study, named: NamedAnalysis, held: HeldOut, rows: Mask, tasks: list[tuple[int, int]]) -> list[_Draw]:
    def make() -> list[Any]:
        step = f"Learning curve of {held.subject.written.name}"
        splits = [fold.split for fold in held.folds]
        draws = study.context.spread(step, partial(_draw, held.subject, splits, held.part, rows), tasks)
        return [(list(draw.figures.items()), draw.failure) for draw in draws]

    plain = refits(study, named, held, make)
    return [_Draw({tuple(key): value for key, value in figures}, failure) for figures, failure in plain]


def _draw(subject: Subject, splits: list[Split], judged: str, rows: Mask, task: tuple[int, int]) -> _Draw:
    """Repeats take the plan's folds in turn. Within one, each size holds the smaller, and models draw alike."""
    (size, repeat), patient = task, subject.dataset.patient
    split = splits[repeat % len(splits)]
    training = subject.training(split)
    order = subject.context.random("learning_curve", repeat).permutation(len(subject.dataset.ids))
    available = order[np.bincount(patient, training.copies, len(order))[order] > 0]
    drawn = np.isin(patient, available[:size], kind="table")
    tested = rows & (split.test if judged == "test" else ~drawn)
    if len(available) < size:
        return _Draw(failure=TOO_FEW)
    training = replace(training, copies=training.copies * drawn, key=("learning_curve", *task), final=False)
    try:
        fit = subject.learner.fit(training)
    except StudyError:
        return _Draw(failure=UNFITTED)
    figures: dict[_Key, float | str] = {}
    for part, own in (("train", training.copies > 0), ("test", tested)):
        if own.any():
            figures |= _values(part, subject.evaluate(subject.predict(fit, own), errors=False))
    return _Draw(figures)


def _values(part: str, evaluation: Evaluation) -> dict[_Key, float | str]:
    values: dict[_Key, float | str] = {}
    for figure in evaluation.figures():
        if figure.metric in METRICS:
            try:
                values[part, figure.metric, figure.horizon] = float(figure.estimate().value)
            except NotEstimable as reason:
                values[part, figure.metric, figure.horizon] = str(reason)
    return values


def _support(evaluation: Evaluation) -> int:
    """Nobody can tell who was drawn, so a mean over draws rests on all the rows that are judged."""
    sample = evaluation.sample
    with_event = sample.patients(sample.events)
    return min((count for count in (with_event, sample.patients() - with_event) if count), default=0)


def _summary(draws: list[_Draw], key: _Key) -> dict[str, object]:
    found = [draw.failure or draw.figures.get(key, "no row was left to test on") for draw in draws]
    values = [value for value in found if isinstance(value, float)]
    reason = next((value for value in found if isinstance(value, str)), None)
    part, metric, horizon = key
    row: dict[str, object] = {"part": part, "metric": metric, "horizon": horizon, "draws": len(values)}
    if not values:
        return row | {"note": reason}
    row |= {"estimate": float(np.mean(values)), "note": reason and f"some draws are left out, in which {reason}"}
    return row | ({"spread_low": min(values), "spread_high": max(values)} if len(values) > 1 else {})


def _failures(draws: list[_Draw], names: dict[str, str]) -> list[Notice]:
    text = "`{analysis}` lacks {count} of its {draws} draws of {size} patients for `{model}`: {failure}."
    counts = {failure: sum(draw.failure == failure for draw in draws) for failure in (TOO_FEW, UNFITTED)}
    return [
        Notice(text, names | {"count": str(count), "draws": str(len(draws)), "failure": failure})
        for failure, count in counts.items()
        if count
    ]
