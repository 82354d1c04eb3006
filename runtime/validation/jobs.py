"""Each plan's work on each model: taken from an earlier run, or done in one pool and kept as soon as it ends."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import call
from typing import Any

from ...compiler.plan import Named, Validation, Value, digest_of
from ...compiler.plan.lazy import lazy
from ..context import Context
from ..results import Fold, HeldOut
from .findings import Findings
from .keeping import columns_of, content_of
from .parts import median_part
from .plans import KINDS
from .splits import Split
from .subject import Subject
from .trials import Trial, Tried


@dataclass(frozen=True, eq=False)
class Job:
    """One plan on one model."""

    plan: Named[Validation]
    subject: Subject
    shown: Split | None  # the parts on which it judges the subject's own fit, if it does
    repeats: list[list[Split]]
    in_full: bool  # False: only figures and notices are wanted

    @lazy
    def key(self) -> str:
        """The splits are in it as they came out, so whatever decides them counts: other plans, strata, the seed."""
        plan, subject = self.plan.node, self.subject
        columns = columns_of(subject.dataset, (child for child in plan.children if isinstance(child, Value)))
        waived = {waiver.kind for waiver in subject.context.plan.waivers if plan in waiver.subjects}
        own = content_of([plan, self.shown, self.repeats, self.in_full])
        return digest_of([subject.key, own, columns, sorted(waived)])

    @property
    def purpose(self) -> list[object]:
        return ["validation", self.key]

    def earlier(self) -> Findings | None:
        steps = self.subject.context.steps
        return steps and steps.find(self.purpose, partial(Findings.load, self.subject.loaded))

    def finished(self, final: Tried | None, repeats: list[Tried]) -> Findings:
        judging = repeats[0] if repeats else final
        assert judging
        parts = [*(final.parts if final else ()), *map(median_part, zip(*(one.parts for one in repeats), strict=True))]
        fits = tuple(partial(self.subject.arrived, fit) for fit in judging.fits) if repeats else ()
        found = Findings(parts, judging.prediction, fits)
        if afterwards := KINDS[self.plan.node.kind].afterwards:
            parts.append(afterwards(self.plan, self.held_out(found)))
        found = found if self.in_full else found.figures_alone()
        if steps := self.subject.context.steps:
            steps.keep(self.purpose, found.save)
        return found

    def held_out(self, found: Findings) -> HeldOut:
        subject, splits = self.subject, self.repeats[0] if self.repeats else [self.shown]
        assert found.prediction and splits[0]
        part, fits = [*splits[0].parts][-1], found.fits or [lambda: subject.final]
        folds = (Fold(own if own and part == "test" else subject.split, f) for own, f in zip(splits, fits, strict=True))
        return HeldOut(self.plan.name, part, subject, tuple(folds), found.prediction)

    @lazy
    def _trials(self) -> list[tuple[Trial, bool]]:
        """Each with whether it is one task. Many repeats fill the cores as they are, and then hold no predictions."""
        kind, are_many = KINDS[self.plan.node.kind], len(self.repeats) > 2 * self.subject.context.width
        return [
            (kind.trial(self.plan, self.subject, splits, n == 0), are_many and n > 0)
            for n, splits in enumerate(self.repeats)
        ]

    @property
    def tasks(self) -> list[Callable[[], Any]]:
        return [task for trial, is_one in self._trials for task in ([trial.whole] if is_one else trial.tasks)]

    def combined(self, results: Iterator[Any]) -> list[Tried]:
        """Takes the results of its `tasks`, and leaves the rest."""
        return [
            next(results) if is_one else trial.combined(islice(results, len(trial.splits)))
            for trial, is_one in self._trials
        ]


def fitted_whole(subjects: list[Subject], jobs: list[Job]) -> list[Subject]:
    """Each model in the development rows, and in those of any plan that judges a fit to all its own."""
    return list(dict.fromkeys([*subjects, *(job.subject for job in jobs if job.shown)]))


def findings_of(context: Context, subjects: list[Subject], jobs: list[Job]) -> dict[Job, Findings]:
    """Final fits come first, so that a fault in a model is told of the fit that the author knows."""
    found = {job: earlier for job in jobs if (earlier := job.earlier())}
    due = [job for job in jobs if job not in found]
    fitted = fitted_whole(subjects, jobs)
    judging = {subject: [job for job in due if job.shown and job.subject is subject] for subject in fitted}
    whole, further = [partial(_judged, *own) for own in judging.items()], [task for job in due for task in job.tasks]
    finals: dict[Job, Tried] = {}
    with closing(_worked(context, whole, further)) as results:
        for own in judging.values():
            finals.update(zip(own, next(results), strict=True))
            ended = (job for job in own if not job.repeats and not KINDS[job.plan.node.kind].afterwards)
            found |= {job: job.finished(finals.pop(job), []) for job in ended}
        found |= {job: job.finished(finals.pop(job, None), job.combined(results)) for job in due if job.repeats}
    # What comes afterwards has a pool of its own.
    found |= {job: job.finished(final, []) for job, final in finals.items()}
    return {job: found[job] for job in jobs}


def _worked(
    context: Context, whole: list[Callable[[], Any]], further: list[Callable[[], Any]]
) -> Generator[Any, None, None]:
    """One pool, unless there is a cluster: a final fit stays on the driver, which keeps it and spreads its trials."""
    if context.cluster:
        yield from context.map("Fitting", call, whole)
        yield from context.spread("Validating", call, further)
    else:
        yield from context.map("Fitting", call, [*whole, *further])


def _judged(subject: Subject, jobs: list[Job]) -> list[Tried]:
    fit = subject.final
    return [Trial(job.plan, subject, [job.shown]).assess(job.shown, fit) for job in jobs if job.shown]
