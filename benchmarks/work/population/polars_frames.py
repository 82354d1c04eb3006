"""Map each distinct code to its list, reduce by patient and list, then pivot."""

import sys
from datetime import date

import polars as pl

data, out = sys.argv[1:]
letters = "abcdefghijklmnopqrst"
lists = (
    [(f"ever_{a}", a, 10, 14) for a in letters]
    + [(f"year_{a}", a, 20, 39) for a in letters[:10]]
    + [(f"idle_{a}", a, 50, 59) for a in letters[10:]]
    + [("stroke", "i", 60, 64)]
)
stems = {f"{a.upper()}{k}": n for n, (_, a, low, high) in enumerate(lists) for k in range(low, high + 1)}
patients, diagnoses = pl.scan_parquet(f"{data}/patients.parquet"), pl.scan_parquet(f"{data}/diagnoses.parquet")
mapping = pl.LazyFrame({"stem": list(stems), "list": pl.Series(list(stems.values()), dtype=pl.Int8)})
d = pl.col("d")

reduced = (
    diagnoses.with_columns(stem=pl.col("code").str.head(3))
    .join(mapping, on="stem")
    .join(patients, on="id")
    .select("id", "list", d=(pl.col("date") - pl.col("entered")).dt.total_days().cast(pl.Int32))
    .filter((d <= 0) | (pl.col("list") == 40))
    .group_by("id", "list")
    .agg(first=d.min(), last=d.max(), recent=(d > -365).sum().cast(pl.Int32))
    .collect(engine="streaming")
    .partition_by("list", as_dict=True)
)
table = patients.collect()
for n, (name, *_) in enumerate(lists):
    summary = {"year": "recent", "idle": "last"}.get(name[:4], "first")
    table = table.join(reduced[n,].select("id", pl.col(summary).alias(name)), on="id", how="left")

died = (pl.col("died") - pl.col("entered")).dt.total_days()
time = pl.min_horizontal("stroke", died, (date(2023, 12, 31) - pl.col("entered")).dt.total_days())
table.filter(pl.col("stroke").fill_null(1) > 0).select(
    pl.col("id").cast(pl.String),
    pl.col("entered").alias("index"),
    pl.col("^ever_.$").is_not_null(),
    pl.col("^year_.$").fill_null(0),
    -pl.col("^idle_.$"),
    stroke_time=time,
    stroke_event=pl.when(time == pl.col("stroke")).then(1).when(time == died).then(2).otherwise(0),
).write_parquet(f"{out}/0.parquet", compression="snappy")
