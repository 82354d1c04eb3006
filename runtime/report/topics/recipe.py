"""How a model's coefficients give a risk."""

from collections.abc import Iterator

from ....compiler.english import layers
from ....compiler.plan import Model, Step, TimeOutcome
from ..blocks import Paragraph

_SPLINE = (
    Paragraph("A spline of x has k knots, t(1) to t(k). The last is L and the one before it K. Its columns are:"),
    Paragraph(
        "[1] = x\n"
        "[j+1] = (d(t(j)) − d(K) × (L − t(j)) / (L − K) + d(L) × (K − t(j)) / (L − K)) / (L − t(1))²\n"
        "for j = 1 to k − 2, where d(t) = max(x − t, 0)³",
        "equation",
    ),
)
_PREDICTOR = (
    "The linear predictor LP is the sum of each coefficient times its column. A flag or a level is 1 where it holds "
    "and 0 elsewhere, and an interaction is the product of its parts."
)
_RECALIBRATED = "The linear predictor LP is the original model's times its coefficient, plus any intercept."
_BASELINE = "S₀(t) is the baseline survival, at an LP of 0."
_ODDS = "risk = 1 / (1 + exp(−LP))"
_HAZARDS = "risk by time t = 1 − S₀(t) ^ exp(LP)"
_COMPETING = (
    "LP′ is the same sum for competing events. h(u) and h′(u) are the baseline hazards of the outcome and of competing "
    "events at each event time u. Where a(u) + b(u) is over 1, both are divided by it."
)
_INCIDENCE = (
    "a(u) = h(u) × exp(LP)\nb(u) = h′(u) × exp(LP′)\n"
    "risk by time t = sum over u ≤ t of a(u) × product over v < u of (1 − a(v) − b(v))"
)
_NO_EQUATION = (
    "This model has no equation that can be printed. The full model is saved as data in `private/models/`, where "
    "another study can read it with `fitted(...)`. Its settings are in the Methods."
)
_FORMS = {"logistic": _ODDS, "logit": _ODDS, "cox": _HAZARDS, "cloglog": _HAZARDS}


def has_basis(model: Model, basis: str) -> bool:
    return any(variable.basis == basis for term in model.terms for variable in term.variables)


def recipe(model: Model, competing: bool) -> Iterator[Paragraph]:
    """`competing`: the fit has a second equation, for competing events."""
    if model.kind == "fitted":
        yield Paragraph("This model is as it was saved. The report of the run that fitted it gives its equation.")
    elif model.kind == "recalibrate":
        is_timed = isinstance(model.outcome, TimeOutcome)
        yield Paragraph(f"{_RECALIBRATED} {_COMPETING if competing else _BASELINE if is_timed else ''}".strip())
        yield Paragraph(_INCIDENCE if competing else _HAZARDS if is_timed else _ODDS, "equation")
    elif model.kind == "naive_bayes" and model.options["kind"] == "odds":
        yield Paragraph("The score is the sum of the coefficients, which are log odds ratios, of the features present.")
    elif model.kind not in ("logistic", "cox", "score"):
        yield Paragraph(_NO_EQUATION)
    elif form := _FORMS.get(model.options.get("link") or model.kind):
        sentences = [
            "The linear predictor LP is the right of the formula." if model.kind == "score" else _PREDICTOR,
            "An offset is added as it is." if has_basis(model, "offset") else "",
            _COMPETING if competing else _BASELINE if form == _HAZARDS else "",
            "Each stratum has its own baseline." if has_basis(model, "strata") else "",
        ]
        yield Paragraph(" ".join(filter(None, sentences)))
        yield Paragraph(_INCIDENCE if competing else form, "equation")
        yield from _SPLINE if has_basis(model, "rcs") else ()
    if remarks := " ".join(_remarks(model)):
        yield Paragraph(remarks)


def _remarks(model: Model) -> Iterator[str]:
    if model.options.get("by"):
        yield "Each group has its own equation."
    if model.options.get("reduce"):
        yield "It is fitted to a reduction of these predictors, which only the saved model can compute."
    if model.options.get("select"):
        yield "Any group of terms that tuning left out is not in the fit."
    base = layers(model)[-1]
    if isinstance(missing := base.options.get("missing"), Step) and missing.kind == "mice":
        pooled = "The coefficients are pooled" if base.kind in ("logistic", "cox") else "The fit is repeated"
        yield f"{pooled} over imputations. Only the saved model can fill in missing predictors."
    if method := model.options.get("calibrate"):
        yield f"The result is then calibrated, by {method} regression."
