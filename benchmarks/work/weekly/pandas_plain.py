"""Bucket by week, unstack onto a dense grid, then running sums and forward fills within each patient."""

import sys

import pandas as pd

data, out = sys.argv[1:]
start = pd.Timestamp("2012-09-02")


def read(name: str) -> pd.DataFrame:
    events = pd.read_parquet(f"{data}/{name}.parquet")
    day = (pd.to_datetime(events["date"]) - start).dt.days
    return events.assign(day=day, week=((day + 6) // 7).clip(lower=-12))


contacts, scores = read("contacts"), read("scores").sort_values(["day", "value"])
begun = contacts.groupby("id")["day"].min()
grid = pd.MultiIndex.from_product([begun.index, range(-12, 329)], names=["id", "week"])
ids, weeks = grid.get_level_values("id"), grid.get_level_values("week").to_numpy()
keep = (weeks >= 0) & (weeks <= 324) & (begun[ids].to_numpy() <= 7 * (weeks - 13))

cells = contacts.groupby(["id", "week", "code"])["day"]
counts = cells.size().astype("int32").unstack(fill_value=0).reindex(grid, fill_value=0)
totals = counts.groupby("id").cumsum()  # the grid's margins keep each shift within a patient
last_day = cells.max().astype("float32").unstack().reindex(grid).groupby("id").ffill()
values = scores.groupby(["id", "week", "code"])["value"].last().astype("float32")
families = {
    "week": counts[keep],
    "quarter": (totals - totals.shift(12, fill_value=0))[keep],
    "idle": last_day[keep].rsub((7 * weeks[keep]).astype("float32"), axis=0),
    "latest": values.unstack().reindex(grid).groupby("id").ffill()[keep],
}
table = pd.concat([frame.add_prefix(f"{name}[").add_suffix("]") for name, frame in families.items()], axis=1)
table["crisis"] = (totals["C30"].shift(-4) > totals["C30"])[keep].to_numpy()
table["id"], table["index"] = ids[keep], start + pd.to_timedelta(7 * weeks[keep], unit="D")
table.to_parquet(f"{out}/0.parquet", index=False)
