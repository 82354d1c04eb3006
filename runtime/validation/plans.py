"""The kinds of validation plan. A new kind is one entry in `KINDS`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Named, Plan, Validation, Value
from ..dataset import Dataset, Mask
from .bootstrap import corrected
from .parts import Part, assess
from .subject import Subject


@dataclass(frozen=True)
class Kind:
    # Its parts for one model, given its options and its rows: `train`, and any that it holds out.
    run: Callable[[Subject, Validation, dict[str, Mask]], Iterator[Part]]
    # The parts that it keeps from the final fit, if it does.
    hold_out: Callable[[Named[Validation], Dataset], dict[str, Mask]] | None = None


def _fit_once(subject: Subject, _plan: Validation, rows: dict[str, Mask]) -> Iterator[Part]:
    fit = subject.fit_on(rows["train"])
    part, training = assess(subject, "train", fit, rows["train"])
    yield part
    yield from (assess(subject, name, fit, held, training)[0] for name, held in rows.items() if name != "train")


def _bootstrap(subject: Subject, plan: Validation, rows: dict[str, Mask]) -> Iterator[Part]:
    part, apparent = assess(subject, "train", subject.fit_on(rows["train"]), rows["train"])
    yield part
    yield corrected(subject, rows["train"], apparent, int(plan.options["resamples"]))


def _external(plan: Named[Validation], dataset: Dataset) -> dict[str, Mask]:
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
    return {"test": flag == 1}


KINDS = {
    "apparent": Kind(_fit_once),
    "bootstrap": Kind(_bootstrap),
    "external": Kind(_fit_once, _external),
}


def values_needed(plan: Plan) -> Iterable[Value]:
    return [child for named in plan.validations for child in named.node.children if isinstance(child, Value)]
