"""The sample size, and the further analyses."""

from ...functions.tuning import is_tuned
from ...plan import NamedAnalysis, spell
from ..passage import Passage
from ..speaker import English
from ..steps import is_developed
from ..wording import listing, paragraph
from .variables import heading

# By kind, or by kind and method. An analysis with no entry is told by its function's own words.
_METHODS = {
    "compare": "A difference is the later model less the earlier, in the {unit}s that both predict. Its standard error "
    "is paired: DeLong's for the area under the ROC curve, and the jackknife's for Harrell's C. The false discovery "
    "rate is controlled by the two-stage method of Benjamini, Krieger and Yekutieli.",
    "subgroups": "The models are not refitted within groups, and {unit}s with a missing value form a group.",
    "learning_curve": "Each draw repeats every step that learns from the data. The variation over draws is a spread, "
    "and not a confidence interval.",
    "contrast": "A contrast is a {unit}'s risk with a flag true less that with it false, all else as observed and with "
    "no refit. It describes the model, and is not the effect of an intervention.",
    "effect_score": "An effect score is the change in the model's log odds when a feature goes from its reference to "
    "its observed value. Unless stated, the reference is false, the reference level, or the training median. It "
    "describes the model, and is not a causal effect.",
    "importance": "Importance is the loss of discrimination when a predictor's values are shuffled among the {unit}s, "
    "with no refit. Predictors that are correlated share it.",
    "associations": "Weights are standardised, so that those of the two models can be compared.",
    "shap": "SHAP attributions are exact, and with a constant they sum to each {unit}'s score before any calibration. "
    "They describe the model, and are not causal effects.",
    "shap_stability": "Each refit is to a random part of the training patients, with any tuned options as the final "
    "fit chose them. Stability is the cosine similarity of the leading predictors' attributions.",
    "trajectory": "The score is computed at each earlier event from what was known then, and a patient's score is the "
    "highest. Cut-offs are set in the training patients without the outcome. The lead time runs from the first "
    "crossing of a cut-off to the event.",
    "smr.person_time": "Expected events are the whole cohort's person-years, split by attained age (and by sex and "
    "calendar year where the rates are), times the rates. The interval is the exact Poisson one.",
    "smr.headcount": "Expected events are the number of people in each age band at the index times its rate, which "
    "takes no account of the length of follow-up. The interval is ± 1.96 √observed / expected.",
}


def sample_size(english: English) -> Passage | None:
    plan = english.plan
    if not any(is_developed(model.node) for model in plan.models):
        return None
    expected = plan.report.expected_r2
    text = (
        "The development data are compared with the size that the three criteria of Riley and colleagues call for: "
        "a shrinkage factor of at least 0.9, little optimism in R², and a precise overall risk. The Cox-Snell R² is "
        f"taken to be {'15% of its maximum' if expected is None else spell(expected)}."
    )
    return Passage("size", "Sample size", ("10",), (text,))


def analyses(english: English) -> Passage | None:
    named = english.plan.analyses
    if not named:
        return None
    explained: set[str] = set()
    paragraphs = []
    for analysis in named:
        kind = analysis.node.kind
        method = _METHODS.get(f"{kind}.{analysis.node.options.get('method')}") or _METHODS.get(kind, "")
        what = f"The analysis {heading(analysis)} is {english.describe(analysis.node)}."
        how = "" if method in explained else method.format(unit=english.unit)
        paragraphs.append(paragraph(what, _variants(analysis), _reuse(analysis), how))
        explained.add(method)
    if any("plan" in analysis.node.options for analysis in named):
        paragraphs.append(
            f"Unless it names a validation, an analysis of a model's predictions uses the {english.unit}s held out by "
            "the first validation that holds any out, or the development data if none does."
        )
    return Passage("analyses", "Further analyses", (), tuple(paragraphs))


def _reuse(analysis: NamedAnalysis) -> str:
    text = (
        "Tuned options are not searched for again: they are those of the final fit, so figures from within the "
        "development data may be slightly optimistic."
    )
    return text if analysis.variants and any(map(is_tuned, analysis.node.models)) else ""


def _variants(analysis: NamedAnalysis) -> str:
    values: dict[str, dict[str, None]] = {}
    for variant in analysis.variants:
        for name, value in variant.settings.items():
            values.setdefault(name, {})[f"`{value}`"] = None
    settings = "; ".join(f"`{name}` set to {listing(written, 'or')}" for name, written in values.items())
    every = "every combination of " if len(values) > 1 else ""
    return f"The study is run again with {every}{settings}." if values else ""
