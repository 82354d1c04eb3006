"""Edits in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..english import English
from ..english.codes import spans_in_words
from ..english.options import option_words
from ..english.times import moment, window
from ..english.wording import listing
from ..plan import Bound, CodeList, Index, Node, Rule, Type
from .edits import Edit

MOST_LISTED = 12
_Window = tuple[tuple[Bound, ...], tuple[Bound, ...]]


@dataclass(frozen=True)
class Narrator:
    old: English
    new: English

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
                gained = f"gained {_some(sorted(map(new.describe, after)))}" if after else ""
                lost = f"lost {_some(sorted(map(old.describe, before)))}" if before else ""
                return f"{subject} {' and '.join(filter(None, (gained, lost)))}"
            case "option" if edit.option == "variants":
                return f"the studies that {subject} runs have changed"
            case "option":
                was, now = setting(before, old), setting(after, new)
                return f"`{edit.option}` of {subject} is now {now}, and was {was}"
        if after == whole or (isinstance(whole, Rule) and after == whole.condition):
            tell = English.state if isinstance(whole, Rule) and after != whole else English.describe
            return f"{subject} now reads “{tell(new, after)}”, and read “{tell(old, before)}”"
        return f"in {subject}, “{new.describe(after)}” replaces “{old.describe(before)}”"

    def _codes(self, subject: str, before: CodeList, after: CodeList) -> str:
        old, new = before.extent, after.extent
        if not (old and new and old.system == new.system):
            return f"{subject}: now {self.new.describe(after)}, and before {self.old.describe(before)}"
        moves = {"joined": new.combined("-", old), "left": old.combined("-", new)}
        (verb, first), *others = ((verb, extent) for verb, extent in moves.items() if extent.edges)
        rest = "".join(f", and {_some(spans_in_words(extent))} {verb}" for verb, extent in others)
        return f"{_some(spans_in_words(first))} {verb} {subject}{rest}"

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
        return f"{subject} now takes records {new}, and took those {old}"


def _some(items: Sequence[str]) -> str:
    more = len(items) - MOST_LISTED
    return listing([*items[:MOST_LISTED], f"{more:,} more"] if more > 1 else items)


def setting(option: Any, english: English) -> str:
    return "not set" if option is None or option == () else option_words(option, english)
