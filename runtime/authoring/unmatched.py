"""Codes and texts that a study looks for and the data never hold."""

import difflib
from collections.abc import Sequence
from functools import cache

import numpy as np

from ...compiler.plan import CodeList, Codes, Column, Concepts, Events, Plan, Table, walk
from ..context import Context
from ..dataset import Texts
from ..extraction.codes import Descendants, matches
from ..extraction.concepts import read_descendants
from ..extraction.functions import apply
from ..notices import Notice
from ..report import Policy
from ..results import Extracted
from ..sources import Root
from .census import common_texts
from .lookups import Lookup, Origin, lookups_of, roots_of, title_of

MOST_NAMED = 8  # of one list's codes


def empty_lists(plan: Plan, extracted: Extracted) -> list[Notice]:
    """The lists that match nothing at all, among the texts that a run has read anyway."""
    notices, held = [], extracted.texts
    for lookup in lookups_of(plan):
        if all((origin.table, origin.column) in held for origin in lookup.origins):
            found = (_respelt(origin, held[origin.table, origin.column]) for origin in lookup.origins)
            if not any(_matches_any(extracted.descendants, lookup.codes, texts) for texts in found):
                notices.append(_nothing_matches(plan, lookup))
    return notices


def descendants_of(context: Context, root: Root) -> Descendants:
    """Of each list of concepts, and of each concept in one."""
    lists = {node for node in walk(roots_of(context.plan)) if isinstance(node, Concepts)}
    return read_descendants(context, root, lists | {Concepts(ancestors=(top,)) for c in lists for top in c.ancestors})


def unmatched(context: Context, root: Root, descendants: Descendants, policy: Policy) -> list[Notice]:
    """Lists that match nothing at all come first, then the idle codes of the others."""
    plan, lookups = context.plan, lookups_of(context.plan)
    columns: dict[Table | Events, set[Column]] = {}
    for origin in (origin for lookup in lookups for origin in lookup.origins):
        columns.setdefault(origin.table, set()).add(origin.column)
    counted = {table: common_texts(context, root, table, wanted) for table, wanted in columns.items()}

    @cache
    def contents(origins: tuple[Origin, ...]) -> tuple[Texts, dict[str, int]]:
        patients = _patients_by_text(origins, counted)
        common = {text: n for text, n in patients.items() if not policy.small(n)}
        return _each(sorted(patients)), common

    whole, partial = [], []
    for lookup in lookups:
        texts, common = contents(lookup.origins)
        singles = [] if lookup.shipped else _singles(lookup.codes)
        idle = [single for single in singles if not _matches_any(descendants, single, texts)]
        if not _matches_any(descendants, lookup.codes, texts):
            whole.append(_with_nearest(_nothing_matches(plan, lookup), idle, common))
        elif idle:
            partial.append(_with_nearest(_some_match(plan, lookup, idle, len(singles)), idle, common))
    return whole + partial


def _each(levels: Sequence[str]) -> Texts:
    return Texts(np.arange(len(levels), dtype=np.int32), tuple(levels))


def _respelt(origin: Origin, levels: Sequence[str]) -> Texts:
    texts = _each(levels)
    for call in origin.respellings:
        texts = apply(call, [texts])
        assert isinstance(texts, Texts)
    return texts


def _patients_by_text(
    origins: tuple[Origin, ...], counted: dict[Table | Events, dict[Column, dict[str, int]]]
) -> dict[str, int]:
    """The fewest that there can be, since the same patients may have each of the texts that become one."""
    patients: dict[str, int] = {}
    for origin in origins:
        counts = counted[origin.table][origin.column]
        texts = _respelt(origin, levels := sorted(counts))
        for level, code in zip(levels, texts.codes.tolist(), strict=True):
            if code >= 0:
                patients[texts.levels[code]] = max(patients.get(texts.levels[code], 0), counts[level])
    return patients


