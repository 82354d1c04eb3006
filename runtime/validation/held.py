"""The plans that keep rows from the final fit, and the development rows that they leave."""

from dataclasses import replace

import numpy as np

from ...compiler import refusal
from ...compiler.plan import DAY, Constant, Named, Plan, Type, Validation
from ..dataset import Dataset, Floats, Integers
from ..extraction.times import comparable, shifted
from .groups import groups_of
from .splits import TEST, TRAIN, TUNE, Split, split_of

_SUPPLIED = {"train": TRAIN, "tune": TUNE, "tuning": TUNE, "validation": TUNE, "test": TEST, "held_out": TEST}


def external(_study: Plan, plan: Named[Validation], dataset: Dataset) -> Split:
    flag = dataset.numbers(plan.node.options["held_out"])
    if np.isnan(flag).any():
        raise refusal(
            f"the flag of `{plan.name}` is missing for some rows, so they are neither held out nor trained on",
            "say where they belong: external(coalesce(flag, false))",
            "or exclude them in `cohort`",
        )
    if flag.all() or not flag.any():
        fault = "holds out every row, which leaves none to train on" if flag.any() else "holds out no row"
        raise refusal(
            f"`{plan.name}` {fault}", "its flag must be true for some rows of the cohort and false for others"
        )
    return split_of(flag == 0, test=flag == 1)


def supplied(study: Plan, plan: Named[Validation], dataset: Dataset) -> Split:
    column = dataset.texts(plan.node.options["column"])
    names = 'its values must be "train", "tune" (or "tuning", "validation") and "test" (or "held_out")'
    labels = np.array([*(_SUPPLIED.get(level, -1) for level in column.levels), -1])[column.codes]
    if (labels < 0).any():
        fault = "is missing for some rows" if (column.codes < 0).any() else "has a value that names no part"
        raise refusal(f"the column of `{plan.name}` {fault}", names, "exclude any other rows in `cohort`")
    groups_of(study, plan, dataset, labels, np.ones(len(dataset), bool), "part")
    tune = labels == TUNE
    return _filled(plan, split_of(labels == TRAIN, tune if tune.any() else None, labels == TEST), names)


def temporal(study: Plan, plan: Named[Validation], dataset: Dataset) -> Split:
    index, kind = _index(study, dataset)
    test = _time(plan.node.options["test"], kind)
    tune = test if (written := plan.node.options["tune"]) is None else _time(written, kind)
    split = split_of(index < tune, None if written is None else (index >= tune) & (index < test), index >= test)
    ends = np.select([index < tune, index < test], [tune, test], np.inf)
    return _filled(plan, replace(split, ends=ends), "choose times that lie among the cohort's indexes")


def periods(study: Plan, plan: Validation, dataset: Dataset) -> tuple[Integers, list[str]]:
    """Per row, its period among those that have rows, and the start of each. They count from the test part's start."""
    index, kind = _index(study, dataset)
    start, per = _time(plan.options["test"], kind), plan.options["per"]
    steps = np.floor((index - start) / per.value)
    if per.months and kind.is_calendar:
        starts = np.arange(steps.min() - 1, steps.max() + 2) * per.months
        starts = shifted(np.full(len(starts), start), starts)
        starts = starts[np.searchsorted(starts, index, "right") - 1]
    else:
        starts = start + steps * per.value
    distinct, period = np.unique(starts, return_inverse=True)
    if not kind.is_calendar:
        return period, [f"{days:.10g}d" for days in distinct / DAY]
    unit = "s" if (distinct % DAY).any() else "D"
    return period, np.datetime_as_string(distinct.astype("datetime64[s]"), unit).tolist()


def _index(study: Plan, dataset: Dataset) -> tuple[Floats, Type]:
    assert study.cohort.index is not None and dataset.index is not None
    return dataset.index, study.cohort.index.type


def _time(time: Constant, index: Type) -> float:
    return float(comparable(np.array([time.value]), time.type, index)[0])


def _filled(plan: Named[Validation], split: Split, repair: str) -> Split:
    for name, rows in split.parts.items():
        if not rows.any():
            raise refusal(f"the `{name}` part of `{plan.name}` has no rows", repair)
    return split


def development_of(held: dict[str, Split], length: int) -> Split:
    """Trained on the rows that no plan holds out, and tuned on those that some plan tunes on and none tests."""
    train, tune, test = np.ones(length, bool), np.zeros(length, bool), np.zeros(length, bool)
    for split in held.values():
        train, tune, test = train & split.train, tune | split.tune, test | split.test
    names = ", ".join(f"`{name}`" for name in held)
    if not train.any():
        raise refusal(
            f"between them, {names} hold out every row", "leave some rows that no plan holds out, to train on"
        )
    if tune.any() and test[tune].all():
        raise refusal(f"between them, {names} test every row of the `tune` part", "leave some rows to tune on")
    development = split_of(train, tune & ~test if tune.any() else None)
    if ends := [split.ends for split in held.values() if split.ends is not None]:
        return replace(development, ends=np.where(test, np.inf, np.minimum.reduce(ends)))
    return development
