"""The kinds of analysis. A new kind is one entry in `KINDS`."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...compiler.plan import NamedAnalysis, Plan, Value
from ..machine import return_memory
from ..results import Analysed
from . import (
    associations,
    compare,
    contrast,
    effect_score,
    importance,
    learning_curve,
    overriding,
    shap,
    smr,
    subgroups,
    trajectory,
    vary,
)
from .keeping import as_a_step
from .study import Study

KINDS: dict[str, Callable[[Study, NamedAnalysis], Analysed]] = {
    "associations": associations.analyse,
    "compare": compare.analyse,
    "contrast": contrast.analyse,
    "effect_score": effect_score.analyse,
    "importance": importance.analyse,
    "learning_curve": learning_curve.analyse,
    "shap": shap.analyse,
    "shap_stability": shap.stability,
    "smr": smr.analyse,
    "subgroups": subgroups.analyse,
    "trajectory": trajectory.analyse,
    "vary": vary.analyse,
}
# These keep their own fits as steps, so that neither a rename nor another model repeats one. The rest are kept whole.
_REFITTING = ("associations", "learning_curve", "shap_stability", "vary")


def analyse(study: Study, analyses: Iterable[NamedAnalysis]) -> dict[str, Analysed]:
    analysed = {}
    for named in analyses:
        return_memory()
        kind = KINDS[named.node.kind]
        found = kind(study, named) if named.node.kind in _REFITTING else as_a_step(kind, study, named)
        analysed[named.name] = replace(found, notices=[*study.notices(named), *found.notices])
    return analysed


def values_needed(plan: Plan) -> list[Value]:
    own = (child for named in plan.analyses for child in named.node.children if isinstance(child, Value))
    return [*own, *overriding.values_needed(plan)]
