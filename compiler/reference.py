"""The manual's page of functions, made from their table: `make reference`."""

from itertools import groupby

from .functions import FUNCTIONS, Function
from .functions.table import WITH_ITS_ARGUMENTS

TOPICS = {
    "data": "Tables",
    "columns": "Columns",
    "codes": "Code lists",
    "values": "Values",
    "streams": "Streams",
    "timelines": "Streams from streams, and repeated indexes",
    "families": "Families",
    "scores": "Coverage, comorbidity and other times",
    "outcomes": "Outcomes",
    "terms": "Terms of a formula",
    "models": "Models",
    "learners": "Machine learning",
    "options": "Options of models",
    "tuning": "Tuning",
    "existing": "Models that exist already",
    "validation": "Validation",
    "analyses": "Analyses",
    "explanations": "Explanations",
    "tests": "Tests",
}
_INTRODUCTION = """# Functions

Made by `make reference` from the table that the compiler reads. [The language](language.md) says how they fit together.
An argument shown with `=` is optional. Unless an entry says otherwise, a value is known when its arguments are."""


def reference() -> str:
    order = list(TOPICS)
    parts = [_INTRODUCTION]
    for topic, entries in groupby(sorted(FUNCTIONS.values(), key=lambda f: order.index(f.topic)), lambda f: f.topic):
        parts += [f"## {TOPICS[topic]}", *map(manual_entry, entries)]
    return "\n\n".join(parts)


def manual_entry(function: Function) -> str:
    known = "" if function.known == WITH_ITS_ARGUMENTS else f" Known {function.known}."
    parameters = [*function.parameters, *filter(None, [function.rest])]
    arguments = "\n".join(f"- `{parameter.name}`: {parameter.kind.description}" for parameter in parameters)
    return f"### {function.name}\n\n`{function.signature()}`\n\n{function.manual}{known}\n\n{arguments}"


if __name__ == "__main__":
    print(reference())
