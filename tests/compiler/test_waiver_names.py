import pytest
from prespec.compiler import StudyError, compile_text


def test_a_needless_name_does_not_void_the_rest_of_its_waiver(tmp_path):
    study = """
    data { dx = events("dx", id = "id", time = "date") }
    cohort { index = 2020-01-01 }
    features { ever = count(dx)  past = count(dx[time <= index]) }
    allow lookahead(ever, past) because "As published."
    """
    with pytest.raises(StudyError, match="waiver for `past` permits nothing") as refused:
        compile_text(study, folder=tmp_path)
    assert "not known at the index" not in str(refused.value)
