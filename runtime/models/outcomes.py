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
    weights = np.where(known, copies, 0.0)
    if flags.incomplete == "weight" and not known[rows := np.flatnonzero(copies)].all():
        assert flags.settled is not None
        # A row whose window never opens is lost at once.
        weights[rows] /= _still_followed(np.nan_to_num(flags.settled[rows]), ~known[rows], copies[rows].astype(float))
    return Labels((flags.happened == 1).astype(float), known, weights)


def _still_followed(time: Floats, lost: Mask, copies: Floats) -> Floats:
    """Per row, the reverse Kaplan-Meier curve just before its time. At one time, the lost are the last to leave."""
    _, slot = np.unique(time, return_inverse=True)
    leaving, censored = np.bincount(slot, copies), np.bincount(slot, copies * lost)[:-1]
    later = np.cumsum(leaving[::-1])[::-1][1:]
    return np.append(1.0, np.cumprod(later / (later + censored)))[slot]
