"""Edits in words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..english import English
from ..english.codes import is_plain, spans_in_words, spelt
from ..english.options import option_words
from ..english.outcomes import horizon
from ..english.times import moment, window
from ..english.wording import listing
from ..plan import (
    Bound,
    CodeList,
    Codes,
    Constant,
    Index,
    Node,
    Plan,
    Rule,
    Step,
    Term,
    TimeOutcome,
    Type,
    Value,
    Variant,
)
from .edits import Edit

MOST_LISTED = 12
_Window = tuple[tuple[Bound, ...], tuple[Bound, ...]]


@dataclass(frozen=True)
class Narrator:
    old: English
    new: English
    tried: dict[Any, str]  # the values that each `vary` tries, by its option `variants`

    @staticmethod
    def of(old: Plan, new: Plan) -> "Narrator":
        varied = (named for plan in (old, new) for named in plan.analyses if named.variants)
        tried = {named.node.options["variants"]: _grid(named.variants) for named in varied}
        return Narrator(English(old), English(new), tried)

    def told(self, subject: str, edits: Sequence[Edit], whole: Node | None = None) -> str:
        """What happened to a subject, as in "the window of `tests` now leaves out the index day"."""
        return "; ".join(dict.fromkeys(self._clause(subject, edit, whole) for edit in edits))

    def _clause(self, subject: str, edit: Edit, whole: Node | None) -> str:
        before, after, old, new = edit.before, edit.after, self.old, self.new
        match edit.kind:
            case "codes":
                return self._codes(
                    f"the list {subject}" if after == whole else f"the codes of {subject}", before, after
                )
            case "window":
                return self._window(f"the window of {subject}" if whole else f"the window {subject}", before, after)
            case "conditions":
                gained = [f"now needs that {new.state(flag)}" for flag in after]
                lost = [f"no longer needs that {old.state(flag)}" for flag in before]
                return f"a record that counts for {subject} {listing(gained + lost)}"
            case "terms":
                return self._terms(subject, before, after)
            case "horizons":
                was, now = (listing(times) or "no time" for times in (before, after))
                return f"the risk of {subject} is now predicted at {now}, instead of at {was}"
            case "option" if edit.option == "variants":
                if (was := self.tried[before]) == (now := self.tried[after]):
                    return f"{subject} tries the same alternatives, but on a study that has changed"
                return f"the alternatives that {subject} tries {from_to(f'“{was}”', f'“{now}”')}"
            case "option":
                was, now = _set_apart(before, old), _set_apart(after, new)
                return f"the setting `{edit.option}` of {subject} {from_to(was, now)}"
        if after == whole or (isinstance(whole, Rule) and after == whole.condition):
            tell = English.state if isinstance(whole, Rule) and after != whole else English.describe
            return f"{subject} {from_to(*self._contrasted(before, after, tell))}"
        was, now = self._contrasted(before, after, English.describe)
        return f"in {subject}, {was} became {now}"

    def _terms(self, subject: str, before: Sequence[Term], after: Sequence[Term]) -> str:
        was, now = _splines(before), _splines(after)
        kept = [value for value in now if value in was]
        clauses = sorted(
            f"now gives the spline of {self.new.refer(value)} {now[value].variables[0].knots} knots "
            f"instead of {was[value].variables[0].knots}"
            for value in kept
        )
        for verb, terms, splines, english in (("now", after, now, self.new), ("no longer", before, was, self.old)):
            if others := set(terms) - {splines[value] for value in kept}:
                clauses.append(f"{verb} uses {_some(sorted(map(english.describe, others)))}")
        return f"the model {subject} {', and '.join(clauses)}"

    def _contrasted(self, before: Node, after: Node, tell: Callable[[English, Any], str]) -> tuple[str, str]:
        """If both read alike, the parts that differ tell them apart."""
        was, now = tell(self.old, before), tell(self.new, after)
        if was == now:
            old, new = before.stated(), after.stated()
            fields = [field for field in old | new if old.get(field) != new.get(field)]
            was += "".join(f"; {field}: {setting(old.get(field), self.old)}" for field in fields)
            now += "".join(f"; {field}: {setting(new.get(field), self.new)}" for field in fields)
        return (was, now) if isinstance(before, Constant) and isinstance(after, Constant) else (f"“{was}”", f"“{now}”")

    def _codes(self, subject: str, before: CodeList, after: CodeList) -> str:
        old, new = before.extent, after.extent
        if old and new and old.system == new.system:
            gained, lost = new.combined("-", old), old.combined("-", new)
            is_odd = not (is_plain(gained) and is_plain(lost))
            if is_odd and isinstance(before, Codes) and isinstance(after, Codes):
                return _rewritten(subject, before, after, bool(gained.edges), bool(lost.edges))
            joined, left = spans_in_words(gained), spans_in_words(lost)
        elif isinstance(before, Codes) and isinstance(after, Codes) and before.system == after.system:
            was, now = set(before.patterns), set(after.patterns)
            joined, left = sorted(now - was), sorted(was - now)
        else:
            return f"{subject} {from_to(self.old.describe(before), self.new.describe(after))}"
        if not joined:
            return f"{_some(left)} left {subject}"
        return f"{_some(joined)} joined {subject}" + (f", and {_some(left)} left" if left else "")

    def _window(self, subject: str, before: _Window, after: _Window) -> str:
        was, now = (set(starts) | set(ends) for starts, ends in (before, after))
        if len(changed := now - was) == 1 and len(now) == len(was) and len(after[0]) == len(before[0]):
            (bound,) = changed
            if bound.replace(inclusive=not bound.inclusive) in was - now:
                is_index_day = isinstance(bound.time, Index) and (bound.by_day or bound.time.type is Type.DATE)
                time = "the index day" if is_index_day else moment(bound.time, self.new)
                return f"{subject} now {'includes' if bound.inclusive else 'leaves out'} {time}"
        ever = "from any time"
        new, old = window(*after, self.new) or ever, window(*before, self.old) or ever
        return f"{subject} now takes records {new}, instead of those {old}"


def in_full(node: Node, english: English) -> str:
    """A whole definition. An outcome's own words leave out its horizons."""
    words = english.describe(node)
    if isinstance(node, TimeOutcome) and node.at:
        return f"{words}; risk is predicted at {listing(horizon(node, time) for time in node.at)}"
    return words


