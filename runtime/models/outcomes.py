"""Flag outcomes as models and figures take them."""

from typing import NamedTuple

import numpy as np

from ..dataset import Flags, Floats, Mask


class Labels(NamedTuple):
    """Per row of the data set."""

    happened: Floats  # 1 or 0; 0 where it is not known
    known: Mask
    weights: Floats  # 0 where it is not known, or the row is not among those asked for


def known_outcomes(flags: Flags) -> Mask:
    return ~np.isnan(flags.happened) | (flags.incomplete == "negative")


def labels(flags: Flags, copies: Floats | Mask) -> Labels:
    """The outcomes of the rows that have copies, with `incomplete` applied. The weights include the copies."""
    known = known_outcomes(flags)
    return Labels((flags.happened == 1).astype(float), known, np.where(known, copies, 0.0))
