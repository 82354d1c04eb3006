"""Which points to try: a whole grid, or a Parzen search."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from .choices import Axis, Point

if TYPE_CHECKING:
    import optuna

Losses = Callable[[Sequence[Point]], list[float | None]]  # None: the trial failed

_RANDOM_START = 10  # the most trials before the search is guided
_AT_ONCE = 2  # guided trials, so that two cores have work. It is fixed, since it changes which points are tried
_REDRAWS = 200  # for each trial, of points that were tried already


def grid(axes: list[Axis], most: int) -> list[Point] | None:
    """Every point, unless there are too many."""

    def beyond(point: Point, rest: list[Axis]) -> Iterator[Point]:
        if not rest:
            yield point
        elif not rest[0].applies(point):
            yield from beyond(point, rest[1:])
        else:
            for value in rest[0].grid or ():
                yield from beyond(point | {rest[0].name: value}, rest[1:])

    if any(axis.grid is None for axis in axes):
        return None
    points = list(islice(beyond({}, axes), most + 1))
    return points if len(points) <= most else None


def parzen(axes: list[Axis], trials: int, seed: int, losses: Losses) -> list[tuple[Point, float | None]]:
    """No point is tried twice: where the search returns to one, another is drawn at random."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    start = min(_RANDOM_START, (trials + 1) // 2)
    guided = optuna.samplers.TPESampler(seed=seed, n_startup_trials=start)
    blind = optuna.samplers.RandomSampler(seed + 1)
    study = optuna.create_study(sampler=guided)
    tried: list[tuple[Point, float | None]] = []
    while wanted := min(_AT_ONCE if tried else start, trials - len(tried)):
        asked: list[tuple[optuna.Trial, Point]] = []
        for _ in range(wanted * _REDRAWS):
            point = _suggested(trial := study.ask(), axes)
            if point in [*(own for own, _ in tried), *(own for _, own in asked)]:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which the sampler ignores
                study.sampler = blind
                continue
            study.sampler = guided
            asked.append((trial, point))
            if len(asked) == wanted:
                break
        if not asked:
            break
        for (trial, point), loss in zip(asked, losses([point for _, point in asked]), strict=True):
            study.tell(trial, float("inf") if loss is None else loss)
            tried.append((point, loss))
    return tried


def _suggested(trial: "optuna.Trial", axes: list[Axis]) -> Point:
    point: Point = {}
    for axis in (axis for axis in axes if axis.applies(point)):
        if axis.choices:
            point[axis.name] = trial.suggest_categorical(axis.name, list(range(len(axis.choices))))
        elif axis.grid:
            point[axis.name] = trial.suggest_int(axis.name, int(axis.low), int(axis.high), log=axis.log)
        else:
            point[axis.name] = trial.suggest_float(axis.name, axis.low, axis.high, log=axis.log)
    return point
