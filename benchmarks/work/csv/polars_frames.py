"""Two ways: `loaded` reads the file, with ids as text; `streamed` takes them as numbers and keeps no event."""

import sys
from datetime import date, timedelta

import polars as pl

way, data, out = sys.argv[1:]
index, day = date(2020, 1, 1), pl.col("date")
schema = {
    "patient_id": pl.String if way == "loaded" else pl.Int64,
    "date": pl.Date,
    "code": pl.String,
    "value": pl.Float64,
}
events = pl.scan_csv(f"{data}/events.csv", schema=schema)
if way == "loaded":
    events = events.collect().lazy()

events.group_by(id="patient_id").agg(
    recent=day.is_between(index - timedelta(365), index, closed="right").sum(),
    highest=pl.when(pl.col("code").str.starts_with("E") & (day <= index)).then("value").max(),
).with_columns(index=index).collect(engine="streaming").write_parquet(f"{out}/0.parquet", compression="snappy")
