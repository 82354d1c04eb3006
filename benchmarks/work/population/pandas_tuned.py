"""pandas with care: codes read as categories, no Python objects, other codes dropped first, and one group-by."""

import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

data, out = sys.argv[1:]
letters = "abcdefghijklmnopqrst"
lists = (
    [(f"ever_{a}", a, 10, 14) for a in letters]
    + [(f"year_{a}", a, 20, 39) for a in letters[:10]]
    + [(f"idle_{a}", a, 50, 59) for a in letters[10:]]
    + [("stroke", "i", 60, 64)]
)
stems = {f"{a.upper()}{k}": n for n, (_, a, low, high) in enumerate(lists) for k in range(low, high + 1)}
patients = pq.read_table(f"{data}/patients.parquet").to_pandas(date_as_object=False).set_index("id")
events = pq.read_table(f"{data}/diagnoses.parquet", read_dictionary=["code"]).to_pandas(date_as_object=False)

list_of_code = np.array([stems.get(code[:3], -1) for code in events["code"].cat.categories], np.int8)
events["list"] = list_of_code[events.pop("code").cat.codes]
events = events[events["list"] >= 0]
events = events.assign(day=(events["date"] - events["id"].map(patients["entered"])).dt.days)
events = events[(events["day"] <= 0) | (events["list"] == len(lists) - 1)]
grouped = events.assign(recent=events["day"] > -365).groupby(["list", "id"])
reduced = grouped.agg(first=("day", "min"), last=("day", "max"), recent=("recent", "sum"))

table = pd.DataFrame({"index": patients["entered"]})
for n, (name, *_) in enumerate(lists[:-1]):
    own = reduced.loc[n]
    if name.startswith("ever"):
        table[name] = table.index.isin(own.index)
    else:
        table[name] = own["recent"].reindex(table.index, fill_value=0) if name.startswith("year") else -own["last"]

stroke = reduced.loc[len(lists) - 1]["first"].reindex(table.index)
died = (patients["died"] - patients["entered"]).dt.days
followed = (pd.Timestamp("2023-12-31") - patients["entered"]).dt.days
table["stroke_time"] = pd.concat([stroke, died, followed], axis=1).min(axis=1)
table["stroke_event"] = np.select([table["stroke_time"] == stroke, table["stroke_time"] == died], [1, 2], 0)
table[~(stroke <= 0)].reset_index().to_parquet(f"{out}/0.parquet")