def _splines(terms: Sequence[Term]) -> dict[Value, Term]:
    """The main effects whose knots are given by their number."""
    return {t.variables[0].value: t for t in terms if len(t.variables) == 1 and isinstance(t.variables[0].knots, int)}


def _rewritten(subject: str, before: Codes, after: Codes, gains: bool, loses: bool) -> str:
    """By what the author wrote, where the codes that moved make no range that anyone would write."""
    was, now = spelt(before), spelt(after)
    came, left = [code for code in now if code not in was], [code for code in was if code not in now]
    if not (came and left):
        return f"{_some(came or left)} {'joined' if came else 'left'} {subject}"
    effect = "some codes leave and others join" if gains and loses else f"{'more' if gains else 'fewer'} codes count"
    return f"in {subject}, {_some(left)} became {_some(came)}, so {effect}"


def _set_apart(option: Any, english: English) -> str:
    """A setting that is a whole phrase stands in quotes, so that its end is plain."""
    words = setting(option, english)
    return f"“{words}”" if type(option) is Step else words


def _grid(variants: Sequence[Variant]) -> str:
    values = {param: dict.fromkeys(v.settings[param] for v in variants) for param in variants[0].settings}
    return "; ".join(f"`{param}` at {listing(list(written))}" for param, written in values.items())


def _some(items: Sequence[str]) -> str:
    more = len(items) - MOST_LISTED
    return listing([*items[:MOST_LISTED], f"{more:,} more"] if more > 1 else items)


def from_to(was: object, now: object) -> str:
    return f"changed from {was} to {now}"


def setting(option: Any, english: English) -> str:
    return "not set" if option is None or option == () else option_words(option, english)
