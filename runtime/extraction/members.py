"""Which members of a family an event counts towards, and which members a family has."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...compiler import refusal
from ...compiler.plan import Ancestors, Value
from ..dataset import Integers, Texts
from .scope import Scope
from .vectors import spans, texts_of, without_unused

Key = tuple[str, ...]  # a text for each column after `by =`
Lineage = Callable[[Sequence[str]], Sequence[Sequence[str]]]  # each concept's ancestors, and itself


@dataclass(frozen=True, eq=False)
class Members:
    """In order of name."""

    names: tuple[str, ...]
    places: dict[Key, int]

    @staticmethod
    def of(keys: Iterable[Key]) -> "Members":
        named: dict[str, Key] = {}
        for key in keys:
            if named.setdefault(", ".join(key), key) != key:
                raise refusal(
                    'two members of a family would have the same name, since their texts hold ", "',
                    "change the order of the columns after `by =`, or recode one of them with case()",
                )
        names = tuple(sorted(named))
        return Members(names, {named[name]: place for place, name in enumerate(names)})

    def find(self, keys: Iterable[Key]) -> Integers:
        """The place of each, or -1."""
        return np.array([self.places.get(key, -1) for key in keys], np.int32)


@dataclass(frozen=True)
class Membership:
    """Each of `events`, which never fall, counts towards the member at the same place in `member`."""

    events: Integers
    member: Integers  # a position in `keys`
    keys: list[Key]


def membership(by: Sequence[Value], scope: Scope, events: Integers, lineage: Lineage) -> Membership:
    """Of some of the scope's events."""
    member, keys = np.zeros(0, np.int32), list[Key]()
    for place, column in enumerate(by):
        texts = scope.vector(column.value if isinstance(column, Ancestors) else column)
        assert isinstance(texts, Texts)
        texts = without_unused(Texts(texts.codes[events], texts.levels))
        kept, texts = _rolled_up(texts, lineage) if isinstance(column, Ancestors) else _known(texts)
        events = events[kept]
        if place:
            size = len(texts.levels)
            pairs, member = np.unique(member[kept].astype(np.int64) * size + texts.codes, return_inverse=True)
            keys = [(*keys[pair // size], texts.levels[pair % size]) for pair in pairs.tolist()]
        else:
            member, keys = texts.codes, [(level,) for level in texts.levels]
    return Membership(events, member, keys)


def _known(texts: Texts) -> tuple[Integers | slice, Texts]:
    kept = np.flatnonzero(texts.codes >= 0) if texts.codes.min(initial=0) < 0 else slice(None)
    return kept, Texts(texts.codes[kept], texts.levels)


def _rolled_up(concepts: Texts, lineage: Lineage) -> tuple[Integers, Texts]:
    lines = lineage(concepts.levels)
    offsets = np.cumsum([0, 0, *map(len, lines)])  # a missing concept has none
    kept, places = spans(offsets[concepts.codes + 1], offsets[concepts.codes + 2])
    return kept, texts_of(places, list(chain.from_iterable(lines)))
