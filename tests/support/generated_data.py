"""Small timelines, dense in ties, missing values, window edges, month ends and leap days."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import polars as pl

# Days that lie a day, a week, a month or a year from one another, by the calendar and not by length.
DAYS = [
    date.fromisoformat(day)
    for day in (
        *("2019-02-28", "2019-03-01", "2019-12-31", "2020-01-29", "2020-01-31", "2020-02-22", "2020-02-28"),
        *("2020-02-29", "2020-03-01", "2020-03-07", "2020-03-29", "2020-03-31", "2021-01-03", "2021-02-28"),
        "2021-03-01",
    )
]
HOURS = [time(0), time(12), time(12), time(14, 30), time(23, 59, 59)]
OFFSETS = [-365.25, -365, -30.4375, -7, -1, -0.5, 0, 0, 0.5, 1, 7, 8, 30, 30.4375, 365.25, 366]  # days from an origin
BIRTHS = [date(1960, 2, 29), date(1969, 12, 31), date(2000, 2, 29), date(2002, 3, 1), date(2002, 2, 28)]
CODES = ["E10", "E11.9", "e119", "E14.9", "E15", "I50", "I50.0", "I5", "250.00", "250.01", "E11 9", "NA", None]
VALUES = [-1.5, 0.0, 1.0, 1.0, 2.5, 4.0, 1024.25, None, None]  # exact in binary, so that a sum has one right answer
DTYPES = {"date": pl.Date, "datetime": pl.Datetime("us"), "duration": pl.Float64}
LABELS = [
    "Metformin 500mg",
    "METFORMIN/insulin",
    "metformine",
    "Insulin glargine",
    "pre-insulin",
    "LAB//Na",
    "lab//K",
    None,
]
CONCEPTS = ["1", "2", "3", "4", "5", None]
LINEAGE = [(1, 1), (2, 2), (3, 3), (4, 4), (1, 2), (1, 3), (2, 3), (4, 3)]  # ancestor and descendant
PATIENTS = 24


@dataclass(frozen=True)
class Clock:
    """The type of time in each place: "date", "datetime" or "duration"."""

    patients: str
    notes: str
    stays: str

    @property
    def is_calendar(self):
        return self.patients != "duration"

    def declare(self, table, header):
        kind = getattr(self, table)
        return f'{kind}("{header}", unit = 1d)' if kind == "duration" else f'{kind}("{header}")'


def data_block(clock, *, undated, listed, versioned):
    """With `listed` false, no table is called `patients`, so whoever is in any table exists."""
    declare = clock.declare
    return f"""data {{
  {"patients" if listed else "people"} = table("patients", id = "id", born = date, sex = text, weight = number,
    smokes = flag, entered = {declare("patients", "entered")}, left = {declare("patients", "left")},
    died = {declare("stays", "died")})
  notes = events("notes", id = "id", time = {declare("notes", "time")}, code = "code", value = "value",
    kind = text, dose = number, urgent = flag, label = text, concept = text{', undated = "static"' if undated else ""})
  reports = events("reports", id = "id", time = {declare("notes", "time")}, known = {declare("patients", "filed")},
    code = "code", value = "value", kind = text, dose = number, urgent = flag)
  stays = events("stays", id = "id", time = {declare("stays", "time")}, end = {declare("stays", "end")},
    code = "code", value = "value", kind = text(known = "time"), dose = number(known = "end"),
    urgent = flag(known = "end"){', system = text("version")' if versioned else ""})
}}"""


def timelines(random, clock, patients=PATIENTS):
    """Tables as lists of dicts. The last patient has events, but is not in the table of patients."""
    tables = {"patients": [], "notes": [], "reports": [], "stays": []}
    for number in range(patients + 1):
        id_ = f"p{number}"
        if number < patients:
            tables["patients"].append(_patient(random, clock, id_))
        for name, kind in (("notes", clock.notes), ("reports", clock.notes), ("stays", clock.stays)):
            # A few times of the patient's own make ties common.
            times = [_time(random, kind, missing=0.06) for _ in range(random.choice([2, 5, 9]))]
            for _ in range(random.choice([0, 1, 4, 9, 14] if number else [6])):
                tables[name].append(_event(random, id_, random.choice(times)))
    entered = {patient["id"]: patient["entered"] for patient in tables["patients"]}
    for stay in tables["stays"]:
        on_entry = random.random() < 0.3
        stay["end"] = _as(clock.stays, entered.get(stay["id"])) if on_entry else _time(random, clock.stays, missing=0.2)
        stay["version"] = random.choice(["9", "10", "10"])
    for note in tables["notes"]:
        note |= {"label": random.choice(LABELS), "concept": random.choice(CONCEPTS)}
    for report in tables["reports"]:
        at_once = random.random() < 0.4
        report["filed"] = _as(clock.patients, report["time"]) if at_once else _time(random, clock.patients, missing=0.1)
    tables["concept_ancestor"] = [{"ancestor_concept_id": a, "descendant_concept_id": d} for a, d in LINEAGE]
    return tables


def as_frames(random, clock, tables):
    """The same tables with their rows shuffled."""
    times = {name: DTYPES[getattr(clock, name)] for name in ("patients", "notes", "stays")}
    types = {"value": pl.Float64, "dose": pl.Float64, "code": pl.String, "kind": pl.String, "urgent": pl.Boolean}
    schemas = {
        "patients": {"entered": times["patients"], "left": times["patients"], "died": times["stays"]},
        "notes": types | {"time": times["notes"]},
        "reports": types | {"time": times["notes"], "filed": times["patients"]},
        "concept_ancestor": {},
        "stays": types | {"time": times["stays"], "end": times["stays"]},
    }
    return {
        name: pl.DataFrame(random.sample(rows, len(rows)), schema_overrides=schemas[name], infer_schema_length=None)
        for name, rows in tables.items()
    }


def _time(random, kind, missing, later=False):
    if random.random() < missing:
        return None
    choices = OFFSETS if kind == "duration" else DAYS
    chosen = random.choice(choices[len(choices) // 2 :] if later else choices)
    if kind == "duration":
        return float(chosen)
    chosen += timedelta(days=random.choice([0, 0, 0, 0, 0, -1, 1]))
    return datetime.combine(chosen, random.choice(HOURS)) if kind == "datetime" else chosen


def _as(kind, when):
    if kind == "date" and isinstance(when, datetime):
        return when.date()
    return datetime.combine(when, time(12)) if kind == "datetime" and type(when) is date else when


def _patient(random, clock, id_):
    return {
        "id": id_,
        "born": random.choice([*BIRTHS, None]),
        "sex": random.choice(["F", "M", "f", None]),
        "weight": random.choice([0.1, 0.3, 0.8, 1.2, 2.5, 3.5, None]),
        "smokes": random.choice([True, False, None]),
        "entered": _time(random, clock.patients, missing=0.05),
        "left": _time(random, clock.patients, missing=0.05, later=True),
        "died": _time(random, clock.stays, missing=0.6, later=True),
    }


def _event(random, id_, when):
    return {
        "id": id_,
        "time": when,
        "code": random.choice(CODES),
        "value": random.choice(VALUES),
        "kind": random.choice(["a", "B", "b", "é", None]),
        "dose": random.choice(VALUES),
        "urgent": random.choice([True, False, None]),
    }
