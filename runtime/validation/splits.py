"""The rows of one fit: those that it learns from, is tuned on and is tested on."""

from dataclasses import dataclass

from ..dataset import Floats, Integers, Mask

UNUSED, NOWHERE = -1, -2  # the label of a row in no part; a label that no row has


@dataclass(frozen=True, eq=False)
class Split:
    """The same for every model. The splits of one repeat share `labels`, so that many folds take no more memory."""

    labels: Integers  # per row of the data set
    tested: int = NOWHERE  # the label of the test rows
    tuned: int = NOWHERE  # the label of the tuning rows; every other label but `UNUSED` is trained on
    key: tuple[object, ...] = ()  # tells this fit's random choices from another's
    clusters: Integers | None = None  # per row, what is kept together; None: its patient
    ends: Floats | None = None  # per row, the time at which the next part starts, or infinity

    @property
    def train(self) -> Mask:
        return (self.labels != UNUSED) & (self.labels != self.tested) & (self.labels != self.tuned)

    @property
    def tune(self) -> Mask:
        return self.labels == self.tuned

    @property
    def test(self) -> Mask:
        return self.labels == self.tested
