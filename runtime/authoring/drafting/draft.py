"""The text of a first study. Only the names of tables and columns go into it, never a value."""

from pathlib import Path

from ....compiler import refusal
from ....compiler.delimited import folded
from ....compiler.mappings import shipped_tables
from ....compiler.plan import Type
from ...sources.files import FORMATS
from . import headers
from .declaring import declaration, event_roles, new_name, own_id, parent_of, patient_roles, quoted, shared_id, times_of
from .survey import Sampled, Surveyed, survey
from .tables import Parts, headers_in, tables_in

# Each shipped mapping: tables and columns that give it away, and a stream for the skeleton.
_MAPPINGS: dict[str, tuple[dict[str, set[str]], str]] = {
    "omop": ({"person": {"person_id", "year_of_birth", "gender_concept_id"}}, "conditions"),
    "meds": ({"data": {"subject_id", "time", "code"}, "metadata/subject_splits": {"subject_id", "split"}}, "records"),
    "synthea": ({"patients": {"id", "birthdate", "deathdate", "gender", "race", "ssn"}}, "conditions"),
}

_OF_EVENTS = """\
cohort {{
  index     = first({stream})$time   # the moment of prediction
  follow_up = {close}   # CHECK: when the records end. A later time hides outcomes, and lowers every risk.
{same_day}{rule}}}
features {{
{age}  earlier = count({stream}[time <= index])
}}
outcomes {{ event = occurs({events}, within = 1y) }}
models {{ main = logistic(event ~ .) }}
validation {{ internal = bootstrap(200) }}"""

_SAME_DAY = '  same_day  = "before"   # or "after": where a death dated on the day of the index falls\n'

_OF_PATIENTS = """\
cohort { include "Eligible": A_CONDITION }
features { predictor = A_COLUMN }
outcomes { event = A_FLAG }   # or Surv(A_TIME, A_FLAG, at = A_HORIZON)
models { main = logistic(event ~ .) }
validation { internal = bootstrap(200) }"""


def draft(root: Path | str, written_root: str) -> str:
    places = tables_in(root)
    if not places:
        raise refusal(f"{root} holds no table that prespec reads", f"save each as one of {', '.join(FORMATS)}")
    if mapping := _recognised({folded(source): parts for source, parts in places.items()}):
        uses, lines = [f'use "{mapping}"', *_contents(mapping, {folded(source) for source in places}), ""], []
        skeleton = _skeleton(_MAPPINGS[mapping][1], has_code=True, has_birth=True, time=Type.DATE)
    else:
        uses, (lines, skeleton) = [], _data([survey(source, parts) for source, parts in places.items()])
    return "\n".join(
        [
            "# Drafted from the first rows of the data. Check each role and type, and above all what is marked CHECK.",
            'study "Untitled study" {}',
            "",
            *uses,
            "data {",
            *(f"  {line}".rstrip() for line in [f"root = {quoted(written_root)}", *lines]),
            "}",
            "",
            "# To go on from: remove the # signs below, and put your own question in place of this one.",
            *(f"# {line}" for line in skeleton.splitlines()),
            "",
        ]
    )


def _recognised(places: dict[str, Parts]) -> str | None:
    def has(source: str, columns: set[str]) -> bool:
        return source in places and any(columns <= found for found in headers_in(places[source]))

    return next((name for name, (marks, _) in _MAPPINGS.items() if all(has(*mark) for mark in marks.items())), None)


def _contents(mapping: str, sources: set[str]) -> list[str]:
    """Comments that give the mapping's names for what these data hold, since they are not the files' own."""
    tables = (table for table in shipped_tables(mapping) if folded(table.source) in sources)
    return ["# It declares these tables and columns:", *(f"#   {t.name}: {', '.join(t.columns)}" for t in tables)]


