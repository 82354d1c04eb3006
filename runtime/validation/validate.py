"""Every plan on every model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Named, Plan, Validation
from ..context import Context
from ..dataset import Dataset, Flags
from ..models import learner
from ..notices import Notice
from ..results import HeldOut, Validated
from .held import development_of
from .parts import Part, median_part
from .plans import KINDS
from .splits import Split, split_of
from .subject import Subject
from .tables import Found, tables_of
from .trials import Final, Trial


def validate(context: Context, dataset: Dataset) -> Validated:
    plan, notices = context.plan, list[Notice]()
    held = _held_out(plan, dataset)
    development = development_of(held, len(dataset))
    learners = context.map("Preparing", lambda written: learner(context, written, dataset), plan.models)
    subjects = [Subject(context, dataset, *own, development) for own in zip(plan.models, learners, strict=True)]
    shown = {name: _as_fitted(split, development) for name, split in held.items()}
    trials = [own for v in plan.validations for own in _trials(v, subjects, shown.get(v.name), notices)]
    for _ in context.map("Fitting", lambda task: task(), _tasks(subjects, [one for own in trials for one in own])):
        pass
    for subject in subjects:
        notices += [*subject.final.notices(subject.written), *_about_later_parts(subject)]
    found: list[Found] = []
    work: dict[tuple[str, str], HeldOut] = {}
    for own in trials:
        names = {"plan": own[0].plan.name, "model": own[0].subject.written.name}
        work[names["plan"], names["model"]] = kept = [trial.work for trial in own if trial.work][-1]
        for part in _parts(own, kept):
            found.append((names | {"part": part.name}, part))
            notices += [replace(notice, names=notice.names | names) for notice in part.notices]
    return Validated(
        fits={subject.written.name: subject.final for subject in subjects},
        parts={name: split.parts for name, split in shown.items()},
        **tables_of(found),
        notices=notices,
        subjects={subject.written.name: subject for subject in subjects},
        work=work,
    )


def development_split(plan: Plan, dataset: Dataset) -> Split:
    """What the final fit is trained and tuned on."""
    return development_of(_held_out(plan, dataset), len(dataset))


def _held_out(plan: Plan, dataset: Dataset) -> dict[str, Split]:
    return {v.name: hold(plan, v, dataset) for v in plan.validations if (hold := KINDS[v.node.kind].hold_out)}


def _as_fitted(own: Split, development: Split) -> Split:
    """A plan's parts, less the rows that other plans keep from the final fit."""
    tune = own.tune & development.tune
    return replace(split_of(development.train, tune if tune.any() else None, own.test), ends=development.ends)


def _trials(
    plan: Named[Validation], subjects: list[Subject], held: Split | None, notices: list[Notice]
) -> Iterator[list[Trial]]:
    """For each of the plan's models, that of the fit to all its rows and then one for each repeat."""
    kind, first = KINDS[plan.node.kind], subjects[0]
    within = _own_rows(plan, first.dataset, first.split, notices)
    repeats = kind.divide(first.context, plan, first.dataset, within) if kind.divide else []
    if plan.node.options.get("oversample_first"):
        text = (
            "`{plan}` tests a model on copies of its own training rows, so its figures overstate performance. They "
            "weigh each row by its copies; its counts are of distinct rows."
        )
        notices.append(Notice(text, {"plan": plan.name}))
    shown = held or replace(split_of(within.train), ends=within.ends)
    for subject in subjects:
        if plan.node.models is None or subject.written.node in plan.node.models:
            own = subject if within is subject.split else replace(subject, split=within)
            final = [Final(plan, own, [shown])] if kind.reports_final else []
            yield [*final, *(kind.trial(plan, own, splits, n == 0) for n, splits in enumerate(repeats))]


def _own_rows(plan: Named[Validation], dataset: Dataset, development: Split, notices: list[Notice]) -> Split:
    on = plan.node.options.get("on")
    if on is None:
        return development
    flag = dataset.numbers(on)
    if not (flag == 1).any():
        raise refusal(f"`on` of `{plan.name}` is true for no row", "check the flag, or leave `on` out")
    if missing := int(np.isnan(flag).sum()):
        text = "`on` of `{plan}` is missing for {rows} rows, which that plan leaves out."
        notices.append(Notice(text, {"plan": plan.name}, {"rows": missing}))
    return development if np.array_equal(flag == 1, development.train) else replace(split_of(flag == 1), key=("on",))


def _tasks(subjects: list[Subject], trials: list[Trial]) -> list[Callable[[], None]]:
    """Final fits come first, so that a fault in a model is told of the fit that the author knows."""
    finals: dict[Subject, list[Trial]] = {subject: [] for subject in subjects}
    for trial in trials:
        if isinstance(trial, Final):
            finals.setdefault(trial.subject, []).append(trial)

    def fit_and_assess(subject: Subject) -> None:
        fit = subject.final
        for trial in finals[subject]:
            trial.assess(trial.splits[0], fit)

    others = (task for trial in trials if not isinstance(trial, Final) for task in trial.tasks)
    return [*(partial(fit_and_assess, subject) for subject in finals), *others]


def _parts(trials: list[Trial], work: HeldOut) -> Iterator[Part]:
    yield from (part for trial in trials if isinstance(trial, Final) for part in trial.parts)
    yield from map(median_part, zip(*(trial.parts for trial in trials if not isinstance(trial, Final)), strict=True))
    if afterwards := KINDS[trials[0].plan.node.kind].afterwards:
        yield afterwards(trials[0].plan, work)


def _about_later_parts(subject: Subject) -> Iterator[Notice]:
    """What a split by time cost the model, or could not do for it."""
    split, outcome, names = subject.split, subject.outcome, {"model": subject.written.name}
    if split.ends is None:
        return
    if purged := int(np.count_nonzero(subject.learner.usable & split.purged(outcome))):
        text = "{rows} rows are left out of `{model}`, since their outcome window reaches the next part."
        yield Notice(text, names, {"rows": purged}, warning=False)
    if outcome.closes is None if isinstance(outcome, Flags) else not outcome.in_days:
        yield Notice(
            "The outcome of `{model}` has no place in time, so training rows could not be purged or censored at the "
            "next part, and may hold what happened after it began. Define it from dated events, or give its time a "
            "unit.",
            names,
        )
