"""Map each distinct code to its list, drop the other events, then aggregate once."""

import sys

import duckdb

data, out = sys.argv[1:]
letters = "abcdefghijklmnopqrst"
lists = (
    [(f"ever_{a}", a, 10, 14, "count(*) FILTER (list = {} AND d <= 0) > 0") for a in letters]
    + [(f"year_{a}", a, 20, 39, "count(*) FILTER (list = {} AND d <= 0 AND d > -365)::INT") for a in letters[:10]]
    + [(f"idle_{a}", a, 50, 59, "-max(d) FILTER (list = {} AND d <= 0)") for a in letters[10:]]
    + [("earlier", "i", 60, 64, "count(*) FILTER (list = {0} AND d <= 0) > 0")]
)
ranges = ", ".join(f"({n}, '{a.upper()}{low}', '{a.upper()}{high}')" for n, (_, a, low, high, _) in enumerate(lists))
columns = ", ".join(f"{summary.format(n)} {name}" for n, (name, *_, summary) in enumerate(lists))

duckdb.sql(f"""
SET preserve_insertion_order = false;
SET enable_progress_bar = false;
CREATE TABLE mapping AS
  SELECT code, list::TINYINT list FROM (SELECT DISTINCT code FROM '{data}/diagnoses.parquet')
  JOIN (VALUES {ranges}) t(list, low, high) ON left(code, 3) BETWEEN low AND high;
COPY (
  WITH events AS (SELECT id, date, list FROM '{data}/diagnoses.parquet' JOIN mapping USING (code)),
       timed AS (SELECT id, entered, died, list, (date - entered)::INT d
                 FROM '{data}/patients.parquet' LEFT JOIN events USING (id)),
       summary AS (SELECT id, entered, died, {columns}, min(d) FILTER (list = {len(lists) - 1} AND d > 0) onset
                   FROM timed GROUP BY id, entered, died)
  SELECT id::TEXT id, entered "index", * EXCLUDE (id, entered, died, earlier, onset),
    least(onset, died - entered, DATE '2023-12-31' - entered) stroke_time,
    CASE stroke_time WHEN onset THEN 1 WHEN died - entered THEN 2 ELSE 0 END stroke_event
  FROM summary WHERE NOT earlier
) TO '{out}/0.parquet'""")
