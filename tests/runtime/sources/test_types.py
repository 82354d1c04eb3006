from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prespec.compiler import StudyError
from reading import ID, column, read, saved

DAY = date(2021, 4, 13)
NIGHT = datetime(2021, 4, 13, 23, 30)


@pytest.fixture
def cells(tmp_path):
    def cells(values, type, **options):
        """A list is written as text, and an array as Parquet."""
        name = "t.csv" if isinstance(values, list) else "t.parquet"
        if isinstance(values, list):
            saved(tmp_path, "n\tx\n" + "".join(f"0\t{value}\n" for value in values))
        else:
            pq.write_table(pa.table({"x": values}), tmp_path / name)
        if type == "id":
            return read(tmp_path, name=name, id=column("text", verbatim=True, **options))["x"]
        return read(tmp_path, column(type, **options), name=name)["x"]

    return cells


@pytest.mark.parametrize(
    "text",
    [
        *["2021-04-13", "2021/4/13", "20210413", "13/04/2021", "4/13/2021", "13.04.2021", "13APR2021", "13-Apr-2021"],
        *["13th April 2021", "Tuesday, April 13, 2021", "2021-04-13 23:30:00", "2021-04-13T23:30:00-05:00"],
    ],
)
def test_a_date_keeps_the_day_as_written(cells, text):
    assert cells([text, "", "NA"], "date") == [DAY, None, None]


@pytest.mark.parametrize(
    "text",
    [
        *["2021-04-13T23:30", "2021-04-13 23:30:00.000", "2021-04-13T23:30:00Z", "2021-04-14T01:30:00+02:00"],
        *["4/13/2021 11:30 PM", "14.04.2021 12:30 am +0100", "13APR2021:23:30:00", "13/04/2021 18:00:00 -05:30"],
    ],
)
def test_a_datetime_becomes_utc(cells, text):
    assert cells([text, "NULL"], "datetime") == [NIGHT, None]


@pytest.mark.parametrize(
    ("values", "type", "options", "expected"),
    [
        (["03/04/2021", "13/04/2021"], "date", {}, [date(2021, 4, 3), DAY]),
        (["03/04/2021", "04/13/2021"], "date", {}, [date(2021, 3, 4), DAY]),
        (["03/03/2021"], "date", {}, [date(2021, 3, 3)]),
        (["03/04/2021", "2021-04-13"], "date", {"format": "%m/%d/%Y"}, [date(2021, 3, 4), DAY]),
        (["13/04/69", "13/04/70"], "date", {"format": "%d/%m/%y"}, [date(2069, 4, 13), date(1970, 4, 13)]),
        (["13042021 2330 -0500"], "date", {"format": "%d%m%Y %H%M %z"}, [DAY]),
        (["14042021 0030 +0100"], "datetime", {"format": "%d%m%Y %H%M %z"}, [NIGHT]),
        (["01/01/1900", "?", "13/04/2021"], "date", {"na": ("1900-01-01", "?")}, [None, None, DAY]),
        (["1.5", "-2e3", "NaN", "NA", "nan", ".5"], "number", {}, [1.5, -2000, None, None, None, 0.5]),
        (["1,234", "1,5", "1 234,5", "\u22123"], "number", {}, [1.234, 1.5, 1234.5, -3]),
        (["1,234", "2,000.5"], "number", {}, [1234, 2000.5]),
        (["1.234"], "number", {}, [1.234]),
        (["1.234"], "number", {"format": "1.234,5"}, [1234]),
        (["1,234"], "number", {"format": "1,234.5"}, [1234]),
        (["-99.0", ".", "1"], "number", {"na": ("-99", ".")}, [None, None, 1]),
        (["1.5", "-1"], "duration", {"unit": 60.0, "na": ("-1",)}, [90, None]),
        (["TRUE", "no", "Y", "0", "1.0", ""], "flag", {}, [True, False, True, False, True, None]),
        (["Na", "NA", " a "], "text", {}, ["Na", None, "a"]),
        (["NA", "", "250.0", "007"], "text", {"verbatim": True}, ["NA", None, "250.0", "007"]),
        (["NA", "", "123456789012345678"], "id", {}, ["NA", None, "123456789012345678"]),
        (["7.0", "7.10"], "id", {}, ["7", "7.10"]),
        (pa.array([7.0, None, float("nan")]), "id", {}, ["7", None, None]),
        (pa.array([7, None], pa.int32()), "id", {}, [7, None]),
        (pa.array([7, -1]), "id", {"na": ("-1",)}, ["7", None]),
        (pa.array([2**64 - 1], pa.uint64()), "id", {}, ["18446744073709551615"]),
        (pa.array([Decimal("123456789012345678901")]), "id", {}, ["123456789012345678901"]),
        (pa.array([1.1, 0.3, 99.9], pa.float32()), "number", {"na": ("99.9",)}, [1.1, 0.3, None]),
        (pa.array([Decimal("1.10")]), "number", {}, [1.1]),
        (pa.array([True, None]), "number", {}, [1, None]),
        (pa.array([float("nan"), -99]), "number", {"na": ("-99",)}, [None, None]),
        (pa.array([" 1.5", None]).dictionary_encode(), "number", {}, [1.5, None]),
        (pa.array([1.0, 0.0, 9.0]), "flag", {"na": ("9",)}, [True, False, None]),
        (pa.array([2.0, 2.5, 9.0]), "text", {"na": ("9",)}, ["2", "2.5", None]),
        (pa.array(["a\u00a0e\u0301\r\nb"]), "text", {}, ["a \u00e9\nb"]),
        (pa.array([b"a "]), "text", {}, ["a"]),
        (pa.nulls(1), "date", {}, [None]),
        (pa.array([20210413, 0]), "date", {"na": ("0",)}, [DAY, None]),
        (pa.array([DAY, date.max]), "date", {"na": ("31/12/9999",)}, [DAY, None]),
        (pa.array([DAY]), "datetime", {}, [datetime(2021, 4, 13)]),
        (pa.array([datetime(1950, 1, 1, 12)], pa.timestamp("ns")), "date", {}, [date(1950, 1, 1)]),
        (pa.array([NIGHT], pa.timestamp("ms", "Asia/Tokyo")), "date", {}, [date(2021, 4, 14)]),
        (pa.array([NIGHT], pa.timestamp("ms", "Asia/Tokyo")), "datetime", {}, [NIGHT]),
        (pa.array([NIGHT], pa.timestamp("ms", "+05:30")), "date", {}, [date(2021, 4, 14)]),
        (pa.array([timedelta(hours=36), timedelta(-1)]), "duration", {"unit": 86400.0, "na": ("-1",)}, [129600, None]),
    ],
)
def test_cells_are_read_as_declared(cells, values, type, options, expected):
    assert cells(values, type, **options) == expected


