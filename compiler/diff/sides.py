"""The definitions and rules of two plans, side by side, with the results that each change can alter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..english.wording import sentence
from ..plan import Constant, LabelledRule, Named, NamedPart, Node, Plan, Step, Validation
from .edits import Comparison, Edit
from .reach import reach_of_edit, reach_of_plan
from .sentences import Narrator, in_full

Kind = Literal["added", "removed", "changed", "renamed"]


@dataclass(frozen=True)
class Change:
    name: str  # a binding, a rule's label, a setting or a waiver
    kind: Kind
    substantive: bool
    summary: str
    affects: tuple[str, ...] = ()  # results, in the author's order
    waiver: bool = False
    before: str = ""  # the whole definition, in English
    after: str = ""


class Sides:
    """Two versions of a study. Comparing their definitions and rules collects edits, which `edited` then tells."""

    def __init__(self, old: Plan, new: Plan) -> None:
        self.old, self.new = old, new
        self.narrator = Narrator.of(old, new)
        self.everything = [named.name for named in new.results]
        self.fitted = [named.name for named in (*new.models, *new.validations, *new.analyses)]
        self._old_results, self._new_results = {named.name for named in old.results}, set(self.everything)
        self._position = {named.name: n for n, named in reversed([*enumerate((*new.results, *old.results))])}
        self._comparison = Comparison(old, new)
        self._reach: dict[Edit, set[str]] = defaultdict(set)
        earlier = {named.name: named.node for named in old.definitions}
        # How to call each owner, and its two versions.
        self._subjects: dict[str, tuple[str, Node, Node]] = {
            named.name: (f"`{named.name}`", earlier[named.name], named.node)
            for named in new.definitions
            if named.name in earlier
        }

    def change(self, name: str, kind: Kind, summary: str, affects: Iterable[str] | None = None, **more: Any) -> Change:
        """It is substantive if it is given anything that it affects, even nothing."""
        ordered = sorted(set(affects or ()), key=self._position.__getitem__)
        return Change(name, kind, affects is not None, sentence(summary), tuple(ordered), **more)

    def compare(self, name: str, subject: str, old: Node, new: Node, affects: Iterable[str]) -> None:
        self._subjects[name] = subject, old, new
        for edit in self._comparison.edits(old, new, name):
            self._reach[edit].update(affects)

    def definition_changes(self) -> Iterator[Change]:
        before, after = _bindings(self.old), _bindings(self.new)
        results = self._old_results | self._new_results
        for name in (name for name in after if name in before):
            old, new = before[name], after[name]
            self.compare(name, f"`{name}`", old.node, new.node, self._reached(old, new) if name in results else ())
        for name, new in after.items():
            if name in before and before[name].label != new.label:
                yield self.change(name, "changed", f"`{name}` is now labelled “{new.title}”")
        gone: dict[Node, list[Named[Any]]] = defaultdict(list)
        for name, old in before.items():
            if name not in after:
                gone[old.node].append(old)
        for name, new in after.items():
            if name in before:
                yield from self._moved(before[name], new)
            elif gone[new.node]:
                old = gone[new.node].pop(0)
                yield self.change(name, "renamed", f"`{old.name}` is now called `{name}`")
                yield from self._moved(old, new)
            else:
                yield self._alone(new, "added", name in results)
        yield from (self._alone(old, "removed", old.name in results) for olds in gone.values() for old in olds)

    def rule_changes(self) -> Iterator[Change]:
        old, new = self.old.cohort, self.new.cohort
        if old.index and new.index:
            self.compare("index", "the index", old.index, new.index, self.everything)
        elif old.index or new.index:
            summary = "the study now has an index" if new.index else "the study no longer has an index"
            yield self.change("index", "added" if new.index else "removed", summary, self.everything)
        if set(old.population) != set(new.population):
            if len(old.population) == len(new.population) == 1:
                self.compare("patients", "the list of patients", old.population[0], new.population[0], self.everything)
            else:
                yield self.change(
                    "patients", "changed", "the patients are now drawn from other tables", self.everything
                )
        before, after = ({labelled.rule: labelled for labelled in cohort.rules} for cohort in (old, new))
        for rule in (rule for rule in after if rule in before and before[rule].label != after[rule].label):
            summary = f"the rule “{before[rule].label}” is now called “{after[rule].label}”"
            yield self.change(after[rule].label, "renamed", summary)
        if [rule for rule in before if rule in after] != [rule for rule in after if rule in before]:
            yield self.change("cohort", "changed", "the rules stand in another order, so attrition is counted again")
        gone = [labelled for rule, labelled in before.items() if rule not in after]
        for labelled in (labelled for rule, labelled in after.items() if rule not in before):
            if earlier := next((other for other in gone if other.label == labelled.label), None):
                gone.remove(earlier)
                self.compare(
                    labelled.label, f"the rule “{labelled.label}”", earlier.rule, labelled.rule, self.everything
                )
            else:
                yield self._rule_alone(labelled, "added")
        yield from (self._rule_alone(labelled, "removed") for labelled in gone)

    def edited(self) -> Iterator[Change]:
        by_owner: dict[str, dict[Edit, set[str]]] = defaultdict(dict)
        named_conditions = self._named_conditions()
        for edit, reach in self._reach.items():
            bare = replace(edit, owner=None)
            by_owner[named_conditions.get(bare) or edit.owner or ""].setdefault(bare, set()).update(reach)
        order = {
            named.name: n for n, named in enumerate((*self.new.definitions, *self.new.conditions, *self.new.results))
        }
        for name in sorted(by_owner, key=lambda name: (order.get(name, 0), name)):
            edits, (subject, old, new) = by_owner[name], self._subjects.get(name, (f"`{name}`", None, None))
            reach = set().union(*edits.values())
            if not reach and isinstance(new, Constant):  # a constant is folded into whatever uses it
                reach = set().union(*self._reach.values())
            texts = (
                {"before": in_full(old, self.narrator.old), "after": in_full(new, self.narrator.new)}
                if old and new
                else {}
            )
            yield self.change(name, "changed", self.narrator.told(subject, list(edits), new), reach or None, **texts)

    def _named_conditions(self) -> dict[Edit, str]:
        """An edit of a named window is told once, and not for each feature that uses it."""
        before = {named.name: named.node for named in self.old.conditions}
        return {
            replace(edit, owner=None): named.name
            for named in self.new.conditions
            if named.name in before
            for edit in self._comparison.edits(before[named.name], named.node, named.name)
            if edit.owner == named.name
        }

    def _reached(self, old: Named[Any], new: Named[Any]) -> list[str]:
        if isinstance(old.node, Validation) and isinstance(new.node, Validation):
            return reach_of_edit(self.old, old, self.new, new)
        return [*_reach(self.old, old), *_reach(self.new, new)]

    def _alone(self, named: Named[Any], kind: Kind, is_result: bool) -> Change:
        own, other = (self.narrator.new, self.old) if kind == "added" else (self.narrator.old, self.new)
        words = own.describe(named.node)
        texts = {"after" if kind == "added" else "before": words}
        if is_result and (
            (isinstance(named.node, Step) and all(named.node != n.node for n in other.results))
            or named.node not in other.everything
        ):
            reach = _reach(self.new if kind == "added" else self.old, named)
            return self.change(named.name, kind, f"`{named.name}` was {kind}: {words}", reach, **texts)
        return self.change(named.name, kind, f"the name `{named.name}` was {kind}", None, **texts)

    def _moved(self, old: Named[Any], new: Named[Any]) -> Iterator[Change]:
        """A helper that became a feature or an outcome, or the reverse."""
        was, now = old.name in self._old_results, new.name in self._new_results
        if was != now:
            yield self._alone(new, "added", True) if now else self._alone(old, "removed", True)

    def _rule_alone(self, labelled: LabelledRule, kind: Kind) -> Change:
        words = (self.narrator.new if kind == "added" else self.narrator.old).describe(labelled.rule)
        texts = {"after" if kind == "added" else "before": words}
        return self.change(
            labelled.label, kind, f"the rule “{labelled.label}” was {kind}: {words}", self.everything, **texts
        )


def _reach(plan: Plan, named: Named[Any]) -> list[str]:
    is_run = isinstance(named.node, Validation) and named in plan.validations
    return reach_of_plan(plan, named) if is_run else [named.name]


def _bindings(plan: Plan) -> dict[str, Named[Any]]:
    """The index and the columns of tables are compared where they are used."""
    own = (named for named in plan.definitions if named.name != "index" and not isinstance(named, NamedPart))
    return {named.name: named for named in (*own, *plan.results)}
