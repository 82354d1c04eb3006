"""All that a reviewer is told of two versions."""

from dataclasses import dataclass

from ..english.wording import listing
from .changes import changes_between
from .runs import Grid, figures_between, inputs_between
from .sides import Change
from .versions import Version

MOST_AFFECTED = 12  # of one kind, outside JSON


@dataclass(frozen=True)
class Review:
    old: Version
    new: Version
    changes: list[Change]
    notes: list[str]
    grids: list[Grid]

    @property
    def differs(self) -> bool:
        return any(change.substantive for change in self.changes)

    @property
    def verdict(self) -> str:
        count = sum(change.substantive for change in self.changes)
        return f"The analysis differs: {count:,} change{'s' * (count > 1)}." if count else "The analysis is the same."

    @property
    def sections(self) -> dict[str, list[Change]]:
        substantive = [change for change in self.changes if change.substantive]
        sections = {
            "Waivers": [change for change in substantive if change.waiver],
            "Changes to the analysis": [change for change in substantive if not change.waiver],
            "Changes that leave the analysis the same": [change for change in self.changes if not change.substantive],
        }
        return {title: changes for title, changes in sections.items() if changes}

    def reach(self, change: Change) -> str:
        """What a change affects, kind by kind."""
        affected, plan = set(change.affects), self.new.plan
        if len(affected) > 1 and affected >= {named.name for named in plan.results}:
            return "Affects every result."
        kinds = {
            ("feature", "features"): "features",
            ("outcome", "outcomes"): "outcomes",
            ("model", "models"): "models",
            ("validation plan", "validation plans"): "validations",
            ("analysis", "analyses"): "analyses",
        }
        parts = []
        for words, field in kinds.items():
            own = {named.name for side in (self.old.plan, plan) for named in getattr(side, field)}
            if names := [f"`{name}`" for name in change.affects if name in own]:
                more = len(names) - MOST_AFFECTED
                shown = [*names[:MOST_AFFECTED], f"{more:,} more"] if more > 1 else names
                parts.append(f"the {words[len(names) > 1]} {listing(shown)}")
        return f"Affects {'; '.join(parts)}." if parts else ""


def review_of(old: Version, new: Version) -> Review:
    notes, grids = [], []
    if borrowed := dict.fromkeys(f"“{path}”" for path in (*old.borrowed, *new.borrowed)):
        notes.append(
            f"Both versions read {listing(borrowed)} from the work tree, so no change there is shown. "
            "To see those too, compare REV:path."
        )
    if old.run and new.run:
        notes += inputs_between(old.run, new.run)
        grids += figures_between(old.run, old.plan, new.run, new.plan)
    return Review(old, new, changes_between(old.plan, new.plan), notes, grids)
