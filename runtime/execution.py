"""A plan, from its data to its folder."""

import threading
from pathlib import Path

from ..compiler import refusal
from ..compiler.plan import Plan, Value
from ..compiler.plan.storage import save_plan
from . import report
from .authoring import Checked, check_data, empty_lists
from .context import Context
from .extraction import extract
from .machine import many_fits, reuse_memory
from .manifest import Manifest
from .results import Results
from .sources import Data, Root, open_root


def root_of(plan: Plan, data: "Data | None") -> Root:
    if not plan.cohort.population:
        raise refusal("the study declares no table", 'add one: data { patients = table("patients", id = "id") }')
    if (place := plan.root if data is None else data) is None:
        raise refusal("the study does not say where its data are", 'add data { root = "a folder" }, or give --data')
    return open_root(place)


def execute(context: Context, data: "Data | None", folder: Path) -> report.Written:
    plan, manifest = context.plan, Manifest(context.plan)
    root = root_of(plan, data)
    reuse_memory()
    with manifest.timing("extraction"):
        extracted = extract(context, root, _values_needed(plan), folder / "private")
        extracted.notices[:0] = empty_lists(plan, extracted)  # the first screen shows only a few
    validated = None
    if plan.models:
        from .validation import validate

        threading.Thread(target=report.preload).start()
        with manifest.timing("models"), many_fits():
            validated = validate(context, extracted.dataset)
    with manifest.timing("report"):
        written = report.write_results(context, Results(plan, extracted, validated), folder)
    save_plan(plan, folder / "plan.json")
    manifest.write(folder, extracted.inputs)
    return written


def rehearse(context: Context, data: "Data | None") -> Checked:
    """Reads what a run would read, but fits and writes nothing."""
    return check_data(context, root_of(context.plan, data), _values_needed(context.plan))


def _values_needed(plan: Plan) -> list[Value]:
    needed = list(report.values_needed(plan))
    if plan.models:  # a study with none does not pay for importing the solver
        from . import models, validation

        needed += [value for model in plan.models for value in models.values_needed(model.node)]
        needed += validation.values_needed(plan)
    return needed
