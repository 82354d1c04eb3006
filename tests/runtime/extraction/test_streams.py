"""Derived streams and code lists, against figures worked out by hand."""

import pytest
from prespec.dsl.diagnostics import StudyError

WEEKS = "cohort { index = every(10d, from = 2020-01-10, to = 2020-01-30) }"


def test_episodes_join_once_a_long_event_has_ended(extracted):
    study = """
    data { stays = events("stays", id = "id", time = "day", end = "until", value = "v") }
    features {
      spells = count(episodes(stays, gap = 1d)[time <= index])
      size = last(episodes(stays, gap = 1d)[time <= index])$n
      middle = last(episodes(stays, gap = 1d, mid = median(value))[time <= index])$mid
      open = count(ongoing(stays))
    }"""
    stays = "id,day,until,v | 1,2020-01-01,2020-01-25,1 | 1,2020-01-05,2020-01-06,2 | 1,2020-01-15,2020-01-16,9"
    found = extracted(study + WEEKS, stays=stays)
    assert found.file.select("spells", "size", "middle", "open").rows() == [(2, 1, 2, 1), (3, 1, 9, 1), (1, 3, 2, 0)]


@pytest.mark.parametrize(
    ("end", "expected"),
    [("", [(2, 1, 2), (3, 1, 9), (3, 1, 9)]), (', end = "until"', [(2, 1, 2), (3, 1, 9), (1, 3, 2)])],
)
def test_episodes_of_events_up_to_the_index_are_episodes_as_they_stood(extracted, end, expected):
    study = f"""
    data {{ stays = events("stays", id = "id", time = "day", value = "v"{end}) }}
    features {{
      spells = count(episodes(stays[time <= index], gap = 1d))
      size = last(episodes(stays[time <= index], gap = 1d))$n
      middle = last(episodes(stays[time <= index], gap = 1d, mid = median(value)))$mid
    }}"""
    stays = "id,day,until,v | 1,2020-01-01,2020-01-25,1 | 1,2020-01-05,2020-01-06,2 | 1,2020-01-15,2020-01-16,9"
    assert extracted(study + WEEKS, stays=stays).file.select("spells", "size", "middle").rows() == expected


def test_rows_count_from_when_they_were_entered(extracted):
    study = """
    data { labs = events("labs", id = "id", time = "day", value = "v", known = date("entered")) }
    features {
      newest = last(labs[time <= index])$value
      trend = slope(labs[time <= index]$value)
      before = last(preceding(labs, low = min(value))[time <= index])$low
    }"""
    labs = """id,day,entered,v | 1,2020-01-01,2020-01-25,1 | 1,2020-01-02,2020-01-02,2 | 1,2020-01-03,2020-01-20,3
              | 1,2020-01-04,,50"""
    found = extracted(study + WEEKS, labs=labs)
    assert (found["newest"], found["before"]) == ([2, 3, 3], [None, 2, 1])
    assert found["trend"] == [None, pytest.approx(365.25), pytest.approx(365.25)]
    assert found.found("labs")["Seen by outcomes only: no time of entry"] == 1


def test_a_merge_matches_either_icd_version_where_a_table_gives_none(extracted):
    study = """
    data {
      a = events("a", id = "id", time = "day", code = "code", system = "version")
      b = events("b", id = "id", time = "day", code = "code")
    }
    features {
      grafts = count((a | b)[icd9("V434")])
      different = count(distinct(b | b))
      worded = count(b[words("heart failure")])
      begun = count(b[starts("V4")])
    }"""
    a = "id,day,code,version | 1,2020-01-01,V434,9 | 1,2020-01-02,V434,10"
    b = "id,day,code | 1,2020-01-01,V434 | 1,2020-01-01,Heart Failure (acute) | 1,2020-01-01,sweetheart failure"
    assert extracted(study, a=a, b=b).file.drop("id").rows() == [(2, 3, 1, 1)]


def test_concepts_have_their_descendants(extracted):
    study = """
    data { drugs = events("drugs", id = "id", time = "day", code = "code") }
    features { n = count(drugs[concepts(10, descendants = true)])  up = count(drugs, by = ancestors(code)) }"""
    drugs = "id,day,code | 1,2020-01-01,10 | 1,2020-01-02,11 | 1,2020-01-03,12"
    header = "ancestor_concept_id,descendant_concept_id"
    found = extracted(study, drugs=drugs, concept_ancestor=f"{header} | 10,11 | 9,12")
    assert (found["n"], found["up[10]"], found["up[9]"]) == ([2], [2], [1])
    with pytest.raises(StudyError, match="is empty"):
        extracted(study, drugs=drugs, concept_ancestor=header)


def test_arithmetic_with_no_result_is_counted_unless_it_is_guarded(extracted):
    study = """
    data { patients = table("patients", id = "id", x = number) }
    features { bent = 1 + sqrt(x)  guarded = if_else(x >= 0, sqrt(x)) }"""
    notices = extracted(study, patients="id,x | 1,4 | 2,-1 | 3,").extracted.notices
    assert [(notice.names, notice.counts) for notice in notices] == [({"name": "`bent`"}, {"rows": 1})]


def test_a_family_follows_versions_and_has_only_members_that_a_row_sees(extracted):
    study = """
    data { refs = events("refs", id = "id", time = "day", code = "code", end = "until", known = date("entered")) }
    features {
      open = count(ongoing(refs), by = code)
      state = count(refs[time <= index], by = if_else(missing(end), code, "over"))
    }"""
    refs = """id,day,until,entered,code | 1,2020-01-01,2020-01-15,2020-01-01,a | 1,2020-01-02,,2020-01-25,a
              | 1,2020-01-03,2020-02-15,2020-01-12,b | 1,2020-01-01,2020-01-02,2020-01-01,c"""
    found = extracted(study + WEEKS, refs=refs)
    assert (found["open[a]"], found["open[b]"]) == ([1, 0, 1], [0, 1, 1])
    assert (found["state[b]"], found["state[over]"]) == ([0, 1, 1], [1, 2, 2])
    assert "state[c]" not in found.file.columns
