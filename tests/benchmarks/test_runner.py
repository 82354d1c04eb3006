import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PYTHON_PEERS = ["polars", "duckdb", "pandas", "lifelines"]


def benchmarked(folder, *arguments):
    """The exit status, and the table's rows."""
    command = [sys.executable, "-m", "benchmarks", *arguments, "--scale", "0.04"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.returncode, [line for line in done.stdout.splitlines() if line.startswith("| `")]


def spoil(file, right, wrong):
    assert right in file.read_text()
    file.write_text(file.read_text().replace(right, wrong))


@pytest.mark.slow
def test_the_python_peers_agree_and_a_wrong_answer_is_caught(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "benchmarks", tmp_path / "benchmarks")
    cases = ["weekly", "population", "pandas", "modelling", "csv", "rerun", "meds"]
    status, rows = benchmarked(tmp_path, *cases, "--peers", *PYTHON_PEERS, "aces", "--aces", tmp_path)
    assert status == 0, rows
    assert ["of the memory |" in row for row in rows[:-2]] == [True] * 10
    assert "reused: extraction 1, model 2, validation 2" in rows[-2]
    assert "not run: `pip install es-aces" in rows[-1]

    spoil(tmp_path / "benchmarks/work/population/population.study", "index - 365d < time", "index - 365d <= time")
    spoil(tmp_path / "benchmarks/work/modelling/modelling.study", "index - 365d < time", "index - 300d < time")
    status, (extracted, modelled) = benchmarked(tmp_path, "population", "modelling", "--peers", "polars", "lifelines")
    assert status == 1
    assert "**failed**" in extracted and "rows differ" in extracted
    assert "**failed**" in modelled and ", against " in modelled