@pytest.mark.parametrize(
    ("values", "type", "options", "message"),
    [
        (["03/03/2021", "03/04/2021"], "date", {}, r"(?s)line 3, column `x`: `03/04/2021` is ambiguous.*format ="),
        (["13/04/2021", "14/04/2021", "04/15/2021"], "date", {}, "`04/15/2021` does not have the day first"),
        (["13/04/21"], "date", {}, "no century"),
        (["13/04/21"], "date", {"format": "%d/%m/%Y"}, "is not a date in"),
        (["2021-02-30"], "date", {}, "is not a date"),
        (["44299"], "date", {}, "is not a date"),
        (["2021-04-13 25:00"], "datetime", {}, "is not a datetime"),
        (["2021-04-13 10:00 EST"], "datetime", {}, "is not a datetime"),
        (["2021"], "datetime", {"format": "%Q"}, "format"),
        (["1,234", "5"], "number", {}, r"(?s)`1,234` is ambiguous.*format ="),
        (["1,234", "1.5"], "number", {}, "`1,234` is ambiguous"),
        (["1.234", "1,5"], "number", {}, "`1.234` is ambiguous"),
        (["1.5", "2.5", "3,5"], "number", {}, "`3,5` is not written with the decimal point"),
        (["1", "inf"], "number", {}, "line 3.*not a finite number"),
        (["1", "Total"], "id", {}, "line 3.*row of totals"),
        (["2"], "flag", {}, "not a flag"),
        (["1", "1.23E+15"], "id", {}, "line 3.*rounded number"),
        (["1,23E+15"], "text", {"verbatim": True}, "rounded number"),
        (pa.array([1.0, 2.0**60]), "id", {}, "row 2.*floating-point"),
        (pa.array([250.1]), "text", {"verbatim": True}, "floating-point"),
        (pa.array([2**53 + 1]), "number", {}, "too many digits"),
        (pa.array([None, DAY]), "number", {}, "row 2.*stored as date32"),
        (pa.array([18730]), "date", {}, "is not a date"),
        (pa.array([2**31 - 1], pa.date32()), "date", {}, "outside the years"),
        (pa.array([[1]]), "text", {}, "stored as list"),
    ],
)
def test_cells_that_cannot_be_trusted_are_refused(cells, values, type, options, message):
    with pytest.raises(StudyError, match=message):
        cells(values, type, **options)


def test_a_single_precision_number_is_the_decimal_that_it_prints_as(cells):
    random = np.random.default_rng(1)
    short = random.integers(-(10**7), 10**7, 5000) / 10.0 ** random.integers(0, 16, 5000)
    singles = np.concatenate([short, 10 ** random.uniform(-14, 6, 5000), [1e-45, 1e10, 3e38]]).astype(np.float32)
    assert cells(pa.array([None, *singles], pa.float32()), "number") == [None, *(float(str(one)) for one in singles)]


def test_another_column_can_settle_the_spelling(tmp_path):
    saved(tmp_path, "a;b;x;y\n03/04/2021;13/04/2021;1,234;0,5\n")
    table = read(tmp_path, column("date", "a"), column("date", "b"), column("number"), column("number", "y"))
    assert (table["a"], table["x"]) == ([date(2021, 4, 3)], [1.234])


def test_among_semicolons_a_lone_point_is_ambiguous(tmp_path):
    with pytest.raises(StudyError, match="ambiguous"):
        read(saved(tmp_path, "id;x\n1;1.234\n"), column("number"))


def test_pandas_columns_of_every_sort():
    frame = pd.DataFrame(
        {
            "id": [7.0, 8.0, None],
            "mixed": ["a", 2.0, None],
            "when": [date(2021, 4, 13), NIGHT.replace(tzinfo=UTC), pd.NaT],
            "level": pd.Categorical(["1", None, "2"], categories=["unused", "1", "2"]),
            "whole": pd.array([1, None, 0], "Int64"),
        }
    ).set_index("id")
    declared = {"mixed": "text", "when": "datetime", "level": "number", "whole": "flag"}
    assert read({"T": frame}, *(column(type, name) for name, type in declared.items()), id=ID) == {
        "id": ["7", "8", None],
        "mixed": ["a", "2", None],
        "when": [datetime(2021, 4, 13), NIGHT, None],
        "level": [1, None, 2],
        "whole": [True, None, False],
    }


def test_polars_categories():
    frame = pl.DataFrame({"x": ["b", None], "id": ["1", "2"]}, {"x": pl.Enum(["a", "b"]), "id": pl.Categorical})
    assert read({"t": frame}, column("text"), id=ID) == {"x": ["b", None], "id": ["1", "2"]}
