"""How the models are tested, and what they give."""

from ...functions.tuning import is_ranking
from ...plan import FlagOutcome, Model, Named, Plan, TimeOutcome, Validation, spell
from ..outcomes import horizon
from ..passage import Passage
from ..speaker import English
from ..steps import is_developed, is_updated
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
_PLANS = {
    "kfold": "In cross-validation, discrimination is the mean over folds and calibration is that of the pooled "
    "held-out predictions.",
    "temporal": "In a split by time, a row whose outcome window reaches into the next part is purged, and a time to an "
    "event is censored where the next part starts, so that nothing is learned from a later part's time.",
}


def _of_kind(plan: Plan, *kinds: str) -> list[Named[Validation]]:
    return [named for named in plan.validations if named.node.kind in kinds]


def _held_out(plan: Plan) -> list[Named[Validation]]:
    return [named for named in plan.validations if named.node.withholds]


def validation(english: English) -> Passage | None:
    plan = english.plan
    if not plan.models:
        return None
    plans = (f"The validation {heading(named)} is {english.describe(named.node)}." for named in plan.validations)
    kinds = dict.fromkeys(named.node.kind for named in plan.validations)
    repeats = any(named.node.options.get("repeats", 1) > 1 for named in plan.validations)
    closing = paragraph(
        *(_PLANS.get(kind, "") for kind in kinds),
        "A patient may be in more than one period." if "temporal" in kinds and english.repeats else "",
        "Over repeats, the median is reported." if repeats else "",
        "The range over folds or repeats is a spread, and not a confidence interval."
        if repeats or "kfold" in kinds
        else "",
        *(
            f"The author permits the same patients to be on both sides of a split, because: “{waiver.reason}”."
            for waiver in plan.waivers
            if waiver.kind == "overlap"
        ),
    )
    items = ("12a", "12c") if any(is_developed(model.node) for model in plan.models) else ()
    return Passage("validation", "Validation", items, tuple(filter(None, (_development(english), *plans, closing))))


def _development(english: English) -> str:
    plan = english.plan
    held_out = listing((f"`{named.name}`" for named in _held_out(plan)), "or")
    development = f"all eligible {english.unit}s"
    if held_out:
        development += f" {'that' if english.repeats else 'who'} are not held out by {held_out}"
    learning = sum(is_developed(model.node) or is_updated(model.node) for model in plan.models)
    if not learning:
        return "No model is fitted or updated in this study."
    random = _of_kind(plan, "bootstrap", "kfold", "holdout")
    clustered = " (or by the cluster named)" if any(named.node.options["by"] for named in random) else ""
    which = "" if learning == len(plan.models) else " that learns from the data"
    return paragraph(
        f"Each model{which} is fitted to the development data: {development}.",
        f"Resampling is by patient{clustered}, within the development data, and repeats every step that learns from "
        f"the data, such as imputation and the placing of knots (random seed {plan.seed})."
        if random
        else "",
        "All the rows of a patient are drawn together." if random and english.repeats else "",
        "Random splits are stratified by outcome, and are the same for every model."
        if _of_kind(plan, "kfold", "holdout")
        else "",
    )


def sites(english: English) -> Passage | None:
    names = listing(f"`{named.name}`" for named in _of_kind(english.plan, "leave_one_out"))
    text = (
        f"In {names}, each site's figures are reported, and pooled by random effects (restricted maximum likelihood), "
        "with the Hartung-Knapp confidence interval and a 95% prediction interval for a new site. C and the area under "
        "the ROC curve are pooled on the logit scale, and the ratio of observed to expected on the log scale."
    )
    return Passage("sites", "Variation between sites", ("12d",), (text,)) if names and english.plan.models else None


def held_out_data(english: English) -> Passage | None:
    if not _held_out(english.plan) or not any(is_developed(model.node) for model in english.plan.models):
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
        by_output.setdefault(_prediction(model.node), []).append(f"`{model.name}`")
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


def _prediction(model: Model) -> str:
    outcome = model.outcome
    if is_ranking(model) and not model.options["calibrate"]:
        return "a ranking of patients, and not a probability"
    if not isinstance(outcome, TimeOutcome):
        return "the probability of the outcome"
    if not outcome.at:
        return "a ranking of patients by risk, since no horizon is set"
    return f"the probability of the event by {listing(horizon(outcome, time) for time in outcome.at)}"
