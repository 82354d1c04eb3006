"""Models and validation plans in words."""

from ..functions.tuning import DEFAULT_TRIALS, is_tuned
from ..plan import Model, Saved, Step, Term, Type, Validation, Variable, spell
from .options import fill_step, tuned_words
from .speaker import English, phrase
from .wording import counted, listing

# Where the knots go, as percentiles of the training rows.
_KNOTS = {3: "10th, 50th and 90th", 4: "5th, 35th, 65th and 95th", 5: "5th, 27.5th, 50th, 72.5th and 95th"}
_METRICS = {
    "deviance": "the least deviance",
    "brier": "the least Brier score",
    "auc": "the greatest area under the ROC curve",
    "auprc": "the greatest area under the precision-recall curve",
    "harrell_c": "the greatest Harrell's C",
}
_SPECIAL = {"offset": "an offset, with its weight fixed at 1", "strata": "strata, each with its own baseline hazard"}


def layers(model: Model) -> list[Model]:
    """A model, then the one that it recalibrates, and so on."""
    return [model, *layers(model.options["model"])] if model.kind == "recalibrate" else [model]


def is_developed(model: Model) -> bool:
    """Whether its weights are learned in this study."""
    return layers(model)[-1].kind not in ("score", "fitted")


def is_updated(model: Model) -> bool:
    return model.kind == "recalibrate" or bool(model.options.get("calibrate") and not is_developed(model))


def coding(variable: Variable) -> str:
    """How a variable enters a model."""
    words = _coding_of_one(variable)
    return f"for each predictor of the set, {words}" if variable.value.families else words


def _coding_of_one(variable: Variable) -> str:
    knots = variable.knots
    if isinstance(knots, tuple):
        return f"a restricted cubic spline with knots at {listing(map(spell, knots))}"
    if variable.basis == "rcs":
        places = f"the {_KNOTS[knots]} percentiles" if knots in _KNOTS else "percentiles"
        return f"a restricted cubic spline with {knots} knots at {places} of the training data"
    if variable.basis == "scale":
        return "a linear term, standardised by the mean and standard deviation of the training data"
    if variable.basis in _SPECIAL:
        return _SPECIAL[variable.basis]
    codings = {Type.FLAG: "an indicator (1 for yes)", Type.TEXT: "an indicator for each category but the reference"}
    return codings.get(variable.value.type, "a linear term")


@phrase.register
def _variable(variable: Variable, english: English) -> str:
    value = english.refer(variable.value)
    return f"{value} as {_coding_of_one(variable)}" if variable.basis else value


@phrase.register
def _term(term: Term, english: English) -> str:
    variables = listing(sorted(map(english.refer, term.variables)))
    return variables if len(term.variables) == 1 else f"the interaction of {variables}"


@phrase.register
def _step(step: Step, english: English) -> str:
    return tuned_words(step, english) if step.kind == "tune" else fill_step(step, english)


@phrase.register
def _saved(saved: Saved, english: English) -> str:
    return f"the saved model whose files have the hash `{saved.files[:12]}`"


@phrase.register
def _model(model: Model, english: English) -> str:
    if model.kind == "recalibrate":
        return fill_step(model, english)
    terms = listing(sorted(map(english.describe, model.terms))) or "no predictors"
    which = f" ({english.describe(model.options['saved'])})" if model.kind == "fitted" else ""
    words = f"{fill_step(model, english)}{which}, predicting {english.refer(model.outcome)} from {terms}"
    return f"{words}, {search}" if (search := searching(model, english)) else words


def searching(model: Model, english: English) -> str:
    """How its tuned options are chosen, if it has any."""
    if not is_tuned(model):
        return ""
    metric = _METRICS[model.options.get("metric") or "deviance"]
    groups = "; ".join(" + ".join(sorted(map(english.describe, group))) for group in model.options.get("select") or ())
    trials = counted(model.options.get("trials") or DEFAULT_TRIALS, "trial")
    return f"tuned for {metric} in at most {trials}" + (
        groups and f", which may leave out any of these groups: {groups}"
    )


@phrase.register
def _validation(validation: Validation, english: English) -> str:
    models = f", for {listing(sorted(map(english.refer, validation.models)))} only" if validation.models else ""
    return fill_step(validation, english) + models
