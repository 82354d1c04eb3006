"""How a plan departs from its lock, and why."""

from dataclasses import dataclass

from ..dsl.diagnostics import Diagnostic, StudyError, did_you_mean
from .diff import changes_between
from .english.wording import counted, listing
from .lock import locks_in
from .plan import Plan, Synthetic


@dataclass(frozen=True)
class Deviation:
    name: str  # under which the author gives a reason
    kind: str
    summary: str
    affects: tuple[str, ...]
    reason: str | None

    def __str__(self) -> str:
        return f"{self.summary} " + (f"Reason: “{self.reason}”" if self.reason else "No reason is given.")


def deviations_of(plan: Plan) -> list[Deviation]:
    """The changes in meaning since the lock in force, waivers first."""
    return _departures(locks_in(plan.lock)[-1].opened(), plan) if plan.lock else []


def amended(plan: Plan) -> set[str]:
    """The results that differ from a lock that was replaced. Locking again must not pass them off as first planned."""
    try:
        earlier = [lock.opened() for lock in locks_in(plan.lock)[:-1]] if plan.lock else []
    except StudyError:  # locked by another version, so nothing can be shown to have been kept
        return {named.name for named in plan.results}
    return {name for locked in earlier for deviation in _departures(locked, plan) for name in deviation.affects}


def _departures(locked: Plan, plan: Plan) -> list[Deviation]:
    reasons = dict(plan.reasons)
    if not (isinstance(locked.root, Synthetic) or isinstance(plan.root, Synthetic)):
        locked = locked.replace(written_root=plan.written_root)  # where the data are kept is no part of the plan
    found = [(c.name, c.kind, c.summary, c.affects) for c in changes_between(locked, plan) if c.substantive]
    if not found and locked.digest != plan.digest:
        found = [("plan", "changed", "The analysis hash has changed.", tuple(named.name for named in plan.results))]
    return [Deviation(name, kind, summary, affects, reasons.get(name)) for name, kind, summary, affects in found]


def standing(plan: Plan, deviations: int) -> str:
    """Whether and when the plan was locked, and whether it has been kept to."""
    if not plan.lock:
        return "The plan was not locked, so nothing here shows that it was specified in advance."
    *earlier, lock = locks_in(plan.lock)
    history = f", replacing {counted(len(earlier), 'earlier lock')} (the first on {earlier[0].when})" if earlier else ""
    since = counted(deviations, "deviation") if deviations else "no deviation"
    return f"Locked on {lock.when}{history}, with {since} since."


def history(plan: Plan) -> list[str]:
    """A line for each lock that was replaced."""
    return [
        f"An earlier plan, `{lock.hash}`, was locked on {lock.when}. "
        + (f"The next lock amended it. {' '.join(lock.amendments)}" if lock.amendments else "The next lock kept to it.")
        for lock in (locks_in(plan.lock)[:-1] if plan.lock else ())
    ]


def idle_reasons(plan: Plan) -> list[Diagnostic]:
    """A warning for each reason that explains nothing."""
    names = dict.fromkeys(deviation.name for deviation in deviations_of(plan))
    if names:
        hint = f"the deviations are called {listing(f'`{name}`' for name in names)}"
    else:
        hint = "remove it: the study " + ("keeps to its lock" if plan.lock else "has no lock")
    return [
        Diagnostic(
            f"the reason given for `{name}` matches no deviation",
            tuple(filter(None, (did_you_mean(name, names), hint))),
            severity="warning",
        )
        for name, _ in plan.reasons
        if name not in names
    ]
