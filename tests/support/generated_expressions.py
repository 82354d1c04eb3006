"""Random, well-typed expressions over the tables of `generated_data`.

Each type has a list of templates. A placeholder in one, such as `{number}`, is filled from that type's list. To test a
new function, add a template. Those with no placeholder end the recursion.
"""

import re

PLACEHOLDER = re.compile(r"\{(\w+)\}")

ANY_CLOCK = {
    "table": ["notes", "stays"],
    "stream": [
        "notes",
        "stays",
        *["{table}[{window}]"] * 3,
        *["{table}[{condition}, {window}]"] * 3,
        "{table}[{condition}]",
        "{table}[{window}][{condition}]",
        "stays[{window}, missing(end)]",
        "stays[{window}, end {compare} {time}]",
    ],
    "window": [
        "time <= index",
        "time < index",
        "time {before} index",
        "index - {length} {before} time <= index",
        "index - {length} <= time < index",
        "index - 1mo < time < index",
        "index - 2y {before} time {before} index - {length}",
        "index {before} time <= index + {length}",
        "index <= time < index + {length}",
        "time {before} {time}",
        "{time} {before} time",
    ],
    "condition": [
        "urgent",
        "!missing(value)",
        *["{codes}"] * 3,
        "value {compare} {constant}",
        "dose {compare} value",
        "value {compare} {number}",
        'kind in ["a", "b"]',
        'code != "I50" | urgent',
        "!(code in {codes})",
        "value > 1 | time {compare} index",
    ],
    "codes": [
        'icd10("E11")',
        'icd10("E10-E14")',
        'icd10("I50", "E1?.9")',
        'icd9("250.?0")',
        'codes("E11.9", "NA")',
        '(icd10("E10-E15") - icd10("E11"))',
        '(icd10("E10-E14") & icd10("E11-I50"))',
        "({codes} | {codes})",
    ],
    "end": ["first", "last"],
    "before": ["<=", "<"],
    "compare": ["<=", "<", "==", "!=", ">", ">="],
    "constant": ["1", "0", "2.5", "1.5 * 0.8", "0.1 + 0.2"],
    "measure": ["value", "dose"],
    "summary": ["sum", "mean", "min", "max", "median", "sd", "n_distinct"],
    "length": ["1d", "1w", "1mo", "1y", "30d"],
    "number": [
        "weight",
        "count({stream})",
        *["{summary}({stream}${measure})"] * 4,
        *["{end}({stream})${measure}"] * 3,
        '{end}({stream}, ties = "mean")$value',
        "n_distinct({stream}$code)",
        "n_distinct({stream}$time)",
        "(since({stream}) / 1d)",
        "(({time} - {time}) / 1w)",
        "({number} + {flag})",
        "({number} * 2 - {constant})",
        "(-weight ^ 2 / 4)",
        "(weight / {end}({stream})$value)",
        "log({end}({stream})$value)",
        "pmin({number}, {number})",
        "pmax({number}, {constant})",
        "coalesce({number}, {number})",
        "if_else({flag}, {number}, {number})",
        "if_else({flag}, {number})",
        "log(abs({number}) + 1)",
        "(sqrt(weight) + exp(weight) * sin(weight) * cos(pi * weight))",
        "floor({end}({stream})$value)",
        "round({end}({stream})$value)",
        "round({end}({stream})$value, 1)",
    ],
    "flag": [
        "smokes",
        *["any({stream})"] * 3,
        "{end}({stream})$urgent",
        "(weight {compare} {constant})",
        "({number} {compare} {constant})",
        "({time} {compare} {time})",
        "({flag} & {flag})",
        "({flag} | {flag})",
        "(!{flag})",
        "missing({number})",
        "({number} in [0, 1, 2.5])",
        '({text} in ["F", "b", "E11"])',
        "({end}({stream})$code in {codes})",
    ],
    "text": [
        "sex",
        "{end}({stream})$code",
        "{end}({stream})$kind",
        "prefix({end}({stream})$code, 3)",
        'strip({end}({stream})$code, "E1")',
        'coalesce({text}, "b")',
        'case({flag} ~ "one", {flag} ~ "two", default = "F")',
    ],
    "time": [
        "index",
        "entered",
        "{end}({stream})$time",
        "{end}(stays[{window}])$end",
        "last(stays[time < index])$end",
        "({time} - {length})",
        "({time} + {length})",
        "earliest({time}, {time})",
        "latest({time}, {time})",
        "pmax({time}, {time})",
    ],
    "feature": [
        *["{number}"] * 5,
        *["{flag}"] * 2,
        "{text}",
        "{time}",
        "since({stream})",
        "cut({number}, [0, 1, 2.5])",
        "factor(count({stream}))",
    ],
    "index": [
        *["entered"] * 3,
        "{end}({table})$time",
        "{end}({table}[{codes}])$time",
        "entered + {length}",
        "latest(entered, first({table})$time)",
    ],
    "follow_up": ["left", "last({table})$time"],
    "events": ["notes", "stays", "{table}[{codes}]", "{table}[value > 1]", "died"],
    "outcome": [
        "time_to({events})",
        "time_to({events}, competing = false)",
        "time_to({events}, until = 1y, competing = {table}[urgent])",
        "occurs({events}, within = {length})",
        "occurs({events}, after = {length}, within = {length})",
        "occurs({events}, before = left)",
        "Surv(weight, smokes)",
        'Surv(left - entered + 1000d, sex == "F", competing = sex == "M")',
        "any({table}[time > index])",
    ],
}

CALENDAR = {
    "number": ["age(born)", "year({time})", "month({time})", "week({time})"],
    "time": ["2020-02-29", "(born + 18y)", "make_date(year({time}), 2, 28)"],
    "index": ["2020-02-29", "2020-03-31"],
    "follow_up": ["2021-02-28", "earliest(left, 2021-02-28)"],
}

FROM_ORIGIN = {"length": ["12h"], "index": ["0d"], "follow_up": ["1y", "earliest(left, 30d)"]}


def templates_for(clock):
    extra = CALENDAR if clock.is_calendar else FROM_ORIGIN
    return {kind: templates + extra.get(kind, []) for kind, templates in ANY_CLOCK.items()}


def expression(random, templates, kind, depth=5):
    choices = templates[kind]
    if depth <= 0:
        choices = [template for template in choices if not PLACEHOLDER.search(template)]
    return PLACEHOLDER.sub(lambda found: expression(random, templates, found[1], depth - 1), random.choice(choices))
