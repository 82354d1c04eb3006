"""The first screen: what was asked, of whom, and how well it went."""

from dataclasses import dataclass
from functools import partial

from ...compiler.english.waivers import waivers
from ...compiler.english.wording import sentence
from ...compiler.plan import NamedModel
from . import wording
from .blocks import Grid
from .released import Released
from .topics.deviations import overall, tag
from .topics.flow import has_repeated_rows, unit_of
from .topics.measures import HEADLINES, figure_of, name_of, variation
from .topics.overview import overview
from .topics.parts import Part, most_honest, parts_of

MOST_HEADLINES = 2  # more are shown as one table


@dataclass(frozen=True)
class Tile:
    measure: str
    estimate: str
    interval: str
    variation: str
    reading: str


@dataclass(frozen=True)
class Headline:
    title: str
    basis: str
    tiles: list[Tile]


@dataclass(frozen=True)
class Summary:
    facts: list[tuple[str, str]]
    headlines: list[Headline]
    cautions: list[str]
    overview: Grid | None  # on the page, in place of the headlines


_SYNTHETIC = (
    "Synthetic. These are not real patients, and the results say nothing about any. They are no replication of any "
    "paper, even one whose method the study follows."
)


def summarise(released: Released) -> Summary:
    plan = released.plan
    outcomes = dict.fromkeys(
        [wording.outcome_of(plan, model) for model in plan.models] or [n.title for n in plan.outcomes]
    )
    facts = [
        ("Question", plan.prose.get("objective") or _question(released, list(outcomes))),
        ("Cohort", _cohort(released)),
        ("Plan", overall(released)),
    ]
    if plan.models and plan.prose.get("objective"):  # else the question names them
        facts.insert(2, ("Outcome", f"{'; '.join(outcomes)}."))
    if released.sample:
        trial = f"A random sample of at most {released.sample:,} patients. These are not the study's results."
        facts.insert(0, ("Trial run", trial))
    if released.synthetic:
        facts.append(("Data", _SYNTHETIC))
    headlines = [headline for model in plan.models for headline in _headlines(released, model)]
    return Summary(
        facts, headlines, cautions(released), overview(released) if len(headlines) > MOST_HEADLINES else None
    )


def cautions(released: Released) -> list[str]:
    plan = released.plan
    labelled = partial(wording.with_labels, plan)
    return [*map(labelled, waivers(plan)), *map(sentence, plan.warnings), *map(labelled, released.warnings)]


def _question(released: Released, outcomes: list[str]) -> str:
    if released.plan.models:
        return f"How well can {' and '.join(f'`{outcome}`' for outcome in outcomes)} be predicted?"
    return "This study extracts and describes a cohort. It fits no model."


def _cohort(released: Released) -> str:
    attrition = released.tables["attrition"]
    first, last = attrition.row(0, named=True), attrition.row(-1, named=True)
    if last["patients"] is None:
        return f"{released.policy.limit} patients or fewer."
    whole = "sample" if released.sample else "data"
    source = (
        f" of the {first['patients']:,} in the {whole}" if first["patients"] not in (None, last["patients"]) else ""
    )
    rows = f", with {wording.count(last['rows'])} moments of prediction" if has_repeated_rows(released) else ""
    rules = [labelled for labelled in released.plan.cohort.rules if not labelled.automatic]
    criteria = ""
    for word, include in (("Included", True), ("Excluded", False)):
        if labels := [labelled.label for labelled in rules if labelled.rule.include == include]:
            criteria += f" {word}: {'; '.join(labels)}."
    return f"{last['patients']:,} patients{source}{rows}.{criteria}"


def _headlines(released: Released, model: NamedModel) -> list[Headline]:
    return [
        Headline(
            f"Model `{model.title}`{tag(released, model)}. {part.title}",
            _basis(part, unit_of(released)),
            _tiles(model, part),
        )
        for part in most_honest(parts_of(released, model.name))
    ]


def _basis(part: Part, unit: str) -> str:
    n, events = part.count("n"), part.count("events")
    size = f" {wording.count(n)} {unit}, {wording.count(events)} events." if n and events is not None else ""
    return f"{part.standing.meaning.capitalize()}.{size}"


def _tiles(model: NamedModel, part: Part) -> list[Tile]:
    tiles = []
    for metrics, reading in HEADLINES:
        if row := part.first_of(metrics):
            estimate, _, interval = figure_of(row).partition(" (")
            spread = f"{'range over ' if row['spread_low'] is not None else ''}{variation(row)}"
            tiles.append(Tile(name_of(model, row), estimate, interval and f"95% CI {interval[:-1]}", spread, reading))
    return tiles
