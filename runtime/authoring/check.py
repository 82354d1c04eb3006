"""`check --data`: all that can be told of a study and its data before anything is fitted."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from ...compiler import StudyError
from ...compiler.plan import Value
from ..context import Context
from ..extraction import Matrices, extract
from ..notices import as_told
from ..report import Policy, Table, attrition_table, policy_for, quality_table, release, release_notice
from ..sources import Root
from .units import mixed_units
from .unmatched import descendants_of, unmatched


@dataclass(frozen=True)
class Checked:
    """All of it as released."""

    policy: Policy
    tables: dict[str, pl.DataFrame]  # `attrition`, `quality` and `models`, as far as the study got
    warnings: list[str]
    errors: list[str]  # what would stop a run


def check_data(context: Context, root: Root, wanted: Iterable[Value], matrices: Matrices) -> Checked:
    policy = policy_for(context.plan, root.synthetic)
    descendants = descendants_of(context, root)
    warnings = unmatched(context, root, descendants, policy) + mixed_units(context, root, descendants, policy)
    tables: dict[str, Table] = {}
    errors: list[StudyError] = []
    try:
        extracted = extract(context, root, wanted, None, matrices=matrices)
        warnings += [notice for notice in extracted.notices if notice.warning]
        tables |= {"attrition": attrition_table(extracted), "quality": quality_table(extracted)}
        if context.plan.models:  # a study with none does not pay for importing the solver
            from .sizes import filling_warnings, model_sizes

            tables["models"], errors = model_sizes(context, extracted.dataset)
            warnings += [] if errors else filling_warnings(context, extracted.dataset)
    except StudyError as error:  # if nobody is left, the warnings most likely say why
        errors = [error]

    frames = {name: release(table, policy) for name, table in tables.items()}
    told = dict.fromkeys(release_notice(notice, policy) for notice in warnings)
    stops = dict.fromkeys(str(as_told(error, context.plan)) for error in errors)
    return Checked(policy, frames, list(told), list(stops))
