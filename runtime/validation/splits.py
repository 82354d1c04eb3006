"""The rows of one fit: those that it learns from, is tuned on and is tested on."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...compiler.plan import DAY
from ..dataset import Dataset, Flags, Floats, Integers, Mask, Times
from ..models.interface import Training
from .judging import judge

UNUSED, NOWHERE = -1, -2  # the label of a row in no part; a label that no row has
TRAIN, TUNE, TEST = range(3)


@dataclass(frozen=True, eq=False)
class Split:
    """The same for every model. The splits of one repeat share `labels`, so that many folds take no more memory."""

    labels: Integers  # per row of the data set
    tested: int = NOWHERE  # the label of the test rows
    tuned: int = NOWHERE  # the label of the tuning rows; every other label but `UNUSED` is trained on
    key: tuple[object, ...] = ()  # tells this fit's random choices from another's
    clusters: Integers | None = None  # per row, what is kept together; None: its patient
    ends: Floats | None = None  # per row, the time at which the next part starts, or infinity
    name: str = ""  # for messages, such as "fold 3"
    # Parts by rows: how often a row was drawn into each, where it may be in several. `labels` then gives no part.
    drawn: Floats | None = None

    @property
    def train(self) -> Mask:
        if self.drawn is not None:
            return self.drawn[TRAIN] > 0
        return (self.labels != UNUSED) & (self.labels != self.tested) & (self.labels != self.tuned)

    @property
    def tune(self) -> Mask:
        return self.labels == self.tuned if self.drawn is None else self.drawn[TUNE] > 0

    @property
    def test(self) -> Mask:
        return self.labels == self.tested if self.drawn is None else self.drawn[TEST] > 0

    @property
    def parts(self) -> dict[str, Mask]:
        """Those that it has, by name."""
        others = {"tune": (self.tuned, self.tune), "test": (self.tested, self.test)}
        return {"train": self.train} | {name: rows for name, (label, rows) in others.items() if label != NOWHERE}

    @property
    def copies(self) -> dict[str, Floats | Mask]:
        """How often each row is in each of its parts."""
        labels = {"train": TRAIN, "tune": TUNE, "test": TEST}
        return {name: rows if self.drawn is None else self.drawn[labels[name]] for name, rows in self.parts.items()}

    def horizon(self, dataset: Dataset, outcome: Flags | Times) -> Floats | None:
        """Per row, the days from its index to the next part, where a time to an event is censored."""
        if self.ends is None or dataset.index is None or not (isinstance(outcome, Times) and outcome.in_days):
            return None
        return (self.ends - dataset.index) / DAY

    def purged(self, outcome: Flags | Times) -> Mask:
        """The rows whose outcome window reaches the next part."""
        if self.ends is None or not isinstance(outcome, Flags) or outcome.closes is None:
            return np.zeros(len(self.labels), bool)
        return np.isfinite(self.ends) & ~(outcome.closes < self.ends)

    def training(self, dataset: Dataset, outcome: Flags | Times, usable: Mask, final: bool = False) -> Training:
        kept = usable & ~self.purged(outcome)
        tune = None if self.tuned == NOWHERE else self.tune & kept
        copies = np.multiply(self.copies["train"], kept, dtype=np.float64)
        horizon = self.horizon(dataset, outcome)
        return Training(copies, self.key, final, tune, horizon, self.clusters, partial(judge, dataset))


def split_of(train: Mask, tune: Mask | None = None, test: Mask | None = None) -> Split:
    labels = np.where(train, TRAIN, UNUSED).astype(np.int8)
    for label, rows in ((TUNE, tune), (TEST, test)):
        if rows is not None:
            labels[rows] = label
    return Split(labels, NOWHERE if test is None else TEST, NOWHERE if tune is None else TUNE)
