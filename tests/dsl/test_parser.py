import pytest
from prespec.dsl import Document, parse, parse_expression, syntax


def read(text):
    return parse_expression(Document("value", text))


def statements(text):
    return parse(Document("a.study", text)).statements


def bracketed(node):
    match node:
        case syntax.Binary():
            return f"({bracketed(node.left)} {node.operator} {bracketed(node.right)})"
        case syntax.Unary():
            return f"({node.operator}{bracketed(node.operand)})"
        case syntax.Formula():
            return f"({bracketed(node.left) if node.left else ''} ~ {bracketed(node.right)})"
        case syntax.Comparison():
            rest = zip(node.operators, node.operands[1:], strict=True)
            return f"({bracketed(node.operands[0])}{''.join(f' {o} {bracketed(x)}' for o, x in rest)})"
    return node.span.text


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a - b - c * d", "((a - b) - (c * d))"),
        ("-a^b^-c", "(-(a ^ (b ^ (-c))))"),
        ("!a == b & c | d", "(((!(a == b)) & c) | d)"),
        ("y ~ a * b:c + .", "(y ~ ((a * (b : c)) + .))"),
        ("~ a", "( ~ a)"),
        ("index - 1y < time <= index", "((index - 1y) < time <= index)"),
        ("(a < b) == c", "((a < b) == c)"),
        ("x in a | b", "((x in a) | b)"),
        ("time<-1d", "(time < (-1d))"),
        ("-s[a]$value^2", "(-(s[a]$value ^ 2))"),
        ("2018 - 7 - 1", "((2018 - 7) - 1)"),
        ("60/60/24", "((60 / 60) / 24)"),
    ],
)
def test_operators_bind_as_in_r(text, meaning):
    assert bracketed(read(text)) == meaning


def test_literals():
    number, duration, day, moment = (item.value for item in read("[1.5e3, 30min, 1970-01-02, 1970-01-01T01:00,]").items)
    assert number.value == 1500
    assert (duration.amount, duration.unit) == (30, "min")
    assert (day.seconds, day.has_time_of_day) == (86400, False)
    assert (moment.seconds, moment.has_time_of_day) == (3600, True)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r'"data\new\table"', r"data\new\table"),
        (r'"C:\\data\\new"', r"C:\data\new"),
        (r'"\\server\share"', r"\\server\share"),
        (r'"\\\\server\\share"', r"\\server\share"),
        (r'"a \"b\" # c"', 'a "b" # c'),
        ('""', ""),
        ('"""\r\n    One.\r\n\r\n    "Two""""', 'One.\n\n"Two"'),
    ],
)
def test_text(written, value):
    assert read(written).value == value


def test_spans_are_exact():
    product = read(' (a + b) * f(x, "k" = s[c, d]$value) # remark')
    keyword = product.right.arguments[1]
    assert product.span.text == '(a + b) * f(x, "k" = s[c, d]$value)'
    assert product.left.span.text == "(a + b)"
    assert (keyword.keyword.name, keyword.value.span.text) == ("k", "s[c, d]$value")
    assert [condition.span.text for condition in keyword.value.owner.conditions] == ["c", "d"]


def test_statements():
    use, block, waiver = statements(
        'use "omop" cohort "Who" { a "A" = 1 exclude "Young": a < 18 } allow lookahead(a, b) because "why"'
    )
    binding, rule = block.entries
    assert use.target.value == "omop"
    assert (block.kind.name, block.title) == ("cohort", "Who")
    assert (binding.name.name, binding.label, binding.span.text) == ("a", "A", 'a "A" = 1')
    assert (rule.include, rule.label, rule.condition.span.text) == (False, "Young", "a < 18")
    assert (waiver.kind.name, [name.name for name in waiver.names], waiver.reason) == ("lookahead", ["a", "b"], "why")


def test_keywords_and_units_may_be_names():
    (block,) = statements('features { a = 5 y = 2 d "D" = use  use = f(include = allow)  include = x$in  größe = 1 }')
    assert [entry.name.name for entry in block.entries] == ["a", "y", "d", "use", "include", "größe"]


def test_spaces_from_a_word_processor_are_spaces():
    (block,) = statements("\ufefffeatures\u00a0{ # remark\r\n\ta\u202f=\u00a01\r\n}")
    assert block.entries[0].span.line == 2


@pytest.mark.parametrize(
    "text", ["+".join("a" * 5000), "(" * 5000 + "a" + ")" * 5000, "f(-" * 5000 + "a" + ")" * 5000], ids=len
)
def test_depth_needs_no_recursion(text):
    assert len(read(text).span.text) == len(text)
