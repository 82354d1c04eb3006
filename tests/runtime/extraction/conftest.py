from dataclasses import dataclass
from itertools import count

import polars as pl
import pytest
from prespec.compiler import compile_text
from prespec.runtime.context import Context
from prespec.runtime.extraction import extract
from prespec.runtime.results import Extracted
from prespec.runtime.sources import open_root


@dataclass
class Extraction:
    extracted: Extracted
    file: pl.DataFrame
    parts: int

    def __getitem__(self, column):
        return self.file[column].to_list()

    def found(self, table):
        return dict(self.extracted.quality.filter(table=table).select("finding", "rows").rows())


@pytest.fixture
def extracted(tmp_path):
    """Runs a study on tables given as frames, or as CSV with `|` between lines."""
    runs = count()

    def run(study, jobs=1, shard_events=1000, **tables):
        folder = tmp_path / str(next(runs))
        folder.mkdir()
        for name, table in tables.items():
            if isinstance(table, str):
                (folder / f"{name}.csv").write_text("".join(f"{line.strip()}\n" for line in table.split("|")))
            else:
                table.write_parquet(folder / f"{name}.parquet")
        plan = compile_text(study, folder=folder)
        wanted = [feature.node for feature in plan.features]
        result = extract(Context(plan, jobs), open_root(folder), wanted, folder / "out", shard_events)
        parts = sorted((folder / "out" / "dataset.parquet").iterdir())
        return Extraction(result, pl.concat(map(pl.read_parquet, parts)), len(parts))

    return run
