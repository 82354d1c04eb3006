"""A kind of model is declared in one place in the compiler, and one in the runtime."""

import re
from pathlib import Path

from prespec.compiler.functions.traits import KINDS_OF_MODEL
from prespec.runtime.models.kinds import KINDS

ROOT = Path(__file__).parents[3]
WITH_EQUATIONS = {"logistic", "cox", "naive_bayes"}  # the report says how to use each


def test_each_kind_that_compiles_can_be_fitted():
    assert set(KINDS) == {*KINDS_OF_MODEL, "score", "fitted", "recalibrate"}


def test_no_other_file_names_a_kind():
    names = set(KINDS_OF_MODEL) - WITH_EQUATIONS
    naming = {
        file.relative_to(ROOT).as_posix()
        for top in ("compiler", "runtime", "cli")
        for file in (ROOT / top).rglob("*.py")
        if re.search(f'"({"|".join(names)})"', file.read_text("utf-8"))
    }
    assert naming == {"compiler/functions/learners.py", "runtime/models/kinds.py", "runtime/models/boosting.py"}
