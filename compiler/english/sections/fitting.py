"""What the choices of a study's models mean, each said once however many models make it."""

from ...plan import Model, Step, Surv, TimeTo
from ..speaker import English
from ..steps import layers
from ..wording import paragraph

_SHRINKING = ("lasso", "ridge", "elastic_net")
_INNER = "the tuning part where a validation has one, and otherwise by cross-validation inside the training data"


def conventions(english: English) -> tuple[str, ...]:
    models = [layer for named in english.plan.models for layer in layers(named.node)]
    return tuple(filter(None, (_penalties(models), _survival(models), _narrowing(models), _calibration(models))))


def penalties_of(models: list[Model]) -> list[Step]:
    return [penalty for model in models if (penalty := model.options.get("penalty"))]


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
