"""What the checks, the English and the runtime need to know of a kind of model. `kind_of_model` enters it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..plan import Outcome, Step


@dataclass(frozen=True)
class Traits:
    """The defaults claim nothing."""

    # A sentence for the Methods, or one for each value of its option `kind`.
    convention: str | Mapping[str, str] = ""
    special_terms: tuple[str, ...] = ()  # of "offset" and "strata"
    additive: bool = False  # each column adds to the score by itself
    flexible: bool = False  # a column's effect may take any shape
    every_category: bool = False  # each has a column, the reference too
    trees: bool = False  # it chooses predictors to split on by the outcome, and can memorise its rows
    sequential: bool = False  # it reads a patient's earlier rows
    attributions: bool = False  # it has exact SHAP values
    ranks: Callable[[dict[str, Any]], bool] = lambda _options: False  # whether it may give no risk
    libraries: tuple[str, ...] = ()  # the modules that fit it, whose versions the manifest records


@dataclass(frozen=True)
class KindOfModel:
    outcome: type[Outcome]
    traits: Traits


KINDS_OF_MODEL: dict[str, KindOfModel] = {}


def traits_of(step: Step) -> Traits:
    """A score, a saved model, a recalibration and any other step have the defaults."""
    return KINDS_OF_MODEL[step.kind].traits if step.kind in KINDS_OF_MODEL else Traits()
