import numpy as np
import polars as pl
import pytest
from prespec.runtime.notices import Notice, shape_of
from prespec.runtime.report import Table, release, release_notice
from prespec.runtime.report.disclosure import CMS, NONE, OPENSAFELY, release_notices


def counted(counts, **declared):
    frame = pl.DataFrame({"group": "a", "n": counts, "mean": 1.5, "id": "SECRET"})
    return Table(frame, **{"labels": ("group",), "counts": ("n",), "figures": ("mean",), "support": ()} | declared)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (OPENSAFELY, [0, None, None, 10, 10, 10, 15, 405]),
        (CMS, [0, None, None, None, None, 15, 15, 405]),
        (NONE, [0, 1, 7, 8, 10, 12, 13, 403]),
    ],
)
def test_counts_are_hidden_and_rounded_and_figures_go_with_them(policy, expected):
    table = release(counted([0, 1, 7, 8, 10, 12, 13, 403]), policy)
    assert table["n"].to_list() == expected
    assert table["hidden"].to_list() == table["mean"].is_null().to_list() == [n is None for n in expected]


def test_undeclared_columns_are_never_released():
    assert release(counted([50]), NONE).columns == ["group", "n", "mean", "hidden"]


def test_many_rows_of_few_patients_are_hidden():
    frame = pl.DataFrame({"rows": [500, 500, 500], "patients": [3, 30, None], "mean": 1.5})
    table = release(Table(frame, labels=(), counts=("rows",), figures=("mean",), support=("patients",)), OPENSAFELY)
    assert table.rows() == [(None, None, True), (500, 1.5, False), (500, 1.5, False)]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([3, 40, 90], [None, None, 90]), ([3, 4, 0, 40, 90], [None, None, 0, None, 90]), ([6, 9, 40], [None, None, 40])],
)
def test_an_exact_total_does_not_give_a_hidden_count_away(counts, expected):
    assert release(counted(counts, sums=(("group",),)), CMS)["n"].to_list() == expected


def test_a_ratio_cannot_be_traced_to_its_counts():
    frame = pl.DataFrame({"estimate": [61 / 97, 60 / 98, 0.123456], "lower": 0.549, "upper": 0.701})
    figures = tuple(frame.columns)
    frame = frame.with_columns(grain=pl.Series([1 / 97, 1 / 98, None]))
    table = Table(frame, (), (), figures, (), grains=tuple((name, "grain") for name in figures))
    expected = [(0.65, 0.5, 0.75), (0.6, 0.5, 0.75), (0.123456, 0.549, 0.701)]
    assert release(table, OPENSAFELY).select(figures).rows() == expected
    assert release(table, NONE)["estimate"][0] == 61 / 97


def test_a_notice_names_no_rare_level_and_no_small_count():
    notice = Notice(
        "{x}: {a} and {b} in {few} of {all}", {"x": "{ward}"}, {"few": 2, "all": 1203}, {"a": ("A", 7), "b": ("B", 8)}
    )
    assert release_notice(notice, OPENSAFELY) == "{ward}: (rare level) and B in 7 or fewer of 1,205"
    assert release_notice(notice, NONE) == "{ward}: A and B in 2 of 1,203"


def test_notices_that_differ_only_in_their_model_are_merged():
    text = "The model `{model}` leaves out {rows} rows."
    notices = [
        Notice(text, {"model": name}, {"rows": rows}) for name, rows in zip("abac", (20, 21, 20, 50), strict=True)
    ]
    assert release_notices(notices, OPENSAFELY) == [
        "Each of the models `a` and `b` leaves out 20 rows.",
        "The model `c` leaves out 50 rows.",
    ]


def solvable(counts, hidden):
    """Whether the sums of a table's rows and columns fix one of its small counts."""
    rows, columns = np.nonzero(hidden)
    sums = np.array([*(rows == n for n in range(len(counts))), *(columns == n for n in range(counts.shape[1]))], float)
    fixed = np.isclose(np.diag(np.linalg.pinv(sums) @ sums), 1)
    return bool((fixed & (counts[hidden] <= 10)).any())


def test_no_set_of_exact_sums_solves_a_hidden_cell():
    rng = np.random.default_rng(0)
    bridged = np.array([[6, 6, 3, 50], [6, 6, 50, 50], [50, 50, 6, 6], [50, 50, 6, 6]])  # each sum hides over 10
    for counts in (bridged, *(rng.integers(1, 60, (5, 4)) for _ in range(20))):
        level, group = np.indices(counts.shape)
        frame = pl.DataFrame({"level": level.ravel(), "group": group.ravel(), "n": counts.ravel()})
        table = Table(frame, ("level", "group"), ("n",), (), (), sums=(("level",), ("group",)))
        assert not solvable(counts, release(table, CMS)["n"].is_null().to_numpy().reshape(counts.shape))
    assert solvable(bridged, bridged <= 10)


def test_a_cell_is_told_by_its_shape_unless_it_is_nobodys():
    assert shape_of("Zoë 1931-02") == "a value of the form `Aaa 9999-99`"
    assert [shape_of(cell) for cell in ("<0.5", "#N/A")] == ["`<0.5`", "`#N/A`"]
