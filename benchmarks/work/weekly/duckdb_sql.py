"""Bucket by week, pivot, then one pass of window functions over a dense grid."""

import sys

import duckdb

data, out = sys.argv[1:]
kinds, items = [f"C{k:02}" for k in range(50)], [f"S{k:02}" for k in range(48)]


def each(template: str, names: list[str]) -> str:
    return ", ".join(template.format(name) for name in names)


duckdb.sql(f"""
SET preserve_insertion_order = false;
SET enable_progress_bar = false;
CREATE MACRO days(d) AS (d - DATE '2012-09-02')::INT;
CREATE MACRO bucket(d) AS greatest(ceil(days(d) / 7), -12)::INT;
CREATE TABLE contacts AS SELECT id, bucket(date) w, days(date) d, code FROM '{data}/contacts.parquet';
CREATE TABLE scores AS SELECT id, bucket(date) w, code, arg_max(value, days(date) * 100 + value)::FLOAT v
  FROM '{data}/scores.parquet' GROUP BY ALL;
CREATE TABLE begun AS SELECT id, min(d) d0 FROM contacts GROUP BY id;
""")

for part in range(8):  # one query over all patients spills to disk and is slower
    duckdb.sql(f"""
    COPY (
      WITH c AS (SELECT id, w,
                   {each("count(*) FILTER (code = '{0}')::INT n{0}, max(d) FILTER (code = '{0}') d{0}", kinds)}
                 FROM contacts WHERE id % 8 = {part} GROUP BY ALL),
           s AS (SELECT id, w, {each("max(v) FILTER (code = '{0}') v{0}", items)}
                 FROM scores WHERE id % 8 = {part} GROUP BY ALL),
           grid AS (SELECT id, d0, w::INT w FROM begun, range(-12, 329) t(w) WHERE id % 8 = {part})
      SELECT id::TEXT id, DATE '2012-09-02' + 7 * w "index",
        {each('coalesce(n{0}, 0) "week[{0}]"', kinds)},
        {each('coalesce(sum(n{0}) OVER quarter, 0)::INT "quarter[{0}]"', kinds)},
        {each('7 * w - last_value(d{0} IGNORE NULLS) OVER history "idle[{0}]"', kinds)},
        {each('last_value(v{0} IGNORE NULLS) OVER history "latest[{0}]"', items)},
        count(dC30) OVER ahead > 0 crisis
      FROM grid LEFT JOIN c USING (id, w) LEFT JOIN s USING (id, w)
      WINDOW history AS (PARTITION BY id ORDER BY w ROWS UNBOUNDED PRECEDING),
             quarter AS (PARTITION BY id ORDER BY w ROWS 11 PRECEDING),
             ahead AS (PARTITION BY id ORDER BY w ROWS BETWEEN 1 FOLLOWING AND 4 FOLLOWING)
      QUALIFY w BETWEEN 0 AND 324 AND d0 <= 7 * (w - 13)
    ) TO '{out}/{part}.parquet'""")
