"""The standardised mortality ratio."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import gammaincinv

from ...compiler import StudyError, refusal
from ...compiler.plan import DAY, NamedAnalysis, spell
from ..dataset import Dataset, Floats, Integers, Mask, Times
from ..notices import GuardedError, Notice
from ..results import Analysed
from .life_table import DAYS_PER_YEAR, LifeTable, new_year, read_life_table
from .study import Study


def analyse(study: Study, named: NamedAnalysis) -> Analysed:
    """`observed`, `expected` and `person_years`, with the numbers of patients that they rest on."""
    options, dataset = named.node.options, study.dataset
    table = read_life_table(study.root_of(study.context.plan), options["rates"])
    outcome = dataset.outcomes[options["outcome"]]
    assert isinstance(outcome, Times)
    outcome = outcome.cut(outcome.until)
    age, sex = dataset.numbers(options["age"]), _sexes(dataset, named, table)
    day = np.zeros(len(dataset)) if dataset.index is None else dataset.index / DAY
    known = np.isfinite(age + day + outcome.time) & (sex >= 0)
    _require_usable(dataset, named, table, age, known)
    patient, age, sex, day = dataset.patient[known], age[known], sex[known], day[known]
    end, happened = day + outcome.time[known], outcome.status[known] == 1
    start = _not_yet_counted(patient, day, end)
    if options["method"] == "person_time":
        expected = table.expected(sex, age + (start - day) / DAYS_PER_YEAR, start, end - start)
    else:
        sexes = [sex] if options["sex"] else [sex + place for place in range(len(table.sexes))]
        expected = float(np.mean([table.rate_at(one, age, day).sum() for one in sexes]))
    if not expected:
        raise refusal(f"`{named.name}` expects no event", "check that the rates are above 0 and patients are followed")
    with_event = len(np.unique(patient[happened]))
    found = {
        # Rows of one patient that end in the same event count it once.
        "observed": pl.DataFrame({"patient": patient, "end": end.round(6)}).filter(happened).n_unique(),
        "expected": expected,
        "person_years": float(np.sum(end - start)) / DAYS_PER_YEAR,
        "with_event": with_event,
        "without_event": len(np.unique(patient)) - with_event,
        "left_out": int(np.count_nonzero(~known)),
    }
    last = end if options["method"] == "person_time" else day
    return Analysed({"": pl.DataFrame([found])}, list(_notices(named, table, found["left_out"], day, last)))


def ratio(observed: int, expected: float, method: str) -> tuple[float, float, float]:
    """With its 95% interval: exact, or the normal one that goes with the head count."""
    if method == "headcount":
        lower, upper = max(observed - 1.96 * observed**0.5, 0), observed + 1.96 * observed**0.5
    else:
        lower, upper = gammaincinv(observed, 0.025) if observed else 0, gammaincinv(observed + 1, 0.975)
    return observed / expected, float(lower / expected), float(upper / expected)


def _sexes(dataset: Dataset, named: NamedAnalysis, table: LifeTable) -> Integers:
    """Each row's place in the table; -1 is missing."""
    if named.node.options["sex"] is None:
        return np.zeros(len(dataset), np.int64)
    texts = dataset.texts(named.node.options["sex"])
    places = np.array([*(table.sexes.index(level) if level in table.sexes else -2 for level in texts.levels), -1])
    if lacking := [texts.levels[code] for code in np.unique(texts.codes) if places[code] == -2]:
        common = [level for level in dataset.common_levels(named.node.options["sex"]) if level in lacking]
        raise GuardedError(_no_rates(named, table, common or ["(rare level)"]), _no_rates(named, table, lacking))
    return places[texts.codes]


def _no_rates(named: NamedAnalysis, table: LifeTable, lacking: list[str]) -> StudyError:
    return refusal(
        f"the rates of `{named.name}` have no sex {_quoted(lacking[:5])}; they have {_quoted(table.sexes)}",
        f'spell `sex` as the rates do, such as: sex = if_else(sex == "{lacking[0]}", "{table.sexes[0]}", ...)',
        "or make it missing for those patients, who are then left out and counted",
    )


def _quoted(levels: list[str]) -> str:
    return ", ".join(f'"{level}"' for level in levels)


def _require_usable(dataset: Dataset, named: NamedAnalysis, table: LifeTable, age: Floats, known: Mask) -> None:
    if not known.any():
        raise refusal(f"no row has all that `{named.name}` needs", "check its `age`, its `sex` and its outcome")
    if (age[known] < table.ages[0]).any():
        raise refusal(
            f"the rates of `{named.name}` have no ages below {spell(float(table.ages[0]))}, and the cohort has",
            "add the younger bands to the rates, or exclude those patients in `cohort`",
        )
    if named.node.options["method"] == "headcount" and len(dataset) > len(dataset.ids):
        raise refusal(
            f"`{named.name}` counts heads, and patients have several rows",
            'leave out method = "headcount": person-time counts each day of a patient once',
        )


def _not_yet_counted(patient: Integers, start: Floats, end: Floats) -> Floats:
    """From when each row's follow-up is not also that of the patient's earlier rows."""
    rows = pl.DataFrame({"patient": patient, "end": end})
    covered = rows.select(pl.col("end").cum_max().shift().over("patient")).to_series().to_numpy()
    return np.minimum(np.fmax(start, covered), end)


def _notices(named: NamedAnalysis, table: LifeTable, left_out: int, first: Floats, last: Floats) -> Iterator[Notice]:
    options, names = named.node.options, {"analysis": named.name}
    if left_out:
        yield Notice("`{analysis}` leaves out {rows} rows with no age, sex or follow-up.", names, {"rows": left_out})
    if options["rates"].sex and not options["sex"]:
        yield Notice("`{analysis}` gives no `sex`, so it uses the plain mean of the sexes' rates.", names)
    opens, closes = new_year(np.array([table.years[0], table.last_years[-1] + 1]))
    if options["rates"].year and (outside := int(np.count_nonzero((first < opens) | (last > closes)))):
        text = "In `{analysis}`, {rows} rows reach outside the years of the rates ({years}), and take the nearest."
        yield Notice(text, names | {"years": f"{table.years[0]:.0f} to {table.last_years[-1]:.0f}"}, {"rows": outside})
