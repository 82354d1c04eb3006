"""A model, plan or analysis with its options, in words."""

from string import Formatter
from typing import Any

from ..functions import FUNCTIONS
from ..functions.kinds import FLAG
from ..plan import Analysis, Constant, Factor, Model, Node, Step, Validation, Value, spell
from .speaker import English
from .times import moment
from .wording import listing, percent, quoted

# What follows a step's own words for an option that they do not mention. The key is the option, alone or after the kind
# or class of step. Any other option is said to be "set to" its value.
_CLAUSES = {
    "on": "in {rows}",
    "plan": "as held out by {option}",
    "penalty": "with {option}",
    "lambda": "at a strength of λ = {option}",
    "min_patients": "using the members of a set of predictors found in {option} or more training patients",
    "train_on": "trained only on {rows}",
    "calibrate": "then calibrated by {option} regression",
    "repeats": "repeated {option} times",
    "link": "giving a risk by the {option} link",
    "baseline": "with a baseline survival of {option}",
    "Model.by": "with a separate fit for each value of {option}",
    "Model.folds": "with {option} inner folds",
    "Model.sample": "trained on a random sample of {patients}",
    "Validation.by": "keeping together the {units} that share a value of {option}",
    "holdout.tune": "and {option.percent} for tuning",
    "temporal.tune": "with tuning in those from {option} until then",
    "temporal.per": "with figures also for each period of {option}",
    "smr.age": "with age at the index given by {option}",
    "smr.sex": "with sex given by {option}",
    "smr.method": "by the {option} method",
    "holdout.oversample_first": "made after {option} rows are drawn with replacement, so that copies of a row fall on "
    "both sides",
    "reduce": "on {option}",
    "naive_bayes.kind": "of the {option} kind",
    "contrast.order": "singly and in pairs",
    "contrast.threshold": "with a threshold of {option.percent}",
    "top": "showing the leading {option}",
    "shap_stability.fraction": "each to {option.percent} of the patients",
    "trajectory.specificity": "with cut-offs for a specificity of {option}",
    "max_features": "drawing {amount} of the columns at a time",
    "max_samples": "drawing {amount} of the rows for each tree",
}
# Settings, which are listed together after one "with".
_SETTINGS = {
    "n_estimators": "{} trees",
    "max_depth": "a maximum depth of {}",
    "learning_rate": "a learning rate of {}",
    "min_child_weight": "a minimum child weight of {}",
    "subsample": "a share of {} of the rows for each tree",
    "colsample_bytree": "a share of {} of the columns for each tree",
    "colsample_bylevel": "a share of {} of the columns for each level",
    "gamma": "a minimum gain of {} for a split",
    "reg_alpha": "an L1 penalty of {} on the leaves",
    "reg_lambda": "an L2 penalty of {} on the leaves",
    "max_delta_step": "a maximum step of {}",
    "scale_pos_weight": "a weight of {} for rows with the outcome",
    "max_bin": "at most {} bins for each column",
    "min_samples_split": "at least {} rows in a node that is split",
    "min_samples_leaf": "a minimum leaf size of {}",
    "max_leaf_nodes": "at most {} leaves in a tree",
    "criterion": "the {} criterion for splits",
    "hidden": "hidden layers of {} units",
    "activation": "{} activation",
    "dropout": "a dropout rate of {}",
    "epochs": "{} epochs",
    "batch_size": "batches of {} rows",
    "optimizer": "the {} optimiser",
    "l1": "an L1 penalty of {} on the code's activity",
    "output": "{} outputs",
    "loss": "the {} loss",
}
_OF_THE_SEARCH = ("trials", "metric", "select")  # told in a sentence of their own


class _Words(str):
    """An option in words. In a template, `{ties.name}` is "Efron", and `{test.percent}` is "25%"."""

    @property
    def name(self) -> str:
        return self.capitalize()

    @property
    def percent(self) -> str:
        return percent(float(self))


class _Tuned(str):
    @property
    def percent(self) -> str:
        return f"a share of {self}"


def tuned_words(tune: Step, english: English) -> str:
    """Stands where one value would: "2 to 8 (tuned)"."""
    if choices := tune.options.get("choices"):
        if all(isinstance(choice, int | float) for choice in choices):
            choices = sorted(choices)
        words = (option_words(choice, english) for choice in choices)
        return _Tuned(f"{listing((f'[{own}]' if ' and ' in own else own for own in words), 'or')} (tuned)")
    low, high = (option_words(tune.options[end], english) for end in ("low", "high"))
    return _Tuned(f"{low} to {high} (tuned{', on a log scale' if tune.options['log'] else ''})")


def fill_step(step: Step, english: English, told_elsewhere: tuple[str, ...] = ()) -> str:
    """An option that the template does not mention is added after it, unless it has its default."""
    entry = FUNCTIONS[step.kind]
    mentioned = {field.partition(".")[0] for _, field, _, _ in Formatter().parse(entry.english) if field}
    words: dict[str, str] = {"units": f"{english.unit}s"}
    if isinstance(step, Analysis):
        words["models"] = listing(map(english.refer, step.models))
    others, settings, untold = [], [], (*told_elsewhere, *_OF_THE_SEARCH)
    for parameter in (p for p in entry.parameters if p.name in step.options and p.name not in untold):
        option = step.options[parameter.name]
        if parameter.name in mentioned:
            words[parameter.name] = english.state(option) if parameter.kind is FLAG else option_words(option, english)
        elif option != parameter.default and parameter.name in _SETTINGS:
            settings.append(_SETTINGS[parameter.name].format(option_words(option, english)))
        elif option != parameter.default:
            others.append(_clause(step, parameter.name, english))
    if step.options.get("of"):
        others.append(f"by their highest running scores in {english.refer(step.options['of'])}")
    return ", ".join([entry.english.format_map(words), *([f"with {listing(settings)}"] if settings else []), *others])


def _clause(step: Step, name: str, english: English) -> str:
    option = step.options[name]
    if name == "reference":
        return "against " + listing(f"{english.refer(value)} at {english.refer(at)}" for value, at in option)
    keys = (f"{step.kind}.{name}", f"{type(step).__name__}.{name}", name)
    template = next((_CLAUSES[key] for key in keys if key in _CLAUSES), None)
    if template is None:
        return f"with `{name}` set to {quoted(option) if isinstance(option, str) else option_words(option, english)}"
    if "{rows}" in template:
        return template.format(rows=_rows(option, english))
    words = option_words(option, english)
    patients = words if isinstance(option, Node) else f"{words} patients"
    amount = percent(option) if isinstance(option, float) else words
    return template.format(option=words, amount=amount, patients=patients, units=f"{english.unit}s")


def _rows(flag: Value, english: English) -> str:
    if isinstance(flag, Constant) and flag.value:
        return f"all eligible {english.unit}s"
    return f"{'the rows in which' if english.repeats else 'the patients for whom'} {english.state(flag)}"


def option_words(option: Any, english: English) -> str:
    match option:
        case Factor() if option == Factor(type=option.type, value=option.value) and not english.is_named(option):
            return english.refer(option.value)
        case Constant() if option.type.is_calendar:
            return moment(option, english)
        case Step(kind="tune"):
            return tuned_words(option, english)
        case Step() if not isinstance(option, Model | Validation):
            return english.describe(option)
        case Model() if not english.is_named(option):
            return f"({english.describe(option)})"
        case Node():
            return english.refer(option)
        case tuple():
            return listing(option_words(item, english) for item in option)
        case bool():
            return str(option).lower()
        case int():
            return _Words(f"{option:,}")
    return _Words(option.replace("_", " ") if isinstance(option, str) else spell(option))
