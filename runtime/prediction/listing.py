"""The file of patients: whole or not at all, and for its owner alone."""

import os
import tempfile
from pathlib import Path

import polars as pl

from ...compiler import refusal
from ...dsl.text import writing
from ..folder import MANIFEST
from ..report.folder import without_formulas

_OURS = {"id", "model", "horizon", "score", "risk", "note"}


def check_place(out: Path, run: Path) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise refusal(f"{out} does not say what kind of file to write", "end its name with .csv or .parquet")
    folder, run = out.parent.resolve(), run.resolve()
    if not folder.is_dir():
        raise refusal(f"there is no folder {out.parent}", "make it, or choose another --out")
    for place in (folder, *folder.parents):
        is_run = place == run or all(os.path.isfile(place / name) for name in (MANIFEST, "plan.json"))
        if is_run and not folder.is_relative_to(private := place / "private"):
            raise refusal(f"{out} would list patients among results that may be released", f"write it in {private}")
    if out.exists() and not (out.is_file() and _columns(out) >= _OURS):
        raise refusal(f"{out} exists, and is not a list of predictions", "move it, or choose another --out")


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _columns(path: Path) -> set[str]:
    try:
        table = (
            pl.scan_csv(path, glob=False, infer_schema=False) if _is_csv(path) else pl.scan_parquet(path, glob=False)
        )
        return set(table.collect_schema())
    except (OSError, pl.exceptions.PolarsError):
        return set()


def write_list(table: pl.DataFrame, out: Path) -> None:
    with writing(out), tempfile.TemporaryDirectory(prefix=".prespec-", dir=out.parent) as scratch:
        partial = Path(scratch, "list")
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            if _is_csv(out):
                without_formulas(table).write_csv(file)
            else:
                table.write_parquet(file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(out)
