"""What a notebook would be sent, by the methods that IPython calls."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from prespec.runtime import StudyError, StudyWarning, check, predict, run

STUDY = """
study "<b>Title</b>" {}
params { youngest = 0 }
data { patients = table("patients", id = "id", age = number, ill = flag) }
cohort { include "<i>Old</i> enough": age >= youngest }
models { main "<u>Main</u>" = logistic(ill ~ age) }
"""


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(1)
    age = random.uniform(20, 80, 1403)
    ids = [f"nhs{n}" for n in range(1403)]
    return {"patients": pd.DataFrame({"id": ids, "age": age, "ill": random.random(1403) < age / 120})}


@pytest.fixture(scope="module")
def results(data, tmp_path_factory):
    return run(STUDY, data, out=tmp_path_factory.mktemp("notebook") / "out")


def shown(value):
    texts = []
    value._repr_pretty_(SimpleNamespace(text=texts.append), False)
    return value._repr_html_(), "".join(texts)


def test_a_run_and_a_check_are_shown_as_released_and_escaped(results, data):
    for html, _ in (shown(results), shown(check(STUDY, data))):
        assert "1,405" in html and "1,403" not in html
        assert "&lt;b&gt;Title" in html and "&lt;i&gt;Old" in html
        assert not any(tag in html for tag in ("<b>Title", "<i>", "<u>", "<script"))
    assert "1,405 patients" in shown(results)[1]


def test_figures_are_the_released_files(results):
    files = {path.stem: path.read_text("utf-8") for path in (results.report.parent / "figures").iterdir()}
    assert {name: figure._repr_svg_() for name, figure in results.figures.items()} == files
    assert shown(results)[0].count("<img") == len(files) > 0


def test_private_frames_show_no_rows_until_asked(results, data):
    risks = predict(results, data)
    for frame in (risks, *results.private.values()):
        for text in shown(frame):
            assert "not for release" in text and not any(secret in text for secret in ("nhs", "1403", "1,403"))
    assert "1,405" in shown(risks)[0]
    assert "nhs0" in risks.head()._repr_html_()
    with pd.option_context("styler.render.repr", "latex", "display.html.table_schema", True):
        assert risks._repr_latex_() is None and risks._repr_data_resource_() is None


def test_a_study_as_text_has_params_warnings_and_short_errors(data):
    with pytest.warns(StudyWarning, match="^`idle` is never used"):
        assert check(STUDY + 'codes { idle = codes("a") }', data, params={"youngest": 99}).errors
    with pytest.raises(StudyError) as caught:
        run(STUDY.replace("~ age", "~ agee"), data)
    lines = caught.value._render_traceback_()
    assert "study:6:" in lines[1] and lines[-1] == "  = did you mean `age`?"


def test_progress_is_shown_and_then_cleared(data, monkeypatch):
    sent = []
    bar = SimpleNamespace(update=lambda bundle, raw: sent.append(bundle["text/plain"]))
    shell, display = SimpleNamespace(kernel=None), SimpleNamespace(display=lambda *_, **__: bar)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell, display=display))
    check(STUDY, data)
    assert "Extracting: 1 of 1" in sent and sent[-1] == ""
