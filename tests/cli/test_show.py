import pytest

STUDY = """
data { root = "."
  patients = table("patients", id = "id", age = number)
  labs  = events("labs", id = "id", time = "date", code = "test", value = "result", known = "entered")
  stays = events("stays", id = "id", time = "admitted", end = "discharged") }
codes { salt = codes("Na") }
cohort { index = INDEX  follow_up = 2021-01-01  include "Adults": age >= 18 }
features { recent = index - 30d < time <= index  sodium = last(labs[salt, recent])$value  low = sodium < 135
           kinds = count(labs[recent], by = code)  open = ongoing(stays)  staying = any(open)
           spells = count(episodes(labs[time <= index], gap = 1w)) }
outcomes { admitted = time_to(stays, until = 60d)  soon = occurs(stays, within = 1w) }
"""
LABS = """id,date,test,result,entered
1,2020-01-31,Na,141,2020-01-31
1,2020-02-10,Na,130,2020-02-10
1,2020-02-20,Na,150,2020-03-09
1,2020-03-02,Na,142,2020-03-02
1,2020-02-11,K\x1b[2J,4,2020-02-11
2,2020-02-12,Na,999,2020-02-12
"""


@pytest.fixture
def show(prespec, tmp_path):
    (tmp_path / "patients.csv").write_text("id,age\n1,50\n2,12\n3,40\n")
    (tmp_path / "labs.csv").write_text(LABS)
    (tmp_path / "stays.csv").write_text(
        "id,admitted,discharged\n1,2020-02-25,2020-03-04\n1,2020-03-21,\n1,2020-09-01,\n"
    )

    def call(name, patient, *more, index="2020-03-01"):
        (tmp_path / "a.study").write_text(STUDY.replace("INDEX", index))
        done = prespec("show", "a.study", name, "--id", patient, *more)
        return done.status, [" ".join(line.split()) for line in (done.out + done.err).splitlines()]

    return call


def test_a_value_its_parts_and_its_events(show):
    status, lines = show("low", 1)
    assert status == 0
    assert {"low = true", "sodium 130", "At the index 2020-03-01: included"} <= set(lines)
    assert lines[-4:] == [
        '2020-01-31 "Na" 141 2020-01-31 not counted: before the window',
        '2020-02-10 "Na" 130 2020-02-10',
        '2020-02-20 "Na" 150 2020-03-09 not counted: not known at the time',
        '2020-03-02 "Na" 142 2020-03-02 not counted: after the window',
    ]


@pytest.mark.parametrize(
    ("name", "patient", "wanted"),
    [
        ("open", 1, ["2020-02-25 missing"]),
        ("kinds", 1, ["kinds = [K\ufffd[2J] 1, [Na] 1"]),
        (
            "admitted_time",
            1,
            ["admitted_time = the event at 20 days", "2020-09-01 missing not counted: after the window"],
        ),
        ("soon", 1, ["soon = false", "2020-03-21 missing not counted: after the window"]),
        ("spells", 1, ["spells = 2", "2020-02-10 2020-02-11"]),
        ("salt", 1, ['2020-02-10 "Na" 130 2020-02-10']),
        ("recent", 2, ['2020-02-12 "Na" 999 2020-02-12']),
        ("patients", 3, ["age 40"]),
        ("sodium", 2, ["sodium = 999", 'At the index 2020-03-01: excluded by "Adults"', "age 12"]),
    ],
)
def test_every_kind_of_name(show, name, patient, wanted):
    status, lines = show(name, patient)
    assert status == 0
    assert set(wanted) <= set(lines)
    assert "\x1b" not in "".join(lines)


def test_a_repeated_index(show):
    _, lines = show("sodium", 1, "--at", "2020-03-21", index="each(stays$time)")
    assert {"2020-02-25 included 130", "2020-09-01 included missing", "sodium = 142"} <= set(lines)
    status, lines = show("sodium", 1, "--at", "2020-03-20", index="each(stays$time)")
    assert status == 1
    assert "--at 2020-03-21" in "".join(lines)


@pytest.mark.parametrize("index", ["each(stays$time)", "first(stays)$time"])
@pytest.mark.parametrize("name", ["low", "index", "admitted", "kinds"])
def test_a_patient_with_no_index(show, name, index):
    status, lines = show(name, 3, index=index)
    assert status == 0
    assert 'Cohort: excluded by "Has an index"' in lines


@pytest.mark.parametrize(
    ("name", "patient", "repair"), [("sodum", 1, "did you mean `sodium`?"), ("low", "01", "leading zeros")]
)
def test_what_is_unknown_is_refused(show, name, patient, repair):
    status, lines = show(name, patient)
    assert status == 1
    assert repair in "".join(lines)
