"""Every plan on every model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ...compiler import refusal
from ...compiler.english.wording import length, listing
from ...compiler.plan import Named, Plan, Validation
from ..context import Context
from ..dataset import Dataset, Flags, Times
from ..notices import Notice
from ..results import Validated
from .findings import Findings
from .held import development_of
from .jobs import Job, findings_of, fitted_whole
from .plans import KINDS
from .splits import Split, split_of
from .subject import Subject
from .tables import Found, metrics_of, tables_of

_FEW_SITES = 3


def validate(context: Context, dataset: Dataset) -> Validated:
    subjects, shown, findings, notices = _worked(context, dataset, in_full=True)
    jobs = {(job.plan.name, job.subject.written.name): job for job in findings}
    return Validated(
        fits={subject.written.name: subject.final for subject in subjects},
        parts={name: split.parts for name, split in shown.items()},
        **tables_of(_named_parts(findings)),
        notices=notices,
        subjects={subject.written.name: subject for subject in subjects},
        work={names: job.held_out(findings[job]) for names, job in jobs.items()},
        keys={names: job.key for names, job in jobs.items()} if context.steps else {},
    )


def figures_of(context: Context, dataset: Dataset) -> tuple[pl.DataFrame, list[Notice], list[Sequence[object]]]:
    """The `metrics` and `notices` of `validate`, and the purposes of their steps, which hold no prediction."""
    subjects, _, findings, notices = _worked(context, dataset, in_full=False)
    fitted = fitted_whole(subjects, list(findings))
    steps = [*(one.purpose(one.is_printed) for one in fitted), *(j.purpose for j in findings)] if context.steps else []
    return metrics_of(_named_parts(findings)), notices, list(steps)


def _worked(
    context: Context, dataset: Dataset, in_full: bool
) -> tuple[list[Subject], dict[str, Split], dict[Job, Findings], list[Notice]]:
    plan, notices = context.plan, list[Notice]()
    held = _held_out(plan, dataset)
    development = development_of(held, len(dataset))
    subjects = list(context.map("Preparing", partial(Subject.bound, context, dataset, split=development), plan.models))
    shown = {name: _as_fitted(split, development) for name, split in held.items()}
    jobs = [job for v in plan.validations for job in _jobs(v, subjects, shown.get(v.name), notices, in_full)]
    findings = findings_of(context, subjects, jobs)
    for subject in subjects:
        notices += [*subject.final.notices(subject.written), *_about_later_parts(subject)]
    for names, part in _named_parts(findings):
        own = {"plan": names["plan"], "model": names["model"]}
        notices += [replace(notice, names=notice.names | own) for notice in part.notices]
    return subjects, shown, findings, notices


def _named_parts(findings: dict[Job, Findings]) -> list[Found]:
    return [
        ({"plan": job.plan.name, "model": job.subject.written.name, "part": part.name}, part)
        for job, found in findings.items()
        for part in found.parts
    ]


def development_split(plan: Plan, dataset: Dataset) -> Split:
    """What the final fit is trained and tuned on."""
    return development_of(_held_out(plan, dataset), len(dataset))


def _held_out(plan: Plan, dataset: Dataset) -> dict[str, Split]:
    return {v.name: hold(plan, v, dataset) for v in plan.validations if (hold := KINDS[v.node.kind].hold_out)}


def _as_fitted(own: Split, development: Split) -> Split:
    """A plan's parts, less the rows that other plans keep from the final fit."""
    tune = own.tune & development.tune
    return replace(split_of(development.train, tune if tune.any() else None, own.test), ends=development.ends)


def _jobs(
    plan: Named[Validation], subjects: list[Subject], held: Split | None, notices: list[Notice], in_full: bool
) -> Iterator[Job]:
    kind, first = KINDS[plan.node.kind], subjects[0]
    within = _own_rows(plan, first.dataset, first.split, notices)
    repeats = kind.divide(first.context, plan, first.dataset, within) if kind.divide else []
    if plan.node.options.get("oversample_first"):
        text = (
            "`{plan}` tests a model on copies of its own training rows, so its figures overstate performance. They "
            "weigh each row by its copies; its counts are of distinct rows."
        )
        notices.append(Notice(text, {"plan": plan.name}))
    if plan.node.kind == "leave_one_out" and len(repeats[0]) <= _FEW_SITES:
        text = (
            "`{plan}` pools only {sites} sites, too few to learn how much sites differ, so its pooled intervals are "
            "unreliable. Read each site's own figures."
        )
        notices.append(Notice(text, {"plan": plan.name, "sites": str(len(repeats[0]))}))
    shown = held or replace(split_of(within.train), ends=within.ends)
    for subject in subjects:
        if plan.node.models is None or subject.written.node in plan.node.models:
            own = subject if within is subject.split else replace(subject, split=within)
            yield Job(plan, own, shown if kind.reports_final else None, repeats, in_full)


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


def _about_later_parts(subject: Subject) -> Iterator[Notice]:
    """What a split by time cost the model, or could not do for it."""
    split, outcome, names = subject.split, subject.outcome, {"model": subject.written.name}
    if split.ends is None:
        return
    if purged := int(np.count_nonzero(subject.learner.usable & split.purged(outcome))):
        text = "{rows} rows are left out of `{model}`, since their outcome window reaches the next part."
        yield Notice(text, names, {"rows": purged}, warning=False)
    horizon = split.horizon(subject.dataset, outcome)
    if horizon is not None and isinstance(outcome, Times):
        longest = horizon[split.train].max()
        if beyond := [length(time) for time in outcome.horizons if time > longest]:
            yield Notice(
                "The model `{model}` cannot reach {horizon}, since `temporal` censors its training rows where the next "
                "part starts. Start that part later, or predict at an earlier time. To train on all of their "
                "follow-up, even what came after that start, hold the later rows out with external(index >= ...).",
                names | {"horizon": listing(beyond, "or")},
            )
    if outcome.closes is None if isinstance(outcome, Flags) else not outcome.in_days:
        yield Notice(
            "The outcome of `{model}` has no place in time, so training rows could not be purged or censored at the "
            "next part, and may hold what happened after it began. Define it from dated events, or give its time a "
            "unit.",
            names,
        )
