"""Waivers, in the words that stand beside the figures that they affect."""

from collections.abc import Collection

from ..plan import Plan

PERMITS = {
    "lookahead": "predictors that are not known at the moment of prediction",
    "future_selection": "patients to be chosen by what happens to them later",
    "overlap": "the same data on both sides of a split",
}


def waivers(plan: Plan, kinds: Collection[str] = tuple(PERMITS)) -> list[str]:
    return [
        f"Waiver: the study allows {PERMITS[waiver.kind]}"
        + (f" ({', '.join(f'`{name}`' for name in waiver.names)})" if waiver.names else "")
        + f", which can flatter the results. The author's reason: “{waiver.reason}”"
        for waiver in plan.waivers
        if waiver.kind in kinds
    ]
