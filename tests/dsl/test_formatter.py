import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from random import Random

import pytest
from generated import compile_with_waivers, example
from prespec.dsl import Document, parse
from prespec.dsl.formatter import formatted
from prespec.dsl.tokens import spellings
from shipped import SPECS

STUDIES = sorted(Path(str(SPECS / "crisis.study")).parent.glob("**/*.study"))
GAPS = ["\n", "\n\n\n", "\t", "   ", ' # note {} "a = ( \n', "\n  #note {}\n\n# note {}b  \n"]


def fmt(text):
    return formatted(Document("a.study", text))


def shape(part):
    if is_dataclass(part):
        kept = (field.name for field in fields(part) if field.name not in ("span", "document"))
        return type(part), *(shape(getattr(part, name)) for name in kept)
    return tuple(map(shape, part)) if isinstance(part, tuple) else part


def comments(text):
    pieces = re.findall(r'"""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|(#.*)', text)
    return [piece.rstrip() for piece in pieces if piece]


def scrambled(text, random):
    share = random.choice([0, 0.03, 0.3])
    gaps = (random.choice(GAPS).format(n, n) if random.random() < share else " " for n in range(10**6))
    return next(gaps) + "".join(word + next(gaps) for word in spellings(text))


def checked(text):
    result = fmt(text)
    assert fmt(result) == result
    assert comments(result) == comments(text)
    assert shape(parse(Document("a", result))) == shape(parse(Document("a", text)))
    assert not re.search(r"[ \t]\n|\n\n\n", result)
    return result


@pytest.mark.parametrize("seed", range(16))
def test_generated_studies_keep_their_meaning(seed):
    text = example(seed).text
    result = checked(scrambled(text, Random(seed)))
    assert compile_with_waivers(result).digest == compile_with_waivers(text).digest


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_shipped_studies_are_formatted_and_keep_their_meaning(path):
    text = path.read_text("utf-8")
    checked(scrambled(text, Random(path.name)))
    assert fmt(text) == text, f"run: prespec fmt {path}"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("", ""),
        ("\n\n# alone  ", "# alone\n"),
        ('use"a"  data{  }report{top=1 b=[1,2,]}', 'use "a"\ndata {}\nreport { top = 1  b = [1, 2,] }\n'),
        ("f{a=s [time<-1d,! x] $ v- -2 ^ b}", "f { a = s[time < -1d, !x]$v - -2^b }\n"),
        ("f{m=cox (y~.+a : b,s=~-a,k=x in[1])}", "f { m = cox(y ~ . + a:b, s = ~ -a, k = x in [1]) }\n"),
        ("f{a=2020-01-01T10:30 : 15}", "f { a = 2020-01-01T10:30 :15 }\n"),
        ('allow  lookahead( a,b )\nbecause"r"', 'allow lookahead(a, b)\n  because "r"\n'),
        (
            'c { # top\n\na=1 # one\nlong "L"=22 #two\n\n\n# why\nbb=2\ninclude "A":x\nexclude "Long" :y\n\n}',
            'c {               # top\n  a        = 1    # one\n  long "L" = 22   #two\n\n  # why\n  bb = 2\n'
            '  include "A":    x\n  exclude "Long": y\n}\n',
        ),
        (
            'f {\na=case(\nx>10~"a",\ny~"b"\n)\nbbb=g(1,\n2)\n}',
            'f {\n  a   = case(\n    x > 10 ~ "a",\n    y      ~ "b"\n  )\n  bbb = g(1,\n          2)\n}\n',
        ),
        ('f {\na "Long"=1\nbbb "B"=g(1,\n2)\n}', 'f {\n  a   "Long" = 1\n  bbb "B"    = g(1,\n' + " " * 17 + "2)\n}\n"),
        (
            "f {\na=g(\ny~x,\nb=[c=1],\nlong=2,\nd=3,e=4)\n}",
            "f {\n  a = g(\n    y ~ x,\n    b    = [c = 1],\n    long = 2,\n    d = 3, e = 4)\n}\n",
        ),
        ('s {\n a="""x  \n   y"""\n bb=1}', 's {\n  a  = """x  \n   y"""\n  bb = 1\n}\n'),
    ],
)
def test_layout(written, expected):
    assert fmt(written) == expected
    assert fmt(expected) == expected


def test_a_long_call_breaks_between_its_outer_arguments():
    terms, inner = " + ".join(["predictor"] * 7), "penalty = ridge(lambda = tune(1, 2))"
    assert fmt(f"m {{ a = cox(y ~ {terms}, {inner}) }}") == f"m {{\n  a = cox(y ~ {terms},\n          {inner})\n}}\n"


def test_labels_give_way_to_a_line_that_only_just_fits():
    text = f'f {{\n  a "A long label" = "{"x" * 97}"\n  longer "B"       = 1\n}}\n'
    assert fmt(text) == text


def test_a_long_list_fills_its_lines():
    lines = fmt("codes { a = codes(" + ",".join(f'"{n:05}"' for n in range(500)) + ") }").splitlines()
    assert all(111 < len(line) <= 120 for line in lines[1:-2])
