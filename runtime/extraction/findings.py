"""What is counted about the data, and what a reader is told of it."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum

import polars as pl

from ...compiler.english import English
from ...compiler.plan import Call, Events, Plan, Table, Value
from ..dataset import Dataset
from ..notices import Notice
from ..results import Ledger


class Finding(StrEnum):
    """The first five cover every row. The rest cover the events whose code the study can use."""

    READ = "Rows read"
    UNKNOWN_PATIENT = "Left out: unknown patient"
    NO_TIME = "Left out: no time"
    STATIC = "Kept: no time, so before every time"
    NEVER_ENTERED = "Seen by outcomes only: no time of entry"
    REPEATED = "Kept: repeated event"
    AFTER_DEATH = "Kept: after death"
    ENDS_EARLY = "Kept: ends before it starts"
    NO_VERSION = "Kept: ICD version is neither 9 nor 10"
    DISPUTED = "Cohort rows that read tied events that disagree"


Findings = dict[Table | Events, Counter[Finding]]

_WARNINGS = {
    Finding.UNKNOWN_PATIENT: "Rows of `{table}` left out because they belong to no known patient: {rows}.",
    Finding.NO_TIME: "Rows of `{table}` left out because they have no time: {rows}.",
    Finding.NEVER_ENTERED: "Rows of `{table}` hidden from predictors and rules, with no time of entry: {rows}.",
    Finding.NO_VERSION: "Rows of `{table}` that match no ICD list because their version is neither 9 nor 10: {rows}.",
}


def reported(plan: Plan, ledger: Ledger, dataset: Dataset) -> tuple[pl.DataFrame, list[Notice]]:
    """The table of data quality and the warnings, under the plan's names."""
    quality = quality_table(ledger.findings, {t: plan.name_of(t) or t.source.name for t in ledger.findings})
    return quality, [*notices_of(quality), *undefined_notices(plan, ledger.undefined), *_unborn(plan, dataset)]


def quality_table(findings: Findings, names: dict[Table | Events, str]) -> pl.DataFrame:
    """Each table's rows read, and whatever else was found in it."""
    rows = [
        (names[table], finding.value, findings[table][finding])
        for table in sorted(findings, key=lambda table: (isinstance(table, Events), names[table]))
        for finding in Finding
        if findings[table][finding] or finding is Finding.READ
    ]
    return pl.DataFrame(rows, {"table": pl.String, "finding": pl.String, "rows": pl.Int64}, orient="row")


def undefined_notices(plan: Plan, undefined: Counter[Value]) -> list[Notice]:
    text = "Rows in which {name} is missing because its arithmetic has no result, as with log(-1) or 0 / 0: {rows}."
    return _of_values(plan, text, undefined)


def _unborn(plan: Plan, dataset: Dataset) -> list[Notice]:
    text = (
        "Rows in which {name} is negative: {rows}. Patients who are not yet born stay in the cohort unless a rule "
        "leaves them out, such as `birth <= index`."
    )
    ages = (value for value in dataset.values if isinstance(value, Call) and value.function == "age")
    return _of_values(plan, text, {age: int((dataset.numbers(age) < 0).sum()) for age in ages if not age.families})


def _of_values(plan: Plan, text: str, counts: Mapping[Value, int]) -> list[Notice]:
    named = {
        f"`{name}`" if (name := plan.name_of(value)) else English(plan).describe(value): rows
        for value, rows in counts.items()
        if rows
    }
    return [Notice(text, {"name": name}, {"rows": rows}) for name, rows in sorted(named.items())]


def notices_of(quality: pl.DataFrame) -> list[Notice]:
    return [
        Notice(_WARNINGS[finding], {"table": table}, {"rows": rows})
        for table, finding, rows in quality.iter_rows()
        if finding in _WARNINGS
    ]
