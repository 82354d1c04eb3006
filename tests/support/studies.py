"""Small studies around one site's tables, for tests of the compiler."""

import pytest
from prespec.compiler import StudyError, compile_text

SITE = """
data {
  patients = table("patients", id = "id", birth = "dob", death = "dod", left = date, accepted = date, sex = text,
                   bmi = number, smoker = flag, relapsed = flag)
  dx    = events("dx", id = "id", time = "date", code = "code")
  labs  = events("labs", id = "id", time = "date", code = "test", value = "result")
  obs   = events("obs", id = "id", time = datetime("taken"), code = "test", value = "result")
  notes = events("notes", id = "id", time = "date", code = "code", known = "entered")
  stays = events("stays", id = "id", time = "admitted", end = "discharged", ward = text(known = "time"),
                 cost = number(known = "end"), destination = text)
}
"""
INDEX = 'first(dx[icd10("E11")])$time'


def text(body, index=INDEX):
    cohort = f"cohort {{ index = {index}  follow_up = earliest(left, 2023-12-31) }}" if index else ""
    return f"{SITE}\n{cohort}\n{body}"


def plan(body, index=INDEX, **options):
    return compile_text(text(body, index), **options)


def errors(body, index=INDEX, **options):
    with pytest.raises(StudyError) as raised:
        plan(body, index, **options)
    return [str(diagnostic) for diagnostic in raised.value.diagnostics]


def feature(expression, index=INDEX, more=""):
    return plan(f"features {{ probe = {expression} }} {more}", index).features[0].node
