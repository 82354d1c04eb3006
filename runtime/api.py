"""The Python interface."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..compiler import open_study, refusal
from ..compiler.compilation import compile_document
from ..compiler.plan import Plan
from ..dsl.diagnostics import Document, printable
from .authoring.grids import grids_of
from .context import Context
from .execution import execute, rehearse, root_of, running
from .machine import seldom_collecting
from .notebook import Picture, Shown, progress_in_cell
from .report.cell import Cell, plain_summary, results_cell
from .sources import Data

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession


class StudyWarning(UserWarning):
    """Of the study or its data, as released."""


@dataclass(frozen=True)
class Run(Shown):
    """The results of a study. Each of `tables` is an attribute too: `run.metrics`, `run.coefficients`."""

    plan: Plan = field(repr=False)
    tables: dict[str, "pd.DataFrame"] = field(repr=False)  # as released, under the study's disclosure policy
    private: dict[str, "pd.DataFrame"] = field(repr=False)  # nothing hidden; also `dataset` and `predictions`
    report: Path | None
    figures: dict[str, Picture] = field(repr=False)  # as released, under their names in `figures/`
    _shown: Cell = field(repr=False)

    def _cell(self) -> Cell:
        return self._shown

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(self.private | self.tables)]

    def __getattr__(self, name: str) -> "pd.DataFrame":
        tables = vars(self).get("private", {}) | vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"this run has no table {name!r}; it has {', '.join(tables)}")
        return tables[name]


@dataclass(frozen=True)
class Check(Shown):
    """What `check` found, under the study's disclosure policy. A table is None if the study did not get so far."""

    warnings: list[str]
    errors: list[str]  # what would stop `run`
    _shown: Cell = field(repr=False)
    attrition: "pd.DataFrame | None" = field(default=None, repr=False)
    quality: "pd.DataFrame | None" = field(default=None, repr=False)
    models: "pd.DataFrame | None" = field(default=None, repr=False)

    def _cell(self) -> Cell:
        return self._shown


def check(
    study: str | Path | Plan,
    data: "Data | None" = None,
    *,
    params: Mapping[str, object] | None = None,
    jobs: int | None = None,
) -> Check:
    """Holds a study against its data, as `prespec check --data` does. The arguments are those of `run`."""
    plan = _plan_of(study, params)
    with progress_in_cell() as progress:
        checked = rehearse(Context.of(plan, jobs, progress), data)
    verdict = "The study cannot run on these data." if checked.errors else "Nothing was found that would stop a run."
    summary = plain_summary([verdict, checked.policy.statement], checked.warnings)
    shown = Cell(plan.title, summary, checked.errors, list(grids_of(checked)))
    return Check(checked.warnings, checked.errors, shown, **{n: t.to_pandas() for n, t in checked.tables.items()})


def run(
    study: str | Path | Plan,
    data: "Data | None" = None,
    *,
    out: str | Path | None = None,
    params: Mapping[str, object] | None = None,
    jobs: int | None = None,
    sample: int | None = None,
    docx: bool = False,
    engine: Literal["local", "spark"] = "local",
    master: "str | SparkSession | None" = None,
) -> Run:
    """Runs a study: its text, its file, a shipped one or a plan. Raises `StudyError` if it or its data are at fault.

    `data` replaces the study's `root`: a folder, or a dictionary from each table's source to a frame or a path.
    With `out`, the run folder is kept there, and its unchanged steps are reused.
    A text among `params` is read as the study would read it: "4w".
    With `sample`, the run is a trial on that many patients, drawn by the study's seed.
    With `docx`, the folder also has the report as a Word document.
    With `engine="spark"`, the work is done on `master`: a URL or a `SparkSession`, or by default on a local session.
    """
    if sample is not None and (type(sample) is not int or sample < 1):
        raise ValueError("`sample` is a whole number of patients, at least 1")
    if docx and not out:
        raise ValueError("`docx` needs a folder: give `out`")
    if engine not in ("local", "spark"):
        raise ValueError('`engine` is "local" or "spark"')
    if master is not None and engine != "spark":
        raise ValueError('`master` is for Spark: give engine="spark"')
    plan = _plan_of(study, params)
    out = Path(out) if out else None
    with (
        seldom_collecting(),
        progress_in_cell() as progress,
        running(Context.of(plan, jobs, progress), out, sample, engine == "spark", master) as (context, folder),
    ):
        import pandas as pd

        from .private_frame import PrivateFrame

        written = execute(context, data, folder, docx)
        private = {name: table.to_pandas() for name, table in written.private_tables.items()}
        private |= {path.stem: pd.read_parquet(path) for path in sorted((folder / "private").glob("*.parquet"))}
    panels = written.document.panels()
    return Run(
        plan,
        {name: table.to_pandas() for name, table in written.tables.items()},
        {name: PrivateFrame(frame) for name, frame in private.items()},
        out / "report.html" if out else None,
        {name.removesuffix(".svg"): Picture(panel.title, written.drawn[panel]) for name, panel in panels.items()},
        results_cell(written.document, written.drawn),
    )


def predict(
    run: str | Path | Run,
    data: "Data | None" = None,
    *,
    model: str | None = None,
    at: str | date | None = None,
    top: int | None = None,
    by: str | None = None,
    jobs: int | None = None,
) -> "pd.DataFrame":
    """Scores data with the models in a run folder, as `prespec predict` does. The frame is of single patients.

    Its `attrs` hold the command's messages, as `facts` and `warnings`. The latter are Python warnings too.
    """
    from .prediction.scoring import Question, saved_plan, score
    from .private_frame import PrivateFrame

    if isinstance(run, Run):
        if run.report is None:
            raise refusal("this run kept no models", "give it a folder: run(study, out=...)")
        run = run.report.parent
    plan = saved_plan(Path(run))
    with progress_in_cell() as progress:
        context = Context.of(plan, jobs, progress)
        scored = score(context, root_of(plan, data), Question(Path(run), model, at, top, by))
    for warning in scored.warnings:
        warnings.warn(printable(warning), StudyWarning, stacklevel=2)
    frame = PrivateFrame(scored.table.to_pandas())
    frame.attrs.update(facts=scored.facts, warnings=scored.warnings)
    return frame


def _plan_of(study: str | Path | Plan, params: Mapping[str, object] | None) -> Plan:
    if isinstance(study, Plan):
        if params:
            raise ValueError("a compiled plan's params are fixed")
        return study
    spelt = {name: _spelt(value) for name, value in (params or {}).items()}
    if isinstance(study, str) and ("\n" in study or study.rstrip().endswith("}")):  # no file has such a name
        compiled = compile_document(Document("study", study), spelt)
    else:
        compiled = open_study(study, spelt)
    for warning in compiled.warnings:
        warnings.warn(str(warning).removeprefix("warning: "), StudyWarning, stacklevel=3)
    return compiled.plan


def _spelt(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case datetime():
            return value.isoformat(timespec="seconds")
        case date():
            return value.isoformat()
        case list() | tuple():
            return f"[{', '.join(map(_spelt, value))}]"
    return str(value)
