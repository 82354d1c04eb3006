"""Studies with a part changed at random, and what must hold of any text."""

from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path

import studies
from generated import example
from prespec.compiler import StudyError, compile_text
from prespec.compiler.diff import changes_between
from prespec.compiler.english import methods
from prespec.compiler.functions import FUNCTIONS
from prespec.compiler.plan.storage import plan_from_json, plan_to_json
from prespec.dsl import syntax
from prespec.dsl.diagnostics import Document, Span
from prespec.dsl.parser import parse_with_tokens
from shipped import SPECS

FOLDER = Path(str(SPECS))
EXTREMES = [
    *["0", "-1", "0.5", "1e999", "1e308", "1e-320", "99999999999999999999", "true", ".", "index"],
    *["0d", "-1d", "99999y", "-99999y", "0.001min", "9" * 400 + "y", "9" * 300 + "d"],
    *["0001-01-01", "9999-12-31T23:59", "(9999-12-31 + 9d)", "(0001-01-01 - 9d)", "(2020-01-01 + 99999y)"],
    *['""', '" "', '"{0}"', '"\0"', '"' + "a" * 300 + '"', "[]", "[[]]", '[""]', "[a = 1]", "[1, 1]", "(~ .)"],
    *["own_list", "own_window", "own_terms", "own_past"],
]
CIRCLES = {
    "own_list": "[own_list, own_list]",
    "own_window": "time < index & own_window & own_window",
    "own_terms": "~ own_terms + own_terms",
    "own_past": "as_of(own_past, 2020-01-01)",
}
_KINDS = """
features { age = age(birth) }
outcomes { died = time_to(death, until = 5y)  soon = occurs(dx, within = 1y) }
models { m = logistic(soon ~ age + sex)  c = cox(died ~ age) }
"""
ARGUMENTS = [
    *["age", "sex", "birth", "dx", "labs$value", "dx[time <= index]", "last(labs)", "patients", "died", "m", "c"],
    *['icd10("E11")', "any(dx, by = code)", "soon ~ age", "age > 1 ~ 2", "kfold(5)", "[m, c]", "1y", "2", '"a"'],
]


def check(text):
    """The text gives a plan that can be stored, described and compared, or else a refusal."""
    circles = "".join(f"\nparams {{ {name} = {value} }}" for name, value in CIRCLES.items() if name in text)
    try:
        plan = compile_text(text + circles, folder=FOLDER)
    except StudyError as error:
        assert str(error)
        return
    restored = plan_from_json(plan_to_json(plan), "plan.json")
    assert restored.digest == plan.digest
    assert methods(restored) == methods(plan)
    assert changes_between(plan, restored) == []


@cache
def originals():
    files = [*sorted(FOLDER.glob("*.study")), *sorted(Path(__file__).parents[1].glob("compiler/english/*.study"))]
    return [file.read_text(encoding="utf-8") for file in files] + [example(seed).text for seed in range(4)]


@cache
def _spans(text):
    file, tokens = parse_with_tokens(Document("study", text))
    return list(_expressions(file.statements)), [token.span for token in tokens]


def _expressions(part):
    if isinstance(part, syntax.Expression):
        yield part.span
    if isinstance(part, tuple):
        for item in part:
            yield from _expressions(item)
    elif is_dataclass(part) and not isinstance(part, Span):
        for field in fields(part):
            if field.name not in ("function", "keyword", "column", "name", "kind"):
                yield from _expressions(getattr(part, field.name))


def _swapped(random, level):
    text = random.choice(originals())
    spans = _spans(text)[level]
    old, new = random.choice(spans), random.choice([random.choice(spans).text, random.choice(EXTREMES)])
    return text[: old.start] + new + text[old.end :]


def with_another_expression(random):
    return _swapped(random, 0)


def with_another_token(random):
    return _swapped(random, 1)


def with_any_call(random, name=None):
    function = FUNCTIONS[name or random.choice(sorted(FUNCTIONS))]
    positional = sum(p.positional for p in function.parameters) + (random.randrange(3) if function.rest else 0)
    options = [f"{p.name} = " for p in function.parameters if not p.positional and random.random() < 0.25]
    given = [start + random.choice(random.choice([ARGUMENTS, EXTREMES])) for start in [""] * positional + options]
    block = random.choice(["features", "features", "outcomes", "models", "validation", "analyses", "params"])
    return studies.text(f"{_KINDS}{block} {{ probe = {function.name}({', '.join(given)}) }}")
