"""Recurring mental health crises, as they would be if nobody died.

Each Sunday, a patient's rate of crises for the coming week is set from their diagnoses, a proneness that no table
records, and CRISIS_RATIOS.
"""

from itertools import pairwise

import numpy as np
import polars as pl

from ..dataset import Floats, Integers
from . import mental_health
from .catalogue import CONDITIONS
from .draws import CLOSES, DAYS_PER_YEAR, OPENS, choose, events, stream
from .people import NEVER, People

CRISIS_RATIOS = {
    "recent_crisis": 3.0,  # one began in the past RECENT_CRISIS weeks
    "missed_appointment": 5.0,  # in the past RECENT_MISS weeks
    "self_harm": 2.2,  # per point of the latest score; before any assessment, as if it were 1
}
RECENT_CRISIS, RECENT_MISS = 8, 12
FIRST_SUNDAY = OPENS + (3 - OPENS) % 7  # day 3 was a Sunday
WEEKS = (CLOSES - FIRST_SUNDAY) // 7 + 1
KINDS = {"crisis line": 0.4, "emergency department": 0.27, "home treatment": 0.2, "admission": 0.08, "police": 0.05}


def crises(people: People) -> pl.DataFrame:
    """A crisis is a burst of events over a few days."""
    random = stream(people.seed, "crises")
    who, onset = _onsets(random, people)
    burst = np.repeat(np.arange(len(who)), random.geometric(0.5, len(who)))
    follows = np.diff(burst, prepend=-1) == 0
    when = onset[burst] + follows * random.geometric(0.3, len(burst))
    severity = 1 + random.binomial(3, 0.3, len(burst))
    return events(who[burst], when, kind=choose(random, KINDS, len(burst)), severity=severity)


def _onsets(random: np.random.Generator, people: People) -> tuple[Integers, Integers]:
    rates = {name: condition.crises_per_year for name, condition in CONDITIONS.items() if condition.crises_per_year}
    prone = np.flatnonzero(np.min([people.onsets[name] for name in rates], axis=0) < NEVER)
    diagnosed = pl.concat(events(*people.cases(name), value=float(rate)) for name, rate in rates.items())
    missed = mental_health.appointments(people).filter(kind=mental_health.MISSED).with_columns(value=1.0)
    scored = mental_health.assessments(people).filter(item="self-harm").rename({"score": "value"})
    news = zip(*(_by_week(table, prone) for table in (diagnosed, missed, scored)), strict=True)

    proneness = random.gamma(4, 0.7 / 4, len(prone)) * 7 / DAYS_PER_YEAR
    usual, harm = np.zeros(len(prone)), np.ones(len(prone))
    last_crisis, last_miss = np.full((2, len(prone)), -WEEKS, dtype=np.int16)
    # A crisis comes when the hazard that has built up passes an exponential draw.
    remaining = random.exponential(size=len(prone))
    struck = []
    for week, ((ill, rate), (absent, _), (assessed, score)) in enumerate(news):
        np.add.at(usual, ill, rate * proneness[ill])
        last_miss[absent] = week
        harm[assessed] = CRISIS_RATIOS["self_harm"] ** (score - 1)
        hazard = usual * harm
        hazard[last_crisis > week - RECENT_CRISIS] *= CRISIS_RATIOS["recent_crisis"]
        hazard[last_miss > week - RECENT_MISS] *= CRISIS_RATIOS["missed_appointment"]
        remaining -= hazard
        now = np.flatnonzero(remaining < 0)
        remaining[now], last_crisis[now] = random.exponential(size=len(now)), week + 1
        struck.append(now)
    weeks = np.repeat(np.arange(WEEKS), [len(now) for now in struck])
    return prone[np.concatenate(struck)], FIRST_SUNDAY + 7 * weeks + random.integers(1, 8, len(weeks))


def _by_week(table: pl.DataFrame, prone: Integers) -> list[tuple[Integers, Floats]]:
    """For each Sunday, the events since the one before: whose (a position in `prone`), and their values."""
    table = table.filter(np.isin(table["who"].to_numpy(), prone)).sort("day", "value", "who")
    whose, values = np.searchsorted(prone, table["who"].to_numpy()), table["value"].cast(pl.Float64).to_numpy()
    ends = np.searchsorted(table["day"].to_numpy(), FIRST_SUNDAY + 7 * np.arange(WEEKS), side="right")
    return [(whose[start:end], values[start:end]) for start, end in pairwise([0, *ends])]
