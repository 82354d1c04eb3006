from pathlib import Path

from prespec.compiler.functions import FUNCTIONS
from prespec.compiler.reference import reference


def test_the_manual_is_made_from_todays_table():
    page = Path(__file__).parents[2] / "docs" / "functions.md"
    assert page.read_text("utf-8") == reference() + "\n", "run `make reference`"


def test_every_function_has_a_manual_entry():
    assert [name for name, function in FUNCTIONS.items() if not function.manual] == []
