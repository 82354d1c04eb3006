"""How the models are built."""

from collections import defaultdict

from ...plan import Factor, Named, NamedModel, Type, Value, Variable, written_levels
from ..passage import Grid, Passage
from ..speaker import English
from ..steps import coding
from ..templates import fill_step
from ..wording import listing, paragraph, quoted, sentence
from .variables import heading, stem

_FILLED = "a missing predictor is replaced by the median or the most frequent category of the training data"
_MISSING = {
    "stop": "no missing value is accepted: the analysis stops if it meets one",
    "complete": "{unit}s with a missing predictor or outcome are left out and counted (a complete-case analysis)",
    "impute": f"{_FILLED}, without regard to the outcome",
    "indicator": "a missing number or yes-or-no predictor is replaced by the median or the most frequent value of the "
    "training data, and an indicator of its being missing enters the model; a missing category becomes the category "
    "“Missing”",
}
_UNSEEN = {
    "stop": "stops the analysis, except within resampling, where it is counted and given the training data's average",
    "average": "is given the training data's average coding",
    "drop": "leaves that {unit} out of the evaluation",
}


def _by_option(english: English, option: str, meanings: dict[str, str]) -> list[tuple[str, str]]:
    """Each meaning that the option has in this study, after the models that share it."""
    models = english.plan.models
    groups: dict[str, list[str]] = defaultdict(list)
    for model in models:
        choice = model.node.options.get(option, "stop")
        groups[
            meanings[choice].format(unit=english.unit) if isinstance(choice, str) else english.describe(choice)
        ].append(f"`{model.name}`")
    everywhere = len(groups) == 1 and len(models) > 1
    return [("every model" if everywhere else listing(names), meaning) for meaning, names in groups.items()]


def missing_data(english: English) -> Passage | None:
    sentences = [f"For {models}, {meaning}." for models, meaning in _by_option(english, "missing", _MISSING)]
    return Passage("missing", "Missing data", ("11",), (paragraph(*sentences),)) if sentences else None


def predictor_coding(english: English) -> Passage | None:
    uses: dict[Variable, tuple[Named[Variable], dict[str, None]]] = {}
    for model in english.plan.models:
        for variable in (variable for term in model.terms for variable in term):
            uses.setdefault(variable.node, (variable, {}))[1][f"`{model.name}`"] = None
    if not uses:
        return None
    rows = tuple(
        (f"`{stem(named)}`", sentence(coding(node) + _reference(node.value)), ", ".join(models))
        for node, (named, models) in uses.items()
    )
    sentences = ["The table shows how each predictor enters the models."]
    if any(variable.value.type is Type.TEXT for variable in uses):
        unseen = _by_option(english, "unseen", _UNSEEN)
        sentences += [f"For {models}, a category that the training data lack {meaning}." for models, meaning in unseen]
    table = Grid(("Predictor", "Coding", "Models"), rows)
    return Passage("coding", "Coding of predictors", ("12b",), (paragraph(*sentences),), table)


def _reference(value: Value) -> str:
    if value.type is not Type.TEXT:
        return ""
    if isinstance(value, Factor) and value.reference is not None:
        return f", {quoted(value.reference)}"
    levels = written_levels(value)
    return f", {quoted(levels[0])}" if levels else ", which is the first in sorted order"


def models(english: English) -> Passage | None:
    if not english.plan.models:
        return None
    has_family = any(v.node.value.families for model in english.plan.models for term in model.terms for v in term)
    learned = ", except that a set of predictors has the members found in the training data" if has_family else ""
    closing = paragraph(
        f"The terms of each model are fixed in advance, with no selection among them by the data{learned}.",
        "The outcome's classes are not rebalanced.",
        "Since a patient may have several rows, the standard errors of coefficients are robust (sandwich) estimates, "
        "clustered by patient."
        if english.repeats
        else "",
    )
    return Passage("models", "Models", ("12c", "13"), (*(_model(m, english) for m in english.plan.models), closing))


def _model(model: NamedModel, english: English) -> str:
    terms = [[f"`{stem(variable)}`" for variable in term] for term in model.terms]
    main = listing(term[0] for term in terms if len(term) == 1)
    interactions = [" × ".join(term) for term in terms if len(term) > 1]
    noun = "interactions" if len(interactions) > 1 else "interaction"
    parts = filter(None, (main, f"the {noun} {listing(interactions)}" if interactions else ""))
    outcome = english.refer(model.node.outcome)
    return paragraph(
        f"The model {heading(model)} is {fill_step(model.node, english, told_elsewhere=('missing', 'unseen'))}.",
        f"It predicts {outcome} from {', with '.join(parts) or 'no predictors'}.",
    )
