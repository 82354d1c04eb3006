"""Referrals, assessments and crises of those with a psychiatric condition, as they would be if nobody died."""

import numpy as np
import polars as pl

from ..dataset import Integers
from .catalogue import CONDITIONS
from .draws import choose, events, recur, stream, texts
from .people import People

ITEMS = ("agitation", "self-harm", "substance use", "hallucinations", "low mood", "relationships")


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
    who, when = (np.repeat(part, len(ITEMS)) for part in recur(random, 0.2 * people.need, _first_diagnosis(people)))
    score = random.binomial(4, people.need[who] / (people.need[who] + 3))
    return events(who, when, item=texts(ITEMS, np.arange(len(who)) % len(ITEMS)), score=score)


def crises(people: People) -> pl.DataFrame:
    """Crises come in bursts of a few days, and far more often to some than to others."""
    random = stream(people.seed, "crises")
    proneness = random.gamma(1, 1, len(people))
    bursts = [
        recur(random, condition.crises_per_year * proneness, people.onsets[name])
        for name, condition in CONDITIONS.items()
        if condition.crises_per_year
    ]
    who, onset = (np.concatenate(part) for part in zip(*bursts, strict=True))
    burst = np.repeat(np.arange(len(who)), random.geometric(0.5, len(who)))
    when = onset[burst] + random.geometric(0.3, len(burst)) - 1
    kinds = {"crisis line": 0.45, "emergency department": 0.3, "home treatment": 0.2, "place of safety": 0.05}
    severity = 1 + random.binomial(3, 0.3, len(burst))
    return events(who[burst], when, kind=choose(random, kinds, len(burst)), severity=severity)


def _first_diagnosis(people: People) -> Integers:
    return np.min([people.onsets[name] for name, condition in CONDITIONS.items() if condition.psychiatric], axis=0)
