"""Outcomes on their edges, worked out by hand."""

import numpy as np
import pytest
from prespec.compiler import StudyError

PATIENTS = """id,died,left | 1,,2020-12-31 | 2,2020-01-11,2020-12-31 | 3,2020-01-11,2020-12-31 | 4,,2020-01-21
              | 5,,2020-01-21 | 6,2020-01-25,2020-01-21"""
STROKES = "id,day | 1,2020-01-01 | 1,2020-03-01 | 2,2020-01-11 | 4,2020-01-21 | 5,2020-01-22"


def followed(extracted, outcome):
    study = f"""
    data {{
      patients = table("patients", id = "id", death = "died", left = date)
      strokes = events("strokes", id = "id", time = "day")
    }}
    cohort {{ index = 2020-01-01  follow_up = left }}
    outcomes {{ y = {outcome} }}"""
    found = extracted(study, patients=PATIENTS, strokes=STROKES)
    return found, next(iter(found.extracted.dataset.outcomes.values()))


def test_an_event_wins_ties_and_only_the_file_is_cut_at_until(extracted):
    found, times = followed(extracted, "time_to(strokes, until = 20d)")
    assert (found["y_time"], found["y_event"]) == ([20, 10, 10, 20, 20, 20], [0, 1, 2, 1, 0, 0])
    assert (times.time[0], times.status[0]) == (60, 1)


def test_death_censors_where_it_does_not_compete(extracted):
    found, _ = followed(extracted, "time_to(strokes, competing = false)")
    assert (found["y_time"][2], found["y_event"][2]) == (10, 0)


def test_occurs_is_unknown_only_for_those_lost_before_the_window_ends(extracted):
    found, flags = followed(extracted, "occurs(strokes, within = 30d)")
    assert found["y"] == [False, True, False, True, None, None]
    assert flags.settled.tolist() == [30, 10, 10, 20, 20, 20]


def test_occurs_opens_after_the_gap(extracted):
    found, _ = followed(extracted, "occurs(strokes, after = 10d, within = 50d)")
    assert found["y"] == [True, False, False, True, None, None]


@pytest.mark.parametrize(
    ("same_day", "times", "flags"), [("after", [0.5, 1], [True, True]), ("before", [9, 1], [False, True])]
)
def test_a_date_on_the_day_of_a_timed_index(extracted, same_day, times, flags):
    study = f"""
    data {{
      patients = table("patients", id = "id", seen = datetime)
      strokes = events("strokes", id = "id", time = "day")
    }}
    cohort {{ index = seen  follow_up = 2020-01-10  same_day = "{same_day}" }}
    outcomes {{ y = time_to(strokes)  soon = occurs(strokes, within = 2d) }}"""
    patients = "id,seen | 1,2020-01-01T23:00 | 2,2020-01-01T23:00"
    found = extracted(study, patients=patients, strokes="id,day | 1,2020-01-01 | 2,2020-01-02")
    assert (found["y_time"], found["soon"]) == (times, flags)


SURV = """data { patients = table("p", t = number, e = flag, c = flag) }
          outcomes { y = Surv(t, e, competing = c) }"""


def test_surv_is_missing_where_its_columns_do_not_settle_it(extracted):
    found = extracted(SURV, p="t,e,c | 1,1, | 2,0,1 | 0,0,0 | 4,,0 | ,1,0 | 6,0,")
    assert (found["y_time"], found["y_event"]) == ([1, 2, 0, None, None, None], [1, 2, 0, None, None, None])
    assert np.isnan(next(iter(found.extracted.dataset.outcomes.values())).time[3:]).all()


def test_negative_times_are_refused(extracted):
    with pytest.raises(StudyError, match="`y` has negative times"):
        extracted(SURV, p="t,e,c | -1,1,0")
