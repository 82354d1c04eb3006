import pytest
from studies import errors, plan

AROUND = """
features { a = bmi  b = smoker  c = sex  waited = since(dx[time <= index])  recent = time <= index }
outcomes { y = occurs(dx[recent | true], within = 1y) }
"""


def formula(models):
    return plan(AROUND + f"models {{ {models} }}").models[-1].formula


# The right sides are attr(terms(y ~ ...), "term.labels") in R.
@pytest.mark.parametrize(
    ("written", "expanded"),
    [
        ("a * b", "a + b + a:b"),
        ("b:a + a", "a + b:a"),
        ("a * b * c", "a + b + c + a:b + a:c + b:c + a:b:c"),
        ("(a + b + c)^2", "a + b + c + a:b + a:c + b:c"),
        ("(a + b + c)^2 - a:c", "a + b + c + a:b + b:c"),
        ("(a + b):c", "a:c + b:c"),
        ("a:a + a", "a"),
        ("1", "1"),
        (". - b", "a + c"),
        ("rcs(a, 3) * b + I(a^2) + log(a  + 1)", "rcs(a) + b + I(a^2) + log(a + 1) + rcs(a):b"),
    ],
)
def test_terms_expand_as_in_r(written, expanded):
    assert formula(f"m = logistic(y ~ {written})") == f"y ~ {expanded}"


def test_named_terms_and_update():
    models = 'base = ~ a * b  m = logistic(y ~ base, missing = "impute")  n = update(m, . ~ . - a:b + c)'
    assert formula(models) == "y ~ a + b + c"
    assert plan(AROUND + f"models {{ {models} }}").models[1].node.options["missing"] == "impute"


def test_a_sum_of_two_thousand_terms():
    features = " ".join(f"x{n} = bmi + {n}" for n in range(2000))
    terms = " + ".join(f"x{n}" for n in range(2000))
    compiled = plan(f"features {{ {features} }} models {{ m = logistic(relapsed ~ {terms}) }}")
    assert len(compiled.models[0].node.terms) == 2000


@pytest.mark.parametrize(
    ("models", "repair"),
    [
        ("m = logistic(y ~ a^2)", "I(a^2)"),
        ("m = logistic(y ~ a / b)", "I(a / b)"),
        ("m = logistic(y ~ a - c)", "I(a - c)"),
        ("m = logistic(y ~ 0 + a)", "keeps its intercept"),
        ("m = logistic(y ~ waited)", "I(waited / 1d)"),
        ('m = logistic(y ~ "a")', "without quotes"),
        ("m = logistic(~ a)", "outcome ~"),
        ("m = cox(y ~ a)", "time_to"),
        ("m = logistic(a ~ b)", "occurs("),
        ("m = logistic(y ~ y)", "left of `~`"),
        ("m = logistic(y ~ rcs(a, knots = [3, 1, 2]))", "lowest to highest"),
        ('m = logistic(y ~ a, mising = "impute")', "did you mean `missing`"),
        ("m = logistic(y ~ a, missing = impute)", '"impute"'),
        ('m = logistic(y ~ a)  n = update(m, ties = "breslow")', "no option `ties`"),
        ("t = ~ a + t  m = logistic(y ~ t)", "in terms of themselves"),
    ],
)
def test_faulty_models_name_the_repair(models, repair):
    (message,) = errors(AROUND + f"models {{ {models} }}")
    assert repair in message
