"""Limited-memory BFGS: curvature learned from the last few steps."""

from collections import deque
from collections.abc import Callable

from ...dataset import Floats

_REMEMBERED = 10


class Secants:
    def __init__(self) -> None:
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_REMEMBERED)

    def add(self, step: Floats, fall: Floats) -> None:
        """`fall` is how far the gradient fell over the step."""
        if (curvature := float(step @ fall)) > 0:
            self._pairs.append((step, fall, curvature))

    def step(self, gradient: Floats, inverse: Callable[[Floats], Floats]) -> Floats:
        """Towards the maximum. `inverse` multiplies by a guess at the inverse of the information."""
        shares = []
        for step, fall, curvature in reversed(self._pairs):
            shares.append(step @ gradient / curvature)
            gradient = gradient - shares[-1] * fall
        direction = inverse(gradient)
        if self._pairs:
            _, fall, curvature = self._pairs[-1]
            direction *= curvature / (fall @ inverse(fall))
        for (step, fall, curvature), share in zip(self._pairs, reversed(shares), strict=True):
            direction += (share - fall @ direction / curvature) * step
        return direction
