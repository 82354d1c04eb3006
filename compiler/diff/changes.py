"""Every change between two plans."""

from collections.abc import Iterator

from ..english.wording import listing
from ..plan import Node, Plan, Synthetic, walk
from .sentences import from_to, setting
from .sides import Change, Sides

_WAIVERS = {
    "lookahead": "look-ahead in {}",
    "future_selection": "choosing rows by what happens later, in {}",
    "overlap": "overlap between the parts of {}",
}
_OF_FIGURES = ("thresholds", "specificity", "top", "calibration_bins", "expected_r2")


def changes_between(old: Plan, new: Plan) -> list[Change]:
    """Waivers first, then what is substantive. It may call an equivalent rewrite a change; it never misses one."""
    sides = Sides(old, new)
    meant = [*sides.definition_changes(), *sides.rule_changes()]
    found = [*_waiver_changes(sides), *meant, *sides.edited(), *_setting_changes(sides)]
    if old.digest != new.digest and not any(change.substantive for change in found):
        summary = "the analysis differs in a way that cannot be put in words: compare the studies' text"
        found.append(sides.change("analysis", "changed", summary, sides.everything))
    return sorted(found, key=lambda change: (not (change.waiver and change.substantive), not change.substantive))


def _waiver_changes(sides: Sides) -> Iterator[Change]:
    old, new = sides.old, sides.new
    for kind, words in _WAIVERS.items():
        before, after = _waived(old, kind), _waived(new, kind)
        for plan, own, other, verb in ((new, after, before, "added"), (old, before, after, "removed")):
            names = {name for name, _ in other.values()}
            if only := {node: entry for node, entry in own.items() if node not in other and entry[0] not in names}:
                what = words.format(listing(sorted({name for name, _ in only.values()})))
                reasons = listing(f"“{reason}”" for reason in dict.fromkeys(reason for _, reason in only.values()))
                summary = (
                    f"a waiver now permits {what}, because: {reasons}"
                    if plan is new
                    else f"no waiver now permits {what}"
                )
                reached = [named.name for named in plan.results if not only.keys().isdisjoint(walk([named.node]))]
                affects = {"lookahead": reached, "overlap": sides.fitted}.get(kind, sides.everything)
                yield sides.change(kind, "added" if verb == "added" else "removed", summary, affects, waiver=True)
        reasons = dict(before.values())
        for reason in dict.fromkeys(reason for name, reason in after.values() if reasons.get(name, reason) != reason):
            yield sides.change(kind, "changed", f"the reason for a `{kind}` waiver is now “{reason}”", waiver=True)


def _waived(plan: Plan, kind: str) -> dict[Node, tuple[str, str]]:
    """What waivers of a kind permit: each with its name and the reason."""
    names: dict[Node, str] = {labelled.rule.condition: f"the rule “{labelled.label}”" for labelled in plan.cohort.rules}
    if kind != "future_selection":
        names.clear()
    elif plan.cohort.index:
        names[plan.cohort.index] = "the index"

    def name(node: Node) -> str:
        return names.get(node) or (f"`{own}`" if (own := plan.name_of(node)) else "a choice of rows")

    waivers = (waiver for waiver in plan.waivers if waiver.kind == kind)
    return {node: (name(node), waiver.reason) for waiver in waivers for node in waiver.subjects}


def _setting_changes(sides: Sides) -> Iterator[Change]:
    old, new, narrator = sides.old, sides.new, sides.narrator
    if old.seed != new.seed:
        yield sides.change("seed", "changed", f"the random seed {from_to(old.seed, new.seed)}", sides.fitted)
    if old.splits_at_random and new.splits_at_random and old.strata != new.strata:
        summary = "the random splits are drawn again, because they are balanced by outcome, and the outcomes changed"
        yield sides.change("splits", "changed", summary, sides.fitted)
    before, after = (
        [node for node in plan.judging_order if node in other.judging_order] for plan, other in ((old, new), (new, old))
    )
    if before != after:
        summary = "the plans stand in another order, and an analysis takes the rows of the first that holds any out"
        yield sides.change("validation", "changed", summary, [named.name for named in new.analyses])
    if (was := _place(old, sides)) != (now := _place(new, sides)):
        yield sides.change("root", "changed", f"the source of the data {from_to(was, now)}", sides.everything)
    for key in (*_OF_FIGURES, "disclosure"):
        if (was := getattr(old.report, key)) != (now := getattr(new.report, key)):
            summary = f"the report's `{key}` {from_to(setting(was, narrator.old), setting(now, narrator.new))}"
            # The policy alters no result, but it decides what may leave a secure environment.
            affects = sides.fitted if key in _OF_FIGURES else ()
            yield sides.change(key, "changed", summary, affects)
    if _table_one(old) != _table_one(new):
        yield sides.change(
            "table_one", "changed", "the table of characteristics describes or groups patients differently"
        )
    for key, now in ({"title": new.title} | dict.fromkeys(old.prose, "") | new.prose).items():
        if now != (was := old.title if key == "title" else old.prose.get(key, "")):
            kind = "changed" if now and was else "added" if now else "removed"
            yield sides.change(key, kind, f"the text of `{key}` was {kind}", before=was, after=now)


def _place(plan: Plan, sides: Sides) -> str:
    """As written, so that a study that has only moved to another folder is the same."""
    if isinstance(plan.root, Synthetic):
        return sides.narrator.new.describe(plan.root)
    return f"“{plan.written_root}”" if plan.written_root else "no stated place"


def _table_one(plan: Plan) -> tuple[list[str] | None, str | None]:
    report = plan.report
    chosen = [named.name for named in report.table_one] if report.table_one_is_chosen else None
    return chosen, report.table_one_by.name if report.table_one_by else None
