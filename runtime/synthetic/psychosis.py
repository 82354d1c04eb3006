"""The mental health service's own register: a first diagnosis, and for some a later transition to psychosis.

From the first diagnosis, a Cox model of TRANSITION_RATIOS and the spectra's ratios is exactly true. Which code a
patient has within a spectrum has no effect.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..dataset import Floats, Integers
from .catalogue import ETHNICITIES
from .draws import CLOSES, DAYS_PER_YEAR, OPENS, choose, events, stream, texts
from .people import People, ethnicities


@dataclass(frozen=True)
class Spectrum:
    ratio: float  # of the hazard of psychosis, to that with anxiety
    share: float  # of first diagnoses, before age is allowed for
    young: bool  # whether it is mostly diagnosed before 30
    categories: str  # each ICD-10 category with its fourth characters, the commonest first

    @property
    def codes(self) -> list[str]:
        parts = (category.partition(".") for category in self.categories.split())
        return [stem + dot + digit for stem, dot, digits in parts for digit in digits or [""]]


SPECTRA = {
    "Anxiety": Spectrum(1, 26, False, "F41.120389 F43.21089 F40.01289 F42.20189 F45.0123489 F44.0123456789 F48.0189"),
    "Non-bipolar mood": Spectrum(1.8, 19, False, "F32.10289 F33.102489 F34.189 F38.018 F39"),
    "Substance use": Spectrum(1.5, 16, False, " ".join(f"F1{drug}.2103489" for drug in "0124935678")),
    "Childhood onset": Spectrum(0.5, 7, True, "F90.0189 F91.012389 F92.089 F93.012389 F94.01289 F95.01289 F98.0123458"),
    "Physiological syndromes": Spectrum(0.6, 8, False, "F50.02134589 F51.01234589 F52.0123456789 F53.089 F54 F55 F59"),
    "Developmental": Spectrum(0.8, 4, True, "F84.0512389 F81.012389 F80.012389 F82 F83 F88 F89"),
    "Personality": Spectrum(2.5, 5, False, "F60.3012456789 F61 F21 F62.0189 F63.012389 F64.01289 F68.018 F69"),
    "Intellectual disability": Spectrum(1.3, 3, False, "F70.0189 F71.0189 F72.0189 F73.0189 F78.0189 F79.0189"),
    "Bipolar mood": Spectrum(5, 4, False, "F31.90134678 F30.0189 F34.0"),
    "Acute and transient psychotic": Spectrum(16, 2, False, "F23.901238"),
    "CHR-P": Spectrum(9, 0.8, True, "CHR-P"),  # clinical high risk: a service's designation, not an ICD-10 code
}
TRANSITION_RATIOS = {
    "age": 1.01,  # per completed year, in women
    "male": 1.5,  # at 35
    "age:male": 0.98,
    "Black": 2.5,  # and the next three: against White, or not recorded
    "Asian": 1.5,
    "Mixed": 1.6,
    "Other": 1.3,
}
FIRST_YEAR_HAZARD, SHAPE = 0.004, 0.65  # of a Weibull baseline, which falls with time
PSYCHOSES = {"F20.0": 33, "F20.9": 10, "F29": 18, "F25.0": 8, "F22.0": 7, "F28": 3, "F24": 1}
AFFECTIVE_PSYCHOSES = {"F31.2": 5, "F32.3": 7, "F30.2": 2, "F31.5": 2, "F33.3": 4}
PSYCHOTIC_AT_FIRST = 0.03  # the share whose first contact is already for psychosis


def register(people: People) -> pl.DataFrame:
    random = stream(people.seed, "psychiatric register")
    per_year = np.where(OPENS - people.birth < 35 * DAYS_PER_YEAR, 0.06, 0.025)
    first = OPENS + (random.exponential(1 / per_year) * DAYS_PER_YEAR).astype(np.int32)
    who = np.flatnonzero(first <= CLOSES)
    first = first[who]
    age = _completed_years(people.birth[who], first)
    spectrum = _spectra(random, age)
    hazard = FIRST_YEAR_HAZARD * _relative_hazard(people, who, age, spectrum)
    years = np.minimum((random.exponential(size=len(who)) / hazard) ** (1 / SHAPE), 100)
    onset = first + 1 + (years * DAYS_PER_YEAR).astype(np.int32)
    onset = np.where(random.random(len(who)) < PSYCHOTIC_AT_FIRST, first, onset)
    comorbid = np.flatnonzero(random.random(len(who)) < 0.3)
    secondary = _codes(random, _spectra(random, age[comorbid]))
    parts = [
        events(who, first, icd10=_codes(random, spectrum), primary=True),
        events(
            who[comorbid], first[comorbid] + random.integers(700, size=len(comorbid)), icd10=secondary, primary=False
        ),
        events(who, onset, icd10=choose(random, PSYCHOSES | AFFECTIVE_PSYCHOSES, len(who)), primary=True),
    ]
    return pl.concat(parts)


def _completed_years(birth: Integers, when: Integers) -> Integers:
    born, then = (pl.Series(days).cast(pl.Date).dt for days in (birth, when))
    to_come = (then.month() < born.month()) | ((then.month() == born.month()) & (then.day() < born.day()))
    return (then.year() - born.year() - to_come.cast(pl.Int32)).to_numpy()


def _spectra(random: np.random.Generator, age: Integers) -> Integers:
    """Positions in SPECTRA."""
    shares = np.array([[s.share * (weight if s.young else 1) for s in SPECTRA.values()] for weight in (4, 0.3)])
    thresholds = (shares.cumsum(axis=1) / shares.sum(axis=1, keepdims=True))[:, :-1]
    return (random.random((len(age), 1)) >= thresholds[(age >= 30).astype(int)]).sum(axis=1)


def _codes(random: np.random.Generator, spectrum: Integers) -> pl.Series:
    """Within a spectrum, frequencies follow Zipf's law, so that most codes are rare."""
    names: list[str] = []
    position = np.zeros(len(spectrum), dtype=np.int32)
    for number, codes in enumerate(s.codes for s in SPECTRA.values()):
        weights, own = 1 / np.arange(1, len(codes) + 1), spectrum == number
        position[own] = len(names) + random.choice(len(codes), np.count_nonzero(own), p=weights / weights.sum())
        names += codes
    return texts(names, position)


def _relative_hazard(people: People, who: Integers, age: Integers, spectrum: Integers) -> Floats:
    male = people.male[who]
    factors = {"age": age - 35, "male": male, "age:male": (age - 35) * male}
    ethnicity = np.array([TRANSITION_RATIOS.get(name or "", 1) for name in ETHNICITIES])[ethnicities(people)[who]]
    diagnosis = np.array([s.ratio for s in SPECTRA.values()])[spectrum]
    return ethnicity * diagnosis * np.exp(sum(np.log(TRANSITION_RATIOS[name]) * x for name, x in factors.items()))
