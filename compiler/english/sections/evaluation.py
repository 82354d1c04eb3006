"""How the models are tested, and what they give."""

from ...plan import FlagOutcome, Named, Plan, TimeOutcome, Validation, spell
from ..outcomes import horizon
from ..passage import Passage
from ..speaker import English
from ..wording import listing, paragraph, percent
from .variables import heading

_FLAG_MEASURES = (
    "discrimination is measured by the area under the ROC curve (with DeLong's standard error) and under the "
    "precision-recall curve; calibration by the ratio of observed to expected events, the calibration intercept and "
    "slope, the integrated calibration index and a calibration plot; and overall accuracy by the Brier score and its "
    "scaled form."
)
_TIME_MEASURES = (
    "discrimination is measured by Harrell's C and Royston's D and, at each horizon, by Uno's C and the time-dependent "
    "area under the ROC curve; calibration by the ratio of observed to expected risk, the calibration slope, the "
    "integrated calibration index and a calibration plot; and overall accuracy by the Brier score and its scaled "
    "form. Uno's C, the area under the curve and the Brier score allow for censoring by inverse probability weights."
)


def _held_out(plan: Plan) -> list[Named[Validation]]:
    return [named for named in plan.validations if named.node.kind == "external"]


def validation(english: English) -> Passage | None:
    plan = english.plan
    if not plan.models:
        return None
    held_out = listing((f"`{named.name}`" for named in _held_out(plan)), "or")
    development = f"all eligible {english.unit}s"
    if held_out:
        development += f" {'that' if english.repeats else 'who'} are not held out by {held_out}"
    resamples = any(named.node.kind not in ("apparent", "external") for named in plan.validations)
    opening = paragraph(
        f"Each model is fitted to the development data: {development}.",
        "Resampling is by patient, within the development data, and repeats every step that learns from the data, such "
        f"as imputation and the placing of knots (random seed {plan.seed})."
        if resamples
        else "",
        "All the rows of a patient are drawn together." if resamples and english.repeats else "",
    )
    plans = (f"The validation {heading(named)} is {english.describe(named.node)}." for named in plan.validations)
    return Passage("validation", "Validation", ("12a", "12c"), (opening, *plans))


def held_out_data(english: English) -> Passage | None:
    if not english.plan.models or not _held_out(english.plan):
        return None
    text = (
        f"The held-out {english.unit}s are drawn from the same tables as the development data, with the same "
        "eligibility criteria, outcomes and predictors. Their risks come from the model as fitted to the development "
        "data, with its coefficients, its coding and its replacements for missing values unchanged."
    )
    return Passage("held-out", "Evaluation in held-out data", ("12g", "16"), (text,))


def measures(english: English) -> Passage | None:
    plan = english.plan
    kinds = {FlagOutcome: ("a yes-or-no outcome", _FLAG_MEASURES), TimeOutcome: ("a time to an event", _TIME_MEASURES)}
    paragraphs = [
        f"For {noun}, {text}"
        for kind, (noun, text) in kinds.items()
        if any(isinstance(model.node.outcome, kind) for model in plan.models)
    ]
    if not paragraphs:
        return None
    closing = "Clinical usefulness is measured by net benefit, in a decision curve. Confidence intervals are 95%."
    if english.repeats:
        closing += " Each row counts once in a measure, and the intervals allow for a patient's rows being related."
    return Passage("measures", "Measures of performance", ("12e",), (*paragraphs, closing))


def output(english: English) -> Passage | None:
    plan, report = english.plan, english.plan.report
    if not plan.models:
        return None
    by_output: dict[str, list[str]] = {}
    for model in plan.models:
        by_output.setdefault(_prediction(model.node.outcome), []).append(f"`{model.name}`")
    sentences = [f"The output of {listing(names)} is {what}." for what, names in by_output.items()]
    if report.thresholds:
        risks = listing(map(percent, report.thresholds), "or")
        subject = f"{english.unit.capitalize()}s"
        sentences.append(f"{subject} are classed as at high risk if their predicted risk is at least {risks}.")
    if report.specificity:
        targets = listing(map(percent, report.specificity))
        sentences.append(f"Cut-offs are set in the training data to give a specificity of {targets}.")
    if report.top:
        sentences.append(f"Classification is reported for the {spell(report.top)} highest risks.")
    if not (report.thresholds or report.specificity or report.top):
        sentences.append("No cut-off is specified.")
    return Passage("output", "Model output", ("15",), (paragraph(*sentences),))


def _prediction(outcome: object) -> str:
    if not isinstance(outcome, TimeOutcome):
        return "the probability of the outcome"
    if not outcome.at:
        return "a ranking of patients by risk, since no horizon is set"
    return f"the probability of the event by {listing(horizon(outcome, time) for time in outcome.at)}"
