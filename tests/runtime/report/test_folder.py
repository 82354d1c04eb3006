import csv
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import made_results as support
import pytest
from made_results import MadeFit, made_results, released_text, sizes, write
from prespec.compiler.plan import Waiver

ROC = [
    {"curve": "roc", "x": x, "y": y, "patients": patients, "events": events}
    for x, y, patients, events in [(0, 0, 0, 0), (0.25, 0.75, 200, 150), (1, 1, 200, 50)]
]


def page_of(folder, *columns, **settings):
    write(made_results(*columns, **settings), folder)
    return (folder / "report.html").read_text()


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_same_results_give_the_same_bytes_and_no_identifier_is_released(tmp_path):
    for name in "ab":
        page_of(tmp_path / name, metrics=sizes(400, 200), curves=ROC)
    written = files(tmp_path / "a")
    assert written == files(tmp_path / "b")
    assert {"figures/roc.svg", "private/predictions.parquet", "private/models/main/model.json"} < set(written)
    assert not re.search(r"ID\d+\b", released_text(tmp_path / "a"))


@pytest.mark.parametrize(
    ("disclosure", "synthetic", "expected"), [(None, False, 405), (None, True, 403), ("opensafely", True, 405)]
)
def test_only_synthetic_data_are_exact_by_default(tmp_path, disclosure, synthetic, expected):
    results = made_results(steps=[403, 400], disclosure=disclosure, synthetic=synthetic)
    assert write(results, tmp_path).tables["attrition"]["patients"][0] == expected


def test_text_stays_text(tmp_path):
    levels = ["=1+1", " @x", "-2", "<b>&\x01"]
    plain = made_results(metrics=sizes(400, 200)).plan.models[0]
    models = (plain.replace(label="_<b>$\\oops$ 模型"),)
    page = page_of(tmp_path, {"ward": levels * 100}, title="<b>", metrics=sizes(400, 200), curves=ROC, models=models)
    assert "<code>_&lt;b&gt;$" in page and "&lt;code" not in page
    assert "<h1>&lt;b&gt;</h1>" in page and "<b>&" not in page
    with (tmp_path / "tables/table_one.csv").open(newline="") as file:
        assert {"'=1+1", "' @x", "-2"} < {row["level"] for row in csv.DictReader(file)}
    assert models[0].label in set(ElementTree.parse(tmp_path / "figures/roc.svg").getroot().itertext())


def test_the_first_screen_has_the_most_honest_figure_and_the_waivers(tmp_path):
    metrics = [{"metric": "auc", "part": "train", "estimate": 0.9}]
    metrics += [{"metric": "auc", "part": "test", "estimate": 0.7, "lower": 0.61, "upper": 0.79}]
    waiver = Waiver(kind="future_selection", names=(), subjects=(), reason="As published")
    first = page_of(tmp_path, metrics=metrics, waivers=(waiver,)).partition("</header>")[0]
    assert "<b>0.700</b> 95% CI 0.610 to 0.790" in first and "0.900" not in first
    assert "As published" in first and "opensafely" in first


def test_weights_are_shown_as_odds_ratios(tmp_path):
    weight = {"term": "smoker", "estimate": 0.693147, "se": 0.1, "lower": 0.497, "upper": 0.889, "patients": 90}
    assert "2.00 (1.64 to 2.43)" in page_of(tmp_path, metrics=sizes(400, 200), fit=MadeFit([weight]))


def test_the_checklist_links_what_is_there_and_names_what_is_missing(tmp_path):
    page = page_of(tmp_path, prose={"funding": "A charity."})
    statuses = dict(re.findall(r'<tr><td>(\w+)</td><td>[^<]*</td><td><span class="status ([\w-]+)', page))
    assert len(statuses) == 52
    assert [statuses[item] for item in ("18a", "17", "20a", "22")] == [
        "author",
        "missing",
        "generated",
        "not-applicable",
    ]
    assert "Write <code>ethics</code>" in page and "A charity." in page
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))
    assert not re.search(r"https?:|<script", page)


def test_a_study_with_no_model_does_not_import_the_solver(tmp_path):
    script = (
        "import sys, pathlib; from made_results import *; write(made_results(), pathlib.Path(sys.argv[1]));"
        "assert 'prespec.runtime.models' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(support.__file__).parent, check=True)
    assert "Data extraction" in (tmp_path / "report.html").read_text()


def test_a_waiver_stands_beside_the_figures_that_it_affects(tmp_path):
    waiver = Waiver(kind="lookahead", names=("x",), subjects=(), reason="As published")
    page = page_of(tmp_path, waivers=(waiver,))

    def section(key):
        return page.partition(f'id="{key}"')[2].partition("</section>")[0]

    assert "As published" in section("characteristics")
    assert "Flow of patients" in section("flow") and "As published" not in section("flow")
