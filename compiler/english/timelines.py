"""Streams that are made of other streams, their columns, and indexes that repeat, in words."""

from ..plan import Constant, Distinct, Each, Episodes, Every, Merge, Merged, Preceding, Role, Summary, Type
from .speaker import English, phrase
from .streams import records, repeats
from .templates import column_noun, fill_summary
from .times import moment
from .wording import listing, seconds_as_length


@phrase.register
def _merge(merge: Merge, english: English) -> str:
    return ", together with ".join(sorted(f"the {records(stream, english)}" for stream in merge.streams))


@phrase.register
def _merged(merged: Merged, english: English) -> str:
    present = (value for value in merged.branches if not (isinstance(value, Constant) and value.value is None))
    words = sorted(set(map(english.state if merged.type is Type.FLAG else english.refer, present)))
    return words[0] if len(words) == 1 else f"({listing(words, 'or') or 'missing'}, according to the record's table)"


@phrase.register
def _distinct(distinct: Distinct, english: English) -> str:
    return f"the {records(distinct.stream, english)}, {repeats(distinct, english)}"


@phrase.register
def _episodes(episodes: Episodes, english: English) -> str:
    gap = f"no more than {seconds_as_length(episodes.gap)} after" if episodes.gap else "no later than"
    latest = "the latest start or end in it" if "end" in episodes.stream.roles else "the latest record in it"
    return (
        f"episodes, each dated by its onset, formed from the {records(episodes.stream, english)}: a record joins the "
        f"current episode if it starts {gap} {latest}"
    )


@phrase.register
def _preceding(preceding: Preceding, english: English) -> str:
    return f"the {records(preceding.stream, english)}, each with summaries of those that came before it"


@phrase.register
def _summary(summary: Summary, english: English) -> str:
    over = summary.over
    if isinstance(over, Episodes):
        return fill_summary(summary, "that make up the episode", english)
    span = f"earlier than the one in question{f' by at most {english.describe(over.within)}' if over.within else ''}"
    reset = f", and later than the last such record where {english.state(over.reset)}" if over.reset else ""
    return fill_summary(summary, f"{records(over.stream, english, '')} that are {span}{reset}", english)


@phrase.register
def _each(each: Each, english: English) -> str:
    noun = column_noun(each.value, english)
    if not (isinstance(each.value, Role) or noun.startswith("`")):
        noun = f"time that is {english.refer(each.value)}"
    return f"each different {noun} among the {records(each.stream, english)}"


@phrase.register
def _every(every: Every, english: English) -> str:
    step = english.describe(every.step).removeprefix("1 ")
    stop = moment(every.stop, english)
    return f"{moment(every.start, english)} and every {step} after that, up to and including {stop}"
