"""Random studies on both sides of the line between known and look-ahead, cut down to what the checker accepts."""

import re
from random import Random

from generated import Example, clock_for, written_out
from generated_data import data_block
from generated_expressions import expression, templates_for
from prespec.compiler import StudyError, compile_text

# `DATE` is one time throughout a feature or a rule, so that a guard and what it guards agree.
NEAR_THE_LINE = {
    "date": [
        *["entered", "left", "died"] * 2,
        "first({source})$time",
        "first({source}[{codes}])$time",
        "first({source}[{condition}])$time",
        "first({derived}[x > 1])$time",
        "first(episodes({table}, gap = {gap})[time > entered])$time",
        "last({table})$time",
        "first(stays)$end",
    ],
    "step": ["12h", "1d", "1d", "28d", "29d", "31d", "1mo", "1y", "365d"],
    "edge": [
        *["index"] * 6,
        *["DATE"] * 2,
        "({edge} - {step})",
        "({edge} + {step})",
        "(index - {step} + {step})",
        "{either}({edge}, {edge})",
        "earliest(index, DATE)",
        "{end}({source}[{window}])$time",
        "{end}({lasting}[{window}])$end",
        "max(reports[{window}]$known)",
        "if_else({guard}, DATE, index)",
    ],
    "lasting": ["stays", "(stays | episodes(notes, gap = 1d))", "episodes({source}, gap = {gap})"],
    "either": ["earliest", "latest", "pmin", "pmax", "coalesce"],
    "window": [
        "time < index",
        *["time {before} index"] * 2,
        *["time {before} {edge}"] * 4,
        "{edge} {before} time, time {before} {edge}",
        "DATE {before} time {before} index",
        "time == {edge}",
    ],
    "test": [
        "DATE < index",
        *["DATE {compare} {edge}"] * 2,
        "DATE {before} index",
        "DATE + {step} {before} index",
        "index - DATE {compare} {step}",
        "(index - DATE) / 1w {compare} {constant}",
    ],
    "guard": [
        "(DATE < index)",
        "({test})",
        "({test} & !missing(DATE))",
        "(missing(DATE) | {test})",
        "coalesce({test}, false)",
        "coalesce({test}, true)",
        "(!{guard})",
        "({guard} & {flag})",
        "({guard} | {guard})",
    ],
    "guarded": [
        "(index - DATE) / 1d",
        "count({source}[time {before} DATE])",
        "sum({derived}[time {before} DATE]$x)",
        "count(episodes(stays, gap = {gap})[time {before} DATE])",
        "as_of(sum({source}[time {before} index]$dose), DATE)",
        "first({table})${measure}",
    ],
    "time": ["index", "{edge}"],
    "feature": [
        *["count({source}[{window}])"] * 3,
        "count({source}[{window}] | {source}[{window}])",
        "sum({source}[{window}]$dose)",
        "{end}({derived}[{window}])$x",
        "sum({derived}$x)",
        "first({source})${measure}",
        "first({derived})$x",
        "last({source}[{window}])$kind",
        *["{guard}"] * 2,
        *["if_else({guard}, {guarded})"] * 2,
        "if_else({guard}, {guarded}, 0)",
        "as_of(sum({source}[time {before} index]$dose), {edge})",
        "{edge}",
        "{number}",
        "{flag}",
        "{family}",
    ],
    "rule": ["{guard}", "{guard}", "any({source}[{window}])"],
    "moment": [
        *["entered"] * 3,
        *["first({table})$time"] * 2,
        "{end}({source}[{own}])$time",
        "first(stays[{own}])$end",
        "min(stays[{own}]$end)",
        "min(reports[{own}]$known)",
        "first(reports)$known",
        "({moment} + {step})",
        "({moment} - {step})",
        "{either}({moment}, {moment})",
        "if_else(smokes, {moment})",
        "if_else(missing(left), {moment}, {moment})",
    ],
    "own": [
        "{codes}",
        "urgent",
        "missing(dose)",
        "value > 0",
        "time {before} {moment}",
        "{moment} {before} time",
        "entered {before} time {before} entered + 1y",
        "entered < time, time {before} earliest(entered + 1y, left)",
    ],
    "index": [
        *["entered"] * 2,
        *["{moment}"] * 6,
        "each({source}$time)",
        "each({source}[{own}]$time)",
        "each(stays[{own}]$end)",
        "each({lasting}$end)",
        "each(reports[{own}]$known)",
        "each(episodes({table}[{own}], gap = {gap})$time)",
        "each(preceding({source}, x = {inner})[x > 1]$time)",
        "each(preceding(stays, x = {inner})[x > 1]$end)",
        "every(6mo, from = {moment}, to = {moment})",
        "every(1mo, from = entered, to = earliest(entered + 3mo, {moment}))",
    ],
}
CALENDAR = {"moment": ["2020-02-29"], "index": ["every(1mo, from = 2019-12-31, to = earliest(left, 2020-03-31))"]}
FEATURES = 12


def accepted(seed):
    """A study with no waiver and its plan; None if its index is refused."""
    random, clock = Random(seed), clock_for(seed)
    templates = templates_for(clock) | NEAR_THE_LINE
    if clock.is_calendar:
        templates |= {kind: templates[kind] + more for kind, more in CALENDAR.items()}

    def any_(kind):
        date = expression(random, templates | {"window": ["time > entered"], "edge": ["index"]}, "date", depth=3)
        return expression(random, templates, kind, depth=4).replace("DATE", date)

    data = data_block(clock, undated=random.random() < 0.3, listed=True, versioned=False)
    index = f"index = {any_('index')}"
    rules = [f'{rule} "Rule to {rule}": {any_("rule")}' for rule in ("include", "exclude")]
    features = [f"feature_{n} = {any_('feature')}" for n in range(FEATURES)]
    while True:
        text = written_out({"cohort": [index, *rules], "features": features}, data)
        try:
            return Example(text, clock, seed), compile_text(text)
        except StudyError as error:
            refused = {_line_of(fault, text) for fault in error.diagnostics}
        if index in refused:
            return None
        assert refused & {*rules, *features}, text
        rules, features = ([line for line in lines if line not in refused] for lines in (rules, features))


def _line_of(fault, text):
    subject = re.match(r'`(feature_\d+)`|the rule ("[^"]+")|the (index) depends', fault.message)
    place = re.search(f"{subject[subject.lastindex]}( =|:)", text).start() if subject else fault.span.start
    return text.split("\n")[text.count("\n", 0, place)].strip()