def _data(tables: list[Surveyed]) -> tuple[list[str], str]:
    """The lines of the `data` block, and a skeleton that suits them."""
    readable = [table for table in tables if table.columns]
    if not readable:
        raise refusal(f"no table could be drafted. Of `{tables[0].source}`: {tables[0].problem}", "check that file")
    patients, key = _patients(readable)
    taken: set[str] = set()
    names = {table: new_name(table.name, taken, "table") for table in readable if table is not patients}
    lines, streams = [], []
    if patients:
        doubt = ["# CHECK: taken as the list of patients."] * (not headers.PATIENTS.search(patients.name.lower()))
        doubt += ["# CHECK: no id was found, so each row is taken as one patient."] * (not key)
        roles = ({"id": key} if key else {}) | patient_roles(patients)
        lines += ["", *doubt, *declaration("patients", f"table({quoted(patients.source)}", patients, roles, taken)]
    for table in (table for table in tables if table is not patients):
        own = shared_id(table, key) if key else None
        head, roles, notes = _shape(table, own, readable) if own else ("", {}, [])
        if not head:
            why = table.problem or ("it has no date" if own else "no column of it holds the patients' ids")
            lines += ["", f"# Left out: {quoted(table.source)}, since {why}."]
            continue
        # A patient's column is known by its bare name everywhere; an event's only within its stream.
        lines += ["", *notes, *declaration(names[table], head, table, roles, set(taken) if "time" in roles else taken)]
        streams += [(names[table], roles)] * ("time" in roles)
    if not streams:
        return lines, _OF_PATIENTS
    name, roles = max(streams, key=lambda stream: "code" in stream[1])
    has_birth = bool(patients and "birth" in patient_roles(patients))
    return lines, _skeleton(name, "code" in roles, has_birth, roles["time"].type)


def _patients(tables: list[Surveyed]) -> tuple[Surveyed | None, Sampled | None]:
    """The table that lists them, if any, and a column of their ids."""

    dated = [table for table in tables if times_of(table)]

    def likelihood(table: Surveyed) -> tuple[bool, bool, float, int]:
        key = own_id(table)
        ids = [own.texts for other in dated if key and other is not table and (own := shared_id(other, key))]
        explained = sum(len(set(own) & set(key.texts)) / len(own) for own in ids if key and len(own))
        is_named = bool(headers.PATIENTS.search(table.name.lower()))
        return is_named, bool(patient_roles(table)), explained, len(table.columns)

    if listing := [table for table in tables if own_id(table)]:
        best = max(listing, key=likelihood)
        return best, own_id(best)
    ids = (c for table in dated for c in table.columns)
    if key := next((c for c in ids if headers.PATIENT_ID.search(c.words) or headers.ANY_ID.search(c.words)), None):
        return None, key
    return max(tables, key=likelihood), None


def _shape(table: Surveyed, own: Sampled, tables: list[Surveyed]) -> tuple[str, dict[str, Sampled], list[str]]:
    """How its declaration starts (nothing, if it cannot be declared), its roles, and comments on them."""
    source, roles = quoted(table.source), {"id": own} | event_roles(table)
    if "time" in roles:
        return f"events({source}", roles, []
    if found := parent_of(table, own, tables):
        parent, key = found
        time = list(times_of(parent).values())[-1]  # its end, if any: the later is the safer
        head = f"events({source}, with = join({quoted(parent.source)}, by = {quoted(key.header)})"
        note = f"# CHECK: it has no date, so it takes one from {quoted(parent.source)}."
        return head, {"id": own, "time": time} | roles, [note]
    if own.is_unique:
        return f"table({source}", {"id": own}, ["# CHECK: taken as more facts about the same patients."]
    return "", {}, []


def _skeleton(stream: str, has_code: bool, has_birth: bool, time: Type) -> str:
    return _OF_EVENTS.format(
        stream=stream,
        close="2024-12-31" if time.is_calendar else "10y",
        same_day=_SAME_DAY * (time is Type.DATETIME),
        rule='  include "Adults": age(birth) >= 18\n' * has_birth,
        age="  years   = age(birth)\n" * has_birth,
        events=f'{stream}[codes("A CODE")]' if has_code else stream,
    )
