"""Bucket by week, pivot onto a dense grid, then running sums and forward fills."""

import sys
from datetime import date

import polars as pl

data, out = sys.argv[1:]
kinds, items = [f"C{k:02}" for k in range(50)], [f"S{k:02}" for k in range(48)]
start = date(2012, 9, 2)
id_, w, d = pl.col("id"), pl.col("w"), pl.col("d")


def read(name: str) -> pl.DataFrame:
    frame = pl.read_parquet(f"{data}/{name}.parquet")
    frame = frame.with_columns(d=(pl.col("date") - start).dt.total_days().cast(pl.Int32))
    return frame.with_columns(w=((d + 6) // 7).clip(-12))


def wide(frame: pl.DataFrame, value: str, names: list[str], prefix: str) -> pl.DataFrame:
    table = frame.pivot("code", on_columns=names, index=["id", "w"], values=value)
    return table.rename({name: prefix + name for name in names})


def carried(name: str) -> pl.Expr:
    """Forward fill within a patient, without the cost of `over`."""
    column = pl.col(name)
    filled = pl.when(w == -12).then(column.fill_null(-9999)).otherwise(column).forward_fill()
    return pl.when(filled != -9999).then(filled)


contacts = read("contacts").group_by("id", "w", "code").agg(n=pl.len().cast(pl.Int32), d=d.max(), d0=d.min())
scores = read("scores").sort("d", "value").group_by("id", "w", "code").agg(v=pl.col("value").last().cast(pl.Float32))
weeks = pl.DataFrame({"w": pl.int_range(-12, 329, dtype=pl.Int32, eager=True)})

for part in range(8):
    c, s = contacts.filter(id_ % 8 == part), scores.filter(id_ % 8 == part)
    grid = c.group_by("id").agg(pl.col("d0").min()).join(weeks, how="cross").sort("id", "w")
    for table in wide(c, "n", kinds, "n"), wide(c, "d", kinds, "d"), wide(s, "v", items, "v"):
        grid = grid.join(table, on=["id", "w"], how="left", maintain_order="left")
    counts = {k: pl.col(f"n{k}").fill_null(0) for k in kinds}
    totals = {k: n.cum_sum() for k, n in counts.items()}  # the grid's margins keep patients apart

    grid.lazy().select(
        id_.cast(pl.String),
        (pl.lit(start) + pl.duration(weeks=w)).alias("index"),
        *(counts[k].alias(f"week[{k}]") for k in kinds),
        *((totals[k] - totals[k].shift(12)).alias(f"quarter[{k}]") for k in kinds),
        *((7 * w - carried(f"d{k}")).alias(f"idle[{k}]") for k in kinds),
        *(carried(f"v{k}").alias(f"latest[{k}]") for k in items),
        crisis=totals["C30"].shift(-4) > totals["C30"],
        keep=w.is_between(0, 324) & (pl.col("d0") <= 7 * (w - 13)),
    ).filter("keep").drop("keep").collect(engine="in-memory").write_parquet(
        f"{out}/{part}.parquet", compression="snappy"
    )
