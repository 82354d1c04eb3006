from prespec.compiler.nodes import call
from prespec.compiler.plan import Codes, Constant, Matches, Type
from prespec.compiler.plan.lazy import forget


def matches(*patterns):
    code = Constant(type=Type.TEXT, value="I21")
    return Matches(type=Type.FLAG, value=code, codes=Codes(system="icd10", patterns=patterns))


def test_a_repeated_part_is_built_once_for_a_study():
    flag = matches("I21")
    first = call("not", Type.FLAG, flag)
    assert call("not", Type.FLAG, flag) is first
    forget()
    assert call("not", Type.FLAG, flag) is not first


def test_equal_parts_keep_their_own_spelling():
    short, long = (call("not", Type.FLAG, flag) for flag in (matches("I21"), matches("I21", "I210")))
    assert short == long
    assert [each.arguments[0].codes.patterns for each in (short, long)] == [("I21",), ("I21", "I210")]
