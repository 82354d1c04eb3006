"""Two models' standardised weights, side by side."""

import polars as pl

from ...compiler import refusal
from ...compiler.plan import NamedAnalysis
from ..results import Analysed
from .study import Study, models_of


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    first, second = (_weights(study, named, model) for model in models_of(named))
    both = first.join(second, on="term", how="full", coalesce=True, suffix="_second", maintain_order="left_right")
    both = both.rename({"weight": "first", "weight_second": "second", "patients": "patients_first"})
    return Analysed({"": both})


def _weights(study: Study, named: NamedAnalysis, model: str) -> pl.DataFrame:
    """Of the final fit; with a `plan`, of a fit to all the training rows that the plan works within."""
    assert study.validated
    subject = study.held_out(named, model).subject if named.node.options["plan"] else study.validated.subjects[model]
    fit = subject.final if subject.is_printed else subject.whole_fit(final=True)
    if (weights := fit.details(subject.written).get("weights")) is None:
        raise refusal(
            f"`{named.name}` compares weights, and the model `{model}` has none of its own",
            "use logistic, Cox or naive Bayes models that this study fits",
            "or use `importance` or `shap`",
        )
    return weights.select("term", pl.col("weight").cast(pl.Float64), pl.col("patients").cast(pl.Int64))
