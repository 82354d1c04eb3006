"""Warnings: what is allowed, but is more often a slip than meant."""

import re
from itertools import combinations

from .english import layers
from .english.wording import listing
from .functions.traits import traits_of
from .idle import idle_options
from .logic import subjects_of, verdicts
from .names import Names
from .plan import Plan

_READ_BY_PRESPEC = ("root", "patients", "index", "follow_up", "birth", "death")


def advise(plan: Plan, names: Names) -> None:
    _unused(plan, names)
    _hiding(names)
    _idle_rules(plan, names)
    idle_options(plan, names)
    _bootstrapped_trees(plan, names)


def _bootstrapped_trees(plan: Plan, names: Names) -> None:
    """They all but memorise their rows, most of which are in the sample that each resample is tested on."""
    for named in (named for named in plan.validations if named.node.kind == "bootstrap"):
        validated = (model for model in plan.models if named.node.models is None or model.node in named.node.models)
        if trees := [f"`{m.name}`" for m in validated if traits_of(layers(m.node)[-1]).trees]:
            names.program.faults.warn(
                f"the bootstrap understates the optimism of a forest or boosted model: {listing(trees)}",
                f"use kfold(10), and keep `{named.name}` for regressions with models = [...]",
                span=names.program.definitions[named.name].span,
            )


def _unused(plan: Plan, names: Names) -> None:
    """Only in the study's own file: one that it uses serves other studies too."""
    program = names.program
    results = {named.name for named in plan.results}
    read = {*results, *_READ_BY_PRESPEC, *map(plan.name_of, plan.cohort.population)}
    if (size := program.size) and size not in names.used:
        hint = "only `root` can read it: data { root = synthetic(patients = patients) }"
        program.faults.warn("the param `patients` is never used", hint, span=size.span)
    if not (results or program.rules):
        return
    for definition in program.definitions.values():
        is_own = definition.span.document is program.documents[0]
        if is_own and definition not in names.used and definition.name not in read:
            program.faults.warn(f"`{definition.name}` is never used", "use it, or remove it", span=definition.span)


def _hiding(names: Names) -> None:
    for definition in names.program.definitions.values():
        name, table = definition.name, names.table_with(definition.name)
        reading = rf"\$\s*{re.escape(name)}(?![\w.])"
        if table and name not in _READ_BY_PRESPEC and not re.search(reading, definition.expression.span.text):
            hint = f"rename it; the column is still there as {table}${name}"
            names.program.faults.warn(f"`{name}` hides the patient column of that name", hint, span=definition.span)


def _idle_rules(plan: Plan, names: Names) -> None:
    warn, rules = names.program.faults.warn, [labelled for labelled in plan.cohort.rules if not labelled.automatic]
    passable = []
    for labelled, written in zip(rules, names.program.rules, strict=True):
        label, span = f'the rule "{labelled.label}"', written.condition.span
        tests_missing = "missing" in span.text
        if True not in verdicts([labelled.rule], missing=tests_missing):
            warn(f"{label} keeps no one", "check its bounds, and `&` against `|`", span=span)
        elif False not in verdicts([labelled.rule], missing=tests_missing):
            fate = "always true" if labelled.rule.include else "never true"
            warn(f"{label} is {fate}, unless a value is missing", "check its bounds, and `&` against `|`", span=span)
        else:
            passable.append((labelled, span, subjects_of([labelled.rule]).keys(), tests_missing))
    for (first, _, subjects, missing), (second, span, others, also_missing) in combinations(passable, 2):
        if subjects & others and True not in verdicts([first.rule, second.rule], missing=missing or also_missing):
            message = f'the rule "{second.label}" contradicts "{first.label}": no one passes both'
            warn(message, "check their bounds, and `include` against `exclude`", span=span)
