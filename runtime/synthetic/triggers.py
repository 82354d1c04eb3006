"""Events whose rate is multiplied by each condition that a patient has, from the day of its onset."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ..dataset import Floats, Integers
from .draws import CLOSES, DAYS_PER_YEAR, recur

Onsets = Mapping[str, Integers]

# A ratio of 1 marks a bystander: it goes with the causes, and has no effect of its own.
HEART_FAILURE_RATIOS = {
    "ischaemic": 4.0,
    "hypertension": 2.5,
    "atrial_fibrillation": 2.0,
    "diabetes": 2.0,
    "kidney_disease": 1.7,
    "copd": 1.4,
    "anaemia": 1.2,
    "arthritis": 1.0,
    "depression": 1.0,
    "cancer": 1.0,
}
HEART_FAILURE_AT_60 = 0.003  # per year
HEART_FAILURE_PER_YEAR_OF_AGE = 1.03

SELF_HARM_RATIOS = {"depression": 6.0, "alcohol": 5.0, "personality": 4.0, "multiple_sclerosis": 1.5, "arthritis": 1.0}
SELF_HARM_RATIOS_IN_MS = {"chest_pain": 4.0, "colitis": 4.0, "tobacco": 4.0}  # no effect in anyone else
SELF_HARM_PER_YEAR = 0.0005


def heart_failure(random: np.random.Generator, birth: Integers, onsets: Onsets) -> tuple[Integers, Integers]:
    """Who has an episode, and when. A patient's first is the onset."""

    def rate(who: Integers, when: Integers | int) -> Floats:
        ageing = HEART_FAILURE_PER_YEAR_OF_AGE ** ((when - birth[who]) / DAYS_PER_YEAR - 60)
        return HEART_FAILURE_AT_60 * ageing * _multiplier(HEART_FAILURE_RATIOS, onsets, who, when)

    return _thinned(random, rate, len(birth))


def self_harm(random: np.random.Generator, onsets: Onsets) -> tuple[Integers, Integers]:
    """Who harms themselves and survives, and when."""
    return _thinned(random, partial(self_harm_rate, onsets), len(onsets["depression"]))


def self_harm_rate(onsets: Onsets, who: Integers, when: Integers | int) -> Floats:
    has_ms = onsets["multiple_sclerosis"][who] <= when
    in_ms = np.where(has_ms, _multiplier(SELF_HARM_RATIOS_IN_MS, onsets, who, when), 1)
    return SELF_HARM_PER_YEAR * _multiplier(SELF_HARM_RATIOS, onsets, who, when) * in_ms


def _multiplier(ratios: Mapping[str, float], onsets: Onsets, who: Integers, when: Integers | int) -> Floats:
    return np.prod([np.where(onsets[name][who] <= when, ratio, 1) for name, ratio in ratios.items()], axis=0)


def _thinned(
    random: np.random.Generator, rate: Callable[[Integers, Integers | int], Floats], size: int
) -> tuple[Integers, Integers]:
    """An exact draw for rates that never fall: candidates at the final rate, each kept by the rate on its day."""
    highest = rate(np.arange(size), CLOSES)
    who, when = recur(random, highest)
    kept = random.random(len(who)) * highest[who] < rate(who, when)
    return who[kept], when[kept]
