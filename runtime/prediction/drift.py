"""A compact profile of each predictor in the training rows, and how new rows differ from it."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from statistics import NormalDist

import numpy as np

from ...compiler import refusal
from ...compiler.english import English
from ...compiler.plan import NamedModel, PatientColumn, Plan, Record, Reduce, Value, predictors_of, walk
from ..dataset import Dataset, Family, Floats, Integers, Mask, Texts
from ..design.members import Members
from ..notices import MOST_THAT_ARE_FEW, Notice
from ..results import Validated

_FILE = "inputs.json"
_MOST_ROWS = 20_000  # from which a number's distribution is taken
_CENTILES = np.arange(5, 100, 5) / 100
_FALSE_ALARMS = 0.01  # for each kind of warning, over all of a model's predictors
_SHIFT, _MISSING, _STRANGE = 0.1, 0.05, 0.01  # the least changes in a share of rows that matter
_FAR = 3  # widths of the range: one value so far outside it is enough


class Profile(Record):
    patients: int
    known: int  # the patients who have a value
    missing: float  # share of rows
    names: tuple[str, ...] = ()  # the levels of a text, or the members of a family
    edges: tuple[float, ...] = ()  # of a number; for a family, of how many of those members a row has
    shares: tuple[float, ...] = ()  # of the known rows: with each level, or up to each edge
    limits: tuple[float, float] | None = None
    novel: float = 0.0  # the share of like rows that would have a new level, or lie outside the limits


def save_profiles(plan: Plan, dataset: Dataset, validated: Validated, models: Path) -> None:
    found: dict[bytes, dict[Value, Profile]] = {}  # most models learn from the same rows
    for model in plan.models:
        mask, values = validated.subjects[model.name].development, predictors_of(model.node)
        profiles, rows = found.setdefault(np.packbits(mask).tobytes(), {}), np.flatnonzero(mask)
        profiles.update({value: _profile(dataset, value, rows) for value in values if value not in profiles})
        text = json.dumps({value.digest: profiles[value].model_dump() for value in values})
        (models / model.name / _FILE).write_text(text, encoding="utf-8")


def read_profiles(folder: Path, model: NamedModel) -> dict[Value, Profile]:
    try:
        stored = json.loads((folder / _FILE).read_bytes())
        return {value: Profile.model_validate(stored[value.digest]) for value in predictors_of(model.node)}
    except (OSError, ValueError, KeyError, TypeError):
        hint = "copy the whole run folder, with private/, or run the study again"
        raise refusal(f"{folder} holds no saved model that can be read", hint) from None


def name_of(plan: Plan, value: Value) -> str:
    return plan.name_of(value) or English(plan).describe(value)


def _patients(dataset: Dataset, rows: Integers) -> int:
    return int(np.count_nonzero(np.diff(dataset.patient[rows], prepend=-1)))


def _spread(rows: Integers) -> Integers:
    return rows[:: len(rows) // _MOST_ROWS + 1]


def _members_had(family: Family, names: tuple[str, ...], rows: Integers) -> tuple[Floats, Mask]:
    """How many of these members each row has, and whether any row has each."""
    counts, had = np.zeros(len(rows)), np.zeros(len(names), bool)
    for batch in Members.of(family, None).entries(names, rows.astype(np.int64)):
        np.add.at(counts, batch.places, 1.0)
        had[batch.members + batch.span.start] = True
    return counts, had


def _profile(dataset: Dataset, value: Value, rows: Integers) -> Profile:
    held, patients = dataset.values[value], _patients(dataset, rows)
    if isinstance(held, Family):
        counts, had = _members_had(held, held.members, _spread(rows))
        names = tuple(held.members[member] for member in np.flatnonzero(had))
        return _distributed(Profile(patients=patients, known=patients, missing=0, names=names), counts)
    known = rows[held.codes[rows] >= 0 if isinstance(held, Texts) else np.isfinite(held[rows])]
    profile = Profile(patients=patients, known=_patients(dataset, known), missing=1 - len(known) / max(len(rows), 1))
    if not len(known):
        return profile
    if isinstance(held, Texts):
        counts = np.bincount(held.codes[known])
        shares = counts[counts > 0] / len(known)
        names = tuple(held.levels[code] for code in np.flatnonzero(counts))
        # Good and Turing: new levels are about as common as those that one patient has.
        rare = shares[shares * profile.known < 1.5].sum()
        return profile.replace(names=names, shares=tuple(shares.tolist()), novel=float(rare))
    numbers = held[known]
    limits = float(numbers.min()), float(numbers.max())
    return _distributed(profile, held[_spread(known)]).replace(limits=limits, novel=2 / (profile.known + 1))


def _distributed(profile: Profile, numbers: Floats) -> Profile:
    ordered = np.sort(numbers)
    edges = np.unique(ordered[(_CENTILES * len(ordered)).astype(int)]) if len(ordered) else ordered
    edges = np.union1d(edges, np.nextafter(edges, -np.inf))  # both sides of a value that many rows share
    return profile.replace(edges=tuple(edges.tolist()), shares=tuple(_up_to(edges, ordered).tolist()))


def _up_to(edges: Floats, numbers: Floats) -> Floats:
    return np.searchsorted(np.sort(numbers), edges, side="right") / len(numbers)


def drift_notices(plan: Plan, profiles: dict[Value, Profile], dataset: Dataset, rows: Mask) -> Iterator[Notice]:
    """They name no value or level. Patients, not rows, are the units of each test."""
    places, level = np.flatnonzero(rows), _FALSE_ALARMS / max(len(profiles), 1)
    if _patients(dataset, places) <= MOST_THAT_ARE_FEW:
        yield Notice("There are too few patients to check the inputs for drift.", warning=False)
        return
    for value, profile in profiles.items():
        if not any(isinstance(node, PatientColumn | Reduce) for node in walk([value])):
            profile = profile.replace(edges=(), shares=())  # one date never has the spread of seasons that training had
        for text, concerned in _changes(profile, dataset, value, places, level):
            counts = {"patients": _patients(dataset, concerned)}
            yield Notice("Drift: `{name}` " + text, {"name": name_of(plan, value)}, counts)


def _changes(
    profile: Profile, dataset: Dataset, value: Value, rows: Integers, level: float
) -> Iterator[tuple[str, Integers]]:
    held, patients = dataset.values[value], _patients(dataset, rows)
    if isinstance(held, Family):
        gaps = profile.shares - _up_to(np.array(profile.edges), _members_had(held, profile.names, _spread(rows))[0])
        if gap := _shift(gaps, profile.known, patients, level):
            yield f"has {'more' if gap > 0 else 'fewer'} of its known members in a row than in training.", rows
        return
    lacking = held.codes[rows] < 0 if isinstance(held, Texts) else ~np.isfinite(held[rows])
    if change := _change(profile.missing, profile.patients, float(lacking.mean()), patients, _MISSING, level):
        often = "more" if change > 0 else "less"
        yield f"is missing {often} often than in training (patients: {{patients}}).", rows[lacking]
    known = rows[~lacking]
    if not (len(known) and profile.known):
        return
    patients = _patients(dataset, known)
    if isinstance(held, Texts):
        places = {name: place for place, name in enumerate(profile.names)}
        codes = np.array([places.get(name, len(places)) for name in held.levels])[held.codes[known]]
        gaps = profile.shares - np.bincount(codes, minlength=len(places))[: len(profile.shares)] / len(known)
        if _shift(gaps, profile.known, patients, level):
            yield "has its levels in other proportions than in training.", known
        strange, far, text = codes == len(places), False, "has levels that training never saw"
    else:
        assert profile.limits
        numbers, (low, high) = held[known], profile.limits
        if gap := _shift(profile.shares - _up_to(np.array(profile.edges), numbers), profile.known, patients, level):
            yield f"is {'higher' if gap > 0 else 'lower'} than in training.", known
        beyond = np.maximum(low - numbers, numbers - high)
        strange, far, text = beyond > 0, beyond.max() > _FAR * (high - low) > 0, "is outside its range in training"
    if far or _change(profile.novel, profile.known, float(strange.mean()), patients, _STRANGE, level) > 0:
        yield text + " (patients: {patients}).", known[strange]


def _shift(gaps: Floats, before: int, now: int, level: float) -> float:
    """The widest gap between shares, if it matters and is beyond the Kolmogorov-Smirnov bound; else 0."""
    if not len(gaps) or min(before, now) <= MOST_THAT_ARE_FEW:
        return 0.0
    widest, chance = float(gaps[np.abs(gaps).argmax()]), math.sqrt(math.log(2 / level) / 2 * (1 / before + 1 / now))
    return widest if abs(widest) > max(_SHIFT, chance) else 0.0


def _change(old: float, before: int, new: float, now: int, least: float, level: float) -> float:
    """The change in a share, if it matters and is beyond chance on the arcsine scale; else 0."""
    distance = 2 * abs(math.asin(math.sqrt(new)) - math.asin(math.sqrt(min(old, 1))))
    chance = NormalDist().inv_cdf(1 - level / 2) * math.sqrt(1 / max(before, 1) + 1 / now)
    return new - old if abs(new - old) > least and distance > chance else 0.0
