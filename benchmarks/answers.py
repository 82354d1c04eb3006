"""Holds one program's answer against prespec's. Each comparison raises `Failure` if they disagree."""

from functools import cache
from pathlib import Path

import polars as pl

from .timing import Failure

_KEY = ["id", "index"]
_MEDS_LABELS = {"subject_id": "id", "prediction_time": "index", "boolean_value": "readmitted"}
_OTHER_MEDS_LABELS = ["categorical_value", "float_value", "integer_value"]  # ACES writes them, empty
_COEFFICIENT_TOLERANCE = 1e-4
_CONCORDANCE_TOLERANCE = 0.005  # at 2,000 events; each program draws its own folds or resamples


def same_rows(ours: Path, theirs: Path) -> None:
    """The same columns, the same rows, and exactly the same values in each row."""
    (columns, got), (their_columns, wanted) = _hashed(ours), _hashed(theirs)
    if columns != their_columns:
        raise Failure(f"only one has the columns {', '.join(sorted(columns ^ their_columns))}")
    if len(got) != len(wanted) or got.is_empty():
        raise Failure(f"{len(got):,} rows, against {len(wanted):,}")
    for one, other in (got, wanted), (wanted, got):
        if len(odd := one.join(other, on=[*_KEY, "values"], how="anti")):
            raise Failure(f"{len(odd):,} rows differ, among them patient {odd['id'][0]} at {odd['index'][0]}")


def same_figures(ours: Path, theirs: Path) -> None:
    """The validated concordance, and any coefficients that the peer gives."""
    metrics, terms = (pl.read_csv(ours / f"private/tables/{name}.csv") for name in ("metrics", "coefficients"))
    concordance = metrics.filter(pl.col("part").is_in(["test", "corrected"]), metric="harrell_c")["estimate"][0]
    got = {"harrell_c": concordance, **dict(terms.select("term", "estimate").iter_rows())}
    events = metrics.filter(metric="events")["estimate"].to_numpy().max()
    allowed = {"harrell_c": _CONCORDANCE_TOLERANCE * max(1, 2000 / events) ** 0.5}
    for name, wanted in pl.read_csv(theirs / "figures.csv").iter_rows():
        if got.get(name) is None:
            raise Failure(f"prespec gives no estimate of {name}; the data may be too few")
        if not abs(got[name] - wanted) <= allowed.get(name, _COEFFICIENT_TOLERANCE):
            raise Failure(f"{name} is {got[name]:.5f}, against {wanted:.5f}")


def same_metrics(ours: Path, theirs: Path) -> None:
    """Two runs of prespec, to the last digit."""
    if len({(run / "private/tables/metrics.csv").read_bytes() for run in (ours, theirs)}) > 1:
        raise Failure("the tables of metrics differ")


@cache
def _hashed(folder: Path) -> tuple[set[str], pl.DataFrame]:
    """The columns, and a hash of each row's values, so that neither table need fit in memory."""
    dataset = folder / "private" / "dataset.parquet"
    rows = pl.scan_parquet((dataset if dataset.exists() else folder) / "**/*.parquet").rename(
        _MEDS_LABELS, strict=False
    )
    columns = set(rows.collect_schema()) - {*_KEY, *_OTHER_MEDS_LABELS}
    hashes = (pl.col(name).cast(pl.Float64).fill_null(float("inf")).hash(n) for n, name in enumerate(sorted(columns)))
    key = pl.col("id").cast(pl.Int64), pl.col("index").cast(pl.Datetime("us"))
    return columns, rows.select(*key, values=pl.sum_horizontal(hashes)).collect(engine="streaming")
