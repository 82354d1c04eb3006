"""The messages are kept in syntax_errors.txt. To renew it, run this file with Python and read the difference."""

import random
import re
from pathlib import Path

import pytest
from prespec.dsl import Document, StudyError, parse, parse_expression

SNAPSHOT = Path(__file__).with_name("syntax_errors.txt")


def features(lines):
    return f"features {{\n  {lines}\n  z = 1\n}}\n"


FAULTY = {
    "comma": features('a = icd10("I50" "I11" "I12")'),
    "comma at line end": features('a = table("p", id = "id"\n            sex = text)'),
    "comma in case": features('a = case(x < 1 ~ "a" x < 2 ~ "b")'),
    "bracket": features('a = any(labs[code == "Na"]'),
    "bracket after a comma": features("a = pmin(x,"),
    "inner bracket": features('a = any(labs[code == "Na")'),
    "wrong bracket": features('a = labs[code == "Na")'),
    "extra bracket": features("a = any(labs))\n  b = any(labs[x]])"),
    "brackets in one line": "validation { a = bootstrap(5  b = apparent() }",
    "brace": "cohort {\n  index = 0d\n\nfeatures {\n  a = 1\n",
    "opening brace": "features\n  a = 1\n  b = 2\n}\nmodels { }",
    "extra brace": "features { a = 1 } }\n",
    "no block": "a = 1\nb = 2\nfeatures { c = 3 }",
    "block with equals": "features = {\n  a = 1\n}",
    "quote": features('a = table("patients, id = "id")'),
    "last quote": 'study { objective = "To predict }\nfeatures { a = 1 }',
    "first quote": features('a = table(patients", id = "id")'),
    "triple quote": 'study {\n  objective = """To predict\n}\n',
    "text over lines": 'study {\n  objective = "To predict\n    death."\n}',
    "path with a final backslash": features('root = "C:\\data\\"'),
    "path without quotes": features("root = C:\\data\\new"),
    "arrow": features('a <- 1\n  b<-2\n  c "C" <- 3\n  d = f(x <- 1)'),
    "R operators": features("a = x %in% y && p || q\n  b = x %% 2 + x ** 2"),
    "single quotes": features("a = sex == 'F'"),
    "R numbers": features("a = [.5, 5L, 5., 5%, 1_000, 1e999]"),
    "double brackets": features("a = x[[1]]"),
    "semicolons": "features { a = 1; b = 2 }",
    "commas between definitions": "features { a = 1, b = 2,\n  c = 3 }",
    "if": features("a = if (x) 1 else 2\n  b = if (x) { 1 } else { 2 }"),
    "function": features("a = function(x) x + 1"),
    "package": features("a = rms::rcs(x)"),
    "backticks": features("a = `Age at entry`"),
    "words": features("a = x and y OR w\n  b = not x\n  c = x not in y"),
    "equals": 'cohort {\n  include "Women": sex = "F"\n  exclude "Na": any(labs[code = "Na"])\n'
    "  a = b = 1\n  c = (d = 1)\n}",
    "other signs for a definition": features("a: 1\n  b == 2\n  c 3"),
    "names": features("heart failure = 1\n  30day_death = 2\n  a-b = 3"),
    "durations": features("a = [5 y, 5 years, 5m, 2Y, 1y6mo, 2x]"),
    "dates": features(
        "a = 2018-7-1\n  b = 01/07/2018\n  c = 2018-02-30\n  d = 2018/07/01\n  e = 31JAN2018\n  f = 2018-07"
    ),
    "times": features("a = 2018-07-01 14:30\n  b = 2018-07-01T14:30Z\n  c = 2018-07-01T25:00"),
    "Word": features('a = sex == “F”\n  b = index – 1y ≤ time\n  c = 1\u200b\n  d = "F”'),
    "comment": features("// a remark"),
    "missing values": features("a =\n  b = x +\n  c = x[]\n  d = x$\n  e = f(x,,y)\n  g = x > 1 & < 5\n  h = x < = 1"),
    "missing operators": features("m = cox(y ~ age sex)\n  a = x y\n  b = 1 2\n  c = 1, 2\n  d = To predict death"),
    "braces for a list": features("a = {1, 2}"),
    "rules": 'cohort {\n  include age >= 18\n  include "Adults" age >= 18\n'
    '  require "Adults": age >= 18\n  exclude "Young":\n}',
    "waiver in a block": features('allow lookahead(a) because "b"'),
    "stray value": features("a = f(x) 2\n  b = f(x) y + 1"),
    "use and allow": "use omop\nallow lookahead(a)\nallow lookahead(a) because later\nfeatures { }",
}

SOUND = """use "site.study"
study "Heart failure" { seed = 1 }
cohort {
  index = first(diagnoses[icd10("I50", "I11.0")])$time
  include "Adults": age(birth) >= 18 & !(sex in ["U"])
}
features {
  sodium "Sodium" = last(labs[code == "Na", index - 1y < time <= 2020-01-01])$value
  band = case(sodium < 135 ~ "low",
              default = "normal")
}
models { main = cox(died ~ rcs(age, 4) * sex, missing = "impute") }
allow lookahead(sodium) because "it is a test"
"""


def faults(text, read=parse):
    with pytest.raises(StudyError) as caught:
        read(Document("a.study", text))
    return caught.value


def messages():
    return "".join(f"### {name}\n\n{faults(text)}\n\n" for name, text in FAULTY.items())


def test_messages_are_as_recorded():
    assert messages() == SNAPSHOT.read_text("utf-8")


def test_windows_line_ends_change_no_message():
    for text in FAULTY.values():
        plain, windows = faults(text), faults(text.replace("\n", "\r\n"))
        assert [(d.message, d.hints, str(d.span)) for d in windows.diagnostics] == [
            (d.message, d.hints, str(d.span)) for d in plain.diagnostics
        ]


@pytest.mark.parametrize("mark", '()[]{}",')
def test_one_forgotten_mark_gives_one_error(mark):
    for found in re.finditer(re.escape(mark), SOUND):
        text = SOUND[: found.start()] + SOUND[found.end() :]
        assert len(faults(text).diagnostics) == 1, faults(text)


def test_any_damage_gives_a_tree_or_located_errors():
    rng = random.Random(1)
    pieces = [*"()[]{}\",=~$!.:-<'\\\n 5", "", "in", " use ", " allow ", " include ", "<-", '"""', "2018-1-1"]
    refused = 0
    for _ in range(1000):
        text = SOUND
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 1, 9]) :]
        start = rng.randrange(len(text))
        for read, part in ((parse, text), (parse, text[start:]), (parse_expression, text[start : start + 12])):
            try:
                read(Document("a.study", part))
            except StudyError as error:
                refused += 1
                assert error.diagnostics, part
                assert all(fault.span and fault.hints for fault in error.diagnostics), part
    assert refused > 2000


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "a value is missing"), ("5 years", "write `5y`"), ("[1, 2", "never closed"), ("1,2", "square brackets")],
)
def test_a_value_from_the_command_line_is_explained_too(text, message):
    assert message in str(faults(text, parse_expression))


if __name__ == "__main__":
    SNAPSHOT.write_text(messages(), "utf-8")
