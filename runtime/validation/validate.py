"""Every plan on every model."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import Named, NamedModel, Plan, Validation
from ..context import Context
from ..dataset import Dataset, Mask
from ..models import learner
from ..models.interface import Training
from ..notices import Notice
from ..results import Validated
from .parts import Part
from .plans import KINDS
from .subject import Subject

_LABELS = ("plan", "model", "part")


def validate(context: Context, dataset: Dataset) -> Validated:
    plan = context.plan
    held = _held_out(plan, dataset)
    development = _development(held, len(dataset))
    notices: list[Notice] = []
    rows = {
        v.name: {"train": _own_rows(v, dataset, development, notices)} | held.get(v.name, {}) for v in plan.validations
    }
    fitted = context.map("Fitting", lambda written: _subject(context, dataset, written, development), plan.models)
    subjects = list(fitted)
    notices += [notice for subject in subjects for notice in subject.final.notices(subject.written)]
    found: list[tuple[dict[str, str], Part]] = []
    for validation in plan.validations:
        for subject in subjects:
            if validation.node.models is None or subject.written.node in validation.node.models:
                names = {"plan": validation.name, "model": subject.written.name}
                for part in KINDS[validation.node.kind].run(subject, validation.node, rows[validation.name]):
                    found.append((names | {"part": part.name}, part))
                    notices += [replace(notice, names=notice.names | names) for notice in part.notices]
    predictions = _stacked([(names, part.predictions) for names, part in found])
    return Validated(
        fits={subject.written.name: subject.final for subject in subjects},
        parts={name: rows[name] for name in held},
        metrics=_stacked([(names, part.metrics) for names, part in found]),
        curves=_stacked([(names, part.curves) for names, part in found]),
        predictions=predictions.select("id", "index", *_LABELS, "horizon", "score", "risk"),
        notices=notices,
    )


def development_rows(plan: Plan, dataset: Dataset) -> Mask:
    """The rows that no plan holds out."""
    return _development(_held_out(plan, dataset), len(dataset))


def _held_out(plan: Plan, dataset: Dataset) -> dict[str, dict[str, Mask]]:
    return {v.name: hold(v, dataset) for v in plan.validations if (hold := KINDS[v.node.kind].hold_out)}


def _development(held: dict[str, dict[str, Mask]], length: int) -> Mask:
    development = np.ones(length, bool)
    for parts in held.values():
        for rows in parts.values():
            development &= ~rows
    if not development.any():
        names = ", ".join(f"`{name}`" for name in held)
        raise refusal(
            f"between them, {names} hold out every row", "leave some rows that no plan holds out, to train on"
        )
    return development


def _own_rows(validation: Named[Validation], dataset: Dataset, development: Mask, notices: list[Notice]) -> Mask:
    on = validation.node.options.get("on")
    if on is None:
        return development
    flag = dataset.numbers(on)
    if not (flag == 1).any():
        raise refusal(f"`on` of `{validation.name}` is true for no row", "check the flag, or leave `on` out")
    if missing := int(np.isnan(flag).sum()):
        text = "`on` of `{plan}` is missing for {rows} rows, which that plan leaves out."
        notices.append(Notice(text, {"plan": validation.name}, {"rows": missing}))
    return flag == 1


def _subject(context: Context, dataset: Dataset, written: NamedModel, development: Mask) -> Subject:
    bound = learner(context, written, dataset)
    final = bound.fit(Training((development & bound.usable).astype(np.float64), final=True))
    return Subject(context, dataset, written, bound, development, final)


def _stacked(tables: list[tuple[dict[str, str], pl.DataFrame | None]]) -> pl.DataFrame:
    return pl.concat(
        table.with_columns(**{label: pl.lit(names[label]) for label in _LABELS}).select(*_LABELS, *table.columns)
        for names, table in tables
        if table is not None
    )
