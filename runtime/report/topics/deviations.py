"""How the study departs from its lock, and which results were specified in advance."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from ....compiler.deviations import deviations_of, history, standing
from ....compiler.english.wording import listing, paragraph
from ....compiler.lock import locks_in
from ....compiler.plan import Named
from ...context import Context
from ...results import Results
from ..blocks import Block, Bullets, Grid, Paragraph, Row, Section
from ..disclosure import Table
from ..released import Released, Topic

MOST_NAMED = 8
_KEPT, _AMENDED, _CHANGED = "pre-specified", "amended and locked again", "not pre-specified"
_COLUMNS = ("name", "kind", "deviation", "affects", "reason")


def tables(_context: Context, results: Results) -> dict[str, Table]:
    if not results.plan.lock:
        return {}
    rows = [(d.name, d.kind, d.summary, " ".join(d.affects), d.reason) for d in deviations_of(results.plan)]
    frame = pl.DataFrame(rows, schema=dict.fromkeys(_COLUMNS, pl.String), orient="row")
    table = Table(frame, _COLUMNS, counts=(), figures=(), support=(), after=lambda frame: frame.drop("hidden"))
    return {"deviations": table}


def sections(released: Released) -> Iterator[Section]:
    plan = released.plan
    if not plan.lock:
        return
    hashes = f"The locked plan's hash is `{locks_in(plan.lock)[-1].hash}`, and this run's is `{plan.digest}`."
    blocks: list[Block] = [Paragraph(f"{overall(released)} {hashes}")]
    rows = [
        Row([str(number), summary, _reach(released, affects.split()), reason or "None is given."])
        for number, (summary, affects, reason) in enumerate(
            released.tables["deviations"].select("deviation", "affects", "reason").rows(), 1
        )
    ]
    if rows:
        headers = ["No.", "Deviation", "What it reaches", "The author's reason"]
        blocks.append(Grid("Deviations from the locked plan.", headers, rows, "All are in `tables/deviations.csv`.", 4))
    if earlier := history(plan):
        blocks.append(Bullets(earlier))
    yield Section("deviations", "Deviations from the locked plan", (), blocks)


def overall(released: Released) -> str:
    """For the first screen."""
    plan = released.plan
    if not plan.lock:
        return standing(plan, 0)
    groups = _divided(released, (*plan.models, *plan.analyses))
    return paragraph(standing(plan, len(released.tables["deviations"])), *(_told(*group) for group in groups.items()))


def tag(released: Released, result: Named[Any]) -> str:
    """To follow a result's name."""
    if not released.plan.lock:
        return ""
    (status,) = _divided(released, [result])
    return f" ({status})"


def marks(released: Released, results: Sequence[Named[Any]]) -> Iterator[Paragraph]:
    """To stand above the figures of these results."""
    if not released.plan.lock:
        return
    groups = _divided(released, results)
    changed = groups.pop(_CHANGED, [])
    yield from (Paragraph(_told(*group)) for group in groups.items())
    if changed:
        numbers = sorted({number for named in changed for number in _reaching(released, named)})
        why = f"See deviation{'s' * (len(numbers) > 1)} {_some([*map(str, numbers)])} from the locked plan."
        yield Paragraph(f"{_told(_CHANGED, changed)} {why}", "warning")


def _divided(released: Released, results: Sequence[Named[Any]]) -> dict[str, list[Named[Any]]]:
    """By their standing, of those that any has."""
    groups: dict[str, list[Named[Any]]] = {_KEPT: [], _AMENDED: [], _CHANGED: []}
    for named in results:
        groups[
            _CHANGED if _reaching(released, named) else _AMENDED if named.name in released.amended else _KEPT
        ].append(named)
    return {status: members for status, members in groups.items() if members}


def _told(status: str, results: Sequence[Named[Any]]) -> str:
    return f"{status.capitalize()}: {listing(f'`{named.title}`' for named in results)}."


def _reaching(released: Released, result: Named[Any]) -> list[int]:
    reaches = released.tables["deviations"]["affects"]
    return [number for number, names in enumerate(reaches, 1) if result.name in names.split()]


def _reach(released: Released, names: list[str]) -> str:
    if {named.name for named in released.plan.results} <= set(names):
        return "Every result."
    return _some([f"`{name}`" for name in names]) or "No result."


def _some(items: list[str]) -> str:
    more = len(items) - MOST_NAMED
    return listing([*items[:MOST_NAMED], f"{more:,} more"] if more > 1 else items)


TOPIC = Topic(tables, sections, waivers=())
