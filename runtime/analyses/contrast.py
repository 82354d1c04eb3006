"""Class-contrastive analysis: each row's risk with flags true, less its risk with them false."""

from itertools import combinations
from math import comb

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.plan import NamedAnalysis, Type
from ..dataset import Floats
from ..notices import Notice
from ..results import Analysed
from .crossing import crossings
from .inputs import Input, check_computable, fewest_patients, training_rows, with_members
from .overriding import Explained, Override
from .study import Study, models_of, stacked

MOST_FLAGS = 2_000
MOST_PAIRS = 2_000
MOST_MAPPED = 200  # rows of a heat map
MOST_SENTENCES = 5_000
_SCHEMA: dict = dict.fromkeys(("plan", "part", "model", "feature", "first", "second"), pl.String)
_SCHEMA |= dict.fromkeys(("horizon", "estimate", "sd"), pl.Float64) | dict.fromkeys(("support", "rarest"), pl.Int64)


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    each = [Explained.of(study, named, model) for model in models_of(named)]
    flags = [_flags(named, explained) for explained in each]  # any refusal comes before the work
    return stacked([_contrasted(study, named, *both) for both in zip(each, flags, strict=True)])


def _flags(named: NamedAnalysis, explained: Explained) -> list[Input]:
    model, risks = explained.held.subject.written, explained.held.prediction.risks
    if risks is None or np.isnan(risks[-1, explained.rows]).any():
        raise refusal(
            f"`{named.name}` compares risks, and the model `{model.name}` does not give one for every row",
            "give a ranking the option `calibrate`, or a time to an event a horizon within follow-up in `at`",
            "or use `effect_score`",
        )
    flags = list(with_members(explained.held, [one for one in explained.inputs if one.value.type is Type.FLAG]))
    if not flags:
        raise refusal(
            f"`{named.name}` switches flags on and off, and the model `{model.name}` has none",
            "name each condition in `features`, as in old = age >= 65, and use that name in the formula",
            "or use `effect_score`",
        )
    fewer = "use a model with fewer flags, or raise the `min_patients` of its families"
    if len(flags) > MOST_FLAGS:
        raise refusal(f"the model `{model.name}` has over {MOST_FLAGS:,} flags, too many for `{named.name}`", fewer)
    if named.node.options["order"] == 2 and not 0 < comb(len(flags), 2) <= MOST_PAIRS:
        fault = f"over {MOST_PAIRS:,} pairs of flags, too many" if len(flags) > 1 else "one flag, and so no pair"
        raise refusal(f"the model `{model.name}` has {fault} for `{named.name}`", "write order = 1")
    check_computable(model, flags)
    return flags


def _contrasted(study: Study, named: NamedAnalysis, explained: Explained, flags: list[Input]) -> Analysed:
    context, subject = study.context, explained.held.subject
    groups = [group for size in range(int(named.node.options["order"])) for group in combinations(flags, size + 1)]
    mapped, training = explained.sample(context, MOST_MAPPED), training_rows(explained.held)
    learned = {flag: flag.column(study.dataset)[training] == 1 for flag in flags}
    patients = len(np.unique(explained.dataset.patient))

    def contrasted(group: tuple[Input, ...]) -> tuple[dict[str, object], Floats, int]:
        on, off = (explained.risk([Override(flag, np.full(len(explained), to)) for flag in group]) for to in (1.0, 0.0))
        change, names = on - off, [flag.name for flag in group]
        known = change[~np.isnan(change)]
        row = {
            **explained.labels,
            "horizon": subject.horizons[-1],
            "feature": " & ".join(names),
            **dict(zip(("first", "second"), names, strict=False)),
            **({"estimate": known.mean(), "sd": known.std()} if len(known) else {}),
            "support": min(patients, fewest_patients(study.dataset.patient[training], [learned[f] for f in group])),
            "rarest": min((flag.patients for flag in group if flag.patients), default=None),
        }
        return row, change[mapped], len(change) - len(known)

    rows, changes, lost = zip(*context.map(f"Contrasting for {named.name}", contrasted, groups), strict=True)
    means, keys = pl.DataFrame(rows, _SCHEMA), explained.among(mapped).keys(context.plan).with_row_index("row")
    cells = means.select("model", "feature").join(keys, how="cross", maintain_order="left_right")
    threshold, stated = _threshold(study, named, explained)
    sentences = crossings(context, explained.among(explained.sample(context, MOST_SENTENCES)), flags, threshold)
    tables = {
        "": means,
        "rows": cells.with_columns(change=pl.Series(np.concatenate(changes), nan_to_null=True)),
        "sentences": sentences.with_columns(model=pl.lit(subject.written.name), threshold=threshold),
    }
    return Analysed(tables, [*stated, *explained.unpredicted(named, max(lost))])


def _threshold(study: Study, named: NamedAnalysis, explained: Explained) -> tuple[float, list[Notice]]:
    if (given := named.node.options["threshold"]) is not None:
        return given, []
    names = {"analysis": named.name, "model": explained.held.subject.written.name}
    if thresholds := study.context.plan.report.thresholds:
        text = "`{analysis}` has no `threshold`, so it takes the lowest of the report's `thresholds`."
        return min(thresholds), [Notice(text, names, warning=False)]
    text = "`{analysis}` has no `threshold`, so it takes the mean risk under `{model}`, to two significant digits."
    return float(f"{explained.risk().mean():.2g}"), [Notice(text, names, warning=False)]
