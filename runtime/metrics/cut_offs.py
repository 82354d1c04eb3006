"""Cut-offs that were set on training controls, to be applied to other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..dataset import Integers, Mask
from .classification import cut_off, flagged_at
from .estimate import NotEstimable
from .evaluation import AtHorizon, Evaluation


@dataclass(frozen=True)
class CutOffs:
    # By horizon and specificity: each fold's cut-off, or why it has none.
    found: dict[tuple[float | None, float], list[float | str]] = field(default_factory=dict)
    fold: Integers | None = None  # per row of the data set, whose cut-off it takes; None if there is one fit

    @classmethod
    def on(cls, training: Evaluation, specificities: tuple[float, ...]) -> "CutOffs":
        def found(at: AtHorizon, wanted: float) -> float | str:
            try:
                return cut_off(at.status, at.ranking, wanted)
            except NotEstimable as reason:
                return str(reason)

        return cls({(at.horizon, wanted): [found(at, wanted)] for at in training.horizons for wanted in specificities})

    @classmethod
    def of_folds(cls, folds: Sequence["CutOffs"], fold: Integers) -> "CutOffs":
        return cls({key: [one.found[key][0] for one in folds] for key in folds[0].found}, fold)

    def applied(self, at: AtHorizon, wanted: float) -> tuple[float, Mask]:
        """The cut-off, or the median of the folds', and the rows that their own cut-off flags."""
        found = self.found[at.horizon, wanted]
        for reason in found:
            if isinstance(reason, str):
                raise NotEstimable(reason)
        cuts = np.array(found)
        own = cuts[0] if self.fold is None else cuts[self.fold[at.sample.rows]]
        return float(np.median(cuts)), flagged_at(at.ranking.values, own)
