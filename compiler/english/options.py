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
}


class _Words(str):
    """An option in words. In a template, `{ties.name}` is "Efron", and `{test.percent}` is "25%"."""

    @property
    def name(self) -> str:
        return self.capitalize()

    @property
    def percent(self) -> str:
        return percent(float(self))


def fill_step(step: Step, english: English, told_elsewhere: tuple[str, ...] = ()) -> str:
    """An option that the template does not mention is added after it, unless it has its default."""
    entry = FUNCTIONS[step.kind]
    mentioned = {field.partition(".")[0] for _, field, _, _ in Formatter().parse(entry.english) if field}
    words: dict[str, str] = {"units": f"{english.unit}s"}
    if isinstance(step, Analysis):
        words["models"] = listing(map(english.refer, step.models))
    others = []
    for parameter in (p for p in entry.parameters if p.name in step.options and p.name not in told_elsewhere):
        option = step.options[parameter.name]
        if parameter.name in mentioned:
            words[parameter.name] = english.state(option) if parameter.kind is FLAG else option_words(option, english)
        elif option != parameter.default:
            others.append(_clause(step, parameter.name, english))
    return ", ".join([entry.english.format_map(words), *others])


def _clause(step: Step, name: str, english: English) -> str:
    option = step.options[name]
    keys = (f"{step.kind}.{name}", f"{type(step).__name__}.{name}", name)
    template = next((_CLAUSES[key] for key in keys if key in _CLAUSES), None)
    if template is None:
        return f"with `{name}` set to {quoted(option) if isinstance(option, str) else option_words(option, english)}"
    if "{rows}" in template:
        return template.format(rows=_rows(option, english))
    words = option_words(option, english)
    patients = words if isinstance(option, Node) else f"{words} patients"
    return template.format(option=words, patients=patients, units=f"{english.unit}s")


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
    return _Words(option if isinstance(option, str) else spell(option))
