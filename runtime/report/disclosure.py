"""The one place where results are made safe to leave a secure environment."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from ...compiler.plan import Plan
from ..notices import Notice

RARE_LEVEL = "(rare level)"
IDENTIFYING = ("id", "index", "sentence")  # columns of a private table that say whose a row is
_ANY_MODEL = "\0"
_MENTION = re.compile(f"(?:([Tt])he model )?`{_ANY_MODEL}`")


@dataclass(frozen=True)
class Policy:
    name: str
    limit: int  # a count from 1 to this is hidden
    step: int  # other counts are rounded to a multiple of this
    statement: str
    rounds: bool = False  # every count; otherwise those that a table declares `exact` are left so

    @property
    def hides(self) -> bool:
        return self.limit > 0

    def small(self, count: int) -> bool:
        return 0 < count <= self.limit

    def is_small(self, count: pl.Expr) -> pl.Expr:
        return count.is_between(1, self.limit).fill_null(False)

    def spell(self, count: int) -> str:
        rounded = pl.select(self.rounded(pl.lit(count, pl.Int64))).item()
        return f"{self.limit} or fewer" if self.small(count) else f"{rounded:,}"

    def rounded(self, count: pl.Expr) -> pl.Expr:
        """To the nearest step that does not read as a small count."""
        nearest = (count + self.step // 2) // self.step * self.step
        return pl.when(self.is_small(nearest)).then(nearest + self.step).otherwise(nearest)


NONE = Policy("none", 0, 1, "No disclosure control was applied: counts are exact and nothing is hidden.")
OPENSAFELY = Policy(
    "opensafely",
    7,
    5,
    "Counts of 1 to 7 patients are hidden, with any figure that would give them away. Other counts are rounded to "
    "the nearest 5, and percentages come from the rounded counts, so they may not add up.",
    rounds=True,
)
CMS = Policy(
    "cms",
    10,
    5,
    "Counts of 1 to 10 patients are hidden, with any count or figure that would give them away. The cohort's flow and "
    "characteristics are exact. Other counts, unless they repeat one of those, are rounded to the nearest 5 above 10.",
)
POLICIES = {policy.name: policy for policy in (NONE, OPENSAFELY, CMS)}


def policy_for(plan: Plan, synthetic: bool) -> Policy:
    """`synthetic` is whether the data that were actually read came from the built-in health system."""
    return POLICIES[plan.report.disclosure or ("none" if synthetic else "opensafely")]


@dataclass(frozen=True)
class Table:
    """Exact results, with what each column is. A column that is not a label, a count or a figure is never released."""

    frame: pl.DataFrame
    labels: tuple[str, ...]  # text and numbers from the study; `before` must deal with any that come from the data
    counts: tuple[str, ...]  # of patients, rows or events: rounded, or hidden if small
    figures: tuple[str, ...]  # hidden with any small count in their row, as is text that explains them
    support: tuple[str, ...]  # numbers of patients: if one is small, the row's counts and figures are all hidden
    # For a count, the rows in which a policy that does not round everything leaves it exact. Exact counts can be
    # subtracted across tables, so a table may declare this only if it answers for all such differences.
    exact: Mapping[str, pl.Expr] = field(default_factory=dict)
    # Each entry names the labels shared by rows whose counts add up to a known total.
    sums: tuple[tuple[str, ...], ...] = ()
    # A flag, which `before` may add: beside an exact count, the row's own would all but give away a small one.
    telling: str | None = None
    # For a figure that is a ratio of counts, the column that says how far one patient moves it (null: it is not one).
    grains: tuple[tuple[str, str], ...] = ()
    # Pools or renames what is rare, or raises a row's support. It runs only under a policy that hides.
    before: Callable[[pl.DataFrame, Policy], pl.DataFrame] = lambda frame, _policy: frame
    # Adds what follows from the released numbers, such as percentages. It never sees the exact ones.
    after: Callable[[pl.DataFrame], pl.DataFrame] = lambda frame: frame
    # Its rows are single patients', so it is written only under `private/`. A policy that hides also leaves out every
    # figure made from it.
    private: bool = False
    filed: bool = True  # False: it serves the page alone, and has no CSV file


def release_all(tables: dict[str, Table], policy: Policy, private: bool) -> dict[str, pl.DataFrame]:
    """Unless they are for the `private` report, no table says whose a row is, whatever the policy."""
    return {
        name: release(table, policy).drop(IDENTIFYING if table.private and not private else (), strict=False)
        for name, table in tables.items()
        if not (table.private and policy.hides)
    }


def release(table: Table, policy: Policy) -> pl.DataFrame:
    """The declared columns under the policy. What is hidden is null, in a row where `hidden` is true."""
    if policy.hides:
        frame = _hide(_coarsen(table.before(table.frame, policy), table), table, policy)
    else:
        frame = table.frame.with_columns(hidden=False)
    return table.after(frame.select(*table.labels, *table.counts, *table.figures, "hidden"))


def release_notice(notice: Notice, policy: Policy) -> str:
    """The notice as text, with its counts rounded or hidden and its rare levels unnamed."""
    counts = {key: policy.spell(count) for key, count in notice.counts.items()}
    rare = {key for key, (_, patients) in notice.levels.items() if policy.hides and patients <= policy.limit}
    levels = {key: RARE_LEVEL if key in rare else level for key, (level, _) in notice.levels.items()}
    return notice.text.format_map(notice.names | counts | levels)


def release_notices(notices: Iterable[Notice], policy: Policy) -> list[str]:
    """Each once. Those that, as released, differ only in their model become one."""
    models: dict[str, dict[str, None]] = {}
    for notice in notices:
        mergeable = notice.text.count("{model}") == notice.text.count("`{model}`") == 1 and "model" in notice.names
        general = replace(notice, names=notice.names | {"model": _ANY_MODEL}) if mergeable else notice
        models.setdefault(release_notice(general, policy), {})[notice.names["model"] if mergeable else ""] = None
    return [_of_models(text, list(names)) for text, names in models.items()]


def _of_models(text: str, names: list[str]) -> str:
    if len(names) == 1:
        return text.replace(_ANY_MODEL, names[0])
    listed = f"{', '.join(f'`{name}`' for name in names[:-1])} and `{names[-1]}`"
    return _MENTION.sub(lambda found: f"{'Each' if found[1] == 'T' else 'each'} of the models {listed}", text)


def _hide(frame: pl.DataFrame, table: Table, policy: Policy) -> pl.DataFrame:
    unsupported = frame.with_columns(_any_small(table.support, policy).alias("hidden"))["hidden"]
    withheld = {name: unsupported | frame.select(policy.is_small(pl.col(name))).to_series() for name in table.counts}
    without_figures = pl.any_horizontal(unsupported, *withheld.values())
    if not policy.rounds:
        if table.telling:
            withheld = {name: mask | frame[table.telling] for name, mask in withheld.items()}
        withheld = {name: _with_complements(frame, name, mask, table, policy) for name, mask in withheld.items()}
    rounded = {name: policy.rounded(pl.col(name)) for name in table.counts}
    if not policy.rounds:
        rounded |= {name: pl.when(rows).then(name).otherwise(rounded[name]) for name, rows in table.exact.items()}
    return frame.with_columns(
        *(pl.when(~mask).then(rounded[name]).alias(name) for name, mask in withheld.items()),
        *(pl.when(~without_figures).then(name).alias(name) for name in table.figures),
        hidden=pl.any_horizontal(unsupported, *withheld.values()),
    )


def _any_small(columns: tuple[str, ...], policy: Policy) -> pl.Expr:
    return pl.any_horizontal(pl.lit(False), *(policy.is_small(pl.col(name)) for name in columns))


def _with_complements(frame: pl.DataFrame, column: str, withheld: pl.Series, table: Table, policy: Policy) -> pl.Series:
    """Exact counts can be subtracted: hide the smallest others until no sum leaves one count, or a small one, over.

    Where sums cross, the hidden cells fill a rectangle, since several sums together can solve other patterns.
    """
    counts, hidden = frame[column].fill_null(0).to_list(), withheld.to_list()
    numbered = frame.with_row_index("_row")
    groups = [rows for keys in table.sums for rows in numbered.group_by(keys, maintain_order=True).agg("_row")["_row"]]
    changed = True
    while changed:
        changed = False
        for rows in groups:
            gone = [counts[row] for row in rows if hidden[row]]
            shown = [row for row in rows if not hidden[row] and counts[row]]
            if shown and (len(gone) == 1 or policy.small(sum(gone))):
                hidden[min(shown, key=counts.__getitem__)] = changed = True
        open_sums = Counter(row for rows in groups if any(hidden[row] for row in rows) for row in rows)
        for row in (row for row, sums in open_sums.items() if sums > 1 and not hidden[row]):
            hidden[row] = changed = True
    return pl.Series(hidden, dtype=pl.Boolean)


def _coarsen(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """A ratio at full precision names its numerator and denominator, so round it to a step of 2 to 5 patients."""
    return frame.with_columns(_on_grid(figure, grain).alias(figure) for figure, grain in table.grains)


def _on_grid(figure: str, grain: str) -> pl.Expr:
    widest = 5 * pl.col(grain)
    decade = 10.0 ** (widest.log10() + 1e-9).floor()
    step = decade * pl.when(widest >= 5 * decade).then(5).when(widest >= 2 * decade).then(2).otherwise(1)
    steps = pl.col(figure) / step
    # An interval or an error may only widen.
    whole = {"lower": (steps + 1e-9).floor(), "upper": (steps - 1e-9).ceil(), "se": steps.ceil()}.get(
        figure, steps.round()
    )
    return pl.when(widest.is_finite() & (widest > 0)).then((whole * step).round(12) + 0.0).otherwise(figure)
