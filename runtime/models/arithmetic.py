"""A fitted regression as plain data, from which a program with no solver can work out its risks."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from ...compiler.plan import Model, TimeOutcome, Value, Variable
from ..design import Design
from ..design.encodings import LevelEncoding, NumberEncoding
from .calibrating import CalibratedFit
from .grouping import GroupedFit
from .imputing import ImputedFit
from .interface import Fit
from .linear_fit import Estimates, LinearFit
from .links import Hazards
from .narrowing import NarrowedFit
from .reducing import ReducedFit
from .tuning import TunedFit

Data = dict[str, Any]


class NoArithmetic(Exception):
    """Its text says why, and can follow "because"."""


class Inputs(Protocol):
    def place(self, value: Value, name: str, member: str | None = None) -> int:
        """Where the reader of the data finds a value."""
        ...

    def offer(self, place: int, levels: Sequence[str], others: bool = False) -> None:
        """The levels that the model knows of a value, and whether it takes any others."""
        ...

    def rests_on(self, patients: Sequence[int]) -> None:
        """The sizes of groups that the data tell of."""
        ...


def arithmetic(fit: Fit, model: Model, inputs: Inputs) -> Data:
    """It holds no pooled level, and no share of the training rows: so it has no answer for an unseen level."""
    match fit:
        case LinearFit():
            return _regression(fit.estimates, fit.design, inputs)
        case NarrowedFit() | TunedFit():
            return arithmetic(fit.inner, model, inputs)
        case CalibratedFit():
            maps = [own.model_dump(exclude={"patients"}) for own in fit.state.maps.values()]
            inner = arithmetic(fit.inner, model, inputs)
            return {"kind": "calibrated", "maps": maps, "rising": fit.state.rising, "inner": inner}
        case ImputedFit():
            inputs.rests_on([1])  # two imputations' weights may differ by one patient's values
            fits = [arithmetic(own, model, inputs) for own in fit.fits]
            return {"kind": "pooled", "timed": isinstance(model.outcome, TimeOutcome), "fits": fits}
        case GroupedFit():
            place, levels = inputs.place(model.options["by"], "Group"), [group.name for group in fit.state.groups]
            inputs.offer(place, levels)
            inputs.rests_on([group.patients for group in fit.state.groups])
            fits = [arithmetic(own, model, inputs) for own in fit.fits]
            return {"kind": "grouped", "by": {"name": "the group", "value": place, "levels": levels}, "fits": fits}
        case ReducedFit():
            raise NoArithmetic("only the saved model can compute the reduction of its predictors")
    raise NoArithmetic("it is not a logistic or Cox regression that this study fitted")


def _regression(estimates: Estimates, design: Design, inputs: Inputs) -> Data:
    causes = [_cause(estimates, design, inputs)]
    if rival := estimates.competing:
        causes.append(_cause(rival, Design(rival.design, design.predictors), inputs))
    strata = [_variable(design, variable, inputs) for variable in design.strata]
    return {"kind": "regression", "causes": causes, "strata": strata}


def _cause(estimates: Estimates, design: Design, inputs: Inputs) -> Data:
    offsets = [{"variables": [_variable(design, offset, inputs)], "weights": [1]} for offset in design.offsets]
    return {
        "intercept": estimates.coefficients[0] if design.learned.intercept else 0,
        "terms": [*_terms(design, np.array(estimates.coefficients), inputs), *offsets],
        "baselines": [*_baselines(estimates.link, design, inputs)] if isinstance(estimates.link, Hazards) else None,
    }


def _terms(design: Design, coefficients: np.ndarray, inputs: Inputs) -> Iterator[Data]:
    """A term's weights have an axis for each variable, laid out row by row. One that has only zeros is left out."""
    for block in (block for block in design.blocks if block.width):
        seen = design.by_level(block, coefficients[block.span])[:, *[slice(-1)] * len(block.factors)]
        weights = seen.reshape(block.members, -1)
        for member in np.flatnonzero(weights.any(axis=1)).tolist():
            variables = [_member(design, block.family, member, inputs)] if block.family else []
            variables += [_variable(design, variable, inputs) for variable in block.factors + block.numbers]
            yield {"variables": variables, "weights": weights[member].tolist()}


def _variable(design: Design, variable: Variable, inputs: Inputs) -> Data:
    name, encoding = design.predictors.name_of(variable.value), design.encoding(variable)
    place = inputs.place(variable.value, name)
    if not isinstance(encoding, LevelEncoding):
        return {"name": name, "value": place, **encoding.model_dump()}
    levels = encoding.levels[: len(encoding.levels) - encoding.missing_level]
    inputs.offer(place, levels, others=encoding.other is not None)
    inputs.rests_on(encoding.patients)
    coding = {"levels": levels, "size": len(encoding.levels), "other": encoding.other, "fill": encoding.fill}
    return {"name": name, "value": place, **coding}


def _member(design: Design, variable: Variable, member: int, inputs: Inputs) -> Data:
    family, name = design.learned.families[variable.digest], design.predictors.name_of(variable.value)
    encoding = NumberEncoding(
        fill=family.fills[member] if family.fills else None, scale=family.scales[member] if family.scales else None
    )
    place = inputs.place(variable.value, name, family.members[member])
    inputs.rests_on([family.patients[member]])
    return {"name": f"{name}[{family.members[member]}]", "value": place, **encoding.model_dump()}


def _baselines(link: Hazards, design: Design, inputs: Inputs) -> Iterator[Data]:
    """A horizon to which nobody was followed is None."""
    for stratum in link.strata[:-1] if design.strata else link.strata:
        inputs.rests_on([stratum.patients])
        yield {
            "levels": stratum.levels,
            "horizons": [
                h.model_dump(include={"time", "log_hazard"}) if h.followed else None for h in stratum.horizons
            ],
            **stratum.steps.model_dump(exclude={"patients"}),
        }
