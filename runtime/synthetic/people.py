"""Who the patients are, and which conditions they would get if nobody died."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..dataset import Floats, Integers, Mask
from . import triggers
from .catalogue import BOROUGHS, CONDITIONS, Condition
from .draws import CLOSES, DAYS_PER_YEAR, OPENS, stream

NEVER = CLOSES + 1
YOUNGEST, OLDEST = 10, 92  # when the records open


@dataclass(frozen=True)
class People:
    """One entry per patient in each array; times are days since 1970."""

    seed: int
    borough: Integers  # a position in BOROUGHS
    birth: Integers
    male: Mask
    left: Integers  # the last day on which care is recorded for one who moves away, or NEVER
    onsets: dict[str, Integers]  # per condition, the day of its first diagnosis, or NEVER
    need: Floats  # multiplies the rates at which care is used

    def __len__(self) -> int:
        return len(self.birth)

    def before_leaving(self, events: pl.DataFrame) -> pl.DataFrame:
        return events.filter(events["day"].to_numpy() <= self.left[events["who"].to_numpy()])

    def cases(self, condition: str) -> tuple[Integers, Integers]:
        """Who gets the condition, and when."""
        who = np.flatnonzero(self.onsets[condition] < NEVER)
        return who, self.onsets[condition][who]


def draw_people(size: int, seed: int) -> People:
    random = stream(seed, "people")
    boroughs = list(BOROUGHS.values())
    borough = random.choice(len(boroughs), size, p=[b.share for b in boroughs])
    # A beta distribution with each borough's mean keeps ages in range without heaping them at its ends.
    middle = (np.array([b.mean_age for b in boroughs])[borough] - YOUNGEST) / (OLDEST - YOUNGEST)
    age = YOUNGEST + (OLDEST - YOUNGEST) * random.beta(4.5 * middle, 4.5 * (1 - middle))
    birth = (OPENS - age * DAYS_PER_YEAR).astype(np.int32)
    male = random.random(size) < 0.49
    frailty = np.array([b.deprivation for b in boroughs])[borough] + random.normal(0, 0.4, size)

    liable: dict[str, Mask] = {}
    onsets: dict[str, Integers] = {}
    for name, condition in CONDITIONS.items():
        own = stream(seed, f"onset of {name}")
        liable[name] = own.random(size) < _lifetime_risk(condition, frailty, liable)
        onsets[name] = _onsets(own, condition, birth, liable[name])

    onsets["heart_failure"] = _heart_failure(seed, birth, onsets)

    stay = stream(seed, "leaving").exponential(DAYS_PER_YEAR / np.array([b.leaving for b in boroughs])[borough])
    left = np.minimum(OPENS + stay, NEVER).astype(np.int32)
    burden = np.sum([onsets[name] < NEVER for name, condition in CONDITIONS.items() if not condition.minor], axis=0)
    onsets = {name: np.where(onset <= left, onset, NEVER) for name, onset in onsets.items()}
    return People(seed, borough, birth, male, left, onsets, (0.6 + 0.25 * burden) * random.gamma(4, 1 / 4, size))


def _heart_failure(seed: int, birth: Integers, onsets: dict[str, Integers]) -> Integers:
    """Once the records are open, onsets follow known hazard ratios."""
    onset = np.where(onsets["heart_failure"] < OPENS, onsets["heart_failure"], NEVER)
    np.minimum.at(onset, *triggers.heart_failure(stream(seed, "heart failure"), birth, onsets))
    return onset


def ethnicities(people: People) -> Integers:
    """Positions in ETHNICITIES."""
    thresholds = np.cumsum([borough.ethnicities[:-1] for borough in BOROUGHS.values()], axis=1)
    return (stream(people.seed, "ethnicity").random((len(people), 1)) >= thresholds[people.borough]).sum(axis=1)


def _lifetime_risk(condition: Condition, frailty: Floats, liable: dict[str, Mask]) -> Floats:
    odds = condition.lifetime_risk / (1 - condition.lifetime_risk) * np.exp(frailty)
    for cause, ratio in condition.raised_by.items():
        odds[liable[cause]] *= ratio
    return odds / (1 + odds)


def _onsets(random: np.random.Generator, condition: Condition, birth: Integers, liable: Mask) -> Integers:
    mean, sd = condition.onset
    age = random.gamma((mean / sd) ** 2, sd**2 / mean, np.count_nonzero(liable))
    onset = np.full(len(birth), NEVER, dtype=np.int32)
    onset[liable] = np.minimum(birth[liable] + age * DAYS_PER_YEAR, NEVER)
    return onset
