"""pandas with its default types: join once, then one filter and one group-by for each code list."""

import sys

import numpy as np
import pandas as pd

data, out = sys.argv[1:]
patients = pd.read_parquet(f"{data}/patients.parquet").set_index("id").apply(pd.to_datetime)
events = pd.read_parquet(f"{data}/diagnoses.parquet")
events["code"] = events["code"].astype("category")
events["day"] = (pd.to_datetime(events.pop("date")) - events["id"].map(patients["entered"])).dt.days
codes = events["code"].cat.categories


def coded(letter: str, low: int, high: int) -> pd.DataFrame:
    stems = [f"{letter.upper()}{number}" for number in range(low, high + 1)]
    return events[events["code"].isin(codes[codes.str[:3].isin(stems)])]


table = pd.DataFrame({"index": patients["entered"]})
for letter in "abcdefghijklmnopqrst":
    table[f"ever_{letter}"] = table.index.isin(coded(letter, 10, 14).query("day <= 0")["id"])
for letter in "abcdefghij":
    counts = coded(letter, 20, 39).query("-365 < day <= 0").groupby("id").size()
    table[f"year_{letter}"] = counts.reindex(table.index, fill_value=0)
for letter in "klmnopqrst":
    table[f"idle_{letter}"] = -coded(letter, 50, 59).query("day <= 0").groupby("id")["day"].max()

stroke = coded("i", 60, 64).groupby("id")["day"].min().reindex(table.index)
died = (patients["died"] - patients["entered"]).dt.days
followed = (pd.Timestamp("2023-12-31") - patients["entered"]).dt.days
table["stroke_time"] = pd.concat([stroke, died, followed], axis=1).min(axis=1)
table["stroke_event"] = np.select([table["stroke_time"] == stroke, table["stroke_time"] == died], [1, 2], 0)
table[~(stroke <= 0)].reset_index().to_parquet(f"{out}/0.parquet")
