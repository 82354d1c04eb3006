"""How the models are built."""

from collections import defaultdict

from ...functions.traits import traits_of
from ...functions.tuning import alternatives
from ...plan import Factor, Model, Named, NamedModel, Occurs, Step, Type, Value, Variable, written_levels
from ..options import fill_step
from ..passage import Grid, Passage
from ..speaker import English
from ..steps import coding, is_developed, is_updated, layers, searching
from ..wording import listing, paragraph, quoted, sentence
from .fitting import conventions, penalties_of
from .variables import heading, stem

_FILLED = "a missing predictor is replaced by the median or the most frequent category of the training data"
_AS_SAVED = "is treated as it was in the study that fitted the model"
_MISSING = {
    "stop": "no missing value is accepted: the analysis stops if it meets one",
    "complete": "{unit}s with a missing predictor or outcome are left out and counted (a complete-case analysis)",
    "keep": "a missing predictor is left as it is, and each split of a tree learns which way to send it",
    "impute": f"{_FILLED}, without regard to the outcome",
    "indicator": "a missing number or yes-or-no predictor is replaced by the median or the most frequent value of the "
    "training data, and an indicator of its being missing enters the model; a missing category becomes the category "
    "“Missing”",
    "saved stop": f"a missing predictor {_AS_SAVED}, and a missing outcome stops the analysis",
    "saved complete": f"a missing predictor {_AS_SAVED}, and {{unit}}s with a missing outcome are left out and counted",
}
_MICE = (
    "Imputation is by predictive mean matching (5 donors, 10 rounds) inside each training part, using the outcome (for "
    "a time to an event, the event and the Nelson-Aalen hazard). Coefficients are pooled by Rubin's rules. Held-out "
    "and new {unit}s are filled in without their outcomes."
)
_UPDATES = {
    "baseline": "the intercept or baseline hazard is refitted, with the original linear predictor as an offset",
    "slope": "the intercept or baseline hazard is refitted, together with one slope for the original linear predictor",
    "calibrate": "the original predictions are mapped to calibrated risks",
}
_UNSEEN = {
    "stop": "stops the analysis, except within resampling, where it is counted and given the training data's average",
    "average": "is given the training data's average coding",
    "drop": "leaves that {unit} out of the evaluation",
    "saved": _AS_SAVED,
}


def _by_option(english: English, option: str, meanings: dict[str, str]) -> list[tuple[str, str]]:
    """Each meaning that the option has in this study, after the models that share it."""
    models = english.plan.models
    groups: dict[str, list[str]] = defaultdict(list)
    for model in models:
        base = layers(model.node)[-1]
        choice = f"saved {base.options.get(option, '')}".strip() if base.kind == "fitted" else base.options.get(option)
        ways = [
            meanings[way].format(unit=english.unit)
            if isinstance(way, str)
            else f"missing predictors are filled in by {english.describe(way)}"
            for way in filter(None, alternatives(choice))
        ]
        if ways:
            opening = "tuning chooses among these: " if len(ways) > 1 else ""
            groups[opening + "; or ".join(ways)].append(f"`{model.name}`")
    everywhere = len(models) > 1 and [len(names) for names in groups.values()] == [len(models)]
    return [("every model" if everywhere else listing(names), meaning) for meaning, names in groups.items()]


def missing_data(english: English) -> Passage | None:
    sentences = [f"For {models}, {meaning}." for models, meaning in _by_option(english, "missing", _MISSING)]
    ways = (way for model in english.plan.models for way in alternatives(layers(model.node)[-1].options.get("missing")))
    if any(isinstance(way, Step) for way in ways):
        sentences.append(_MICE.format(unit=english.unit))
    return Passage("missing", "Missing data", ("11",), (paragraph(*sentences),)) if sentences else None


