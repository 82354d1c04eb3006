"""A tuned model with the options that one fit chose, for refits that should not search again."""

from ...compiler.plan import NamedModel
from .choices import axes_of, carried, chosen
from .grouping import GroupedFit
from .interface import Fit
from .narrowing import NarrowedFit
from .tuning import TunedFit


def settled(fit: Fit, written: NamedModel, variant: NamedModel | None = None) -> NamedModel:
    """`written` with the fit's choices in place of `tune(...)` and `select`. With `by`, those of the largest group.

    Given a `variant` of the model, that in its place, which is left as it is if it has other things to choose from.
    """
    target = variant or written
    if not axes_of(written.node.options):
        return target
    if isinstance(fit, NarrowedFit):
        fit = fit.inner
    if isinstance(fit, GroupedFit):
        _, fit = max(zip(fit.state.groups, fit.fits, strict=True), key=lambda pair: pair[0].share)
    assert isinstance(fit, TunedFit)
    point = carried(fit.state.point, written, target)
    return target if point is None else chosen(target, point)
