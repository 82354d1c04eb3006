"""Writes the report, its tables and its figures: once as released, and once under `private/` with nothing hidden."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...compiler.english import methods
from ..context import Context
from ..results import Results
from .blocks import Panel
from .disclosure import NONE, Policy, Table, policy_for, release_all, release_notices
from .document import Document, compose
from .drawing import draw_panels
from .page import render
from .released import Released
from .topics import TOPICS

# A spreadsheet runs a cell that starts with one of these, unless it is a number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"


@dataclass(frozen=True)
class Written:
    tables: dict[str, pl.DataFrame]  # as released
    private_tables: dict[str, pl.DataFrame]  # with nothing hidden
    document: Document  # as released
    drawn: dict[Panel, str]  # its panels, as SVG


def write_results(context: Context, results: Results, folder: Path, docx: bool = False) -> Written:
    exact = {name: table for topic in TOPICS for name, table in topic.tables(context, results).items()}
    passages = methods(results.plan)
    policy = policy_for(results.plan, results.extracted.synthetic)
    of_patients = {name for name, table in exact.items() if table.private}
    public = private = compose(_release(results, exact, NONE, private=True), passages)
    if policy.hides or of_patients:
        public = compose(_release(results, exact, policy, private=False), passages)
    whole = {name: table for name, table in private.released.tables.items() if exact[name].filed}
    tables = {name: table for name, table in public.released.tables.items() if name in whole.keys() - of_patients}
    drawn = draw_panels([*public.panels().values(), *private.panels().values()])
    _write(public, tables, drawn, folder, private=False)
    _write(private, whole, drawn, folder / "private", private=True)
    if docx:
        from .word import as_word

        as_word(public, drawn).save(str(folder / "report.docx"))
    if validated := results.validated:
        from ..models import save  # a study with no model does not pay for importing the solver

        validated.predictions.write_parquet(folder / "private" / "predictions.parquet")
        for model in results.plan.models:
            save(results.plan, model, validated.fits[model.name], folder / "private" / "models" / model.name)
    return Written(tables, whole, public, {panel: drawn[panel] for panel in public.panels().values()})


def _release(results: Results, exact: dict[str, Table], policy: Policy, private: bool) -> Released:
    notices = results.extracted.notices + (results.validated.notices if results.validated else [])
    notices += [notice for found in results.analysed.values() for notice in found.notices]
    return Released(
        plan=results.plan,
        policy=policy,
        tables=release_all(exact, policy, private),
        warnings=release_notices((notice for notice in notices if notice.warning), policy),
        facts=release_notices((notice for notice in notices if not notice.warning), policy),
        synthetic=results.extracted.synthetic,
        sample=results.extracted.sample,
    )


def _write(
    document: Document, tables: dict[str, pl.DataFrame], drawn: dict[Panel, str], folder: Path, private: bool
) -> None:
    for part in ("tables", "figures"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        without_formulas(table).write_csv(folder / "tables" / f"{name}.csv")
    for name, panel in document.panels().items():
        (folder / "figures" / name).write_bytes(drawn[panel].encode())
    (folder / "report.html").write_bytes(render(document, drawn, private).encode())


def without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    texts = [pl.col(name) for name, kind in table.schema.items() if kind == pl.String]
    return table.with_columns(
        pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER))
        .then(text.str.replace("^", "'"))
        .otherwise(text)
        for text in texts
    )
