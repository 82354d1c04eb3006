"""The study's analyses, in its order. A new kind is one entry in `KINDS`."""

from collections.abc import Iterator

from ....context import Context
from ....results import Results
from ...blocks import Section
from ...disclosure import Table
from ...released import Released, Topic
from . import (
    associations,
    compare,
    contrast,
    effect_score,
    importance,
    learning_curve,
    shap,
    smr,
    subgroups,
    trajectory,
    vary,
)

KINDS = {
    "associations": associations.KIND,
    "compare": compare.KIND,
    "contrast": contrast.KIND,
    "effect_score": effect_score.KIND,
    "importance": importance.KIND,
    "learning_curve": learning_curve.KIND,
    "shap": shap.KIND,
    "shap_stability": shap.STABILITY,
    "smr": smr.KIND,
    "subgroups": subgroups.KIND,
    "trajectory": trajectory.KIND,
    "vary": vary.KIND,
}


def tables(_context: Context, results: Results) -> dict[str, Table]:
    return {
        f"{named.name}_{part}" if part else named.name: table
        for named in results.plan.analyses
        for part, table in KINDS[named.node.kind].tables(results, named).items()
    }


def sections(released: Released) -> Iterator[Section]:
    for named in released.plan.analyses:
        kind = KINDS[named.node.kind]
        title = named.label or f"{kind.title}: {named.name}"
        yield Section(f"analysis-{named.name}", title, kind.items, list(kind.blocks(released, named)))


TOPIC = Topic(tables, sections)
