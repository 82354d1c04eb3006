"""Figures that describe the outcome, whatever the model."""

import numpy as np
from scipy.special import gammaincinv

from .estimate import Estimate, NotEstimable, Range
from .sample import TimeSample

THOUSAND_YEARS = 365_250  # days


def rate(sample: TimeSample) -> Estimate:
    """Events per 1,000 person-years. The exact interval needs independent rows; otherwise errors are by patient."""
    line = sample.line
    events = sample.weights * line.happened_by(line.until)
    followed = sample.weights * np.minimum(line.time, np.inf if line.until is None else line.until) / THOUSAND_YEARS
    count, exposure = float(events.sum()), float(followed.sum())
    if exposure == 0:
        raise NotEstimable("nobody was followed for any time")
    value = count / exposure
    if count and sample.patients() < len(sample):
        return Estimate(value, (events - value * followed) / exposure, Range.POSITIVE)
    lower, upper = gammaincinv(count, 0.025) if count else 0, gammaincinv(count + 1, 0.975)
    return Estimate(value, events / exposure, Range.POSITIVE, (float(lower / exposure), float(upper / exposure)))
