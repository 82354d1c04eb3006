"""Warnings: what is allowed, but is more often a slip than meant."""

import re
from itertools import combinations

from .logic import subjects_of, verdicts
from .names import Names
from .plan import Plan

_READ_BY_PRESPEC = ("root", "patients", "index", "follow_up", "birth", "death")


def advise(plan: Plan, names: Names) -> None:
    _unused(plan, names)
    _hiding(names)
    _idle_rules(plan, names)


def _unused(plan: Plan, names: Names) -> None:
    """Only in the study's own file: one that it uses serves other studies too."""
    program = names.program
    results = {named.name for named in plan.results}
    if (size := program.size) and size not in names.used:
        hint = "only `root` can read it: data { root = synthetic(patients = patients) }"
        program.faults.warn("the param `patients` is never used", hint, span=size.span)
    if not (results or program.rules):
        return
    for definition in program.definitions.values():
        is_own = definition.span.document is program.documents[0]
        if is_own and definition not in names.used and definition.name not in (*results, *_READ_BY_PRESPEC):
            program.faults.warn(f"`{definition.name}` is never used", "use it, or remove it", span=definition.span)


def _hiding(names: Names) -> None:
    for definition in names.program.definitions.values():
        name, table = definition.name, names.table_with(definition.name)
        reads_it = re.search(rf"\$\s*{re.escape(name)}(?![\w.])", definition.expression.span.text)
        if table and not reads_it and name not in _READ_BY_PRESPEC:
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
