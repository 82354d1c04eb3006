"""What the choices of a study's models mean, each said once however many models make it."""

from collections.abc import Mapping

from ...functions.traits import KINDS_OF_MODEL
from ...functions.tuning import TUNING_FOLDS, alternatives, is_tuned
from ...plan import Model, Step, Surv, TimeTo
from ..speaker import English
from ..steps import layers
from ..wording import paragraph

_SHRINKING = ("lasso", "ridge", "elastic_net")
_INNER = "the tuning part where a validation has one, and otherwise by cross-validation inside the training data"
_REDUCERS = {
    "pca": "Principal components are those of the standardised columns of the training data.",
    "autoencoder": "An autoencoder learns to give back the columns of the training data, without the outcome; the "
    "model is fitted to its code.",
}


def conventions(english: English) -> tuple[str, ...]:
    models = [layer for named in english.plan.models for layer in layers(named.node)]
    topics = (_penalties, _survival, _learners, _tuning, _narrowing, _calibration)
    return tuple(filter(None, (topic(models) for topic in topics)))


def penalties_of(models: list[Model]) -> list[Step]:
    return [penalty for model in models for penalty in alternatives(model.options.get("penalty")) if penalty]


def _learners(models: list[Model]) -> str:
    own = (
        text
        for name, kind in KINDS_OF_MODEL.items()
        for text in _said_of([model for model in models if model.kind == name], kind.traits.convention)
    )
    reducers = {step.kind for model in models for step in alternatives(model.options.get("reduce")) if step}
    return paragraph(*own, *(text for kind, text in _REDUCERS.items() if kind in reducers))


def _said_of(alike: list[Model], convention: str | Mapping[str, str]) -> list[str]:
    if isinstance(convention, str):
        return [convention] if alike else []
    used = {kind for model in alike for kind in alternatives(model.options["kind"])}
    return [text for kind, text in convention.items() if kind in used]


def _tuning(models: list[Model]) -> str:
    tuned = [model for model in models if is_tuned(model)]
    if not tuned:
        return ""
    return paragraph(
        "Tuning tries every combination of values if there are no more than the trials allowed, and is otherwise a "
        f"seeded search by the tree-structured Parzen estimator. Each trial is judged in {_INNER} ({TUNING_FOLDS} "
        "folds unless stated), and the best is fitted to all the training data. The search is repeated for every fit "
        "of a validation, and never sees its test data.",
        "The inner folds of a calibration reuse the options that were chosen in the same training data."
        if any(model.options.get("calibrate") for model in tuned)
        else "",
    )


def _penalties(models: list[Model]) -> str:
    penalties = penalties_of(models)
    shrinking = [penalty for penalty in penalties if penalty.kind in _SHRINKING]
    return paragraph(
        "A lasso, ridge or elastic net penalty of strength λ is added to the mean negative log-likelihood, with the "
        "columns standardised; coefficients are reported on their original scale."
        if shrinking
        else "",
        f"Where λ is not given, it is the value with the least deviance on a path of up to 100, judged in {_INNER} "
        "(10 folds unless stated). This is repeated for every fit, and never sees the test data."
        if any(penalty.options["lambda"] is None for penalty in shrinking)
        else "",
        "Firth's penalty reduces the small-sample bias of maximum likelihood, and keeps coefficients finite under "
        "separation."
        if any(penalty.kind == "firth" for penalty in penalties)
        else "",
    )


def _survival(models: list[Model]) -> str:
    cox = [model for model in models if model.kind == "cox"]
    return paragraph(
        "With competing events, two cause-specific Cox models are fitted to the same terms, one for the outcome and "
        "one for all competing events together, and risk is the cumulative incidence that they give by the product "
        "limit. The coefficients and the concordance are those of the outcome, with competing events censored."
        if any(isinstance(model.outcome, TimeTo | Surv) and model.outcome.competing for model in cox)
        else "",
        "For an unpenalised Cox model, proportional hazards are tested with scaled Schoenfeld residuals; the test "
        "does not alter the model."
        if any(not model.options["penalty"] for model in cox)
        else "",
    )


def _narrowing(models: list[Model]) -> str:
    narrows = any(model.options.get(name) is not None for model in models for name in ("train_on", "sample"))
    return "Narrowing a model's training data does not change the data in which it is tested." if narrows else ""


def _calibration(models: list[Model]) -> str:
    text = f"A calibration is learned from predictions for patients outside the fit: in {_INNER}."
    return text if any(model.options.get("calibrate") for model in models) else ""
