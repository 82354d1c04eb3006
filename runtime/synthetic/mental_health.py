"""Referrals, assessments and appointments of those with a psychiatric condition, as they would be if nobody died."""

import numpy as np
import polars as pl

from ..dataset import Integers
from .catalogue import CONDITIONS
from .draws import choose, events, recur, stream, texts
from .people import People

ITEMS = ("agitation", "self-harm", "substance use", "hallucinations", "low mood", "relationships")
MISSED = "missed"
APPOINTMENTS = {
    "nurse": 20,
    "psychiatrist": 12,
    "psychologist": 8,
    "social worker": 6,
    "occupational therapist": 4,
    "group": 4,
    "telephone": 12,
    "care plan review": 5,
    "medication review": 5,
    "carer": 3,
    "cancelled": 5,
    MISSED: 16,
}


def referrals(people: People) -> pl.DataFrame:
    """One on the day of the first psychiatric diagnosis, and some later."""
    random = stream(people.seed, "referrals")
    first = _first_diagnosis(people)
    again, later = recur(random, 0.12 * people.need, first)
    who, when = np.concatenate([np.arange(len(people)), again]), np.concatenate([first, later])
    services = {"community team": 0.5, "talking therapies": 0.3, "home treatment": 0.12, "liaison": 0.08}
    end = when + random.lognormal(5, 1, len(who)).astype(np.int32)
    return events(who, when, end=end, service=choose(random, services, len(who)))


def assessments(people: People) -> pl.DataFrame:
    """Each assessment scores every item from 0 to 4, higher in those who need more care."""
    random = stream(people.seed, "assessments")
    who, when = (np.repeat(part, len(ITEMS)) for part in recur(random, 0.5 * people.need, _first_diagnosis(people)))
    score = random.binomial(4, people.need[who] / (people.need[who] + 3))
    return events(who, when, item=texts(ITEMS, np.arange(len(who)) % len(ITEMS)), score=score)


def appointments(people: People) -> pl.DataFrame:
    """With the mental health teams, from the first psychiatric diagnosis."""
    random = stream(people.seed, "appointments")
    who, when = recur(random, 4 * np.sqrt(people.need), _first_diagnosis(people))
    return events(who, when, kind=choose(random, APPOINTMENTS, len(who)))


def _first_diagnosis(people: People) -> Integers:
    return np.min([people.onsets[name] for name, condition in CONDITIONS.items() if condition.psychiatric], axis=0)
