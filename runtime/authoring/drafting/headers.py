"""What a column's header suggests. Each pattern is searched for in `words_of(header)`."""

import re


def words_of(header: str) -> str:
    """In lower case, with one underscore between words."""
    return "_".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", header).lower()))


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(f"(?:^|_)(?:{words})(?:_|$)")


_PERSON = "patient|pat|person|subject|subj|usubj|participant|member|client|study"
PATIENT_ID = re.compile(f"^(?:e_)?(?:{_PERSON})_?(?:id|no|num|number|key)$|^(?:patient|person|subject|pid|eid)$")
ANY_ID = re.compile("^(?:id|seqno|mrn|nhs_?(?:no|number)|pseudo_?id)$")
PATIENTS = re.compile("patient|person|people|demograph|subject|participant|cohort|baseline")
KEY = _any_word("id|key|uuid|seqno|patid|pid")
CODED = re.compile(r"code$|icd|snomed|loinc|opcs|(?:^|_)(?:cd|ndc|atc|bnf|cpt|itemid)$")
TIMED = re.compile("date|time$|(?:^|_)(?:dt|dob|dod|start|stop|end|born|died)(?:_|$)")
BIRTH = re.compile("birth|(?:^|_)(?:dob|born)(?:_|$)")
DEATH = re.compile("death|deceased|(?:^|_)(?:dod|died)(?:_|$)")
START = re.compile("start|admit|admission|begin|onset|open|^in_?time|^from|^(?:event_?|chart_?)?(?:date|time)$")
END = re.compile("stop|disch|closed|^out_?time|(?:^|_)(?:end|to|until)(?:date|time|_|$)")
DAYS = re.compile("^days?$")
NAMED = re.compile("^(?:test|drug|event|item|diagnosis|medication|procedure|kind|result)(?:_name)?$")
VALUE = re.compile("^(?:(?:numeric|result|test)_)?(?:value|result|score)(?:_?num|_as_number)?$")
IDENTIFYING = re.compile(
    r"^(?:name|first|last|middle|maiden|prefix|suffix|drivers|lat|lon|city|birthplace)$"
    r"|(?:^|_)(?:first|last|middle|given|family|full|maiden|fore|sur|patient|pat|nick|f|l)_?names?(?:_|$)"
    r"|address|post_?code|postal|phone|e_?mail|passport|social_?security|national_?(?:id|insurance)"
    r"|(?:nhs|chi|hospital|record|account|licen[cs]e|insurance)_?(?:no|num|number)(?:_|$)"
    r"|^ssn|(?:^|_)(?:mrn|nino|zip|zipcode|street|mobile|tel|fax|latitude|longitude|initials|kin)(?:_|$)"
)