def predictor_coding(english: English) -> Passage | None:
    uses: dict[Variable, tuple[Named[Variable], dict[str, None]]] = {}
    for model in (model for model in english.plan.models if is_developed(model.node)):
        for variable in (variable for term in model.terms for variable in term):
            uses.setdefault(variable.node, (variable, {}))[1][f"`{model.name}`"] = None
    if not uses:
        return None
    rows = tuple(
        (f"`{stem(named)}`", sentence(coding(node) + ("" if node.basis else _reference(node.value))), ", ".join(models))
        for node, (named, models) in uses.items()
    )
    sentences = ["The table shows how each predictor enters the models."]
    has_text = any(variable.value.type is Type.TEXT for variable in uses)
    if flexible := [f"`{model.name}`" for model in english.plan.models if traits_of(model.node).flexible]:
        sentences.append(f"In {listing(flexible)}, a linear term is one column, whose effect may take any shape.")
    if has_text:
        if whole := [f"`{model.name}`" for model in english.plan.models if traits_of(model.node).every_category]:
            sentences.append(f"In {listing(whole)}, every category has an indicator, the reference too.")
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
    named = english.plan.models
    if not named:
        return None
    developed = [layers(model.node)[-1] for model in named if is_developed(model.node)]
    described = (_model(model, english) for model in named)
    paragraphs = (*described, *conventions(english), _closing(developed, english))
    items = (*(("12c", "13") if developed else ()), *(("12g",) if len(developed) < len(named) else ()))
    return Passage("models", "Models", items, paragraphs)


def _closing(developed: list[Model], english: English) -> str:
    if not developed:
        return "No model is developed: this study evaluates what exists already."
    has_family = any(v.value.families for model in developed for term in model.terms for v in term.variables)
    selects = any(penalty.kind in ("lasso", "elastic_net") for penalty in penalties_of(developed))
    exceptions = [
        *(["a set of predictors has the members found in the training data"] if has_family else []),
        *(["a lasso or elastic net penalty can set weights to zero"] if selects else []),
        *(["tuning can leave out the groups named"] if any(m.options.get("select") for m in developed) else []),
        *(["a tree chooses the predictors that it splits on"] if any(traits_of(m).trees for m in developed) else []),
    ]
    learned = f", except that {' and that '.join(exceptions)}" if exceptions else ""
    linear = [model for model in developed if model.kind in ("logistic", "cox")]
    is_weighted = any(isinstance(m.outcome, Occurs) and m.outcome.incomplete == "weight" for m in linear)
    reweights = any(model.options.get("scale_pos_weight", 1) != 1 for model in developed)
    robust = "the standard errors of coefficients are robust (sandwich) estimates"
    return paragraph(
        f"The terms of each model are fixed in advance, with no selection among them by the data{learned}.",
        f"The outcome's classes are not rebalanced{', except by the weight stated' if reweights else ''}.",
        f"Since a patient may have several rows, {robust}, clustered by patient." if linear and english.repeats else "",
        f"Where patients are weighted, {robust}." if is_weighted and not english.repeats else "",
    )


def _model(model: NamedModel, english: English) -> str:
    what = f"The model {heading(model)} is {fill_step(model.node, english, told_elsewhere=('missing', 'unseen'))}."
    if model.node.kind == "recalibrate":
        return what
    by_basis: dict[str | None, list[list[str]]] = defaultdict(list)
    for term in model.terms:
        basis = term[0].node.basis
        by_basis[basis if basis in ("offset", "strata") else None].append([f"`{stem(v)}`" for v in term])
    main = listing(term[0] for term in by_basis[None] if len(term) == 1)
    interactions = [" × ".join(term) for term in by_basis[None] if len(term) > 1]
    noun = "interactions" if len(interactions) > 1 else "interaction"
    parts = filter(None, (main, f"the {noun} {listing(interactions)}" if interactions else ""))
    offsets, strata = (listing(term[0] for term in by_basis[basis]) for basis in ("offset", "strata"))
    groups = "combination" if len(by_basis["strata"]) > 1 else "value"
    return paragraph(
        what,
        f"It predicts {english.refer(model.node.outcome)} from {', with '.join(parts) or 'no predictors'}.",
        f"It is {english.describe(model.node.options['saved'])}." if model.node.kind == "fitted" else "",
        f"It is {search}." if (search := searching(model.node, english)) else "",
        offsets and f"As an offset, it adds {offsets} with a weight fixed at 1.",
        strata and f"Each {groups} of {strata} has its own baseline hazard.",
    )


def updating(english: English) -> Passage | None:
    sentences = [
        f"In `{model.name}`, {_UPDATES[model.node.options.get('method', 'calibrate')]}."
        for model in english.plan.models
        if is_updated(model.node)
    ]
    closing = "The update is learned from the training data alone, and is validated like any other fit."
    return Passage("updating", "Model updating", ("12f",), (paragraph(*sentences, closing),)) if sentences else None
