"""A plan, from its data to its folder."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from ..compiler import refusal
from ..compiler.plan import Plan, Value
from ..compiler.plan.storage import save_plan
from . import report
from .authoring import Checked, check_data, empty_lists
from .context import Context
from .dataset import Dataset
from .extraction import extract_or_reuse, not_in_file
from .folder import building, scratch_in, steps_of
from .machine import reuse_memory
from .manifest import Manifest
from .notices import plainly_if_public
from .results import Analysed, Results, Validated
from .sources import Data, Root, open_root
from .spark.session import Cluster, open_cluster

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def root_of(plan: Plan, data: "Data | None", cluster: Cluster | None = None) -> Root:
    if not plan.cohort.population:
        raise refusal("the study declares no table", 'add one: data { patients = table("patients", id = "id") }')
    if (place := plan.root if data is None else data) is None:
        raise refusal("the study does not say where its data are", 'add data { root = "a folder" }, or give --data')
    if cluster:
        from .spark.roots import open_shared

        return open_shared(cluster, place)
    return open_root(place)


@contextmanager
def running(
    context: Context, out: Path | None, sample: int | None, spark: bool, master: "str | SparkSession | None"
) -> Iterator[tuple[Context, Path]]:
    """A run's context and the folder that it builds, which becomes `out` if all goes well."""
    steps = steps_of(out, context.plan.seed, sample)
    with (
        building(out) as folder,
        scratch_in(folder) as scratch,
        open_cluster(master, scratch, context.jobs) if spark else nullcontext() as cluster,
    ):
        yield replace(context, sample=sample, steps=steps, scratch=scratch, cluster=cluster), folder


def execute(context: Context, data: "Data | None", folder: Path, docx: bool = False) -> report.Written:
    plan, manifest = context.plan, Manifest(context.plan, context.sample)
    if plan.models:
        from .models.neural import require_extra

        require_extra(plan)
    root = root_of(plan, data, context.cluster)

    def roots(variant: Plan) -> Root:
        return root if data is not None or variant.root == plan.root else root_of(variant, None, context.cluster)

    reuse_memory()
    with manifest.timing("extraction"), plainly_if_public(plan):
        matrices = partial(_matrix_bytes, context)
        extracted, keep = extract_or_reuse(context, root, _values_needed(plan), folder / "private", matrices)
        extracted.notices[:0] = empty_lists(plan, extracted)  # the first screen shows only a few
    validated, analysed = None, {}
    with ThreadPoolExecutor(1) as aside, plainly_if_public(plan):
        kept = aside.submit(keep)
        if plan.models or plan.analyses:  # a study with neither does not pay for importing the solver
            validated, analysed = _study(context, roots, extracted.dataset, manifest)
        with manifest.timing("report"):
            written = report.write_results(context, Results(plan, extracted, validated, analysed), folder, docx)
        kept.result()
    if validated:
        from .prediction.drift import save_profiles

        save_profiles(plan, extracted.dataset, validated, folder / "private" / "models")
    save_plan(plan, folder / "plan.json")
    manifest.write(folder, root.inputs, root.synthetic, context.steps.reused_by_kind() if context.steps else {})
    return written


def _study(
    context: Context, roots: Callable[[Plan], Root], dataset: Dataset, manifest: Manifest
) -> tuple[Validated | None, dict[str, Analysed]]:
    from .analyses.kinds import analyse
    from .analyses.sample_size import few_test_events
    from .analyses.study import Study
    from .validation import validate

    plan, study = context.plan, Study(context, roots, dataset)
    # These come first, so that a fault in their tables does not wait for the fits.
    analysed = analyse(study, [named for named in plan.analyses if not named.node.models])
    if not plan.models:
        return None, analysed
    # The fits are what runs in parallel: BLAS's own threads would only compete, and change the order of sums.
    with manifest.timing("models"), threadpool_limits(1):
        validated = validate(context, dataset)
        validated.notices.extend(few_test_events(validated))
    if of_models := [named for named in plan.analyses if named.node.models]:
        with manifest.timing("analyses"), threadpool_limits(1):
            analysed |= analyse(replace(study, validated=validated), of_models)
    return validated, analysed


def rehearse(context: Context, data: "Data | None") -> Checked:
    """Reads what a run would read, but fits and writes nothing."""
    with plainly_if_public(context.plan):
        root = root_of(context.plan, data)
        return check_data(context, root, _values_needed(context.plan), partial(_matrix_bytes, context))


def _matrix_bytes(context: Context, dataset: Dataset) -> dict[str, float]:
    if not context.plan.models:
        return {}
    from .validation.matrices import matrix_bytes

    return matrix_bytes(context, dataset)


def _values_needed(plan: Plan) -> list[Value]:
    needed = not_in_file(plan, report.values_needed(plan))
    if plan.models or plan.analyses:
        from . import models, validation
        from .analyses import kinds

        needed += [value for model in plan.models for value in models.values_needed(model.node)]
        needed += [*validation.values_needed(plan), *kinds.values_needed(plan)]
    return needed
