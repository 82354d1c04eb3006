"""From a run folder and new data to a table of predictions."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from ...compiler import StudyError, did_you_mean, refusal
from ...compiler.manifest import read_manifest
from ...compiler.plan import (
    Every,
    Model,
    Named,
    NamedModel,
    PatientColumn,
    Plan,
    TimeOutcome,
    Value,
    in_hash_order,
    predictors_of,
    walk,
)
from ...compiler.plan.saved import Description, descriptions_in
from ...compiler.plan.storage import plan_from_json
from ..context import Context
from ..dataset import Dataset, Family, Mask
from ..design.members import without_events
from ..extraction import extract
from ..extraction.output import stored
from ..folder import MANIFEST
from ..models import Prediction, load
from ..models.neural import require_extra
from ..models.rows import counted
from ..notices import Notice
from ..report.disclosure import policy_for, release_notices
from ..sources import Root
from .drift import drift_notices, name_of, read_profiles
from .drivers import COLUMNS, drivers
from .moments import moment_of, scoring_plan
from .unscored import faults_of, only

_OWN_COLUMNS = ("id", "index", "model", "rank", "horizon", "score", "risk", "note", *COLUMNS)


@dataclass(frozen=True)
class Question:
    run: Path
    model: str | None = None
    at: str | date | None = None
    top: int | None = None
    by: str | None = None

    def folder(self, model: NamedModel) -> Path:
        return self.run / "private" / "models" / model.name


@dataclass(frozen=True)
class Scored:
    table: pl.DataFrame  # of patients
    facts: list[str]  # as released
    warnings: list[str]  # as released


def saved_plan(run: Path) -> Plan:
    try:
        return plan_from_json((run / "plan.json").read_text(encoding="utf-8"), str(run / "plan.json"))
    except (OSError, UnicodeError):
        raise refusal(f"{run} is not a run folder", "name the --out of a finished `prespec run`") from None


def score(context: Context, root: Root, question: Question) -> Scored:
    plan, models = context.plan, _chosen(context.plan, question)
    require_extra(plan.replace(models=models))
    group = None if question.by is None else _group(plan, question.by)
    moment = None if question.at is None else moment_of(plan, question.at)
    inputs = [value for model in models for value in predictors_of(model.node)]
    values = in_hash_order(filter(None, [*inputs, *map(without_events, inputs), group and group.node]))
    with_history = _reads_history([own for model in models for own in descriptions_in(question.folder(model))])
    narrow, notices = scoring_plan(plan, root, values, moment, with_history)
    extracted = extract(Context(narrow, context.jobs, context.progress), root, values, None)
    dataset, tables = extracted.dataset, []
    asked = np.ones(len(dataset), bool) if moment is None else np.asarray(dataset.index == moment.value)
    if not asked.any():
        raise refusal(f"nobody passes the cohort's rules at {question.at}", "check that the data reach that date")
    for model in models:
        table, found = _of_model(plan, model, question, group, dataset, asked)
        tables.append(table)
        notices += found
    notices += [*extracted.notices, *_origin_notices(question.run, root.synthetic)]
    policy = policy_for(plan, root.synthetic)
    facts, warnings = (release_notices((n for n in notices if n.warning is kind), policy) for kind in (False, True))
    return Scored(pl.concat(tables), facts, warnings)


def _origin_notices(run: Path, scores_invented_data: bool) -> list[Notice]:
    if not (run / MANIFEST).exists():  # the plan and the models are enough to predict
        return []
    manifest = read_manifest(run)
    trial, invented = manifest.get("trial"), manifest.get("invented_data")
    text = "The models come from a trial run on a sample of the patients. Run the study without `--sample` before use."
    unreal = "The models were fitted to invented patients, so their risks say nothing about real ones."
    return [Notice(text)] * bool(trial) + [Notice(unreal)] * bool(invented and not scores_invented_data)


def _chosen(plan: Plan, question: Question) -> tuple[NamedModel, ...]:
    named = {model.name: model for model in plan.models}
    if not named:
        raise refusal(f"the study in {question.run} has no model", "add one to `models`, and run it again")
    if question.top is not None and question.top < 1:
        raise refusal("`top` must be at least 1", "say how many patients each list holds")
    if question.model is None:
        return plan.models[:1] if question.top else plan.models
    if question.model not in named:
        hints = did_you_mean(question.model, named), f"it has {', '.join(named)}"
        raise refusal(f"this run has no model `{question.model}`", *hints)
    return (named[question.model],)


def _group(plan: Plan, name: str) -> Named[Value]:
    columns = [(n.name.rpartition("$")[2], n.node) for n in plan.definitions if isinstance(n.node, PatientColumn)]
    named = dict([*columns[::-1], *((f.name, f.node) for f in plan.features if not f.node.families)])
    if name not in named:
        hints = did_you_mean(name, named), "name a feature that has one value a row, or a declared column of patients"
        raise refusal(f"the study has no `{name}` to list patients by", *hints)
    return Named[Value](name=f"by_{name}" if name in _OWN_COLUMNS else name, node=named[name])


def _reads_history(descriptions: list[Description]) -> bool:
    nodes = walk(description.model.node for description in descriptions)
    return any(isinstance(node, Model) and node.options.get("steps") for node in nodes)


def _of_model(
    plan: Plan, model: NamedModel, question: Question, group: Named[Value] | None, dataset: Dataset, asked: Mask
) -> tuple[pl.DataFrame, list[Notice]]:
    folder, names = question.folder(model), {"model": model.name}
    profiles, shown = read_profiles(folder, model), np.ones(len(dataset), bool)
    notes = np.array(["an input is missing, or has a level that training never saw"], object).repeat(len(dataset))
    for fault in faults_of(model.node, profiles, dataset):
        if fault.rows.any():
            notes[fault.rows] = f"`{name_of(plan, fault.value)}` {fault.text}"
            shown &= ~(fault.rows & fault.stops)
    if not shown.any():
        raise refusal(f"the model `{model.name}` can score no row: {notes[0]}", "check that column in the new data")
    kept = np.flatnonzero(shown)
    fit = load(folder, model, own := only(dataset, kept))
    found = fit.predict(asked[kept])
    figures = _figures(found, shown)
    unscored = asked & np.isnan(figures[0])
    notices = [*_outcome_notices(names, asked, unscored, notes, found), *drift_notices(plan, profiles, dataset, asked)]
    table = _keys(plan, dataset, group).with_columns(model=pl.lit(model.name)).with_row_index("_row").filter(asked)
    if question.top or group:
        lists = [*(["index"] if isinstance(plan.cohort.index, Every) else []), *([group.name] if group else [])]
        table = _ranked(table, figures[:, asked], lists, question.top)
    rows = table["_row"].to_numpy()
    notes[~unscored] = None
    extra = pl.DataFrame({"note": notes[rows].tolist()}, {"note": pl.String})
    if question.top:
        try:
            words = drivers(plan, model, fit, own, np.searchsorted(kept, rising := np.sort(rows)))
            extra = extra.hstack(words[np.searchsorted(rising, rows)])
        except StudyError as error:
            notices.append(Notice("No drivers are given: {why}.", {"why": error.diagnostics[0].message}, warning=False))
    return _by_horizon(model, table.drop("_row"), figures[:, rows], extra), notices


def _figures(found: Prediction, shown: Mask) -> np.ndarray:
    """The score and then each risk, for all rows."""
    own = found.stacked()
    figures = np.full((len(own), len(shown)), np.nan)
    figures[:, shown] = own
    return figures


def _outcome_notices(
    names: dict[str, str], asked: Mask, unscored: Mask, notes: np.ndarray, found: Prediction
) -> list[Notice]:
    notices = list(counted("Rows scored by the model `{model}`: {rows}.", names, asked & ~unscored, warning=False))
    for note in sorted(set(notes[unscored])):
        text = "Rows that the model `{model}` cannot score, since {why}: {rows}."
        notices += counted(text, names | {"why": note}, notes[unscored] == note)
    if found.averaged:
        text = "Rows with a level that the model `{model}` never saw, which are given the average: {rows}."
        notices.append(Notice(text, names, {"rows": found.averaged}))
    return notices


def _keys(plan: Plan, dataset: Dataset, group: Named[Value] | None) -> pl.DataFrame:
    columns = {"id": dataset.ids.gather(dataset.patient)}
    if plan.cohort.index and dataset.index is not None:
        columns["index"] = stored(dataset.index, plan.cohort.index.type)
    if group:
        held = dataset.values[group.node]
        assert not isinstance(held, Family)
        columns[group.name] = stored(held, group.node.type)
    return pl.DataFrame(columns)


def _ranked(table: pl.DataFrame, figures: np.ndarray, lists: list[str], top: int | None) -> pl.DataFrame:
    """By the risk at the longest horizon, since strata and competing events part it from the score; then the score."""
    risk, scores = np.fmax.reduce(figures[1:]) if len(figures) > 1 else figures[0], figures[0]
    order = np.lexsort((-scores, -risk))
    place = pl.int_range(1, pl.len() + 1)
    rank = pl.when(pl.Series(~np.isnan(scores[order]))).then(place.over(lists) if lists else place)
    table = table[order].with_columns(rank=rank).sort([*lists, "rank", "_row"], nulls_last=True)
    return table.filter(pl.col("rank") <= top) if top else table


def _by_horizon(model: NamedModel, keys: pl.DataFrame, figures: np.ndarray, extra: pl.DataFrame) -> pl.DataFrame:
    """One line for each row and horizon, as a run stores its own predictions."""
    outcome, risks = model.node.outcome, figures[1:] if len(figures) > 1 else np.full_like(figures, np.nan)
    horizons = outcome.at if isinstance(outcome, TimeOutcome) and len(figures) > 1 else (np.nan,)
    rows = np.repeat(np.arange(len(keys)), len(horizons))
    columns = {"horizon": np.tile(horizons, len(keys)), "score": figures[0][rows], "risk": risks.T.ravel()}
    return keys[rows].hstack(pl.DataFrame(columns).cast(pl.Float64).fill_nan(None)).hstack(extra[rows])
