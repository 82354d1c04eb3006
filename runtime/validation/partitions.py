"""The plans that divide a set of rows many times, by chance or by site. Each gives its splits, repeat by repeat."""

from dataclasses import dataclass, replace

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Named, Plan, Validation, ordered_levels
from ..context import Context
from ..dataset import Dataset, Integers, Mask
from ..models import folds
from .groups import clusters_of, groups_of
from .splits import NOWHERE, TEST, TUNE, UNUSED, Split

Repeats = list[list[Split]]


def kfold(context: Context, plan: Named[Validation], dataset: Dataset, within: Split) -> Repeats:
    dealer, count = _Dealer.of(context, plan, dataset, within), int(plan.node.options["folds"])
    if dealer.groups.max() + 1 < count:
        raise refusal(f"`{plan.name}` has more folds than {dealer.noun}, so a fold would be empty", "use fewer folds")
    repeats = [dealer.deal(repeat, count) for repeat in range(int(plan.node.options["repeats"]))]
    return [
        [replace(dealt, tested=n, key=(*dealt.key, n), name=f"fold {n + 1} of {dealt.name}") for n in range(count)]
        for dealt in repeats
    ]


def holdout(context: Context, plan: Named[Validation], dataset: Dataset, within: Split) -> Repeats:
    dealer, options = _Dealer.of(context, plan, dataset, within), plan.node.options
    shares = (1 - options["tune"] - options["test"], options["tune"], options["test"])
    repeats = []
    for repeat in range(int(options["repeats"])):
        size = options.get("oversample_first")
        dealt = dealer.deal_copies(repeat, shares, size) if size else dealer.deal(repeat, shares)
        split = replace(dealt, tested=TEST, tuned=TUNE if options["tune"] else NOWHERE)
        for name, rows in split.parts.items():
            if not rows.any():
                fault = f"the `{name}` part of `{plan.name}` is empty: there are too few {dealer.noun} for its share"
                raise refusal(fault, "give it a larger share")
        repeats.append([split])
    return repeats


def leave_one_out(context: Context, plan: Named[Validation], dataset: Dataset, within: Split) -> Repeats:
    site, rows = plan.node.options["site"], within.train
    sites = dataset.texts(site)
    codes = groups_of(context.plan, plan, dataset, sites.codes, rows, "site")
    present, places = np.unique(codes[rows], return_inverse=True)
    if len(present) < 2:
        raise refusal(
            f"the rows of `{plan.name}` are all of one site, so leaving it out leaves none to train on",
            "check the column, and which rows other plans hold out",
        )
    seen = [sites.levels[code] for code in present]
    order = {name: n for n, name in enumerate(ordered_levels(site, seen))}
    labels = _labels(rows, np.array([order[name] for name in seen])[places])
    return [[Split(labels, n, key=("site", n), ends=within.ends, name=name) for name, n in order.items()]]


@dataclass(frozen=True)
class _Dealer:
    """Deals patients or clusters out at random."""

    context: Context
    plan: Named[Validation]
    within: Split
    clusters: Integers | None
    groups: Integers  # per row that is dealt, from 0 with no gaps
    strata: Integers

    @classmethod
    def of(cls, context: Context, plan: Named[Validation], dataset: Dataset, within: Split) -> "_Dealer":
        clusters = clusters_of(context.plan, plan, dataset, within.train)
        groups = np.unique((dataset.patient if clusters is None else clusters)[within.train], return_inverse=True)[1]
        return cls(context, plan, within, clusters, groups, _strata(context.plan, dataset, within, groups)[groups])

    @property
    def noun(self) -> str:
        return "patients" if self.clusters is None else "clusters"

    def deal(self, repeat: int, parts: int | tuple[float, ...]) -> Split:
        key = (self.plan.node.kind, repeat)
        dealt = folds.split(self.context.random(*key), self.groups, self.strata, parts)
        labels = _labels(self.within.train, dealt)
        return Split(labels, key=key, clusters=self.clusters, ends=self.within.ends, name=f"repeat {repeat + 1}")

    def deal_copies(self, repeat: int, shares: tuple[float, ...], size: int) -> Split:
        """Rows drawn with replacement, each copy dealt on its own."""
        key, rows = ("oversampled", repeat), np.flatnonzero(self.within.train)
        random = self.context.random(*key)
        picks = random.integers(len(rows), size=size)
        parts = folds.split(random, np.arange(size), self.strata[picks], shares)
        labels = _labels(self.within.train, np.zeros(len(rows), np.int64))
        drawn = np.array([np.bincount(rows[picks[parts == n]], minlength=len(labels)) for n in range(len(shares))])
        return Split(labels, key=key, ends=self.within.ends, name=f"repeat {repeat + 1}", drawn=drawn.astype(float))


def _strata(study: Plan, dataset: Dataset, within: Split, groups: Integers) -> Integers:
    """Per group, which of the outcomes it has. The rarest comes first, whatever the order in which they are written."""
    had = []
    for outcome in study.strata:
        observed = dataset.outcomes[outcome]
        events = folds.has_outcome(dataset, outcome, within.horizon(dataset, observed)) & ~within.purged(observed)
        had.append(np.bincount(groups, events[within.train]) > 0)
    strata = np.zeros(groups.max() + 1, np.int64)
    for flags in sorted(had, key=lambda flags: (flags.sum(), flags.tobytes())):
        strata = np.unique(2 * strata + flags, return_inverse=True)[1]
    return strata


def _labels(rows: Mask, places: Integers) -> Integers:
    labels = np.full(len(rows), UNUSED, np.min_scalar_type(-1 - int(places.max())))
    labels[rows] = places
    return labels
