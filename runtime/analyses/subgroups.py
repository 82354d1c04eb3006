"""Performance within groups."""

from functools import partial

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import NamedAnalysis, Value, written_levels
from ..dataset import Mask
from ..metrics import Evaluation, metrics_table
from ..results import Analysed, HeldOut
from .study import Study, models_of

MISSING = "(missing)"
MOST_GROUPS = 200


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    """The columns of `metrics`, with `by`, `group`, the group's `patients`, and the rows that `on` has `left_out`."""
    tables = []
    for model in models_of(named):
        held = study.held_out(named, model)
        rows = study.narrowed(named, held.rows)
        groups = [
            (by, *group) for by in dict.fromkeys(named.node.options["by"]) for group in _groups(study, named, by, rows)
        ]
        work = partial(_figures, study, named, held, rows, _training(study, held))
        tables += study.context.map(f"Subgroups of {model}", work, groups)
    return Analysed({"": pl.concat(tables)})


def _groups(study: Study, named: NamedAnalysis, by: Value, rows: Mask) -> list[tuple[str, int]]:
    """Each level and its code: in the author's order if there is one, numbers by size, and the missing last."""
    texts = study.dataset.texts(by)
    codes = np.unique(texts.codes[rows]).tolist()
    if len(codes) > MOST_GROUPS:
        raise refusal(
            f"`{named.name_of(by)}` makes over {MOST_GROUPS} groups in `{named.name}`",
            "put a number in bands with cut(...), or use a coarser grouping",
        )
    levels = pl.DataFrame({"code": codes, "level": [texts.levels[code] if code >= 0 else MISSING for code in codes]})
    places = {level: place for place, level in enumerate(written_levels(by))}
    level = pl.col("level")
    written = level.replace_strict(places, default=None, return_dtype=pl.Int64)
    order = pl.col("code") < 0, written, level.cast(pl.Float64, strict=False), level
    return levels.sort(order, nulls_last=True).select("level", "code").rows()


def _training(study: Study, held: HeldOut) -> Evaluation | None:
    """Where the cut-offs for `specificity` are set, for all groups alike. Several fits have no cut-off in common."""
    fold, *others = held.folds
    if others or not study.context.plan.report.specificity:
        return None
    return held.subject.evaluate(held.subject.predict(fold.fit, fold.split.train), errors=False)


def _figures(
    study: Study,
    named: NamedAnalysis,
    held: HeldOut,
    rows: Mask,
    training: Evaluation | None,
    group: tuple[Value, str, int],
) -> pl.DataFrame:
    by, level, code = group
    evaluation = held.subject.evaluate_among(held.prediction, rows & (study.dataset.texts(by).codes == code))
    settings = study.context.plan.report
    settings = settings.replace(top=None, specificity=settings.specificity if training else ())
    labels = {"plan": held.plan, "model": held.subject.written.name, "part": held.part}
    labels |= {"by": named.name_of(by), "group": level}
    return metrics_table(evaluation, settings, training or evaluation).with_columns(
        **{name: pl.lit(label, pl.String) for name, label in labels.items()},
        patients=pl.lit(evaluation.sample.patients(), pl.Int64),
        left_out=pl.lit(np.count_nonzero(held.rows & ~rows), pl.Int64),
    )