def _matches_any(descendants: Descendants, codes: CodeList, texts: Texts) -> bool:
    return bool((matches(texts, codes, None, descendants) == 1).any())


def _singles(codes: CodeList) -> list[Codes | Concepts]:
    """A list of its own for each code, range or word."""
    singles: list[Codes | Concepts] = []
    for part in walk([codes]):
        if isinstance(part, Codes):
            singles += [Codes(system=part.system, patterns=(pattern,)) for pattern in part.patterns]
        elif isinstance(part, Concepts):
            singles += [Concepts(ancestors=(ancestor,)) for ancestor in part.ancestors]
    return list(dict.fromkeys(singles))


def _text_of(single: Codes | Concepts) -> str:
    return single.patterns[0] if isinstance(single, Codes) else single.ancestors[0]


def _listed(singles: Sequence[Codes | Concepts]) -> str:
    more = f" and {len(singles) - MOST_NAMED:,} more" if len(singles) > MOST_NAMED else ""
    return ", ".join(f'"{_text_of(single)}"' for single in singles[:MOST_NAMED]) + more


def _place(plan: Plan, lookup: Lookup) -> str:
    places = (f"column `{origin.column.header}` of `{title_of(plan, origin.table)}`" for origin in lookup.origins)
    return " or ".join(dict.fromkeys(places))


def _nothing_matches(plan: Plan, lookup: Lookup) -> Notice:
    names = {"place": _place(plan, lookup)}
    singles, name = _singles(lookup.codes), lookup.shipped or plan.name_of(lookup.codes)
    if len(singles) == 1 and not name:
        return Notice("{codes} matches nothing in {place}.", names | {"codes": _listed(singles)})
    names["list"] = f"`{name}`" if name else _listed(singles)
    size = f" ({len(singles):,} codes)" if name and len(singles) > 1 else f" ({_listed(singles)})" if name else ""
    text = "THE WHOLE LIST {list}{size} matches nothing in {place}. Check the table, the column and the coding system."
    return Notice(text, names | {"size": size})


def _some_match(plan: Plan, lookup: Lookup, idle: Sequence[Codes | Concepts], size: int) -> Notice:
    name = plan.name_of(lookup.codes)
    share = f"{len(idle):,} of the {size:,} codes of {f'`{name}`' if name else 'a list'}"
    names = {"share": f"{share} {'matches' if len(idle) == 1 else 'match'}", "codes": _listed(idle)}
    return Notice("{share} nothing in {place}: {codes}.", names | {"place": _place(plan, lookup)})


def _with_nearest(notice: Notice, idle: Sequence[Codes | Concepts], common: dict[str, int]) -> Notice:
    text, names, levels = notice.text, dict(notice.names), {}
    for n, single in enumerate(idle[:MOST_NAMED]):
        if isinstance(single, Codes) and (nearest := _nearest(single, common)):
            names[f"written{n}"], levels[f"nearest{n}"] = _text_of(single), (nearest, common[nearest])
            text += f' The nearest to "{{written{n}}}" is "{{nearest{n}}}".'
    return Notice(text, names, levels=levels)


def _nearest(single: Codes, common: dict[str, int]) -> str | None:
    """A likely misspelling. The neighbour of a number or of an ICD code is another thing altogether."""
    written = _text_of(single).casefold()
    if single.system in ("icd9", "icd10"):
        return None
    folded = {text.casefold(): text for text in sorted(common, reverse=True)}
    if written.replace(".", "").isdigit():
        return next((text for key, text in folded.items() if _bare(key) == _bare(written)), None)
    if single.system == "starts":
        folded = {key[: len(written)]: text for key, text in folded.items()}
    elif single.system == "words":
        folded |= {word: text for key, text in folded.items() for word in key.split()}
    close = difflib.get_close_matches(written, folded, n=1, cutoff=0.75)
    return folded[close[0]] if close else None


def _bare(number: str) -> str:
    return number.removesuffix(".0").replace(".", "").lstrip("0")
