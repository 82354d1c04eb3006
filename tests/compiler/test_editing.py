from random import Random

from prespec.compiler.editing import Draft
from prespec.dsl import Document
from prespec.dsl.cursor import Cursor
from shipped import SPECS


def test_a_half_typed_study_is_answered_everywhere():
    random, whole = Random(1), (SPECS / "quickstart.study").read_text("utf-8")
    for _ in range(80):
        cut = random.randrange(whole.index("cohort {"), len(whole))
        text = whole[:cut] + whole[cut + random.choice([0, 3, 30, len(whole)]) :]
        draft = Draft(Document("a.study", text), {})
        cursor = Cursor.at(draft.document, cut)
        assert all(suggestion.text for suggestion in draft.suggestions(cursor))
        assert cursor.word.text in (draft.explanation(cursor) or cursor.word.text)
        assert (origin := draft.origin(cursor)) is None or origin.text == cursor.word.text
