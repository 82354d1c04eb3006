"""A study's models and plans, compiled from text, on a data set made straight from arrays."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from prespec.compiler import compile_text
from prespec.compiler.plan import DAY, Factor
from prespec.runtime import models, validation
from prespec.runtime.context import Context
from prespec.runtime.dataset import Dataset, Flags, Texts, Times

STUDY = """study "Invented" {{}}
data {{ patients = table("patients", {columns}, seen = date, ill = flag, days = number) }}
cohort {{ index = seen }}
outcomes {{ {outcomes} }}
models {{ {models} }}
validation {{ {plans} }}
report {{ {report} }}
"""
OUTCOMES = "fell_ill = ill  onset = Surv(days, ill, at = [100])"
BINARY, HAZARD = "binary = logistic(fell_ill ~ x + z)", "hazard = cox(onset ~ x + z)"
WINDOW = 30  # days, of the flag outcome


def invented(rows=400, seed=0, **changed):
    """Two rows per patient. `seen` is in days since 1970."""
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    patient = np.arange(rows) // 2
    return {
        "x": x,
        "z": z,
        "site": np.array(["north", "east", "south", "west"])[patient % 4],
        "part": np.array(["train", "train", "train", "tuning", "held_out"])[patient % 5],
        "away": patient % 3 == 0,
        "patient": patient,
        "seen": np.sort(random.integers(730, size=(rows // 2, 2))).ravel(),
        "ill": random.random(rows) < 1 / (1 + np.exp(0.7 - x)),
        "days": np.ceil(random.exponential(150 * np.exp(-x / 2))),
    } | changed


def planned(plans, formulas=BINARY, data=None, report="", jobs=1, outcomes=OUTCOMES):
    """A context and a data set."""
    columns = dict(data or invented())
    patient, seen, ill, days = (columns.pop(name) for name in ("patient", "seen", "ill", "days"))
    kinds = {"b": "flag", "f": "number"}
    declared = ", ".join(f"{name} = {kinds.get(held.dtype.kind, 'text')}" for name, held in columns.items())
    text = STUDY.format(columns=declared, outcomes=outcomes, models=formulas, plans=plans, report=report)
    with tempfile.TemporaryDirectory() as folder:
        plan = compile_text(text, folder=Path(folder))
    needed = [*validation.values_needed(plan), *(v for model in plan.models for v in models.values_needed(model.node))]
    index = seen * float(DAY)
    flags = Flags(ill.astype(float), closes=index + WINDOW * DAY)
    times = Times(days.astype(float), ill.astype(np.int8), None, (100.0,), True)
    observed = {named.node: times if named.name == "onset" else flags for named in plan.outcomes}
    sources = {value: value.value if isinstance(value, Factor) else value for value in needed}
    values = {value: _column(columns[source.column.header]) for value, source in sources.items()}
    ids = pl.Series([f"p{n}" for n in range(patient.max() + 1)])
    return Context(plan, jobs), Dataset(ids, patient.astype(np.int32), index, values, observed)


def validated(*arguments, **options):
    return validation.validate(*planned(*arguments, **options))


def figure(table, **keys):
    return table.filter(**keys).row(named=True)


def _column(held):
    if held.dtype.kind in "bf":
        return held.astype(float)
    levels = sorted({str(level) for level in held if level is not None})
    return Texts(np.array([-1 if level is None else levels.index(level) for level in held], np.int32), tuple(levels))
