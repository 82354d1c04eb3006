"""Dummy data for a study: a surplus of invented patients, of whom the engine picks those that it can use."""

import gzip
import shutil
import tempfile
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from ...compiler import StudyError, refusal
from ...compiler.plan import Outcome, Plan, Synthetic, Type, Value
from ...dsl.text import writing
from ..context import Context
from ..dataset import Dataset, Flags, Mask, Texts
from ..extraction import extract
from ..sources import open_root
from ..sources.files import stem
from ..sources.invented import foreign, mark
from ..synthetic import write_parquet
from ..synthetic.dummy import PATIENT, Clues, draw_patients, laid_out

USUAL_PATIENTS = 2000
_ROUNDS = 10
_LARGEST_ROUND = 16_000  # patients, unless more are wanted
_INELIGIBLE = 0.15  # the share who are there to fail a rule, so that attrition has something to show
_RARE = 0.2


def simulate(context: Context, out: Path, patients: int | None = None) -> int:
    """Writes the folder, and gives its number of patients: fewer than asked if the study's rules are seldom met."""
    plan = context.plan
    if not plan.cohort.population:
        raise refusal("the study declares no table", 'add one: data { patients = table("patients", id = "id") }')
    with writing(out, "choose another --out"):
        _require_ours(out := out.resolve())
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
            new = Path(scratch) / "new"
            if isinstance(plan.root, Synthetic):
                write_parquet(new, size := patients or plan.root.patients, plan.root.seed)
            else:
                tables, size = _dummy_tables(context, patients or USUAL_PATIENTS)
                for name, frame in tables.items():
                    _write(frame, new, name)
            mark(new)
            _require_ours(out)
            out.mkdir(exist_ok=True)
            for entry in list(out.iterdir()):
                entry.rename(Path(scratch) / f"old-{entry.name}")
            for entry in list(new.iterdir()):
                shutil.move(entry, out)
    return size


def _require_ours(out: Path) -> None:
    if other := out if out.is_file() else foreign(out, sorted(path for path in out.rglob("*") if not path.is_dir())):
        raise refusal(f"{other} is in the way, and `simulate` did not write it", "name a new or empty folder for --out")


def _write(frame: pl.DataFrame, folder: Path, source: str) -> None:
    name = source.replace("\\", "/")
    if ".." in PurePosixPath(name).parts or name.startswith("/"):
        raise refusal(f"the table `{source}` lies outside the data's folder", "name it from within `root`")
    name += "part.csv" if name.endswith("/") else ".csv" * (stem(name) == name)
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".parquet", ".pq"):
        frame.write_parquet(path)
        return
    separator = "\t" if {".tsv", ".tab"} & set(path.suffixes) else ","
    text = frame.write_csv(separator=separator, datetime_format="%Y-%m-%dT%H:%M:%S").encode()
    path.write_bytes(gzip.compress(text, mtime=0) if path.suffix == ".gz" else text)


def _dummy_tables(context: Context, wanted: int) -> tuple[dict[str, pl.DataFrame], int]:
    clues = Clues(context.plan)
    kept: list[dict[str, pl.DataFrame]] = []
    total, fault = 0, None
    for attempt in range(_ROUNDS):
        random, size = context.random("simulate", attempt), max(2 * wanted, min(1000 << attempt, _LARGEST_ROUND))
        drawn = draw_patients(random, clues, size)
        try:
            dataset = extract(context, open_root(laid_out(clues, drawn)), _inputs(context.plan), None).dataset
        except StudyError as error:
            fault = error
            continue
        chosen = _choose(context.plan, dataset, size, wanted - total, random)
        numbers = pl.DataFrame({PATIENT: chosen, "NEW": total + 1 + np.arange(len(chosen))})
        kept.append({name: _renumbered(frame, numbers) for name, frame in drawn.items()})
        if (total := total + len(chosen)) == wanted:
            break
    if not total:
        raise fault or refusal(
            "no invented patient has every value that the study's models need",
            'if a predictor can be missing, say what to do then: missing = "impute"',
        )
    return laid_out(
        clues, {name: pl.concat((k[name] for k in kept), how="vertical_relaxed") for name in kept[0]}
    ), total


def _renumbered(frame: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    return frame.join(numbers, on=PATIENT, maintain_order="left").drop(PATIENT).rename({"NEW": PATIENT})


def _inputs(plan: Plan) -> dict[Value, bool]:
    """What models and validation plans read, and whether each may be missing."""
    inputs: dict[Value, bool] = {}
    for model in plan.models:
        for value in (variable.value for term in model.node.terms for variable in term.variables):
            inputs[value] = inputs.get(value, True) and model.node.options.get("missing") != "stop"
    steps = (named.node for named in (*plan.models, *plan.validations))
    inputs |= {part: False for step in steps for part in step.children if isinstance(part, Value)}
    return {value: optional for value, optional in inputs.items() if not value.families}


def _choose(plan: Plan, dataset: Dataset, size: int, wanted: int, random: np.random.Generator) -> np.ndarray:
    """Patients whose rows can all be used, with a leaning to rare outcomes and flags, and a few who have no row."""
    ids = dataset.ids.cast(pl.Int64).to_numpy()
    unusable, traits = np.zeros(len(dataset), np.bool_), [_happened(dataset, outcome) for outcome in dataset.outcomes]
    for value, optional in _inputs(plan).items():
        cells = dataset.values[value]
        missing = cells.codes < 0 if isinstance(cells, Texts) else np.isnan(dataset.numbers(value))
        unusable |= missing & (not optional)
        traits += [missing] * optional
        if not isinstance(cells, Texts):
            unusable |= np.isinf(dataset.numbers(value))
            traits += [dataset.numbers(value) == 1] * (value.type is Type.FLAG)
    for model in plan.models:
        observed = dataset.outcomes[model.node.outcome]
        if not isinstance(observed, Flags) or not observed.incomplete:
            unusable |= np.isnan(observed.happened if isinstance(observed, Flags) else observed.time)
    weight = np.ones(len(ids))
    for trait in (side for mask in traits for side in (mask, ~mask) if 0 < side.mean() < _RARE):
        having = np.unique(dataset.patient[trait])
        weight[having] = np.maximum(weight[having], _RARE / trait.mean())
    usable = np.setdiff1d(np.arange(len(ids)), dataset.patient[unusable])
    others = np.setdiff1d(np.arange(1, size + 1), ids)[: int(_INELIGIBLE * min(wanted, len(usable)))]
    best = usable[np.argsort(random.exponential(size=len(usable)) / weight[usable])][: wanted - len(others)]
    return np.sort(np.concatenate([ids[best], others]))


def _happened(dataset: Dataset, outcome: Outcome) -> Mask:
    observed = dataset.outcomes[outcome]
    if isinstance(observed, Flags):
        return observed.happened == 1
    return observed.cut(min(observed.horizons, default=observed.until)).status == 1
