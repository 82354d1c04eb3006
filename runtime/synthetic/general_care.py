"""Diagnoses, prescriptions, tests, visits and admissions, as they would be if nobody died."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from . import triggers
from .catalogue import ASSAYS, CONDITIONS
from .draws import OPENS, choose, events, recur, stream, texts
from .everyday import COMPLAINTS, REMEDIES
from .people import People

UNREPORTED = 0.03  # the share of tests with no result
# Each method's ICD-10 and ICD-9-CM code.
SELF_HARM = (("X60", "E950.0"), ("T39.1", "965.4"), ("X61", "E950.3"), ("T42.4", "969.4"), ("X78", "881.02"))


def diagnoses(people: People) -> pl.DataFrame:
    return pl.concat([_coded(people), _self_harm(people)]).drop("icd9")


def claims(people: People) -> pl.DataFrame:
    """Most diagnoses since the records opened are also billed, in ICD-9-CM, and so is all self-harm."""
    coded = _coded(people).filter(pl.col("day") >= OPENS)
    billed = coded.filter(stream(people.seed, "claims").random(len(coded)) < 0.7)
    serious = pl.concat([billed, _self_harm(people)]).drop("icd10", "primary")
    return pl.concat([serious, _everyday(people, "icd9", list(COMPLAINTS), per_year=0.3)])


def _self_harm(people: People) -> pl.DataFrame:
    random = stream(people.seed, "self-harm")
    who, when = triggers.self_harm(random, people.onsets)
    method = random.integers(len(SELF_HARM), size=len(who))
    icd10, icd9 = (texts(codes, method) for codes in zip(*SELF_HARM, strict=True))
    return events(who, when, icd10=icd10, icd9=icd9, primary=np.ones(len(who), dtype=bool))


def _everyday(people: People, column: str, names: Sequence[str], per_year: float) -> pl.DataFrame:
    """Events with no cause or effect. The nth name is 1/n as common as the first."""
    random = stream(people.seed, f"everyday {column}")
    who, when = recur(random, per_year * people.need)
    return events(who, when, **{column: choose(random, {name: 1 / n for n, name in enumerate(names, 1)}, len(who))})


def _coded(people: People) -> pl.DataFrame:
    """A condition is always coded on the day of its onset, and now and then afterwards."""
    parts = []
    for name, condition in CONDITIONS.items():
        random = stream(people.seed, f"diagnoses of {name}")
        who, onset = people.cases(name)
        form = (random.geometric(0.6, len(who)) - 1) % len(condition.codes)
        again, later = recur(random, 0.25 * people.need[who], onset)
        case = np.concatenate([np.arange(len(who)), again])
        icd10, icd9 = (texts(codes, form[case]) for codes in zip(*condition.codes, strict=True))
        primary = np.concatenate([np.ones(len(who), dtype=bool), random.random(len(again)) < 0.4])
        parts.append(events(who[case], np.concatenate([onset, later]), icd10=icd10, icd9=icd9, primary=primary))
    return pl.concat(parts)


def medications(people: People) -> pl.DataFrame:
    parts = [_everyday(people, "drug", REMEDIES, per_year=0.1)]
    for name, condition in CONDITIONS.items():
        if condition.drugs:
            random = stream(people.seed, f"drugs for {name}")
            who, onset = people.cases(name)
            drug = random.integers(len(condition.drugs), size=len(who))
            treated = random.random(len(who)) < 0.8
            case, when = recur(random, np.where(treated, 1.2, 0.0), onset)
            parts.append(events(who[case], when, drug=texts(condition.drugs, drug[case])))
    return pl.concat(parts)


def labs(people: People) -> pl.DataFrame:
    return pl.concat(results(people, test) for test in ASSAYS)


def results(people: People, test: str) -> pl.DataFrame:
    """One test's results, which scatter around a level of the patient's own."""
    assay, random = ASSAYS[test], stream(people.seed, f"results of {test}")
    who, when = recur(random, assay.per_year * people.need)
    deviation = 0.8 * random.standard_normal(len(people))[who] + 0.6 * random.standard_normal(len(who))
    value = assay.mean + assay.sd * deviation
    for condition, shift in assay.shifted_by.items():
        value += shift * (people.onsets[condition][who] <= when)
    value = value.round(assay.digits)
    missing = random.random(len(who)) < UNREPORTED
    band = np.where(missing, 3, 1 + (value > assay.normal[1]) - (value < assay.normal[0]))
    return events(
        who,
        when,
        test=pl.repeat(test, len(who), eager=True),
        value=pl.Series(np.where(missing, np.nan, value), nan_to_null=True),
        range=texts(("low", "normal", "high", None), band),
    )


def contacts(people: People) -> pl.DataFrame:
    random = stream(people.seed, "contacts")
    who, when = recur(random, 1.5 * people.need)
    kinds = {"clinic": 0.6, "telephone": 0.25, "home visit": 0.07, "not attended": 0.08}
    return events(who, when, kind=choose(random, kinds, len(who)))


def admissions(people: People) -> pl.DataFrame:
    random = stream(people.seed, "admissions")
    who, when = recur(random, 0.13 * people.need)
    wards = {"medical": 0.6, "surgical": 0.3, "psychiatric": 0.06, "intensive care": 0.04}
    end = when + random.lognormal(1.2, 1, len(who)).astype(np.int32)
    return events(who, when, end=end, ward=choose(random, wards, len(who)))
