"""The rows that a new model needs, by the three criteria of Riley and colleagues (Statistics in Medicine, 2019)."""

from math import ceil, exp, log
from typing import NamedTuple

SHRINKAGE = 0.9
MARGIN = 0.05  # of the optimism in Nagelkerke's R², and of the overall risk
SHARE_OF_MAXIMUM = 0.15  # the R² that is assumed if none is given
Z = 1.96


class Required(NamedTuple):
    r2: float  # Cox-Snell
    max_r2: float
    for_shrinkage: int
    for_optimism: int
    for_precision: int | None  # None: there is no horizon at which to estimate a risk
    required: int


def for_flag(parameters: int, prevalence: float, r2: float | None) -> Required | None:
    """None if the outcome cannot reach that R²."""
    likelihood = prevalence * log(prevalence) + (1 - prevalence) * log(1 - prevalence)
    return _required(parameters, likelihood, r2, ceil((Z / MARGIN) ** 2 * prevalence * (1 - prevalence)))


def for_time(
    parameters: int, rate: float, follow_up: float, horizon: float | None, r2: float | None
) -> Required | None:
    """Under a constant rate. `follow_up` is the mean, in the unit of the rate and the horizon."""
    share, precision = rate * follow_up, None
    if horizon:
        # The lower end of the risk's interval is the further: find the error in the rate that takes it to the margin.
        error = rate + log(exp(-rate * horizon) + MARGIN) / horizon
        precision = ceil(rate * (Z / error) ** 2 / follow_up)
    return _required(parameters, share * log(share) - share, r2, precision)


def _required(parameters: int, likelihood: float, r2: float | None, precision: int | None) -> Required | None:
    """`likelihood` is the log likelihood per row of a model with no predictor."""
    most = 1 - exp(2 * likelihood)
    assumed = SHARE_OF_MAXIMUM * most if r2 is None else r2
    if assumed >= min(most, SHRINKAGE):
        return None

    def rows_for(shrinkage: float) -> int:
        return ceil(parameters / ((shrinkage - 1) * log(1 - assumed / shrinkage)))

    sizes = rows_for(SHRINKAGE), rows_for(assumed / (assumed + MARGIN * most))
    return Required(assumed, most, *sizes, precision, max(*sizes, precision or 0))
