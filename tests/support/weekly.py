"""A small weekly study with families, whose events lie in several files and in no order."""

import numpy as np
import polars as pl

MARKED = 1234.5678  # the value of the scores after the last index, so no feature has it
STUDY = """
study "Weekly" {}
data {
  root     = "data"
  patients = table("patients", id = "id", age = number)
  contacts = events("contacts", id = "id", time = "date", code = "code", ward = text)
  scores   = events("scores", id = "id", time = "date", code = "code", value = "value")
}
cohort {
  index     = every(1w, from = 2020-06-07, to = 2020-09-27)
  follow_up = 2020-12-31
  include "Has records": any(contacts[time <= index - 13w])
}
features {
  quarter = count(contacts[index - 12w < time <= index], by = code)
  wards   = any(contacts[time <= index], by = ward)
  latest  = last(scores[time <= index], by = code)$value
  lately  = count(contacts[code == "C1", index - 12w < time <= index])
}
outcomes { crisis = occurs(contacts[code == "C2"], within = 4w) }
"""
MODEL = """
models { risk = logistic(crisis ~ age + lately) }
validation { internal = bootstrap(8) }
"""


def weekly_tables(patients=300, events=24_000):
    random = np.random.default_rng(8)

    def dated(size, codes):
        days = pl.Series(random.integers(18262, 18628, size), dtype=pl.Int32).cast(pl.Date)
        code = [f"C{number}" for number in random.integers(0, codes, size)]
        return pl.DataFrame({"id": random.integers(0, patients + 3, size), "date": days, "code": code})

    wards = pl.Series(random.choice(["east", "west", "north"], events))
    scores = dated(events // 4, 3).with_columns(value=random.normal(size=events // 4).round(2))
    return {
        "patients": pl.DataFrame({"id": range(patients), "age": random.integers(18, 90, patients)}),
        "contacts": dated(events, 12).with_columns(ward=wards).sort("code", descending=True),  # files differ in codes
        "scores": scores.with_columns(value=pl.when(pl.col("date").dt.month() == 12).then(MARKED).otherwise("value")),
    }


def write_weekly(folder, kind, model=True):
    for name, table in weekly_tables().items():
        (place := folder / "data" / name).mkdir(parents=True)
        for number, part in enumerate(table.iter_slices(3000)):
            getattr(part, f"write_{kind}")(place / f"{number}.{kind}")
    (study := folder / "weekly.study").write_text(STUDY + MODEL * model)
    return study
